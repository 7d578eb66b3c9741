"""Tiers of labelled intervals, which TextGrid and ELAN files have in common, and how ours are named."""

import re
from dataclasses import dataclass
from typing import NamedTuple

TURNS, WORDS, PAUSES, CHANGES = "turns", "words", "pauses", "changes"
_OUR_NAME = re.compile(rf"(?:(.+) - )?({TURNS}|{WORDS}|{PAUSES}|{CHANGES})(?: \d+)?")


class Interval(NamedTuple):
    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Tier:
    name: str
    intervals: list[Interval]
    participant: str = ""

    @property
    def owner(self) -> str:
        """The speaker in a name such as "Ann - words"; empty if there is none."""
        return (match[1] or "") if (match := _OUR_NAME.fullmatch(self.name)) else ""

    @property
    def role(self) -> str:
        """TURNS, WORDS, PAUSES or CHANGES; empty for a tier that is not named like ours."""
        return match[2] if (match := _OUR_NAME.fullmatch(self.name)) else ""


def tier_name(owner: str, role: str, number: int) -> str:
    return (f"{owner} - {role}" if owner else role) + (f" {number}" if number > 1 else "")
