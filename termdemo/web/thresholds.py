"""A result judged again at other thresholds, from the probabilities that it already holds."""

from collections.abc import Mapping
from dataclasses import replace

from termdemo.results import AudioResult, Change, Scores


def with_thresholds(result: AudioResult, thresholds: Mapping[str, float]) -> AudioResult:
    """Models that `thresholds` leaves out keep their own."""
    curves = {name: replace(c, threshold=thresholds.get(name, c.threshold)) for name, c in result.curves.items()}
    if not (verdict := result.verdict):
        return replace(result, curves=curves)

    def judge(scores: Scores) -> dict[str, bool | None]:
        return {name: None if p is None else p >= curves[name].threshold for name, p in scores.items()}

    def judge_change(change: Change) -> Change:
        if (terminal := judge(change.p).get(verdict.model)) is None:
            return change
        kind = "backchannel" if change.kind == "backchannel" else "smooth" if terminal else "interruption"
        return replace(change, terminal=terminal, kind=kind)

    return replace(
        result,
        curves=curves,
        verdict=replace(verdict, terminal=verdict.p >= curves[verdict.model].threshold),
        pauses=[replace(pause, terminal=judge(pause.p)) for pause in result.pauses],
        changes=[judge_change(change) for change in result.changes],
    )


def turn_ends(result: AudioResult) -> list[bool]:
    """For each pause, whether the model that gives the verdict takes it for the end of a turn."""
    return [bool(result.verdict and pause.terminal.get(result.verdict.model)) for pause in result.pauses]
