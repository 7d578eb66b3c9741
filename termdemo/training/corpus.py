"""Conversations with terminality labels: the one shape that training and evaluation work on."""

import gzip
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

UNKNOWN_GROUP = "unknown"  # Its speakers may be in any other group, so it never validates.


@dataclass(frozen=True)
class Utterance:
    speaker: str
    start: float | None
    end: float | None  # None in a clip: the label is for wherever its speech ends.
    text: str
    terminal: bool | None
    words: Sequence[tuple[str, float, float]] = ()


@dataclass(frozen=True)
class Conversation:
    id: str
    group: str
    language: str | None
    audio: Path | None
    utterances: tuple[Utterance, ...]
    cut: bool = False  # Other speech may follow a label at once, so each is judged as a recording that ends there.


@dataclass(frozen=True)
class Corpus:
    name: str
    conversations: tuple[Conversation, ...]
    passes: float = 1.0  # How often one epoch goes through it.

    def split(self, share: float) -> tuple["Corpus", "Corpus"]:
        """Set whole groups aside for validation. The choice rests on their names alone, so that a classifier is
        validated on groups that its encoders were not tuned on either."""
        names = {conversation.group for conversation in self.conversations} - {UNKNOWN_GROUP}
        groups = sorted(names, key=lambda group: hashlib.sha256(group.encode()).digest())
        aside = set(groups[: max(1, round(share * len(groups)))] if len(groups) > 1 else [])
        fitted = tuple(c for c in self.conversations if c.group not in aside)
        validating = tuple(c for c in self.conversations if c.group in aside)
        return Corpus(self.name, fitted, self.passes), Corpus(self.name, validating, self.passes)


def parse_conversation(record: dict, folder: Path) -> Conversation:
    """One line of a `.jsonl.gz` file."""
    utterances = tuple(
        Utterance(
            str(entry["speaker"]),
            entry.get("start"),
            entry.get("end"),
            entry.get("text") or "",
            {True: True, False: False, None: None}[entry["terminal"]],
            [(word[0], word[1], word[2]) for word in entry.get("words") or ()],
        )
        for entry in record["utterances"]
    )
    audio = folder / record["audio"] if record.get("audio") else None
    language, cut = record.get("language"), record.get("cut", False)
    return Conversation(str(record["id"]), str(record["group"]), language, audio, utterances, cut)


def write_conversations(conversations: Iterable[Conversation], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wt", encoding="utf-8") as file:
        for conversation in conversations:
            audio = conversation.audio and conversation.audio.relative_to(path.parent).as_posix()
            print(json.dumps({**asdict(conversation), "audio": audio}, ensure_ascii=False), file=file)
