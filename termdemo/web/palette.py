"""How each model is drawn, the same in every plot. The hues are Okabe and Ito's, adjusted to suit light and dark."""

from typing import NamedTuple
from zlib import crc32


class Style(NamedTuple):
    colour: str
    symbol: str  # So that colour is never the only cue.


DONE, NEUTRAL, INTERRUPTION = "#009e73", "#8792a2", "#e05a1b"
BUILT_IN = {
    "ao": Style("#dd9500", "diamond"),
    "ef": Style("#2380d6", "circle"),
    "eot": Style("#cc6fa8", "square"),
    "to": Style("#009e73", "triangle-up"),
    "lf": Style("#c2501a", "pentagon"),
    "af": Style("#56b4e9", "hexagram"),
    "ao-wav2vec2": Style("#8f8f3d", "diamond-wide"),
    "eot-fisher": Style("#8878e0", "star"),
}
OTHER_COLOURS = ("#44aa99", "#aa4499", "#b0a030", "#cc6677", "#6f7fd8")
OTHER_SYMBOLS = ("cross", "x", "hourglass", "bowtie", "triangle-left", "triangle-right", "star-square")


def style_of(model: str) -> Style:
    number = crc32(model.encode(errors="replace"))
    other = Style(OTHER_COLOURS[number % len(OTHER_COLOURS)], OTHER_SYMBOLS[number % len(OTHER_SYMBOLS)])
    return BUILT_IN.get(model, other)
