"""Whisper's tokens to words."""

import codecs
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from whisper.tokenizer import Tokenizer

UNSPACED_LANGUAGES = {"zh", "ja", "th", "lo", "my", "yue"}  # As in openai-whisper, each whole token is a word.
OPENING_MARKS = set("¿¡“‘«([{")


@dataclass(frozen=True)
class Spelling:
    text: str
    first: int  # The tokens that are spoken, without the punctuation around them.
    last: int

    @property
    def is_spoken(self) -> bool:
        return any(unicodedata.category(letter)[0] in "LMNS" for letter in self.text)


def pieces(tokenizer: Tokenizer, tokens: Sequence[int]) -> Iterator[Spelling]:
    """The shortest runs of tokens that are whole characters. Bytes that are no character are left out."""
    decoder, text, first = codecs.getincrementaldecoder("utf-8")("ignore"), "", 0
    for at, token in enumerate(tokens):
        text += decoder.decode(tokenizer.encoding.decode_single_token_bytes(token)).replace("\ufffd", "")
        if not decoder.getstate()[0]:
            yield Spelling(text, first, at)
            text, first = "", at + 1


def join(parts: Sequence[Spelling]) -> Spelling:
    spoken = [part for part in parts if part.is_spoken] or parts
    return Spelling("".join(part.text for part in parts), spoken[0].first, spoken[-1].last)


def spell(tokenizer: Tokenizer, tokens: Sequence[int]) -> list[Spelling]:
    """A mark that stands alone, as in French, joins the word that it belongs to."""
    runs: list[list[Spelling]] = []
    for piece in pieces(tokenizer, tokens):
        if not runs or piece.text.startswith(" ") or tokenizer.language in UNSPACED_LANGUAGES:
            runs.append([])
        runs[-1].append(piece)
    words: list[Spelling] = []
    opening: list[Spelling] = []
    for run in map(join, runs):
        if run.is_spoken:
            words.append(join([*opening, run]))
            opening = []
        elif opening or not words or run.text.strip() in OPENING_MARKS:
            opening.append(run)
        else:
            words[-1] = join([words[-1], run])
    return [Spelling(word.text.strip(), word.first, word.last) for word in words]
