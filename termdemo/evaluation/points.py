"""The places in a conversation at which a detector is judged, and what is known to be true there."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from termdemo.audio import POINTS_PER_SECOND
from termdemo.speech import PAUSE_SECONDS
from termdemo.text import SENTENCE_ENDS
from termdemo.training.corpus import Conversation, Utterance

MID_PHRASE_MARGIN_SECONDS = 0.5
DURATION_LIMITS = (0.5, 1.0, 2.0)
DURATIONS = ("up to 0.5 s", "0.5 to 1 s", "1 to 2 s", "over 2 s")


@dataclass(frozen=True)
class Point:
    """The end of an utterance or, with `inside`, a moment in the middle of one of its phrases."""

    conversation: Conversation
    index: int  # Of the utterance.
    held: float | None = None  # The length of the pause, if the same speaker goes on after it.
    inside: float | None = None

    @property
    def utterance(self) -> Utterance:
        return self.conversation.utterances[self.index]

    @property
    def terminal(self) -> bool | None:
        return self.utterance.terminal if self.inside is None else None

    @property
    def judged_at(self) -> float:
        """The time of the last sound that a detector may hear. In a clip, that is all of it."""
        end = self.utterance.end
        if self.inside is not None:
            return self.inside
        return math.inf if end is None else end if self.conversation.cut else end + PAUSE_SECONDS

    @property
    def duration(self) -> float | None:
        start, end = self.utterance.start, self.utterance.end
        return round(end - start, 3) if start is not None and end is not None and end > start else None


def duration_class(seconds: float | None) -> str | None:
    return None if seconds is None else DURATIONS[np.searchsorted(DURATION_LIMITS, seconds)]


def has_pauses(conversation: Conversation) -> bool:
    """Whether its utterances are the stretches between the pauses of a recording."""
    timed = all(u.start is not None and u.end is not None for u in conversation.utterances)
    return bool(conversation.audio) and timed and not conversation.cut


def held_pauses(utterances: Sequence[Utterance]) -> dict[int, float]:
    """For each utterance after which all are silent and then the same speaker goes on, the length of that silence."""
    starts, ends = np.array([(u.start, u.end) for u in utterances], float).reshape(-1, 2).T
    order = np.argsort(starts, kind="stable").tolist()
    held, last = {}, order[0] if order else 0
    for index in order[1:]:
        silence = round(float(starts[index] - ends[last]), 3)
        if silence >= PAUSE_SECONDS and utterances[index].speaker == utterances[last].speaker:
            held[last] = silence
        last = index if ends[index] >= ends[last] else last
    return held


def in_mid_phrase(utterance: Utterance, times: np.ndarray) -> np.ndarray:
    """Which times lie in the utterance, well away from its two pauses and from the end of any sentence."""
    if not utterance.words and any(word.endswith(SENTENCE_ENDS) for word in utterance.text.split()[:-1]):
        return np.zeros(len(times), bool)  # A sentence ends somewhere in it.
    stops = [end for text, _, end in utterance.words if text.endswith(SENTENCE_ENDS)]
    edges = np.array([utterance.start, utterance.end, *stops], float)
    clear = np.abs(times[:, None] - edges).round(3).min(1) >= MID_PHRASE_MARGIN_SECONDS
    return clear & (edges[0] < times) & (times < edges[1])


def mid_phrase_points(conversation: Conversation) -> Iterator[Point]:
    for index, utterance in enumerate(conversation.utterances):
        first, last = (round((time or 0) * POINTS_PER_SECOND) for time in (utterance.start, utterance.end))
        times = np.arange(first, last) / POINTS_PER_SECOND
        yield from (Point(conversation, index, inside=t) for t in times[in_mid_phrase(utterance, times)].tolist())


def find_points(conversation: Conversation) -> list[Point]:
    """Every label; and where the pauses are known, every mid-turn pause and every tenth of a second in mid-phrase."""
    paused = has_pauses(conversation)
    held = held_pauses(conversation.utterances) if paused else {}
    ends = [
        Point(conversation, index, held.get(index))
        for index, utterance in enumerate(conversation.utterances)
        if utterance.terminal is not None or index in held
    ]
    return [*ends, *mid_phrase_points(conversation)] if paused else ends
