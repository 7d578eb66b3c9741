"""Reading text files, and writing files whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from termdemo.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference: most UTF-8 also decodes as Windows-1252


def read_text(path: str | Path) -> str:
    """The text of a file, with every line ending as a line feed."""
    path = Path(path)
    try:
        readings = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=float("inf"))
    except OSError as error:
        raise InputError(f"{path.name}: cannot be read ({error.strerror}); check the path {path}") from error
    text = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path.name}: not a text file; save it as text, in UTF-8")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block ends well."""
    path = Path(path)
    draft = path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another place") from error
    finally:
        if draft.exists():
            draft.unlink()


def write_text(path: str | Path, text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")
