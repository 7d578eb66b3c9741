"""Samples and their spans of speech to timed words, with Whisper. Nothing heavy is imported until a model loads."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from termdemo.caching import load_once
from termdemo.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from termdemo.speech import Span

DEFAULT_SIZE = "base"
SIZE_PATTERN = r"(tiny|base|small|medium)(\.en)?|large(-v2|-v3|-v3-turbo)?"


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float
    speaker: str | None = None


@dataclass(frozen=True)
class Transcribed:
    """The new words of one batch. All speech before `until` has now been heard."""

    language: str
    until: float
    words: list[Word]


def check_language(language: str | None) -> str | None:
    """Whisper's code for a language's code, name or locale; None to have it detected."""
    wanted = "" if language is None else str(language).strip().lower()
    if wanted in ("", "auto"):
        return None
    from whisper.tokenizer import LANGUAGES, TO_LANGUAGE_CODE

    # Whisper's codes for Norwegian Bokmål, Javanese and Filipino are not those of locales.
    codes = {**{code: code for code in LANGUAGES}, **TO_LANGUAGE_CODE, "nb": "no", "jv": "jw", "fil": "tl"}
    if code := codes.get(re.split("[-_]", wanted)[0]):
        return code
    raise InputError(f"The language {language!r:.40} is unknown. Give a code or name, such as fr or French, or auto.")


class Transcriber:
    """Deterministic, and safe to share between threads. Samples are levelled, float32, at 16 kHz."""

    def __init__(self, source: str) -> None:
        from termdemo.recognition.recogniser import Recogniser

        self.recogniser = Recogniser(source)

    def transcribe(
        self, samples: "np.ndarray", spans: Sequence["Span"], language: str | None = None
    ) -> Iterator[Transcribed]:
        """Every word lies within one span. Without `language`, it is detected once, from the first batch."""
        for detected, until, words in self.batches([(samples, spans)], language):
            yield Transcribed(detected, until, [word for _, word in words])

    def transcribe_clips(
        self, clips: Sequence[tuple["np.ndarray", Sequence["Span"]]], language: str | None
    ) -> list[list[Word]]:
        """The words of many short recordings in one language, several of them to a window."""
        transcripts: list[list[Word]] = [[] for _ in clips]
        for _, _, words in self.batches(clips, language):
            for clip, word in words:
                transcripts[clip].append(word)
        return transcripts

    def batches(
        self, clips: Iterable[tuple["np.ndarray", Sequence["Span"]]], language: str | None
    ) -> Iterator[tuple[str, float, list[tuple[int, Word]]]]:
        from termdemo.recognition.windows import pack, stretches_of

        language = check_language(language)
        windows = pack(stretch for index, clip in enumerate(clips) for stretch in stretches_of(*clip, index))
        while batch := list(islice(windows, self.recogniser.batch_size)):
            language, found = self.recogniser.recognise(batch, language)
            words = [(word.stretch.clip, Word(word.text, word.start, word.end)) for word in found]
            yield language, batch[-1].stretches[-1].end, words


def whisper_source(size: str | None = None) -> str:
    """The Hub id or folder for a size, a Hub id or a folder; by default, that of TERMDEMO_WHISPER."""
    size = size or os.environ.get("TERMDEMO_WHISPER") or DEFAULT_SIZE
    if re.fullmatch(SIZE_PATTERN, size):
        return f"openai/whisper-{size}"
    if "/" not in size and not Path(size).is_dir():
        raise InputError(
            f"There is no Whisper of size {size!r}. Use tiny, base, small, medium, large-v3, large-v3-turbo, "
            "a Hub id or a folder."
        )
    return size


def load_transcriber(size: str | None = None) -> Transcriber:
    source = whisper_source(size)
    return load_once(("transcriber", source), lambda: Transcriber(source))
