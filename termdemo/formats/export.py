"""A result, written for spreadsheets, Praat, ELAN and video players."""

import json
from pathlib import Path
from typing import Any

from termdemo.errors import InputError
from termdemo.formats.elan import write_elan
from termdemo.formats.files import write_text
from termdemo.formats.layout import lay_out
from termdemo.formats.subtitles import to_webvtt
from termdemo.formats.table import write_csv
from termdemo.formats.textgrid import write_textgrid

EXPORT_SUFFIXES = (".json", ".csv", ".TextGrid", ".eaf", ".vtt")
# A name that ends in "_" stands for one column a model.
TABLES = {
    "changes": ("time", "from", "to", "kind", "gap", "judged_at", "terminal", "p_", "text"),
    "pauses": ("start", "end", "speaker", "p_", "terminal_"),
    "curves": ("time", "p_"),
}


def export(result: dict[str, Any], path: str | Path, media: Path | None = None, table: str | None = None) -> None:
    """Write `result` atomically, in the format that the suffix names.

    `media` is the recording for an ELAN file to link to. `table` chooses what a CSV holds: by default the changes
    if there are speaker turns, and otherwise the pauses.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if table is not None and (table not in TABLES or suffix != ".csv"):
        raise InputError(f"{path.name}: cannot hold the table {table!r}; write one of {', '.join(TABLES)} to a .csv")
    match suffix:
        case ".json":
            write_text(path, json.dumps(result, ensure_ascii=False) + "\n")
        case ".csv":
            _write_table(path, result, table or ("changes" if result["turns"] else "pauses"))
        case ".textgrid":
            write_textgrid(path, lay_out(result), result["duration"])
        case ".eaf":
            write_elan(path, lay_out(result), media)
        case ".vtt":
            write_text(path, to_webvtt(result))
        case _:
            raise InputError(f"{path.name}: not a format to export to; use one of {', '.join(EXPORT_SUFFIXES)}")


def _write_table(path: Path, result: dict[str, Any], table: str) -> None:
    entries = _curve_points(result["curves"]) if table == "curves" else result[table]
    models = dict.fromkeys([*result["curves"], *(model for entry in entries for model in entry["p"])])
    columns = [
        column
        for name in TABLES[table]
        for column in ([name + model for model in models] if name.endswith("_") else [name])
    ]
    write_csv(path, map(_flatten, entries), columns)


def _curve_points(curves: dict[str, Any]) -> list[dict[str, Any]]:
    scores: dict[float, dict[str, float | None]] = {}
    for model, curve in curves.items():
        for time, p in zip(curve["time"], curve["p"], strict=True):
            scores.setdefault(time, {})[model] = p
    return [{"time": time, "p": scores[time]} for time in sorted(scores)]


def _flatten(entry: dict[str, Any]) -> dict[str, Any]:
    by_model = {name: values for name, values in entry.items() if isinstance(values, dict)}
    return entry | {f"{name}_{model}": value for name, values in by_model.items() for model, value in values.items()}
