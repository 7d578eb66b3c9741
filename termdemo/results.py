"""What every interface returns. `to_dict()` is the JSON."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from termdemo.formats.turns import Turn
from termdemo.transcript import Word

WAVEFORM_RATE = 50
Scores = dict[str, float | None]  # By model. None where it has nothing to go by.


def rounded(p: float) -> float | None:
    return None if math.isnan(p) else round(p, 4)


@dataclass(frozen=True)
class Curve:
    time: list[float]
    p: list[float | None]
    threshold: float


@dataclass(frozen=True)
class Verdict:
    model: str
    p: float
    terminal: bool


@dataclass(frozen=True)
class Pause:
    start: float
    end: float
    p: Scores
    terminal: dict[str, bool | None]
    speaker: str | None = None


@dataclass(frozen=True)
class Change:
    time: float
    outgoing: str
    incoming: str
    judged_at: float
    gap: float  # Negative for an overlap.
    p: Scores
    terminal: bool | None
    kind: str
    text: str  # The outgoing speaker's last words.

    def to_dict(self) -> dict[str, Any]:
        names = {"outgoing": "from", "incoming": "to"}
        return {names.get(name, name): value for name, value in asdict(self).items()}


@dataclass(frozen=True)
class AudioResult:
    duration: float
    language: str | None
    verdict: Verdict | None
    words: list[Word]
    curves: dict[str, Curve]
    pauses: list[Pause]
    changes: list[Change]
    turns: list[Turn]
    notes: list[str]
    waveform: np.ndarray = field(repr=False, compare=False)  # Peaks, WAVEFORM_RATE a second, for the plot alone.

    def to_dict(self) -> dict[str, Any]:
        return {
            "duration": self.duration,
            "language": self.language,
            "verdict": self.verdict and asdict(self.verdict),
            "words": [dict(vars(word)) for word in self.words],
            "curves": {
                name: {"time": list(curve.time), "p": list(curve.p), "threshold": curve.threshold}
                for name, curve in self.curves.items()
            },
            "pauses": [asdict(pause) for pause in self.pauses],
            "changes": [change.to_dict() for change in self.changes],
            "turns": [asdict(turn) for turn in self.turns],
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float
    result: AudioResult | None = None


@dataclass(frozen=True)
class WordScore:
    text: str
    p: float


@dataclass(frozen=True)
class TextScore:
    p: float
    threshold: float
    terminal: bool
    words: list[WordScore]


@dataclass(frozen=True)
class TextResult:
    text: str
    scores: dict[str, TextScore]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
