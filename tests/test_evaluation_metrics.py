import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from termdemo.evaluation.metrics import estimate, reliability, weighted_figures
from termdemo.evaluation.points import duration_class, find_points, held_pauses
from termdemo.evaluation.results import Scores, evaluate
from termdemo.evaluation.summary import summarise
from termdemo.evaluation.tables import Table, markdown
from termdemo.evaluation.waits import measure_waits, silence_timer
from termdemo.training.corpus import Conversation, Utterance


def values(terminal, p, threshold=0.5):
    found = estimate(np.array(terminal, bool), np.array(p), threshold, ["one"] * len(p))
    return {name: figure and figure.value for name, figure in found.items()}


def conversation(*utterances, audio=Path("call.wav"), cut=False):
    return Conversation("call", "show", "en", audio, tuple(Utterance(*u) for u in utterances), cut)


def test_figures_of_a_case_worked_by_hand():
    # Ranked: + - + - -. Each positive weighs 1/4 and each negative 1/6, and the last two share a bin.
    assert values([1, 0, 1, 0, 0], [0.95, 0.65, 0.45, 0.18, 0.12]) == pytest.approx(
        {
            "accuracy": 3 / 5,
            "balanced_accuracy": (1 / 2 + 2 / 3) / 2,
            "auc": 5 / 6,
            "pr_auc": (1 + 2 / 3) / 2,
            "ece": (0.05 + 0.55) / 4 + (0.65 + 0.18 + 0.12) / 6,
        },
        abs=1e-4,
    )


def test_a_score_at_the_threshold_is_terminal():
    assert values([1, 0], [0.3, 0.29], threshold=0.3)["accuracy"] == 1


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_has_an_accuracy_and_nothing_else(label):
    found = values([label] * 4, [0.9, 0.8, 0.2, 0.1])
    assert found == {"accuracy": 0.5, "balanced_accuracy": None, "auc": None, "pr_auc": None, "ece": None}


@pytest.mark.parametrize("seed", range(10))
def test_a_weighted_resample_equals_scikit_learn_on_the_repeated_points(seed):
    rng = np.random.default_rng(seed)
    terminal, p, counts = rng.random(60) < 0.3, rng.random(60).round(1 + seed % 2), rng.poisson(1, 60)
    y, score = terminal.repeat(counts), p.repeat(counts)
    expected = [
        metrics.accuracy_score(y, score >= 0.4),
        metrics.balanced_accuracy_score(y, score >= 0.4),
        metrics.roc_auc_score(y, score),
        metrics.average_precision_score(y, score),
    ]
    assert weighted_figures(terminal, p, 0.4, counts[None])[:4, 0] == pytest.approx(expected)


def test_calibration_ignores_the_classes_shares():
    rng = np.random.default_rng(0)
    p = rng.random(20_000)
    terminal = rng.random(len(p)) < p
    weights = np.stack([np.ones(len(p)), np.where(terminal, 5, 1)])
    even, skewed = weighted_figures(terminal, p, 0.5, weights)[4]
    assert even == pytest.approx(skewed) and even < 0.02
    assert weighted_figures(terminal, p**3, 0.5, weights)[4, 0] == pytest.approx(0.25, abs=0.02)
    kept = terminal | (rng.random(len(p)) < 0.2)
    assert np.allclose(*reliability(terminal[kept], p[kept]), atol=0.06)


def test_an_interval_is_binomial_over_points_and_wider_over_groups_that_differ():
    terminal = np.arange(400) % 2 == 0
    p = np.where(terminal == (np.arange(400) < 320), 0.9, 0.1)  # The last fifth are wrong.
    points, groups = (estimate(terminal, p, 0.5, names)["accuracy"] for names in (["a"] * 400, np.arange(400) // 20))
    assert points.value == groups.value == 0.8
    assert points.high - points.low == pytest.approx(2 * 1.96 * math.sqrt(0.8 * 0.2 / 400), abs=0.01)
    assert groups.high - groups.low == pytest.approx(2 * 1.96 * math.sqrt(0.8 * 0.2 / 20), abs=0.04)


def test_waits_of_a_case_worked_by_hand():
    held, held_p = np.array([0.25, 0.4, 0.6, 2.0]), np.array([0.9, 0.55, 0.1, 0.1])
    waits = measure_waits(held, held_p, np.array([0.95, 0.8, 0.7, 0.05]), 0.5)
    assert (waits.wrong_cuts_at_300_ms, waits.answered_at_300_ms) == (1 / 4, 3 / 4)
    best = waits.best_at_5_percent
    assert (best.threshold, best.short_wait, best.long_wait, best.wrong_cuts) == (0.7, 0.25, 2.0, 0)
    assert best.mean_wait == pytest.approx(0.75 * 0.25 + 0.25 * 2)
    timer = silence_timer(held, 4)
    assert (timer.wrong_cuts_at_300_ms, timer.best_at_mean_300_ms.wrong_cuts) == (3 / 4, 3 / 4)
    assert timer.best_at_5_percent.mean_wait == 2.0


@pytest.mark.parametrize("seed", range(5))
def test_the_best_waits_are_those_of_trying_every_policy_and_never_behind_the_timer(seed):
    rng = np.random.default_rng(seed)
    held, held_p, end_p = rng.integers(2, 16, 45) / 10, rng.beta(1, 4, 45).round(1), rng.beta(4, 1, 30).round(1)
    tried = [
        (np.where(end_p >= level, short, long).mean(), np.mean(held > np.where(held_p >= level, short, long)))
        for level in np.arange(12) / 10
        for short, long in itertools.combinations_with_replacement(np.arange(2, 17) / 10, 2)
    ]
    waits, timer = measure_waits(held, held_p, end_p, 0.5), silence_timer(held, 30)
    assert waits.best_at_5_percent.mean_wait == pytest.approx(min(w for w, cuts in tried if cuts <= 0.05), abs=1e-5)
    assert waits.best_at_mean_300_ms.wrong_cuts == min(cuts for wait, cuts in tried if wait <= 0.3 + 1e-9)
    assert waits.best_at_5_percent.mean_wait <= timer.best_at_5_percent.mean_wait


def test_a_mid_turn_pause_is_any_silence_after_which_the_same_speaker_goes_on():
    utterances = conversation(
        ("A", 0, 1, "unlabelled", None),
        ("A", 1.5, 2, "too short a gap follows", False),
        ("B", 2.5, 2.8, "within the next", None),
        ("A", 2.1, 3, "finished, but goes on", True),
        ("A", 3.2, 4, "B speaks in the gap", False),
        ("B", 3.9, 5.2, "so this one overlaps", None),
        ("A", 5, 6, "another speaker follows", True),
        ("B", 7, 8, "nothing follows", True),
    ).utterances
    assert held_pauses(utterances) == {0: 0.5, 3: 0.2}


def test_mid_phrase_keeps_half_a_second_from_pauses_and_sentence_ends():
    def inside(*utterance, **options):
        return [p.inside for p in find_points(conversation(utterance, **options)) if p.inside is not None]

    words = [("Stop.", 1.0, 2.1), ("Go", 2.1, 2.6), ("on", 2.6, 3.3)]
    assert inside("A", 1, 3.3, "Stop. Go on", True, words) == [1.5, 1.6, 2.6, 2.7, 2.8]
    assert inside("A", 1, 2.1, "No word times.", True) == [1.5, 1.6]
    assert inside("A", 1, 9, "Stop. But where?", True) == []
    assert inside("A", 1, 9, "pauses unknown", True, cut=True) == inside("A", 1, 9, "text", True, audio=None) == []


def test_durations_fall_in_the_papers_classes():
    classes = [duration_class(seconds) for seconds in (0.5, 0.51, 1, 2, 2.01, None)]
    assert classes == ["up to 0.5 s", "0.5 to 1 s", "0.5 to 1 s", "1 to 2 s", "over 2 s", None]


def test_any_detectors_scores_give_all_figures_and_a_null_counts_as_not_done():
    points = find_points(
        conversation(
            ("A", 0, 0.4, "so", False),
            ("A", 1, 1.4, "well", None),
            ("A", 2, 3.1, "that is all", True),
            ("B", 4, 4.4, "bye", True),
        )
    )
    evaluation = evaluate("calls", [Scores("peer", "clean", 0.5, points, [0.7, 0.1, 0.9, None, 0.6, 0.2])])
    (result,) = evaluation.results
    assert (result.overall.terminal, result.overall.non_terminal, result.overall.null_scores) == (2, 1, 1)
    assert {name: part.figures["accuracy"].value for name, part in result.by_duration.items()} == {
        "up to 0.5 s": 0,
        "1 to 2 s": 1,
    }
    assert (result.mid_phrase.points, result.mid_phrase.above_threshold) == (2, 0.5)
    assert (result.waits.mid_turn_pauses, result.waits.wrong_cuts_at_300_ms) == (2, 0.5)
    assert evaluation.silence_timer.wrong_cuts_at_300_ms == 1
    assert [(error["text"], error["p"]) for error in result.worst_errors] == [("so", 0.7), ("bye", None)]
    assert "no score at 1 of the labels" in summarise(evaluation)


def test_a_users_text_cannot_break_a_markdown_table():
    written = markdown([Table("t", ["ref_man"], [["a|b\n<i>*c*\x1b"]]), Table("empty", ["x"], [])])
    assert [line.strip("| ") for line in written.splitlines()[2::2]] == ["ref_man", r"a\|b \<i\>\*c\*"]
