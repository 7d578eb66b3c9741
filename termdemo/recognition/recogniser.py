"""Windows of speech to timed words."""

import numpy as np
import torch
from whisper.tokenizer import Tokenizer, get_tokenizer

from termdemo.recognition.alignment import place, spell, token_times
from termdemo.recognition.decoder import Decoder
from termdemo.recognition.encoder import Encoder
from termdemo.recognition.search import search
from termdemo.recognition.windows import Window
from termdemo.whisper_weights import read_dimensions


class Recogniser:
    def __init__(self, source: str) -> None:
        self.size = read_dimensions(source)
        self.encoder, self.decoder = Encoder(source), Decoder(source)
        self.batch_size = 8

    def tokenizer(self, language: str | None) -> Tokenizer:
        return get_tokenizer(True, num_languages=self.size.n_vocab - 51766, language=language, task="transcribe")

    @torch.inference_mode()
    def recognise(self, windows: list[Window], language: str | None) -> tuple[str, list]:
        encoded = (self.encoder(torch.from_numpy(window.samples())) for window in windows)
        memory = self.decoder.remember(encoded, len(windows))
        tokenizer = self.tokenizer(language)
        logits = self.decoder.vocabulary(self.decoder.step(memory, [tokenizer.sot] * len(windows))[0]).float().cpu()
        if language is None:
            shares = logits[:, list(tokenizer.all_language_tokens)].softmax(1).numpy()
            language = tokenizer.all_language_codes[(np.array([w.speech_seconds for w in windows]) @ shares).argmax()]
            tokenizer = self.tokenizer(language)
        silent = logits.softmax(1)[:, tokenizer.no_speech].tolist()
        found = search(self.decoder, memory, tokenizer, [window.seconds for window in windows])
        words: list = []
        for window, hypothesis, p_silent in zip(windows, found, silent, strict=True):
            if p_silent < 0.6 or np.mean(hypothesis.log_ps) > -1:
                words += place(spell(tokenizer, hypothesis.tokens), token_times(hypothesis, window), window)
        return language, words
