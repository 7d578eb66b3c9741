"""A result laid out as tiers, in which one retyped word corrects a label."""

import re
from collections import defaultdict
from typing import Any

from termdemo.formats.tiers import CHANGES, PAUSES, TURNS, WORDS, Interval, Tier, tier_name

PAUSE_LABELS = {True: "terminal", False: "non-terminal", None: "?"}
TURN_LABEL = "speech"
SHORTEST_SECONDS = 0.001  # neither Praat nor ELAN has intervals of no length
SHORTEST_PAUSE_SECONDS = 0.05  # wide enough to click on
CHANGE_MARK_SECONDS = 0.5


def lay_out(result: dict[str, Any]) -> list[Tier]:
    """Each speaker's turns, words, pauses and changes, then the words and pauses that belong to no speaker."""
    intervals: defaultdict[tuple[str, str], list[Interval]] = defaultdict(list)

    def place(speaker: str | None, role: str) -> list[Interval]:
        return intervals[one_line(speaker or ""), role]

    for turn in result["turns"]:
        place(turn["speaker"], TURNS).append(_interval(turn["start"], turn["end"], TURN_LABEL))
    for word in result["words"]:
        words = place(word["speaker"], WORDS)
        start = max(word["start"], words[-1].end if words else 0)
        words.append(_interval(start, word["end"], one_line(word["text"])))
    for pause in result["pauses"]:
        end = max(pause["end"], pause["start"] + SHORTEST_PAUSE_SECONDS)
        label = PAUSE_LABELS[pause["terminal"].get(deciding_model(result))]
        place(pause["speaker"], PAUSES).append(_interval(pause["start"], end, label))
    for change in sorted(result["changes"], key=lambda change: change["judged_at"]):
        # The mark lies on the speech that was judged, so playing it lets a researcher hear how the turn ended.
        marks, end = place(change["from"], CHANGES), round(change["judged_at"], 3)
        previous_end = next((mark.end for mark in reversed(marks) if mark.end < end), 0)
        marks.append(_interval(max(previous_end, end - CHANGE_MARK_SECONDS), end, change["kind"]))

    owners = sorted(dict.fromkeys(owner for owner, _ in intervals), key=lambda owner: not owner)
    tiers = [
        Tier(tier_name(owner, role, number), lane, owner)
        for owner in owners
        for role in (TURNS, WORDS, PAUSES, CHANGES)
        for number, lane in enumerate(_lanes(intervals[owner, role]), 1)
    ]
    return tiers or [Tier(PAUSES, [])]  # Praat refuses a grid without tiers


def deciding_model(result: dict[str, Any]) -> str | None:
    return result["verdict"]["model"] if result["verdict"] else None


def one_line(text: str) -> str:
    """Without line breaks, or the control characters that XML forbids."""
    return re.sub(r"[\s\x00-\x1f\ufffe\uffff]+", " ", text).strip()


def _interval(start: float, end: float, label: str) -> Interval:
    start = round(start, 3)
    return Interval(start, round(max(end, start + SHORTEST_SECONDS), 3), label)


def _lanes(intervals: list[Interval]) -> list[list[Interval]]:
    """Spread intervals over as few tiers as hold them without overlap."""
    lanes: list[list[Interval]] = []
    for interval in sorted(intervals):
        if free := next((lane for lane in lanes if lane[-1].end <= interval.start), None):
            free.append(interval)
        else:
            lanes.append([interval])
    return lanes
