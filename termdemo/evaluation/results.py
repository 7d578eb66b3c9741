"""A detector's scores, whoever made them, to all the figures of an evaluation."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from termdemo.evaluation.metrics import Estimate, estimate, resampled_unit
from termdemo.evaluation.points import DURATIONS, Point, duration_class, has_pauses
from termdemo.evaluation.waits import Waits, measure_waits, silence_timer

WORST_ERRORS = 5  # Of each class.


@dataclass(frozen=True)
class Scores:
    """One detector on one corpus in one condition."""

    model: str
    condition: str
    threshold: float
    points: Sequence[Point]
    given: Sequence[float | None]

    @property
    def p(self) -> np.ndarray:
        """A null score counts as 0, since an agent that gets none goes on waiting."""
        return np.array([p or 0.0 for p in self.given], float)

    @property
    def terminal(self) -> np.ndarray:
        return np.array([point.terminal for point in self.points], bool)

    def at(self, indices: Sequence[int]) -> "Scores":
        points, given = [self.points[i] for i in indices], [self.given[i] for i in indices]
        return Scores(self.model, self.condition, self.threshold, points, given)

    def where(self, wanted: Callable[[Point], bool]) -> "Scores":
        return self.at([index for index, point in enumerate(self.points) if wanted(point)])

    def by(self, key: Callable[[Point], str | None]) -> dict[str | None, "Scores"]:
        indices = defaultdict(list)
        for index, point in enumerate(self.points):
            indices[key(point)].append(index)
        return {name: self.at(some) for name, some in indices.items()}

    def labelled(self) -> "Scores":
        return self.where(lambda point: point.terminal is not None)

    def worst_errors(self) -> "Scores":
        """The labelled points of each class that are furthest on the wrong side of the threshold."""
        labelled = self.labelled()
        p, terminal = labelled.p, labelled.terminal
        wrong = [i for i in np.argsort(-np.abs(p - terminal), kind="stable") if (p[i] >= self.threshold) != terminal[i]]
        return labelled.at([i for side in (0, 1) for i in [i for i in wrong if terminal[i] == side][:WORST_ERRORS]])

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "conversation": point.conversation.id,
                "group": point.conversation.group,
                "start": point.utterance.start,
                "end": point.utterance.end,
                "text": point.utterance.text,
                "terminal": point.terminal,
                "p": p,
            }
            for point, p in zip(self.points, self.given, strict=True)
        ]


@dataclass(frozen=True)
class Figures:
    terminal: int
    non_terminal: int
    null_scores: int
    resampled: str
    figures: dict[str, Estimate | None]


@dataclass(frozen=True)
class MidPhrase:
    points: int
    above_threshold: float


@dataclass(frozen=True)
class Result:
    model: str
    condition: str
    threshold: float
    overall: Figures
    by_group: dict[str, Figures]
    by_duration: dict[str, Figures]
    mid_phrase: MidPhrase | None
    waits: Waits | None
    worst_errors: list[dict[str, Any]]


@dataclass(frozen=True)
class Evaluation:
    """Several detectors on one corpus. `results` and `scores` are in the same order."""

    corpus: str
    notes: list[str]
    results: list[Result]
    silence_timer: Waits | None
    scores: Sequence[Scores]

    def to_dict(self) -> dict[str, Any]:
        results, timer = list(map(asdict, self.results)), self.silence_timer and asdict(self.silence_timer)
        return {"corpus": self.corpus, "notes": self.notes, "results": results, "silence_timer": timer}


def figures_of(labelled: Scores) -> Figures:
    terminal, groups = labelled.terminal, [point.conversation.group for point in labelled.points]
    counts = int(terminal.sum()), int((~terminal).sum()), labelled.given.count(None)
    return Figures(*counts, resampled_unit(groups), estimate(terminal, labelled.p, labelled.threshold, groups))


def pauses_of(scores: Scores) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lengths and scores of the mid-turn pauses, and the scores of the ends of turns."""
    held = scores.where(lambda point: point.held is not None)
    ends = scores.where(lambda point: bool(point.terminal) and point.held is None and has_pauses(point.conversation))
    return np.array([point.held for point in held.points]), held.p, ends.p


def measure(scores: Scores) -> Result:
    labelled = scores.labelled()
    by_duration = labelled.by(lambda point: duration_class(point.duration))
    inside = scores.where(lambda point: point.inside is not None).p
    held, held_p, end_p = pauses_of(scores)
    return Result(
        scores.model,
        scores.condition,
        scores.threshold,
        figures_of(labelled),
        {str(name): figures_of(some) for name, some in labelled.by(lambda point: point.conversation.group).items()},
        {name: figures_of(by_duration[name]) for name in DURATIONS if name in by_duration},
        MidPhrase(len(inside), float(np.mean(inside >= scores.threshold))) if len(inside) else None,
        measure_waits(held, held_p, end_p, scores.threshold) if len(held) and len(end_p) else None,
        scores.worst_errors().records(),
    )


def evaluate(corpus: str, scores: Sequence[Scores], notes: Sequence[str] = ()) -> Evaluation:
    results = [measure(some) for some in scores]
    nulls = [
        f"{result.model} ({result.condition}) gave no score at {count} of the labels. These count as 0: not done."
        for result in results
        if (count := result.overall.null_scores)
    ]
    held, _, end_p = pauses_of(scores[0])
    timer = silence_timer(held, len(end_p)) if results[0].waits else None
    return Evaluation(corpus, [*notes, *nulls], results, timer, scores)
