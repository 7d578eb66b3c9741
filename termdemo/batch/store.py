"""The output folder: stored results, and the files made from them.

Two rules make it safe to kill at any moment and to edit by hand. A file's digest goes into a ledger before the file
gets its name, so one that is not in the ledger is a person's work, and stays. A result's exports are removed before it
is replaced, so those that exist are current.
"""

import gzip
import json
import os
import re
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from termdemo.batch.identity import file_digest
from termdemo.batch.recordings import Recording
from termdemo.batch.summary import count_up
from termdemo.errors import InputError
from termdemo.formats.export import EXPORT_SUFFIXES, export
from termdemo.formats.files import atomic_path

FORMAT_VERSION = 1  # Raise it when a result's fields or their meaning change: older ones are then made again.
STATE_FOLDER = ".termdemo"
DRAFT_NAME = r"\.[0-9a-f]{32}\.tmp(\.\w+)?"
DAMAGE = (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, AttributeError)


@dataclass(frozen=True)
class Record:
    """The first line of a stored result. The result itself, which is long, is the second."""

    content: str
    stamp: str
    exports: dict[str, str]  # By suffix, the path below the output folder, whether or not it was asked for.
    counts: dict[str, Any]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = folder / STATE_FOLDER / "written.txt"
        self.ledger.touch()
        self.written = set(self.ledger.read_text(errors="replace").split())
        for draft in folder.rglob(".*.tmp*"):
            if re.fullmatch(DRAFT_NAME, draft.name):
                draft.unlink()

    def record(self, recording: Recording) -> Record | None:
        """None if there is none that this release can use."""
        try:
            with gzip.open(self.result_path(recording)) as file:
                fields = json.loads(file.readline())
            if (version := fields.pop("format_version")) <= FORMAT_VERSION:
                return Record(**fields) if version == FORMAT_VERSION else None
        except DAMAGE:
            return None
        raise InputError(
            f"{self.folder} holds results of format {version}, and this release writes {FORMAT_VERSION}. "
            "Upgrade termdemo, or give another --out."
        )

    def result(self, recording: Recording) -> dict[str, Any]:
        try:
            with gzip.open(self.result_path(recording)) as file:
                return json.loads(file.readlines()[1])
        except (*DAMAGE, IndexError) as error:
            self.result_path(recording).unlink(missing_ok=True)
            raise InputError("Its stored result was damaged. Run the batch again to remake it.") from error

    def save(self, recording: Recording, content: str, stamp: str, result: dict[str, Any]) -> Record:
        self.withdraw(recording)
        exports = {suffix: self.free_name(recording.name, suffix) for suffix in EXPORT_SUFFIXES}
        return self.write(recording, Record(content, stamp, exports, count_up(result)), result)

    def restamp(self, recording: Recording, stamp: str) -> Record:
        """For files that were moved or touched but hold what they did, so that they are read only this once."""
        if not (record := self.record(recording)):
            raise InputError("Its stored result has gone. Run the batch again to remake it.")
        return self.write(recording, replace(record, stamp=stamp), self.result(recording))

    def write(self, recording: Recording, record: Record, result: dict[str, Any]) -> Record:
        lines = f"{json.dumps({'format_version': FORMAT_VERSION, **asdict(record)})}\n{json.dumps(result)}\n"
        with atomic_path(self.result_path(recording)) as draft:
            draft.write_bytes(gzip.compress(lines.encode(), compresslevel=1))
        return record

    def export_missing(self, recording: Recording, record: Record, suffixes: Sequence[str]) -> None:
        if missing := [name for suffix in suffixes if not (self.folder / (name := record.exports[suffix])).exists()]:
            write = partial(export, self.result(recording), media=recording.path)
            for name in missing:
                self.place(name, write)

    def withdraw(self, recording: Recording) -> None:
        """Remove its exports, but for those that someone has edited."""
        record = self.record(recording)
        for name in {*(recording.name + s for s in EXPORT_SUFFIXES), *(record.exports.values() if record else ())}:
            if self.is_untouched(name):
                (self.folder / name).unlink()

    def free_name(self, stem: str, suffix: str) -> str:
        """`stem.suffix` or, if someone has edited that file, `stem.2.suffix` and so on."""
        names = (f"{stem}.{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
        return next(name for name in names if not (self.folder / name).exists() or self.is_untouched(name))

    def place(self, name: str, write: Callable[[Path], None]) -> None:
        path = self.folder / name
        draft = path.with_name(f".{uuid.uuid4().hex}.tmp{path.suffix}")
        write(draft)
        if (digest := file_digest(draft)) not in self.written:
            with self.ledger.open("a") as ledger:
                print(f"\n{digest}", end="", file=ledger, flush=True)  # The line before may have been cut short.
                os.fsync(ledger.fileno())
            self.written.add(digest)
        draft.replace(path)

    def is_untouched(self, name: str) -> bool:
        return os.path.isfile(path := self.folder / name) and file_digest(path) in self.written  # noqa: PTH113

    def result_path(self, recording: Recording) -> Path:
        return self.folder / STATE_FOLDER / "results" / f"{recording.name}.jsonl.gz"


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The lock ends with the process, however that ends."""
    try:
        (folder / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
        with FileLock(folder / STATE_FOLDER / "lock", blocking=False):
            yield Store(folder)
    except Timeout as error:
        raise InputError(f"Another batch is writing to {folder}. Wait for it, or give another --out.") from error
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}). Give another --out.") from error
