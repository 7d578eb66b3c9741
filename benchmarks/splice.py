"""A test of speaker changes: the other speaker comes in with no gap, at a real end of turn or in mid-phrase."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from termdemo.audio import SAMPLE_RATE
from termdemo.evaluation.points import in_mid_phrase
from termdemo.formats.turns import Turn
from termdemo.training.corpus import Conversation, Utterance

TURN_SECONDS = 6.0  # A longer turn starts at the last of its words that leaves this much.


@dataclass(frozen=True)
class Spliced:
    samples: np.ndarray
    conversation: Conversation

    @property
    def turns(self) -> list[Turn]:
        return [Turn(u.speaker, u.start, u.end) for u in self.conversation.utterances]


def mid_phrase_word_ends(turn: Sequence[Utterance]) -> np.ndarray:
    ends = [np.array([end for _, _, end in utterance.words]) for utterance in turn]
    return np.concatenate([times[in_mid_phrase(utterance, times)] for utterance, times in zip(turn, ends, strict=True)])


def piece(turn: Sequence[Utterance], end: float, terminal: bool | None) -> Utterance:
    words = [word for utterance in turn for word in utterance.words if word[1] < end]
    start = max([turn[0].start, *(start for _, start, _ in words if start <= end - TURN_SECONDS)])
    text = " ".join(text for text, _, word_end in words if word_end > start)
    return Utterance(turn[0].speaker, start, end, text, terminal)


def join(conversation: Conversation, samples: np.ndarray, pieces: Sequence[Utterance]) -> Spliced:
    sounds, utterances, milliseconds = [], [], 0
    for each in pieces:
        first, last = round(each.start * 1000), round(each.end * 1000)
        sounds.append(samples[first * SAMPLE_RATE // 1000 : last * SAMPLE_RATE // 1000])
        utterances.append(replace(each, start=milliseconds / 1000, end=(milliseconds + last - first) / 1000))
        milliseconds += last - first
    for index, following in enumerate([*utterances[1:], None]):
        if not following or following.speaker == utterances[index].speaker:
            utterances[index] = replace(utterances[index], terminal=None)
    return Spliced(np.concatenate(sounds), replace(conversation, utterances=tuple(utterances), cut=True))


def splice(conversation: Conversation, samples: np.ndarray) -> Iterator[Spliced]:
    """Two versions of a conversation with word times, made of its turns that end in a terminal label.

    Each turn is whole in one version and cut in the other, at the end of a word 0.5 s or more from any pause or
    sentence end. A turn too short to cut is whole in both, and labelled in one.
    """
    rng = np.random.default_rng(0)
    turns = [list(turn) for _, turn in groupby(conversation.utterances, lambda utterance: utterance.speaker)]
    versions: tuple[list[Utterance], list[Utterance]] = [], []
    for turn in (turn for turn in turns if turn[-1].terminal):
        whole, cuts = piece(turn, turn[-1].end, True), mid_phrase_word_ends(turn)
        other = piece(turn, float(rng.choice(cuts)), False) if len(cuts) else replace(whole, terminal=None)
        for version, each in zip(versions, (whole, other)[:: rng.choice([1, -1])], strict=True):
            version.append(each)
    return (join(conversation, samples, pieces) for pieces in versions)
