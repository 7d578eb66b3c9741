"""An evaluation's figures as tables, for the terminal and for the report."""

from collections.abc import Sequence

from termdemo.evaluation.metrics import FIGURES
from termdemo.evaluation.results import Evaluation, Figures, Result
from termdemo.evaluation.tables import Table, markdown, plain, with_interval
from termdemo.evaluation.waits import Waits

TIMER = "silence timer"
RUN = ("model", "condition")


def figure_cells(figures: Figures) -> list[str]:
    return [f"{figures.terminal} / {figures.non_terminal}", *map(with_interval, figures.figures.values())]


def figure_table(title: str, header: Sequence[str], rows: Sequence[tuple[Sequence[str], Figures]]) -> Table:
    cells = [[*names, *figure_cells(figures)] for names, figures in rows]
    return Table(title, [*header, "terminal / not", *FIGURES.values()], cells)


def wait_cells(waits: Waits) -> list[str]:
    shares = waits.wrong_cuts_at_300_ms, waits.answered_at_300_ms, waits.best_at_mean_300_ms.wrong_cuts
    return [*(f"{share:.1%}" for share in shares), f"{waits.best_at_5_percent.mean_wait * 1000:.0f} ms"]


def main_tables(evaluation: Evaluation) -> list[Table]:
    results, timer = evaluation.results, evaluation.silence_timer
    labels = figure_table(
        f"At the labels, with 95% intervals from resampled {results[0].overall.resampled}",
        [*RUN, "threshold"],
        [((r.model, r.condition, f"{r.threshold:.2f}"), r.overall) for r in results],
    )
    mid_phrase = Table(
        "In mid-phrase",
        [*RUN, "points", "at or over the threshold"],
        [[r.model, r.condition, str(m.points), f"{m.above_threshold:.1%}"] for r in results if (m := r.mid_phrase)],
    )
    if not timer:
        return [labels, mid_phrase]
    waits = Table(
        f"As a voice agent, at {timer.mid_turn_pauses} mid-turn pauses and {timer.turn_ends} ends of turns",
        [*RUN, "wrong cuts at 300 ms", "answered at 300 ms", "wrong cuts at mean 300 ms", "mean wait at 5% cuts"],
        [*([r.model, r.condition, *wait_cells(r.waits)] for r in results if r.waits), [TIMER, "", *wait_cells(timer)]],
    )
    return [labels, mid_phrase, waits]


def slice_tables(results: Sequence[Result]) -> list[Table]:
    def table(slices: str, parts: list[dict[str, Figures]]) -> Table:
        names = dict.fromkeys(name for part in parts for name in part)
        pairs = list(zip(results, parts, strict=True))
        rows = [((name, r.model, r.condition), part[name]) for name in names for r, part in pairs if name in part]
        return figure_table(f"By {slices}", [slices, *RUN], rows)

    return [table("duration", [r.by_duration for r in results]), table("group", [r.by_group for r in results])]


def summarise(evaluation: Evaluation) -> str:
    parts = [f"## {plain(evaluation.corpus)}", markdown(main_tables(evaluation)), *map(plain, evaluation.notes)]
    return "\n\n".join(parts) + "\n"
