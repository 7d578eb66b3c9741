"""Which samples each run got right, to the paper's tables and statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from statsmodels.stats.weightstats import DescrStatsW

from termdemo.evaluation.experiment.mixed_model import FACTORS, MixedModel, fit_mixed_model
from termdemo.evaluation.metrics import Estimate
from termdemo.evaluation.points import DURATIONS, duration_class
from termdemo.evaluation.tables import Table
from termdemo.scoring.config import CLASSIFIER_KINDS


@dataclass(frozen=True)
class Cell:
    model: str
    test: str
    train: str
    accuracy: Estimate


@dataclass(frozen=True)
class Part:
    """Some of the samples, and each model's accuracy on them over all pairs of inputs."""

    samples: int
    terminal: int
    accuracy: dict[str, Estimate]


@dataclass(frozen=True)
class Findings:
    cells: list[Cell]
    overall: Part
    by_show: dict[str, Part]
    by_duration: dict[str, Part]
    mixed_model: MixedModel


def over_runs(right: np.ndarray) -> Estimate:
    """The mean of [run, ...], and Student's interval from the runs' own means."""
    means = right.reshape(len(right), -1).mean(1)
    return Estimate(*np.round([means.mean(), *DescrStatsW(means).tconfint_mean()], 4).tolist())


def find(right: np.ndarray, inputs: Sequence[str], samples: pd.DataFrame) -> Findings:
    """`right` is [run, model, test input, training input, sample]; `samples` has show, terminal and duration."""

    def part(rows: pd.DataFrame) -> Part:
        accuracy = {kind: over_runs(right[:, at][..., rows.index]) for at, kind in enumerate(CLASSIFIER_KINDS)}
        return Part(len(rows), int(rows.terminal.sum()), accuracy)

    levels = [CLASSIFIER_KINDS, inputs, inputs]
    cells = zip(product(*levels), right.reshape(len(right), -1, len(samples)).swapaxes(0, 1), strict=True)
    table = pd.MultiIndex.from_product([*levels, samples.index], names=[*FACTORS, "sample"]).to_frame(index=False)
    durations = dict(iter(samples.groupby(samples.duration.map(duration_class))))
    return Findings(
        [Cell(model, test, train, over_runs(runs)) for (model, test, train), runs in cells],
        part(samples),
        {show: part(rows) for show, rows in samples.groupby("show")},
        {name: part(durations[name]) for name in DURATIONS if name in durations},
        fit_mixed_model(table.assign(accuracy=right.mean(0).ravel()).join(samples.show, on="sample")),
    )


def percent(estimate: Estimate) -> str:
    return f"{100 * estimate.value:.1f} ± {50 * (estimate.high - estimate.low):.1f}"


def significance(p: float) -> str:
    return "under 0.001" if p < 0.001 else f"{p:.3f}"


def tables(findings: Findings) -> list[Table]:
    cells = {(cell.model, cell.train, cell.test): percent(cell.accuracy) for cell in findings.cells}
    inputs, mixed = list(dict.fromkeys(cell.test for cell in findings.cells)), findings.mixed_model

    def parts(name: str, named: dict[str, Part]) -> Table:
        rows = [
            [key, f"{part.terminal} / {part.samples - part.terminal}", *map(percent, part.accuracy.values())]
            for key, part in named.items()
        ]
        return Table(f"Accuracy (%) by {name}, over all inputs", [name, "terminal / not", *CLASSIFIER_KINDS], rows)

    def comparisons(title: str, factor: str) -> Table:
        rows = [
            [c.within or "", f"{c.first} - {c.second}", f"{100 * c.difference:+.1f}", significance(c.p)]
            for c in mixed.comparisons
            if c.factor == factor
        ]
        header, first = ["model", "pair", "difference (points)", "p, Bonferroni"], int(factor == "model")
        return Table(title, header[first:], [row[first:] for row in rows])

    crossed = [
        [m, train, *(cells[m, train, test] for test in inputs)] for m, train in product(CLASSIFIER_KINDS, inputs)
    ]
    terms = [[t.name, f"{t.chi_squared:.1f}", str(t.degrees_of_freedom), significance(t.p)] for t in mixed.terms]
    return [
        Table("Accuracy (%) by input", ["model", "trained on", *(f"tested on {name}" for name in inputs)], crossed),
        parts("show", findings.by_show),
        parts("duration", {**findings.by_duration, "all": findings.overall}),
        Table("Mixed model: variances", list(mixed.variances), [[f"{v:.4f}" for v in mixed.variances.values()]]),
        Table("Mixed model: Wald tests", ["term", "chi-squared", "df", "p"], terms),
        comparisons("Models compared", "model"),
        comparisons("Test inputs compared", "test"),
        comparisons("Training inputs compared", "train"),
    ]
