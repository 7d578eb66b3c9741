"""When each word was said, from where the decoder's alignment heads looked while it wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from termdemo.recognition.spelling import Spelling
from termdemo.recognition.windows import FRAMES_PER_SECOND, Stretch, Window

LAG_SECONDS = 0.04  # Attention moves on to the next token this long before its sound.
TOKEN_SECONDS = 0.2  # A token's usual length.
REACH_SECONDS = 0.8  # No token is heard further than this from where its attention peaks.
SHORTEST_WORD_SECONDS = 0.02
UNHEARD_SECONDS = 1.5  # Less speech without a word is most often a filler or a breath, which Whisper does not write.


@dataclass(frozen=True)
class Aligned:
    text: str
    start: float  # In the stretch's recording.
    end: float
    stretch: Stretch


def best_path(scores: np.ndarray) -> np.ndarray:
    """Share the frames of [token, frame] among the tokens, in order, for the most score: each token's first frame."""
    totals = np.pad(scores.astype("f8").cumsum(axis=1), ((0, 0), (1, 0)))
    best, entries = totals[0], []
    for total in totals[1:]:
        entries.append(best - total)
        best = total + np.maximum.accumulate(entries[-1])
    firsts = [scores.shape[1]]
    for entry in reversed(entries):
        firsts.append(int(entry[: firsts[-1] + 1].argmax()))
    return np.array([0, *firsts[:0:-1]])


def token_times(attention: np.ndarray) -> np.ndarray:
    """[token, frame] to each token's start and end in the window, [token, 2]."""
    firsts = best_path(attention)
    bounds = np.stack([firsts, np.append(firsts[1:], attention.shape[1])], axis=1)
    peaks = [a + (row[a:b].argmax() if a < b else 0) for row, (a, b) in zip(attention, bounds, strict=True)]
    centres = np.array(peaks)[:, None] / FRAMES_PER_SECOND
    return (bounds / FRAMES_PER_SECOND).clip(centres - REACH_SECONDS, centres + REACH_SECONDS) + LAG_SECONDS


def align(words: Sequence[Spelling], attention: np.ndarray, window: Window) -> list[Aligned]:
    """Each word within one stretch. `attention` is [token, frame], with a last row for the end of the text."""
    times = token_times(attention[:, : round(window.seconds * FRAMES_PER_SECOND)])
    starts = np.array([at for at, _ in window.placed()])
    ends = starts + [stretch.end - stretch.start for stretch in window.stretches]
    index, placed = 0, []
    for word in words:
        start, end = times[word.first, 0], times[word.last, 1]
        # Attention crosses a pause as soon as the word before it ends, so only a word's end tells which side it is on.
        sure = max(start, end - TOKEN_SECONDS * (word.last - word.first + 1))
        index = max(index, int((np.minimum(end, ends) - np.maximum(sure, starts)).argmax()))
        stretch = window.stretches[index]
        shift = stretch.start - starts[index]
        placed.append(Aligned(word.text, float(start + shift), float(end + shift), stretch))
    return [word for stretch, group in groupby(placed, lambda word: word.stretch) for word in fit([*group], stretch)]


def fit(words: list[Aligned], stretch: Stretch) -> Iterator[Aligned]:
    """Bring the words inside their stretch, one after another, each with some length."""
    least, at = min(SHORTEST_WORD_SECONDS, (stretch.end - stretch.start) / len(words)), stretch.start
    for number, word in enumerate(words, start=1):
        latest = stretch.end - least * (len(words) - number)
        start = max(at, min(round(word.start, 3), round(latest - least, 3)))
        at = min(stretch.end, round(min(max(word.end, start + least), latest), 3))
        yield Aligned(word.text, start, at, stretch)


def unheard(words: Sequence[Aligned], window: Window) -> Iterator[Stretch]:
    """The speech in long runs that have no word: what Whisper skipped, or did not get to."""
    runs: list[list[Stretch]] = [[]]
    for stretch in window.stretches:
        at = stretch.start
        for word in (word for word in words if word.stretch is stretch):
            runs[-1].append(stretch.part(at, word.start))
            runs.append([])
            at = word.end
        runs[-1].append(stretch.part(at, stretch.end))
    for run in runs:
        # What is left beside a word would make Whisper write that word again.
        parts = [part for part in run if part in window.stretches or part.end - part.start >= REACH_SECONDS]
        if sum(part.end - part.start for part in parts) >= UNHEARD_SECONDS:
            yield from parts
