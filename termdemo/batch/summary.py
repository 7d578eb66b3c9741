"""The summary table: a row for each recording."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from termdemo.batch.recordings import Recording
from termdemo.formats.table import write_csv

DONE, FAILED, WAITING = "done", "failed", "waiting"
COLUMNS = (
    "recording",
    "status",
    "duration",
    "language",
    "words",
    "pauses",
    "turns_from",
    "speakers",
    "changes",
    "smooth",
    "backchannels",
    "interruptions",
    "interruptions_per_hour",
    "notes",
)
Row = dict[str, Any]


def count_up(result: dict[str, Any]) -> dict[str, Any]:
    """Without turns, the changes are unknown: their cells stay empty, as a 0 would be averaged."""
    counts = {
        "duration": result["duration"],
        "language": result["language"],
        "words": len(result["words"]),
        "pauses": len(result["pauses"]),
        "notes": " ".join(result["notes"]),
    }
    if not result["turns"]:
        return counts
    kinds = Counter(change["kind"] for change in result["changes"])
    return counts | {
        "speakers": len({turn["speaker"] for turn in result["turns"]}),
        "changes": len(result["changes"]),
        "smooth": kinds["smooth"],
        "backchannels": kinds["backchannel"],
        "interruptions": kinds["interruption"],
        "interruptions_per_hour": round(kinds["interruption"] * 3600 / max(result["duration"], 0.001), 1),
    }


def row_of(recording: Recording, status: str, **cells: Any) -> Row:
    turns_from = recording.speakers.name if isinstance(recording.speakers, Path) else recording.speakers
    row = {"recording": recording.name, "status": status, "turns_from": turns_from, **cells}
    # Old archives have file names that are not UTF-8.
    return {
        column: cell.encode(errors="surrogateescape").decode(errors="backslashreplace") if type(cell) is str else cell
        for column, cell in row.items()
    }


def write_summary(path: Path, rows: Iterable[Row]) -> None:
    write_csv(path, rows, COLUMNS)
