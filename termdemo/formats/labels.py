"""Our TextGrid and ELAN files, corrected by a researcher, as utterances to train and evaluate on."""

import re
from bisect import bisect_right
from pathlib import Path
from typing import Any

from termdemo.errors import InputError
from termdemo.formats.elan import linked_media
from termdemo.formats.segments import read_tiers
from termdemo.formats.tiers import CHANGES, PAUSES, TURNS, WORDS, Interval, Tier

__all__ = ["LABEL_SUFFIXES", "linked_media", "read_labels"]

LABEL_SUFFIXES = (".textgrid", ".eaf")  # in lower case: compare with `path.suffix.lower()`
# Keys have letters only, so that "Non terminal" and "non-terminal" are alike, and "?" is empty.
TERMINAL = {
    "smooth": True,
    "interruption": False,
    "backchannel": None,
    "terminal": True,
    "nonterminal": False,
    "": None,
}
UNNAMED_SPEAKER = "speaker"
WORD_SLACK_SECONDS = 0.01  # words of no length were widened to fit in a tier


def read_labels(path: str | Path) -> list[dict[str, Any]]:
    """Utterances in the corpus format, in order of their ends: judged at the changes if any, else at the pauses."""
    path = Path(path)
    if path.suffix.lower() not in LABEL_SUFFIXES:
        raise InputError(f"{path.name}: not a file of labels; give a .TextGrid or .eaf that termdemo exported")
    tiers = read_tiers(path)
    role = next((role for role in (CHANGES, PAUSES) if any(tier.role == role for tier in tiers)), None)
    if role is None:
        raise InputError(f"{path.name}: no tier of changes or pauses; keep the tier names that termdemo exported")

    utterances = []
    for owner in dict.fromkeys(tier.owner for tier in tiers if tier.role in (role, TURNS)):
        own = [tier for tier in tiers if tier.owner == owner]
        labels = _labels_by_time([tier for tier in own if tier.role == role], path.name)
        if role == CHANGES:
            turns = _intervals(own, TURNS)
            labels = dict.fromkeys(turn.end for turn in turns) | labels  # turns that were not judged are context
            onsets = [turn.start for turn in turns]
        else:
            onsets = [pause.end for pause in _intervals(own, PAUSES)]
        utterances += _utterances(owner, labels, sorted(onsets), own if owner else tiers)
    return sorted(utterances, key=lambda utterance: (utterance["end"], utterance["start"]))


def _intervals(tiers: list[Tier], role: str) -> list[Interval]:
    return [interval for tier in tiers if tier.role == role for interval in tier.intervals]


def _labels_by_time(tiers: list[Tier], file_name: str) -> dict[float, bool | None]:
    """The label of each judged place: where a change's mark ends, or a pause starts."""
    labels: dict[float, bool | None] = {}
    for tier in tiers:
        for start, end, label in tier.intervals:
            time = end if tier.role == CHANGES else start
            where, key = f"{file_name}, tier {tier.name!r} at {time:.3f} s", re.sub(r"[\W_]", "", label.casefold())
            if key not in TERMINAL or (not key and label not in ("", "?")):
                known = "smooth, interruption, backchannel" if tier.role == CHANGES else "terminal, non-terminal"
                raise InputError(f"{where}: unknown label {label!r}; write {known} or ?")
            if {labels.get(time), TERMINAL[key]} == {True, False}:
                raise InputError(f"{where}: {label!r} contradicts another tier's label there; make them agree")
            if labels.get(time) is None:
                labels[time] = TERMINAL[key]
    return labels


def _utterances(
    owner: str, labels: dict[float, bool | None], onsets: list[float], tiers: list[Tier]
) -> list[dict[str, Any]]:
    """Cut speech at each labelled time. `onsets` are where it starts again; each word goes where its middle lies."""
    words = [(word, tier.owner) for tier in tiers if tier.role == WORDS for word in tier.intervals]
    words.sort(key=lambda entry: entry[0].start + entry[0].end)
    middles = [(word.start + word.end) / 2 for word, _ in words]
    utterances: list[dict[str, Any]] = []
    previous_end, words_used, onsets_used = 0.0, 0, 0
    for end in sorted(labels):
        said = words[words_used : bisect_right(middles, end + WORD_SLACK_SECONDS)]
        resumed = onsets[onsets_used : bisect_right(onsets, end - 1e-6)]
        first_word_start = said[0][0].start if said and not utterances else previous_end
        start = resumed[0] if resumed else first_word_start
        utterances.append(
            {
                "speaker": (said[-1][1] if said else owner) or UNNAMED_SPEAKER,
                "start": min(start, end),
                "end": end,
                "text": " ".join(word.label for word, _ in said),
                "terminal": labels[end],
            }
        )
        previous_end, words_used, onsets_used = end, words_used + len(said), onsets_used + len(resumed)
    return utterances
