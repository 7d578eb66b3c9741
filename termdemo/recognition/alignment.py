"""Where each word is, from where the decoder's alignment heads looked while it wrote."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from whisper.tokenizer import Tokenizer

from termdemo.recognition.search import Hypothesis
from termdemo.recognition.windows import FRAMES_PER_SECOND, Stretch, Window

OPENING_MARKS = "¿¡“‘«([{"
SHORTEST_WORD_SECONDS = 0.02


@dataclass
class Spelling:
    text: str
    first: int  # The tokens that are spoken, without the punctuation around them.
    last: int


def is_spoken(text: str) -> bool:
    return any(unicodedata.category(letter)[0] in "LNMS" and letter != "\ufffd" for letter in text)


def spell(tokenizer: Tokenizer, tokens: list[int]) -> list[Spelling]:
    """Tokens to words. A mark that stands alone joins the word that it belongs to."""
    spaced = len(tokenizer.split_to_word_tokens(tokenizer.encode("a") * 2)[0]) == 1
    words: list[Spelling] = []
    opening, apart, at = "", True, 0
    for text, group in zip(*tokenizer.split_tokens_on_unicode(tokens), strict=True):
        text, first, at = text.replace("\ufffd", ""), at, at + len(group)
        apart = apart or text.startswith(" ") or not spaced
        if is_spoken(text) and apart:
            words.append(Spelling((opening + text).strip(), first, at - 1))
            opening, apart = "", False
        elif is_spoken(text):
            words[-1].text += text
            words[-1].last = at - 1
        elif opening or not words or (text.strip() and text.strip() in OPENING_MARKS):
            opening, apart = opening + text, True
        else:
            words[-1].text += text.rstrip()
    return words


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


def token_times(hypothesis: Hypothesis, window: Window) -> np.ndarray:
    """When each token starts in the window, and when the last one ends."""
    frames = round(window.seconds * FRAMES_PER_SECOND)
    weights = torch.stack([each[:, :frames] for each in hypothesis.attention]).float().cpu().numpy()
    weights /= np.linalg.norm(weights, axis=0, keepdims=True) + 1e-9
    return best_path(weights.mean(axis=1)) / FRAMES_PER_SECOND


def place(words: Sequence[Spelling], times: np.ndarray, window: Window) -> Iterator[tuple[Stretch, str, float, float]]:
    """Each word within the one stretch that holds most of it, in the time of that stretch's recording."""
    starts = np.array([at for at, _ in window.placed()])
    ends = starts + [stretch.end - stretch.start for stretch in window.stretches]
    index = 0
    for word in words:
        start, end = times[word.first], times[word.last + 1]
        index = max(index, int((np.minimum(end, ends) - np.maximum(start, starts)).argmax()))
        stretch = window.stretches[index]
        start, end = np.clip(np.array([start, end]) - starts[index] + stretch.start, stretch.start, stretch.end)
        yield stretch, word.text, float(start), float(end)
