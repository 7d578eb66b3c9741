"""Each kind of speaker file, read as segments that are yet to be checked."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from termdemo.errors import InputError
from termdemo.formats.elan import read_elan
from termdemo.formats.files import read_text
from termdemo.formats.table import check_decimal_marks, parse_seconds, read_rows
from termdemo.formats.textgrid import read_textgrid
from termdemo.formats.tiers import TURNS, Tier

OTHER_RTTM_RECORDS = re.compile(
    r"SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P"
)
STM_GAP = re.compile(r"inter_?segment_gap|excluded_region|ignore_time_segment_in_scoring", re.IGNORECASE)
COLUMN_ALIASES = {
    alias: column
    for column, aliases in {
        "speaker": "speaker_id speaker_name speaker_label spk spkr participant talker who name label locuteur",
        "start": "start_time starttime begin begin_time onset tmin xmin debut",
        "end": "end_time endtime stop stop_time tmax xmax fin",
        "duration": "dur duree",
        "recording": "recording_id file file_id file_name filename uri audio fichier",
    }.items()
    for alias in aliases.split()
}
_NOT_SPEAKERS = (
    "(?:word|phone|phoneme|phonetic|syll|syllable|token|mot|phonème|syllabe|phon|phono|mau|kan|pause|change|silence"
    "|noise|event|comment|commentaire|note|translation|traduction|gloss|pos|tone|gesture|gaze)s?"
)
# "words", "Ann - words", "phones 2" and "words@Ann", but not "Phone caller".
OTHER_TIER = re.compile(rf"(?:^|[\W_]){_NOT_SPEAKERS}[\W\d_]*$|^{_NOT_SPEAKERS} ?[-_@:./(\[]", re.IGNORECASE)
SPEAKER_NAMES_TIER = re.compile(r"speakers?|spk|locuteurs?|diari[sz]ation", re.IGNORECASE)
SILENCE_LABELS = {"sil", "<sil>", "silent", "silence", "sp", "<p:>", "#", "_"}


class Segment(NamedTuple):
    where: str
    speaker: str
    start: float
    end: float
    recording: str = ""


def read_rttm(path: Path) -> Iterator[Segment]:
    for where, fields in _records(path):
        if OTHER_RTTM_RECORDS.fullmatch(fields[0]):
            continue
        if fields[0].upper() != "SPEAKER" or len(fields) < 8:
            raise InputError(f"{where}: not RTTM; write SPEAKER file 1 start duration <NA> <NA> name <NA> <NA>")
        start, duration = (parse_seconds(field, where) for field in fields[3:5])
        # A name typed with spaces pushes the last two fields along.
        name = " ".join([fields[7], *fields[8:-2]]).partition("<NA>")[0]
        yield Segment(where, name, start, start + duration, fields[1])


def read_stm(path: Path) -> Iterator[Segment]:
    for where, fields in _records(path):
        if len(fields) < 5:
            raise InputError(f"{where}: not STM; write file channel name start end text")
        if not any(map(STM_GAP.fullmatch, fields)):
            yield Segment(where, fields[2], parse_seconds(fields[3], where), parse_seconds(fields[4], where), fields[0])


def _records(path: Path) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (fields := line.split()) and not fields[0].startswith((";", "#")):
            yield f"{path.name}, line {number}", fields


def read_csv(path: Path) -> Iterator[Segment]:
    rows = read_rows(path, ["speaker", "start"], COLUMN_ALIASES)
    check_decimal_marks(rows, ["start", "end", "duration"])
    for row in rows:
        if row is rows[-1] and row["speaker"].casefold() in ("total", "totals", "sum"):
            continue
        if not row["end"] and not row["duration"]:
            raise InputError(f"{row.where}: the turn has no end; give it in a column named end or duration")
        start = row.seconds("start")
        end = row.seconds("end") if row["end"] else start + row.seconds("duration")
        yield Segment(row.where, row["speaker"], start, end, row["recording"])


def read_json(path: Path) -> Iterator[Segment]:
    """WhisperX's segments, the turns of one of our results, or a bare list of either."""
    try:
        document = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path.name}: not valid JSON ({error}); give the file as WhisperX wrote it") from error
    entries = document.get("segments", document.get("turns")) if isinstance(document, dict) else document
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f'{path.name}: no list of "segments"; give the JSON of whisperx --diarize')
    for number, entry in enumerate(entries, 1):
        if entry.get("speaker") is not None:  # WhisperX leaves it out where the diarizer heard no one
            where = f"{path.name}, segment {number}"
            start, end = (parse_seconds(str(entry.get(key, "")), f"{where}, {key}") for key in ("start", "end"))
            yield Segment(where, str(entry["speaker"]), start, end)


def read_tiers(path: Path) -> list[Tier]:
    return read_elan(path) if path.suffix.lower() == ".eaf" else read_textgrid(path)


def read_speaker_tiers(path: Path) -> Iterator[Segment]:
    tiers = read_tiers(path)
    ours = [tier for tier in tiers if tier.role == TURNS and tier.owner]
    lists_of_names = [tier for tier in tiers if SPEAKER_NAMES_TIER.fullmatch(tier.name)]
    for tier in ours or lists_of_names or [tier for tier in tiers if not OTHER_TIER.search(tier.name)]:
        for start, end, label in tier.intervals:
            if ours or label.casefold() not in SILENCE_LABELS:
                speaker = label if lists_of_names and not ours else tier.owner or tier.participant or tier.name
                yield Segment(f"{path.name}, tier {tier.name!r} at {start:g} s", speaker, start, end)


READERS: dict[str, Callable[[Path], Iterable[Segment]]] = {
    ".rttm": read_rttm,
    ".stm": read_stm,
    ".textgrid": read_speaker_tiers,
    ".eaf": read_speaker_tiers,
    ".json": read_json,
    ".csv": read_csv,
    ".tsv": read_csv,
}
