"""Our models' scores at a corpus's points, made by the code that serves users."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from tqdm import tqdm

from termdemo.analysis import analyze, judge_endings
from termdemo.audio import POINTS_PER_SECOND, SAMPLE_RATE
from termdemo.errors import InputError
from termdemo.evaluation.files import load_samples
from termdemo.evaluation.points import Point, find_points
from termdemo.evaluation.results import Scores
from termdemo.options import Options
from termdemo.results import AudioResult, rounded
from termdemo.scoring.checkpoint import Model
from termdemo.text import Message, as_messages, readable_words
from termdemo.training.corpus import Conversation, Corpus
from termdemo.training.degrade import CONDITIONS

CONTEXT_WORDS = 40
TEXTS_PER_CALL = 1024
NO_AUDIO = "text"  # The condition of what has no recording to degrade.

ByModel = Mapping[str, float | None]


def read_result(result: AudioResult, point: Point) -> ByModel:
    """The curves at the step nearest the point, or the last pause if the recording ends before it."""
    if point.judged_at > result.duration:
        return result.pauses[-1].p if result.pauses else {}
    step = max(0, round(point.judged_at * POINTS_PER_SECOND) - 1)
    return {name: curve.p[min(step, len(curve.p) - 1)] for name, curve in result.curves.items() if curve.p}


def score_recording(samples: np.ndarray, points: Sequence[Point], models: Sequence[Model]) -> Sequence[ByModel]:
    conversation, audio = points[0].conversation, (SAMPLE_RATE, samples)
    names, transcript = [model.name for model in models], any(model.text_encoder for model in models)
    if conversation.cut:
        times = [min(point.judged_at, len(samples) / SAMPLE_RATE) for point in points]
        return judge_endings(audio, times, Options(names, conversation.language, transcript))
    unheard = conversation.utterances[: points[0].index] if math.isinf(points[0].judged_at) else ()
    context = unheard[-1].text if unheard and transcript else None
    result = analyze(audio, names, conversation.language, transcript, context=context)
    return [read_result(result, point) for point in points]


def dialogue_until(point: Point) -> list[Message]:
    """The last words up to the utterance's end, as turns. Empty if the utterance has no words of its own."""
    spoken: list[tuple[str, str]] = []
    for index in range(point.index, -1, -1):
        utterance = point.conversation.utterances[index]
        spoken[:0] = [(utterance.speaker, word) for word in readable_words(utterance.text)]
        if not spoken or len(spoken) >= CONTEXT_WORDS:
            break
    return as_messages(spoken[-CONTEXT_WORDS:], point.utterance.speaker)


def score_texts(points: Sequence[Point], model: Model) -> Iterator[float | None]:
    for first in tqdm(range(0, len(points), TEXTS_PER_CALL), f"reading with {model.name}", mininterval=5, delay=2):
        dialogues = [dialogue_until(point) for point in points[first : first + TEXTS_PER_CALL]]
        passages = [(turns, [sum(len(turn.words) for turn in turns) - 1]) for turns in dialogues if turns]
        scores = iter(model.score_words(passages).tolist() if passages else ())
        yield from (rounded(next(scores)) if turns else None for turns in dialogues)


def labelled_conversations(corpus: Corpus) -> list[Conversation]:
    return [c for c in corpus.conversations if any(u.terminal is not None for u in c.utterances)]


def check_scorable(corpus: Corpus, models: Sequence[Model]) -> list[str]:
    """Refuse a corpus on which nothing can be measured, and return notes on what will be left out of another."""
    conversations = labelled_conversations(corpus)
    if not conversations:
        raise InputError(f"{corpus.name} has no labels. Mark some utterances as terminal or not.")
    silent = sum(not conversation.audio for conversation in conversations)
    listeners = [model.name for model in models if model.audio_encoder]
    if silent == len(conversations) and len(listeners) == len(models):
        raise InputError(f"{corpus.name} has no audio for {', '.join(listeners)}. Choose a text model: --models eot.")
    left_out = f"{silent} of the {len(conversations)} conversations have no audio, and are left out for "
    return [f"{left_out}{', '.join(listeners)}."] if silent and listeners else []


def score_corpus(corpus: Corpus, models: Sequence[Model], conditions: Sequence[str] = ("clean",)) -> list[Scores]:
    """By condition, then by model. Each recording is decoded once, and analysed once in each condition."""
    conversations = labelled_conversations(corpus)
    points: list[Point] = []
    heard: dict[str, list[ByModel]] = defaultdict(list)
    for conversation in tqdm([c for c in conversations if c.audio], corpus.name, mininterval=5, delay=2):
        samples, own = load_samples(conversation), find_points(conversation)
        points += own
        for condition in conditions:
            heard[condition] += score_recording(CONDITIONS[condition](samples), own, models)
    scores = [
        Scores(model.name, condition, model.threshold, points, [p.get(model.name) for p in found])
        for condition, found in heard.items()
        for model in models
    ]
    written = [point for conversation in conversations if not conversation.audio for point in find_points(conversation)]
    readers = [model for model in models if written and not model.audio_encoder]
    return scores + [Scores(m.name, NO_AUDIO, m.threshold, written, list(score_texts(written, m))) for m in readers]
