"""Who speaks when, from the files that diarizers and annotators write."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from termdemo.errors import InputError
from termdemo.formats.segments import READERS, Segment

SUFFIXES = tuple(READERS)  # in lower case: compare with `path.suffix.lower()`
OVERSHOOT_SECONDS = 1.0  # diarizers round the last turn up to their frame, and decoders disagree on padding


@dataclass(frozen=True)
class Turn:
    speaker: str
    start: float
    end: float


def read_turns(path: str | Path, recording: str | None = None) -> list[Turn]:
    """The turns in order of their starts, to the millisecond, without repeats or turns of no length.

    `recording`, the audio file's stem, chooses among the recordings of a file that covers several.
    """
    path = Path(path)
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path.name}: not a known kind of speaker file; use one of {', '.join(SUFFIXES)}")
    segments = _of_recording(list(READERS[path.suffix.lower()](path)), recording, path.name)
    turns = {turn for turn in map(_checked_turn, segments) if turn.end > turn.start}
    if not turns:
        raise InputError(
            f"{path.name}: no speaker turns found; give each turn a speaker, a start and an end "
            "(TextGrid and ELAN: an interval tier for each speaker; WhisperX: run it with --diarize)"
        )
    return sorted(turns, key=lambda turn: (turn.start, turn.end, turn.speaker))


def check_fit(turns: Sequence[Turn], duration: float, source_name: str) -> None:
    """Raise if the turns run past the end of a recording of `duration` seconds."""
    last_end = max((turn.end for turn in turns), default=0.0)
    if last_end > duration + OVERSHOOT_SECONDS:
        in_milliseconds = duration / 20 < last_end / 1000 <= duration + OVERSHOOT_SECONDS
        remedy = "its times look like milliseconds: give seconds" if in_milliseconds else "give this recording's file"
        raise InputError(
            f"{source_name}: the turns do not fit the recording, as they run to {last_end:.1f} s "
            f"and it lasts {duration:.1f} s; {remedy}"
        )


def _of_recording(segments: list[Segment], recording: str | None, file_name: str) -> list[Segment]:
    ids = list(dict.fromkeys(segment.recording for segment in segments))
    if len(ids) < 2:
        return segments
    if "" in ids:
        where = next(segment.where for segment in segments if not segment.recording)
        raise InputError(f"{where}: the turn names no recording, though others do; fill it in")
    wanted = _loose(recording or "")
    matches = [name for name in ids if name == recording] or [
        name for name in ids if wanted in (_loose(name), _loose(PureWindowsPath(name).stem))
    ]
    if len(matches) != 1:
        listed = ", ".join(map(repr, ids[:5])) + (", ..." if len(ids) > 5 else "")
        problem = f"{'several match' if matches else 'none is'} {recording!r}" if recording else "none was chosen"
        raise InputError(
            f"{file_name}: covers {len(ids)} recordings ({listed}) and {problem}; "
            "name the audio file after one, or keep only its turns"
        )
    return [segment for segment in segments if segment.recording == matches[0]]


def _loose(name: str) -> str:
    """RTTM and STM ids cannot hold spaces, and file systems differ in case and in how they store accents."""
    return unicodedata.normalize("NFC", name).casefold().replace(" ", "_")


def _checked_turn(segment: Segment) -> Turn:
    where, speaker, start, end, _ = segment
    speaker = " ".join(unicodedata.normalize("NFC", speaker).split())
    if not speaker:
        raise InputError(f"{where}: the turn has no speaker; give it a name")
    if not 0 <= start <= end < math.inf:
        raise InputError(f"{where}: a turn from {start:g} to {end:g} s; start at 0 or later, and end after the start")
    return Turn(speaker, round(start, 3), round(end, 3))
