"""CSV files as people save them, and as spreadsheets open them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from termdemo.errors import InputError
from termdemo.formats.files import atomic_path, read_text

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
FORMULA_STARTS = ("=", "+", "-", "@")
UNIT_SECONDS = dict.fromkeys(["s", "sec", "secs", "seconds", "secondes"], 1.0) | dict.fromkeys(
    ["ms", "msec", "milliseconds"], 0.001
)


@dataclass(frozen=True)
class Row:
    """A row's cells by column name. A column that the file lacks reads as empty."""

    file_name: str
    line: int
    cells: dict[str, str]
    units: dict[str, str]  # of the columns whose heading gives one, such as "Start (ms)"

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def where(self) -> str:
        return f"{self.file_name}, line {self.line}"

    def seconds(self, column: str) -> float:
        return parse_seconds(self[column], f"{self.where}, {column}", self.units.get(column, "s"))


def read_rows(path: str | Path, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> list[Row]:
    """The rows below the first line that names every `required` column.

    Names are in lower case without accents, with "_" between words. `aliases` maps other names to the wanted ones.
    """
    name, lines, aliases = Path(path).name, read_text(path).split("\n"), aliases or {}
    header_line, delimiter, headings = _find_header(name, lines, required, aliases)
    columns = _column_names(headings, aliases)
    for column in (*required, *aliases.values()):
        if columns.count(column) > 1:
            raise InputError(f"{name}, line {header_line}: several columns give {column!r}; keep only one")
    units = {column: unit for column, text in zip(columns, headings, strict=True) if (unit := _split_heading(text)[1])}

    body = io.StringIO("\n".join(lines[header_line:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, next_line = [], header_line + 1
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            row = Row(name, next_line, dict(zip(columns, cells, strict=False)), units)
            next_line = header_line + reader.line_num + 1
            is_comment = len(columns) > 1 and "".join(cells[:1]).startswith("#") and not any(cells[1:])
            if not any(cells) or is_comment or cells == headings:
                continue
            if any(cells[len(columns) :]):
                raise InputError(
                    f"{row.where}: {len(cells)} cells under {len(columns)} headings; "
                    f"put quotes around values that contain {delimiter!r}"
                )
            rows.append(row)
    except csv.Error as error:
        raise InputError(f"{name}, line {next_line}: {error}; close the quotes, and double those inside") from error
    return rows


def _find_header(
    name: str, lines: list[str], required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and headings. Titles and notes may come above it."""
    missing = list(required)
    for number, line in enumerate(lines[:HEADER_SEARCH_LINES], 1):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
            columns = _column_names(cells, aliases)
            absent = [column for column in required if column not in columns]
            if any(columns) and not absent:
                return number, delimiter, [cell.strip() for cell in cells]
            missing = min(missing, absent, key=len)
    raise InputError(f"{name}: no column named {', '.join(missing)}; start with a header row: {','.join(required)}")


def _column_names(headings: list[str], aliases: Mapping[str, str]) -> list[str]:
    names = [_split_heading(heading)[0] for heading in headings]
    # A column that bears the wanted name wins over one that is only an alias of it.
    return [aliases[name] if name in aliases and aliases[name] not in names else name for name in names]


def _split_heading(heading: str) -> tuple[str, str]:
    """The name and time unit: "Début (ms)" gives ("debut", "ms"), and "startTime" gives ("start_time", "")."""
    plain = "".join(char for char in unicodedata.normalize("NFKD", heading) if not unicodedata.combining(char))
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold())
    unit = words.pop() if len(words) > 1 and words[-1] in UNIT_SECONDS else ""
    return "_".join(words), unit


def parse_number(text: str, where: str) -> float:
    """A finite number. Its last point or comma is the decimal mark; other marks and spaces may group thousands."""
    plain = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    if grouped := re.fullmatch(r"([+-]?\d{1,3}(?:([\s'’]|[.,](?=.*[.,]))\d{3})+)((?!\2)[.,]\d+)?", plain):
        plain = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    try:
        number = float(plain.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{where}: {text!r} is not a number; write one such as 12.5")
    return number


def parse_seconds(text: str, where: str, unit: str = "s") -> float:
    """Seconds from a number of `unit`, a number with its own unit ("250 ms"), or a clock time ("01:02:03.5")."""
    if clock := re.fullmatch(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]?\d(?:[.,]\d+)?)", text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + parse_number(clock[3], where)
    if own_unit := next((name for name in sorted(UNIT_SECONDS, key=len, reverse=True) if text.endswith(name)), None):
        text, unit = text.removesuffix(own_unit), own_unit
    return parse_number(text, where) * UNIT_SECONDS[unit]


def check_decimal_marks(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """Refuse "1,234" among numbers with decimal points, and the reverse: its mark may group thousands."""
    cells = [(row, row[column]) for row in rows for column in columns]
    marks = {mark[1] for _, text in cells if (mark := re.search(r"([.,])\d+$", text))}
    for row, text in cells:
        if len(marks) > 1 and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
            raise InputError(f"{row.where}: {text!r} is ambiguous among decimal points and commas; use only one kind")


def write_csv(path: str | Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None) -> None:
    """Write `rows` atomically. By default the columns are all their keys, in order of appearance."""
    rows = list(rows)
    columns = columns or list(dict.fromkeys(key for row in rows for key in row))
    # Excel reads accents correctly only after a byte-order mark.
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_defuse_formula, columns))
        writer.writerows([_defuse_formula(row.get(column)) for column in columns] for row in rows)


def _defuse_formula(value: Any) -> Any:
    is_formula = isinstance(value, str) and (value.lstrip().startswith(FORMULA_STARTS) or value[:1] in ("\t", "\r"))
    return f"'{value}" if is_formula else value
