"""Tables of figures, written as Markdown that also reads well in a terminal."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from termdemo.evaluation.metrics import Estimate

# An underscore within a word, as in ref_man, is not markup.
MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def plain(text: str) -> str:
    """A user's text with no markup, line breaks or terminal controls in force."""
    return MARKUP.sub(r"\\\g<0>", "".join(c if c.isprintable() else " " for c in text))


def markdown(tables: Iterable[Table]) -> str:
    """Tables without rows are left out."""
    blocks = []
    for table in tables:
        cells = [[plain(cell) for cell in row] for row in (table.header, *table.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells]
        blocks += [f"### {plain(table.title)}", "\n".join(lines)] if table.rows else []
    return "\n\n".join(blocks)


def with_interval(estimate: Estimate | None) -> str:
    return f"{estimate.value:.3f} ({estimate.low:.2f}-{estimate.high:.2f})" if estimate else "-"
