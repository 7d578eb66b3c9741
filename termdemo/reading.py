"""What the text models make of a transcript: a part after each word, with that word's speaker as the one judged."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from termdemo.scoring.checkpoint import Model
from termdemo.scoring.prompt import Passages
from termdemo.text import SENTENCE_ENDS, Message, as_messages, normalise, readable_words
from termdemo.transcript import Word

STRETCH_WORDS = 190
CONTEXT_WORDS = 50  # With a stretch, about as long as the passages that the models are trained on.
INTERJECTION_WORDS = 2


def without_interjections(spoken: list[tuple[str | None, str]], judged: str | None) -> list[tuple[str | None, str]]:
    """Drop what others say within the judged speaker's sentence, such as "mm-hm": it would read as a new turn."""
    kept: list[tuple[str | None, str]] = []
    others: list[tuple[str | None, str]] = []
    for speaker, text in spoken:
        if speaker != judged:
            others.append((speaker, text))
            continue
        if len(others) > INTERJECTION_WORDS or not kept or kept[-1][1].endswith(SENTENCE_ENDS):
            kept += others
        kept.append((speaker, text))
        others = []
    return kept


def stretches(words: Sequence[Word], context: str | None) -> Iterator[tuple[list[int], Passages]]:
    """Passages for a stretch of words at a time, and the index of each word that they ask for."""
    before = readable_words(context or "")[-STRETCH_WORDS:]
    for start in range(0, len(words), STRETCH_WORDS):
        own: dict[str | None, list[int]] = defaultdict(list)
        for index, word in enumerate(words[start : start + STRETCH_WORDS], start):
            own[word.speaker].append(index)
        passages = []
        for speaker, indices in own.items():
            spoken = [(word.speaker, word.text) for word in words[max(0, start - CONTEXT_WORDS) : indices[-1] + 1]]
            dialogue = [Message(before, judged=False)] if before and not start else []
            dialogue += as_messages(without_interjections(spoken, speaker), speaker)
            judged = [message.judged for message in dialogue for _ in message.words]
            passages.append((dialogue, [at for at, is_judged in enumerate(judged) if is_judged][-len(indices) :]))
        yield [index for indices in own.values() for index in indices], passages


class Reading:
    def __init__(self, words: Sequence[Word]) -> None:
        self.words = sorted((word for word in words if normalise(word.text)), key=lambda word: word.end)
        self.parts: dict[Model, Tensor] = {}  # [1 + word, part]: row 0 is for no word yet.
        self.rows: dict[str | None, list[int]] = defaultdict(list)  # By speaker; None has everyone's.
        for row, word in enumerate(self.words, start=1):
            for speaker in {None, word.speaker}:
                self.rows[speaker].append(row)

    def read(self, models: Sequence[Model], context: str | None = None) -> Iterator[float]:
        """Yield the share done."""
        done = 0
        for indices, passages in stretches(self.words, context) if models else ():
            vectors = {encoder: encoder.encode(passages) for encoder in {model.text_encoder for model in models}}
            for model in models:
                if model not in self.parts:
                    self.parts[model] = model.wordless_part().repeat(1 + len(self.words), 1)
                self.parts[model][1:][indices] = model.text_parts(vectors[model.text_encoder])
            done += len(indices)
            yield done / len(self.words)

    def row_at(self, time: float, speaker: str | None, mostly: bool = False) -> int:
        """The row of a speaker's last word that has ended by `time` or, with `mostly`, is half said by then."""

        def said_by(row: int) -> float:
            word = self.words[row - 1]
            return (word.start + word.end) / 2 if mostly else word.end

        rows = self.rows[speaker]
        count = bisect_right(rows, time, key=said_by)
        return rows[count - 1] if count else 0

    def parts_of(self, model: Model, rows: Sequence[int]) -> Tensor:
        if model not in self.parts:
            return model.wordless_part().expand(len(rows), -1)
        return self.parts[model][torch.tensor(rows, dtype=torch.long)]

    def last_words(self, time: float, speaker: str | None, count: int) -> list[Word]:
        rows = self.rows[speaker]
        said = bisect_right(rows, self.row_at(time, speaker, mostly=True))
        return [self.words[row - 1] for row in rows[max(0, said - count) : said]]
