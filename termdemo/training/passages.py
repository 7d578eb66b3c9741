"""Conversations cut into passages of text with a label after each word, in the forms that the models will meet."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from termdemo.text import SENTENCE_ENDS, Message, as_messages, normalise, readable_words
from termdemo.training.corpus import Conversation, Corpus, Utterance

FILLERS = {"um", "uh", "er", "erm", "euh"}
BACKCHANNEL_WORDS = 2
TRUNCATED_SHARE = 0.6
RUNNING_SHARE = 0.45  # Of passages with no turn marks, as a transcript without speakers has none.
PASSAGE_WORDS = (1, 1, 1, 8, 15, 30, 60, 120, 160)


@dataclass(frozen=True)
class Label:
    word: int
    terminal: bool
    weight: float = 1.0
    given: bool = True  # By the corpus, rather than inferred from the word's place in its sentence.


@dataclass(frozen=True)
class Passage:
    dialogue: list[Message]
    labels: list[Label]


def word_labels(utterance: Utterance, words: Sequence[str], first: int, rng: random.Random) -> Iterator[Label]:
    """The corpus's label on the last word. Before it, a sentence's end is complete and its other words are not."""
    sentence_length = 0
    for index, word in enumerate(words):
        sentence_length += 1
        last = index == len(words) - 1
        if last and utterance.terminal is not None:
            yield Label(first + index, utterance.terminal, 1.0 if utterance.terminal else 1.5)
        elif word.endswith(SENTENCE_ENDS):
            if sentence_length > BACKCHANNEL_WORDS:
                yield Label(first + index, True, 0.5, given=False)
            sentence_length = 0
        elif not last and rng.random() < 0.4:  # These are many and mostly easy, and each costs a row of logits.
            yield Label(first + index, False, 0.25, given=False)


def make_passage(utterances: Sequence[Utterance], rng: random.Random) -> Passage:
    running, fluent = rng.random() < RUNNING_SHARE, rng.random() < 0.4
    spoken: list[tuple[str | None, str]] = []
    labels: list[Label] = []
    for utterance in utterances:
        words = readable_words(utterance.text)
        if fluent:  # Whisper and typists leave most fillers out.
            words = tuple(word for word in words[:-1] if normalise(word) not in FILLERS) + words[-1:]
        labels += word_labels(utterance, words, len(spoken), rng)
        spoken += [(None if running else utterance.speaker, word) for word in words]
    return Passage(as_messages(spoken, spoken[-1][0]) if spoken else [], labels)


def cut_passages(conversation: Conversation, rng: random.Random) -> Iterator[Passage]:
    """Consecutive passages of mixed lengths, from a lone utterance to a long exchange."""
    gathered: list[Utterance] = []
    wanted = rng.choice(PASSAGE_WORDS)
    for utterance, following in zip(conversation.utterances, (*conversation.utterances[1:], None), strict=False):
        length = len(utterance.text.split())
        if utterance.terminal is not None or length > BACKCHANNEL_WORDS or rng.random() < 0.3:
            gathered.append(utterance)
            wanted -= length
        if following is None or (wanted <= 0 and following.speaker != utterance.speaker) or wanted < -60:
            yield make_passage(gathered, rng)
            gathered, wanted = [], rng.choice(PASSAGE_WORDS)


def truncated_turns(conversation: Conversation, rng: random.Random) -> Iterator[Passage]:
    """The published recipe: each whole turn is a positive, and its first 60% a negative."""
    turn: tuple[str, ...] = ()
    for utterance, following in zip(conversation.utterances, (*conversation.utterances[1:], None), strict=False):
        turn += readable_words(utterance.text)
        if following and following.speaker == utterance.speaker:
            continue
        kept = int(TRUNCATED_SHARE * len(turn))
        if kept and utterance.terminal is not False:
            yield Passage([Message(turn)], [Label(kept - 1, False), Label(len(turn) - 1, True)])
        turn = ()


def draw_passages(corpus: Corpus, passes: float, rng: random.Random, truncate: bool = False) -> list[Passage]:
    """Go through the corpus `passes` times, cut differently each time."""
    cut = truncated_turns if truncate else cut_passages
    drawn: list[Passage] = []
    while passes > 0:
        passages = [p for conversation in corpus.conversations for p in cut(conversation, rng) if p.labels]
        drawn += rng.sample(passages, round(min(passes, 1) * len(passages)))
        passes -= 1
    return drawn
