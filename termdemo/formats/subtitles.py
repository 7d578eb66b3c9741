"""A result's transcript as WebVTT cues, with a voice for each speaker."""

import html
from collections import defaultdict
from typing import Any

import pysubs2

from termdemo.formats.layout import one_line
from termdemo.formats.tiers import Interval
from termdemo.text import SENTENCE_ENDS

CUE_CHARACTERS = 84  # two lines of subtitles
LONGEST_CUE_SECONDS = 7.0
SHORTEST_CUE_SECONDS = 0.5
CUE_GAP_SECONDS = 1.0


def to_webvtt(result: dict[str, Any]) -> str:
    """Without a transcript, the cues only tell who speaks."""
    cues: defaultdict[str | None, list[Interval]] = defaultdict(list)
    for word in result["words"]:
        own, cue = cues[word["speaker"]], Interval(word["start"], word["end"], word["text"].strip())
        if own and _continues(own[-1], cue):
            previous = own.pop()
            cue = Interval(previous.start, max(previous.end, cue.end), f"{previous.label} {cue.label}")
        own.append(cue)
    if not cues:
        for turn in result["turns"]:
            cues[turn["speaker"]].append(Interval(turn["start"], turn["end"], "[speech]"))

    subtitles = pysubs2.SSAFile()
    for speaker, own in cues.items():
        voice = f"<v {_escape(speaker)}>" if speaker else ""
        next_starts = [cue.start for cue in own[1:]] + [float("inf")]
        for (start, end, text), next_start in zip(own, next_starts, strict=True):
            end = max(end, min(start + SHORTEST_CUE_SECONDS, next_start), start + 0.002)
            subtitles.append(pysubs2.SSAEvent(round(start * 1000), round(end * 1000), voice + _escape(text)))
    return subtitles.to_string("vtt")


def _continues(cue: Interval, word: Interval) -> bool:
    return (
        not cue.label.endswith(SENTENCE_ENDS)
        and len(cue.label) + len(word.label) < CUE_CHARACTERS
        and word.start - cue.end < CUE_GAP_SECONDS
        and word.end - cue.start <= LONGEST_CUE_SECONDS
    )


def _escape(text: str) -> str:
    # pysubs2 would take backslashes and braces for its own markup.
    return html.escape(one_line(text), quote=False).replace("\\", "&#92;").replace("{", "&#123;")
