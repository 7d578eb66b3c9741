"""Read a corpus from where users keep it, and refuse one that would waste a training run."""

import gzip
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from termdemo.audio import AUDIO_SUFFIXES
from termdemo.errors import InputError
from termdemo.formats.labels import LABEL_SUFFIXES, linked_media, read_labels
from termdemo.formats.table import read_rows
from termdemo.training.corpus import Conversation, Corpus, Utterance, parse_conversation

LABELS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "terminal", "complete", "vrai"], True),
    **dict.fromkeys(["0", "0.0", "false", "no", "non-terminal", "incomplete", "faux"], False),
}


def read_lines(path: Path) -> Iterator[tuple[str, Conversation]]:
    number = 0
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                if line.strip():
                    yield f"{path}, line {number}", parse_conversation(json.loads(line), path.parent)
    except (OSError, EOFError, ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(
            f"{path}, line {number or 1}: not a conversation ({error!r}). See docs/training.md."
        ) from error


def read_table(path: Path) -> Iterator[tuple[str, Conversation]]:
    for row in read_rows(path, required=["label", "group"]):
        if row["label"].lower() not in LABELS:
            raise InputError(f"{row.where}: the label is {row['label']!r}. Write 1 for terminal and 0 for not.")
        if not row["group"] or not (row["audio"] or row["text"]):
            raise InputError(f"{row.where}: a row needs a group, and an audio file or a text.")
        context = (Utterance("B", None, None, row["context"], None),) if row["context"] else ()
        utterances = (*context, Utterance("A", None, None, row["text"], LABELS[row["label"].lower()]))
        audio = path.parent / row["audio"].replace("\\", "/") if row["audio"] else None
        yield row.where, Conversation(f"line {row.line}", row["group"], row["language"] or "en", audio, utterances)


def read_annotated(path: Path) -> tuple[str, Conversation]:
    """A corrected TextGrid or ELAN file. Its recording is the one it links, or the one of the same name beside it."""
    named = (p for p in sorted(path.parent.iterdir()) if path.stem in (p.stem, p.name))  # Batch writes a.wav.TextGrid.
    beside = (p for p in named if p.suffix.lower() in AUDIO_SUFFIXES)
    audio = (linked_media(path) if path.suffix.lower() == ".eaf" else None) or next(beside, None)
    record = {"id": path.stem, "group": path.stem, "audio": audio and audio.resolve(), "utterances": read_labels(path)}
    return str(path), parse_conversation({**record, "cut": True}, path.parent)


def read_corpus(source: str, split: str = "train") -> Corpus:
    """A folder in the corpus format, a `.jsonl(.gz)` file, a CSV, or annotated files. `PATH@2` asks for two passes."""
    weighted = None if Path(source).exists() else re.fullmatch(r"(.+)@(\d+(?:\.\d+)?)", source)
    path = Path(weighted[1] if weighted else source)
    if not path.exists():
        raise InputError(f"{path}: no such corpus. Give a corpus folder, a CSV, or a TextGrid or ELAN file.")
    if (path / f"{split}.jsonl.gz").exists():
        found = list(read_lines(path / f"{split}.jsonl.gz"))
    elif path.is_dir() or path.suffix.lower() in LABEL_SUFFIXES:
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        found = [read_annotated(file) for file in files if file.suffix.lower() in LABEL_SUFFIXES]
    else:
        found = list(read_lines(path) if ".jsonl" in path.suffixes else read_table(path))
    if not found:
        raise InputError(f"{path} holds no {split}.jsonl.gz, no rows and no TextGrid or ELAN file.")
    for where, conversation in found:
        if conversation.audio and not conversation.audio.is_file():
            raise InputError(f"{where}: {conversation.audio} is missing. Paths are relative to the corpus's folder.")
    conversations = tuple(conversation for _, conversation in found)
    return Corpus(path.resolve().name.split(".")[0], conversations, float(weighted[2]) if weighted else 1.0)


def check_classes(corpora: Sequence[Corpus], role: str) -> None:
    conversations = [conversation for corpus in corpora for conversation in corpus.conversations]
    labels = {utterance.terminal for conversation in conversations for utterance in conversation.utterances}
    if missing := [name for name, label in (("terminal", True), ("non-terminal", False)) if label not in labels]:
        groups = ", ".join(sorted({conversation.group for conversation in conversations})[:5]) or "none"
        raise InputError(
            f"The {role} data (groups: {groups}) has no {' and no '.join(missing)} example. "
            "Both classes are needed, in at least two groups."
        )


def check_disjoint(fitted: Sequence[Corpus], validating: Sequence[Corpus]) -> None:
    groups = [{c.group for corpus in side for c in corpus.conversations} for side in (fitted, validating)]
    if shared := sorted(groups[0] & groups[1]):
        raise InputError(f"Group {shared[0]!r} is in both the training and the validation data. Keep it on one side.")
