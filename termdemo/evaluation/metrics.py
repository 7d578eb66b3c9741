"""How well scores match labels, with bootstrap intervals."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 1000
LEAST_GROUPS = 10  # With fewer, resampling whole groups gives too few different outcomes for an interval.
CALIBRATION_BINS = 10
MOST_CELLS = 2_000_000  # Of one block of resamples, to bound the memory.
FIGURES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "pr_auc": "PR-AUC",
    "ece": "ECE",
}


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def calibration_bin(p: np.ndarray) -> np.ndarray:
    return np.minimum(p * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)


def sum_runs(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Add up the columns in each run of equal keys."""
    return np.add.reduceat(values, np.flatnonzero(np.diff(keys, prepend=np.inf)), axis=1)


def weighted_figures(terminal: np.ndarray, p: np.ndarray, threshold: float, weights: np.ndarray) -> np.ndarray:
    """FIGURES for each row of [resample, point] weights, as [figure, resample]; NaN where a class is missing.

    These are scikit-learn's definitions. It takes one resample a call, which is a hundred times as slow.
    """
    order = np.argsort(-p)
    terminal, p, weights = terminal[order], p[order], weights[:, order]
    positive, negative = weights * terminal, weights * ~terminal
    right = (p >= threshold) == terminal
    with np.errstate(invalid="ignore"):
        recall_steps, alarm_steps = (side / side.sum(1, keepdims=True) for side in (positive, negative))
        recalled, alarmed = sum_runs(recall_steps, p), sum_runs(alarm_steps, p)
        precision = sum_runs(positive, p).cumsum(1) / sum_runs(weights, p).cumsum(1).clip(min=1)
    balanced = (recall_steps + alarm_steps) / 2
    area = (alarmed * (recalled.cumsum(1) - recalled / 2)).sum(1)
    return np.stack(
        [
            weights @ right / weights.sum(1),
            balanced @ right,
            area,
            np.where(np.isnan(area), np.nan, (recalled * precision).sum(1)),
            np.abs(sum_runs(balanced * (terminal - p), calibration_bin(p))).sum(1),
        ]
    )


def resampled_unit(groups: Sequence[str]) -> str:
    return "groups" if len(set(groups)) >= LEAST_GROUPS else "points"


def estimate(
    terminal: np.ndarray, p: np.ndarray, threshold: float, groups: Sequence[str]
) -> dict[str, Estimate | None]:
    """Each of FIGURES, or None if it needs both classes and has one."""
    units = np.unique(groups, return_inverse=True)[1] if resampled_unit(groups) == "groups" else np.arange(len(p))
    count, rng = units.max() + 1, np.random.default_rng(0)
    blocks = np.array_split(np.arange(RESAMPLES), min(RESAMPLES, 1 + RESAMPLES * len(p) // MOST_CELLS))
    drawn = (rng.multinomial(count, np.full(count, 1 / count), len(block))[:, units] for block in blocks)
    resampled = np.concatenate([weighted_figures(terminal, p, threshold, weights) for weights in drawn], 1)
    values = weighted_figures(terminal, p, threshold, np.ones((1, len(p))))[:, 0]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # For the figures that are all NaN.
        lows, highs = np.nanquantile(resampled, [0.025, 0.975], axis=1)
    rows = np.stack([values, lows, highs], 1).round(4).tolist()
    return {name: None if np.isnan(row[0]) else Estimate(*row) for name, row in zip(FIGURES, rows, strict=True)}


def reliability(terminal: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean score and the share of terminal points in each bin that has any, with the classes balanced."""
    weights = 1 / np.bincount(terminal)[terminal.astype(int)]
    mass, scores, hits = (np.bincount(calibration_bin(p), weights * values) for values in (1, p, terminal))
    return scores[mass > 0] / mass[mass > 0], hits[mass > 0] / mass[mass > 0]
