"""The recordings below a folder, each with its speaker file."""

import os
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from termdemo.audio import AUDIO_SUFFIXES
from termdemo.errors import InputError
from termdemo.formats.turns import SUFFIXES
from termdemo.options import CHANNELS

NO_SPEAKERS = "none"


@dataclass(frozen=True)
class Recording:
    name: str  # Its path below the folder, suffix included, so no two are alike.
    path: Path
    speakers: Path | str | None  # A file or CHANNELS.

    @property
    def size(self) -> int:
        return self.path.stat().st_size if os.path.isfile(self.path) else 0  # noqa: PTH113 (it never raises)


def find_recordings(folder: Path, speakers: str | None = None) -> list[Recording]:
    """`speakers` is CHANNELS, NO_SPEAKERS, or a folder laid out like `folder`, which is the default."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one that holds recordings, or use `termdemo analyze`.")
    if speakers not in (None, CHANNELS, NO_SPEAKERS) and not Path(str(speakers)).is_dir():
        raise InputError(f"--speakers is {speakers!r}. Give {CHANNELS}, {NO_SPEAKERS}, or a folder of speaker files.")
    listing = cache(speaker_files)

    def speakers_of(relative: Path) -> Path | str | None:
        if speakers in (CHANNELS, NO_SPEAKERS):
            return CHANNELS if speakers == CHANNELS else None
        return listing(Path(speakers or folder).absolute() / relative.parent).get(plain_stem(relative))

    found = sorted(path.relative_to(folder) for path in audio_paths(folder))
    if not found:
        raise InputError(f"{folder} holds no recordings. They are known by suffix, such as .wav, .flac, .mp3 or .mp4.")
    return [Recording(relative.as_posix(), folder.absolute() / relative, speakers_of(relative)) for relative in found]


def audio_paths(folder: Path) -> list[Path]:
    """Hidden files are left out. A folder that cannot be listed is kept in, to be reported like a bad file."""
    paths: list[Path] = []
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=lambda e: paths.append(Path(e.filename)), followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # Links may loop.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        visible = (Path(parent, name) for name in files if not name.startswith("."))
        paths.extend(path for path in visible if path.suffix.lower() in AUDIO_SUFFIXES)
    return paths


def speaker_files(folder: Path) -> dict[str, Path]:
    """By stem. Among files of one stem, the suffix that comes first in SUFFIXES wins."""
    files = sorted(folder.glob("*"))
    return {plain_stem(file): file for suffix in reversed(SUFFIXES) for file in files if file.suffix.lower() == suffix}


def plain_stem(path: Path) -> str:
    """macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", path.stem)
