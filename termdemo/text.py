"""Typed or transcribed words, as the text models read them: lower case, no punctuation, numbers spelled out."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

SENTENCE_ENDS = (".", "?", "!")
_ENGLISH = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen"""
UNITS = _ENGLISH.split()
TENS = dict(enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], start=2))

# Digits carry no language, so French numbers share the English spelling. "un" and "neuf" have other meanings.
_FRENCH = "zéro - deux trois quatre cinq six sept huit - dix onze douze treize quatorze quinze seize"
SPELLINGS = {
    **dict(zip(_FRENCH.split(), UNITS, strict=False)),
    **dict(zip(["vingt", "trente", "quarante", "cinquante", "soixante"], TENS.values(), strict=False)),
    "ok": "okay",
}
NAME_LABEL = re.compile(r"\s*([^\W\d_][\w.'-]*(?: [\w.'-]+){0,2})\s?:(?:\s+|$|(?=[^\W\d]))")


@dataclass(frozen=True)
class Message:
    """One turn. `words` are as written; `judged` marks the speaker whose turn is in question."""

    words: tuple[str, ...]
    judged: bool = True


def spell_number(digits: str) -> str:
    """Say small, round and year-like numbers as a whole, and the rest digit by digit, as in a phone number."""
    if len(digits) > 6 or digits[0] == "0":
        return " ".join(UNITS[int(digit)] for digit in digits)
    value = int(digits)
    if value < 20:
        return UNITS[value]
    if value < 100:
        return TENS[value // 10] + (f" {UNITS[value % 10]}" if value % 10 else "")
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if value % size == 0:
            return f"{spell_number(str(value // size))} {name}"
    if 1910 <= value < 2000 or 2010 <= value < 2040:
        return f"{spell_number(digits[:2])} {spell_number(digits[2:])}"
    return " ".join(UNITS[int(digit)] for digit in digits)


@lru_cache(maxsize=50_000)
def normalise(word: str) -> str:
    """The spoken form of a written word: several words for "555-1212", none for a dash or an emoji."""
    word = unicodedata.normalize("NFKC", word).casefold().replace("’", "'")
    word = re.sub(r"(?<=\w)\.(?=\w)" if "@" in word else r"(?<=\w)\.(?=(?:com|org|net|edu|gov|fr)\b)", " dot ", word)
    word = re.sub(r"(?<=\w)@", " at ", word)
    word = re.sub(r"(?<=\d),(?=\d{3}\b)", "", word)
    word = re.sub(r"\$(\d[\d.]*)", r"\1 dollars", word)
    word = re.sub(r"(?<=\d)%", " percent", word)
    word = re.sub(r"([0-9]+)(?:st|nd|rd|th)?", lambda number: f" {spell_number(number[1])} ", word)
    kept = "".join(c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in word)
    parts = (part.strip("'") for part in kept.split())
    return " ".join(SPELLINGS.get(part, part) for part in parts if any(c.isalnum() for c in part))


def readable_words(text: str) -> tuple[str, ...]:
    """The words of a text, as written, without those that have no spoken form."""
    return tuple(word for word in text.split() if normalise(word))


def as_messages(spoken: Iterable[tuple[str | None, str]], judged: str | None) -> list[Message]:
    """Group (speaker, word) pairs into turns."""
    return [
        Message(tuple(word for _, word in turn), speaker == judged)
        for speaker, turn in groupby(spoken, key=lambda pair: pair[0])
    ]


def parse_dialogue(text: str) -> list[Message]:
    """One turn a line, the last one judged. Lines without a `Name:` in front alternate between two speakers.

    The last message has no words if the last line has none.
    """
    lines = [line for line in text.splitlines() if line.strip()] or [""]
    labels = [NAME_LABEL.match(line) if len(lines) > 1 else None for line in lines]
    if not all(labels):  # Then "my number: five" is more likely speech than a name.
        labels = [label if label and " " not in label[1] else None for label in labels]
    names = [label[1].casefold() if label else None for label in labels]
    speakers = names if all(names) else [str(index % 2) for index in range(len(lines))]
    turns = [readable_words(line[label.end() :] if label else line) for line, label in zip(lines, labels, strict=True)]
    spoken = [(speaker, word) for speaker, turn in zip(speakers, turns, strict=True) for word in turn]
    return as_messages(spoken, speakers[-1]) if turns[-1] else [Message(())]
