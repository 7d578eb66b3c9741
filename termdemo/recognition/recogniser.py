"""A batch of windows to timed words."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from whisper.tokenizer import LANGUAGES, Tokenizer, get_tokenizer

from termdemo.errors import InputError, ModelError
from termdemo.hardware import best_device, on_gpu
from termdemo.hub import fetch
from termdemo.recognition.alignment import Aligned, align, unheard
from termdemo.recognition.decoder import MOST_POSITIONS, Decoder
from termdemo.recognition.encoder import Encoder
from termdemo.recognition.search import Hypothesis, search
from termdemo.recognition.spelling import spell
from termdemo.recognition.windows import Stretch, Window, pack
from termdemo.whisper_weights import FILES, read_dimensions

PLAIN_TOKENS = 51_765  # A vocabulary without its language tokens. The multilingual one has one more.
CPU_BATCH_BYTES, MOST_BATCH_WINDOWS = 300e6, 64
SILENT_P, LEAST_LOG_P = 0.6, -1.0  # openai-whisper's.
SURELY_SILENT_P, FEW_TOKENS = 0.8, 4  # In silence it writes "you" or "Thank you.", and with confidence.
RETRIES = 3


def seems_invented(hypothesis: Hypothesis, silent_p: float, first: bool) -> bool:
    if silent_p > SURELY_SILENT_P and len(hypothesis.tokens) <= FEW_TOKENS:
        return True
    doubts = (silent_p > SILENT_P, np.mean(hypothesis.log_ps) < LEAST_LOG_P)
    # What Whisper passed over once is often laughter or noise, so one doubt is then enough.
    return all(doubts) if first else any(doubts)


class Recogniser:
    def __init__(self, source: str) -> None:
        folder = str(fetch(source, FILES))
        try:
            size = read_dimensions(folder)
            self.encoder, self.decoder = Encoder(folder), Decoder(folder)
        except (OSError, SafetensorError, RuntimeError, KeyError, ValueError) as error:
            raise ModelError(
                f"{source} cannot be loaded as Whisper ({type(error).__name__}). It needs the config.json and "
                "model.safetensors that transformers saves. Check TERMDEMO_WHISPER, or download it again."
            ) from error
        self.source, self.multilingual = source, size.n_vocab > PLAIN_TOKENS + 99
        self.language_count = size.n_vocab - PLAIN_TOKENS - self.multilingual
        self.languages = list(LANGUAGES)[: self.language_count if self.multilingual else 1]
        self.special = self.tokenizer("en")
        window_bytes = 8 * size.n_text_state * (size.n_text_layer * MOST_POSITIONS + size.n_audio_ctx)
        budget = torch.cuda.get_device_properties(best_device()).total_memory / 4 if on_gpu() else CPU_BATCH_BYTES
        self.batch_size = int(np.clip(budget // window_bytes, 1, MOST_BATCH_WINDOWS))

    def tokenizer(self, language: str) -> Tokenizer:
        if language not in self.languages:
            raise InputError(f"{self.source} does not know the language {language}. Set TERMDEMO_WHISPER=large-v3.")
        return get_tokenizer(self.multilingual, num_languages=self.language_count, language=language)

    def likeliest_language(self, logits: Tensor, windows: Sequence[Window]) -> str:
        """Each window votes with its amount of speech."""
        shares = logits[:, self.special.sot + 1 :][:, : len(self.languages)].softmax(1).numpy()
        return self.languages[(np.array([window.speech_seconds for window in windows]) @ shares).argmax()]

    def recognise(self, windows: Sequence[Window], language: str | None) -> tuple[str, list[Aligned]]:
        """The language, and the words in order. Speech that got no words is tried again by itself."""
        language, words, missed = self.attempt(windows, language, first=True)
        for _ in range(RETRIES):
            if missed:
                _, more, missed = self.attempt(list(pack(missed)), language, first=False)
                words += more
        return language, sorted(words, key=lambda word: (word.stretch.clip, word.start))

    @torch.inference_mode()
    def attempt(
        self, windows: Sequence[Window], language: str | None, first: bool
    ) -> tuple[str, list[Aligned], list[Stretch]]:
        memory = self.decoder.remember([self.encoder.encode(torch.from_numpy(window.samples())) for window in windows])
        logits = self.decoder.vocabulary(self.decoder.step(memory, [self.special.sot] * len(windows))[0]).float().cpu()
        language = language or self.likeliest_language(logits, windows)
        tokenizer, silent_ps = self.tokenizer(language), logits.softmax(1)[:, self.special.no_speech].tolist()
        hypotheses = search(self.decoder, memory, tokenizer, [window.seconds for window in windows])
        words: list[Aligned] = []
        missed: list[Stretch] = []
        for window, hypothesis, silent_p in zip(windows, hypotheses, silent_ps, strict=True):
            if seems_invented(hypothesis, silent_p, first):
                continue
            attention = torch.stack(hypothesis.attention).cpu().numpy()
            if found := align(spell(tokenizer, hypothesis.tokens), attention, window):
                words += found
                missed += unheard(found, window)
        return language, words, missed
