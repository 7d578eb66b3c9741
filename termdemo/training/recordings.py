"""A conversation's audio, with its labels laid out in time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import torch
from tqdm import tqdm

from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.speech import find_speech
from termdemo.text import SENTENCE_ENDS
from termdemo.training.corpus import Conversation, Corpus, Utterance

SENTENCE_MARGIN_SECONDS = 0.4  # So near a sentence's end, "mid-phrase" is no longer certain.


@dataclass(frozen=True)
class Ending:
    """The end of an utterance, and the silence after it."""

    start: float
    time: float
    silent_until: float
    terminal: bool
    given: bool  # By the corpus, rather than inferred from a full stop.


@dataclass(frozen=True)
class Recording:
    conversation: Conversation
    samples: np.ndarray
    endings: tuple[Ending, ...]
    phrases: tuple[tuple[float, float], ...]  # Stretches in which the turn is certainly not complete.
    word_ends: tuple[float, ...]  # Those within the phrases, if the corpus has word times.


def phrases_of(utterance: Utterance, start: float, end: float, margin: float) -> Iterator[tuple[float, float]]:
    for text, _, word_end in utterance.words[:-1]:
        if text.endswith(SENTENCE_ENDS):
            yield start, word_end - margin
            start = word_end + 2 * margin
    yield start, end if utterance.terminal is False else end - margin


def lay_out(conversation: Conversation, samples: np.ndarray) -> Recording:
    duration = len(samples) / SAMPLE_RATE
    timed = [(u, u.start, u.end) for u in conversation.utterances if u.start is not None and u.end is not None]
    if not timed:
        spans = find_speech(samples)
        start, end = (spans[0].start, min(spans[-1].end, duration)) if spans else (0.0, duration)
        timed = [(conversation.utterances[-1], start, end)]
    starts = np.sort([start for _, start, _ in timed] + [duration])
    endings, phrases = [], []
    for utterance, start, end in timed:
        finished = utterance.text.endswith(SENTENCE_ENDS) and len(utterance.text.split()) > 2
        if utterance.terminal is not None or finished:
            following = starts[min(int(np.searchsorted(starts, start, "right")), len(starts) - 1)]
            silent_until = end if conversation.cut else max(end, following)
            endings.append(
                Ending(start, end, silent_until, utterance.terminal is not False, utterance.terminal is not None)
            )
        phrases += [(a, b) for a, b in phrases_of(utterance, start + 0.1, end, SENTENCE_MARGIN_SECONDS) if a < b]
    word_ends = [end for u, _, _ in timed for _, _, end in u.words if any(a < end < b for a, b in phrases)]
    return Recording(conversation, samples, tuple(endings), tuple(phrases), tuple(word_ends))


def load_recording(conversation: Conversation) -> Recording:
    recording = lay_out(conversation, load_audio(str(conversation.audio)).channels[0])
    return replace(recording, samples=recording.samples.astype("f2"))


def load_recordings(corpus: Corpus) -> list[Recording]:
    """With under one pass, only that share of the corpus is read."""
    heard = [conversation for conversation in corpus.conversations if conversation.audio]
    kept = np.random.default_rng(0).permutation(len(heard))[: int(np.ceil(min(1, corpus.passes) * len(heard)))]
    chosen: Sequence[Conversation] = [heard[index] for index in sorted(kept)]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(
            tqdm(pool.map(load_recording, chosen), f"reading {corpus.name}", len(chosen), delay=2, mininterval=5)
        )
