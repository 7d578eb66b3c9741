"""Praat TextGrid files, to and from tiers."""

import re
from pathlib import Path

from praatio import textgrid
from praatio.utilities import errors, textgrid_io

from termdemo.errors import InputError
from termdemo.formats.files import atomic_path, read_text
from termdemo.formats.tiers import Interval, Tier


def read_textgrid(path: Path) -> list[Tier]:
    """The interval tiers, without their empty intervals."""
    text = read_text(path).strip() + "\n"  # praatio needs the header first, and drops an unterminated last line
    unreadable = InputError(f"{path.name}: not a whole TextGrid; in Praat, use Save as text file")
    declared_tiers = re.search(r"<exists>\s*(?:size ?= ?)?(\d{1,9})", text)
    if not declared_tiers:
        raise unreadable
    if negative := re.search(r"xmin ?= ?(-[0.]*[1-9][\d.]*)", text):  # praatio would drop the sign
        raise InputError(f"{path.name}: the time {negative[1]} is negative; in Praat, shift the times to start at 0")
    try:
        parsed = textgrid_io.parseTextgridStr(text)["tiers"]
        tiers = [
            Tier(tier["name"], [Interval(float(start), float(end), label) for start, end, label in tier["entries"]])
            for tier in parsed
            if tier["class"] == textgrid.INTERVAL_TIER
        ]
    except (errors.PraatioException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise unreadable from error
    if len(parsed) < int(declared_tiers[1]):
        raise unreadable
    return tiers


def write_textgrid(path: Path, tiers: list[Tier], duration: float) -> None:
    # Praat refuses a grid of no length.
    end = max(duration, 0.001, *(interval.end for tier in tiers for interval in tier.intervals))
    grid = textgrid.Textgrid(0, end)
    for tier in tiers:
        grid.addTier(textgrid.IntervalTier(tier.name, tier.intervals, 0, end))
    with atomic_path(path) as draft:
        grid.save(str(draft), format="long_textgrid", includeBlankSpaces=True)
