"""Spans of speech packed into windows for Whisper, with the long silences between them left out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from termdemo.audio import SAMPLE_RATE
from termdemo.speech import Span

WINDOW_SECONDS = 30.0  # The most that Whisper takes. Only unbroken speech fills it.
# Others end at the longest pause in this range: attention costs the square of the length, and two short windows
# decode side by side in half the steps of a long one.
SHORTEST_SECONDS, USUAL_SECONDS = 12.0, 20.0
FRAMES_PER_SECOND = 50  # Of the encoder's output.
MARGIN_SECONDS = 0.2  # Kept on each side of a span: the detector is late for soft onsets, and pauses cue punctuation.
LONGEST_SECONDS = WINDOW_SECONDS - 2 * MARGIN_SECONDS
QUIET_SAMPLES, QUIET_HOPS = 160, 10  # A forced cut goes in the middle of the quietest ten hops of 10 ms.
CUT_WITHIN_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class Stretch:
    """Unbroken speech, in seconds of its own recording."""

    clip: int
    recording: np.ndarray
    start: float
    end: float
    silence_before: float
    silence_after: float

    @property
    def lead(self) -> float:
        return min(MARGIN_SECONDS, self.silence_before / 2)

    @property
    def seconds(self) -> float:
        """What it takes up in a window."""
        return self.lead + self.end - self.start + min(MARGIN_SECONDS, self.silence_after / 2)

    def part(self, start: float, end: float) -> "Stretch":
        if start <= self.start and end >= self.end:
            return self
        before = self.silence_before if start <= self.start else 0.0
        after = self.silence_after if end >= self.end else 0.0
        start, end = max(start, self.start), min(end, self.end)
        return replace(self, start=start, end=end, silence_before=before, silence_after=after)


@dataclass(frozen=True)
class Window:
    stretches: tuple[Stretch, ...]

    @property
    def seconds(self) -> float:
        return sum(stretch.seconds for stretch in self.stretches)

    @property
    def speech_seconds(self) -> float:
        return sum(stretch.end - stretch.start for stretch in self.stretches)

    def placed(self) -> Iterator[tuple[float, Stretch]]:
        """Each stretch, after the time in the window at which its speech starts."""
        at = 0.0
        for stretch in self.stretches:
            yield at + stretch.lead, stretch
            at += stretch.seconds

    def samples(self) -> np.ndarray:
        window = np.zeros(to_samples(self.seconds), "f4")
        for at, stretch in self.placed():
            first = stretch.start - stretch.lead
            sound = stretch.recording[max(0, to_samples(first)) : to_samples(first + stretch.seconds)]
            room = window[to_samples(at - stretch.lead - min(0, first)) :][: len(sound)]
            room[:] = sound[: len(room)]
        return window


def to_samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def stretches_of(recording: np.ndarray, spans: Sequence[Span], clip: int = 0) -> Iterator[Stretch]:
    gaps = [np.inf, *(after.start - before.end for before, after in zip(spans, spans[1:], strict=False)), np.inf]
    for span, before, after in zip(spans, gaps, gaps[1:], strict=False):
        rest = Stretch(clip, recording, span.start, span.end, before, after)
        while rest.end - rest.start > LONGEST_SECONDS:
            # Never so late that only a scrap is left over.
            latest = min(rest.start + LONGEST_SECONDS, rest.end - CUT_WITHIN_SECONDS)
            cut = quietest_time(recording, latest - CUT_WITHIN_SECONDS, latest)
            yield rest.part(rest.start, cut)
            rest = rest.part(cut, rest.end)
        yield rest


def quietest_time(recording: np.ndarray, start: float, end: float) -> float:
    sound = recording[to_samples(start) : to_samples(end)]
    hops = sound[: len(sound) // QUIET_SAMPLES * QUIET_SAMPLES].reshape(-1, QUIET_SAMPLES)
    energy = np.convolve(np.square(hops).sum(axis=1), np.ones(QUIET_HOPS), "valid")
    return start + (int(energy.argmin()) + QUIET_HOPS / 2) * QUIET_SAMPLES / SAMPLE_RATE


def first_window_count(stretches: Sequence[Stretch]) -> int:
    """Of stretches that together are longer than usual."""
    ends = np.cumsum([stretch.seconds for stretch in stretches])
    fitting = int(np.searchsorted(ends, USUAL_SECONDS, "right"))
    if counts := [count for count in range(fitting, 0, -1) if ends[count - 1] >= SHORTEST_SECONDS]:
        return max(counts, key=lambda count: stretches[count - 1].silence_after)
    # A few words by themselves are heard less well, so they stay with the long stretch after them if it fits.
    return max(1, fitting + int(ends[fitting] <= WINDOW_SECONDS))


def pack(stretches: Iterable[Stretch]) -> Iterator[Window]:
    waiting: list[Stretch] = []
    for stretch in stretches:
        waiting.append(stretch)
        while sum(each.seconds for each in waiting) > USUAL_SECONDS + 1 / SAMPLE_RATE:
            count = first_window_count(waiting)
            yield Window(tuple(waiting[:count]))
            del waiting[:count]
    if waiting:
        yield Window(tuple(waiting))
