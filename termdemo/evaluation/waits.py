"""What a voice agent trades: cutting in on mid-turn pauses against keeping a finished speaker waiting.

The agent reads the score once, 0.2 s into a silence. At or over a threshold it answers after a short wait, and
otherwise after a longer one. A silence timer is the same agent with scores that tell nothing.
"""

from dataclasses import dataclass

import numpy as np

from termdemo.speech import PAUSE_SECONDS

WAIT_SECONDS = 0.3
TOLERATED_CUTS = 0.05
QUANTILES = np.arange(101) / 100


@dataclass(frozen=True)
class Policy:
    threshold: float
    short_wait: float
    long_wait: float
    mean_wait: float
    wrong_cuts: float


@dataclass(frozen=True)
class Waits:
    mid_turn_pauses: int
    turn_ends: int
    wrong_cuts_at_300_ms: float  # These two are at the model's own threshold.
    answered_at_300_ms: float
    best_at_mean_300_ms: Policy
    best_at_5_percent: Policy
    frontier: list[tuple[float, float]]  # Mean wait and wrong cuts.


def best_policies(held: np.ndarray, held_p: np.ndarray, end_p: np.ndarray) -> list[Policy]:
    """The policies that no other beats in both respects, from the most patient to the quickest."""
    # A threshold is only worth raising to a turn end's score, and a wait only worth raising to a pause's length.
    thresholds = np.unique(np.quantile(end_p, QUANTILES, method="inverted_cdf"))
    waits = np.union1d(np.quantile(held, QUANTILES, method="inverted_cdf"), [PAUSE_SECONDS, WAIT_SECONDS])
    short, long = np.triu_indices(len(waits))
    outlasts = (held[:, None] > waits).astype(float)
    cut_early = (held_p >= thresholds[:, None]) @ outlasts
    cuts = (cut_early[:, short] + (outlasts.sum(0) - cut_early)[:, long]).astype(int).ravel()
    answered = (end_p >= thresholds[:, None]).mean(1, keepdims=True)
    mean_waits = (answered * waits[short] + (1 - answered) * waits[long]).round(6).ravel()
    order = np.lexsort((mean_waits, cuts))
    improves = np.diff(np.minimum.accumulate(mean_waits[order]), prepend=np.inf) < 0
    policies = []
    for best in order[improves]:
        row, pair = divmod(best, len(short))
        values = thresholds[row], waits[short[pair]], waits[long[pair]], mean_waits[best], cuts[best] / len(held)
        policies.append(Policy(*map(float, values)))
    return policies


def measure_waits(held: np.ndarray, held_p: np.ndarray, end_p: np.ndarray, threshold: float) -> Waits:
    """From the lengths and scores of the mid-turn pauses, and the scores of the ends of turns."""
    policies = best_policies(held, held_p, end_p)
    return Waits(
        len(held),
        len(end_p),
        float(np.mean((held > WAIT_SECONDS) & (held_p >= threshold))),
        float(np.mean(end_p >= threshold)),
        next(policy for policy in policies if policy.mean_wait <= WAIT_SECONDS),
        next(policy for policy in reversed(policies) if policy.wrong_cuts <= TOLERATED_CUTS),
        [(policy.mean_wait, policy.wrong_cuts) for policy in policies],
    )


def silence_timer(held: np.ndarray, turn_ends: int) -> Waits:
    return measure_waits(held, np.ones(len(held)), np.ones(turn_ends), 1.0)
