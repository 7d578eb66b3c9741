"""Live audio: the same curve as a file's, in constant time and memory for each step."""

import threading
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from termdemo.audio import POINTS_PER_SECOND, STEP_SAMPLES, Converter, unpack
from termdemo.judge import Judge
from termdemo.listener import PIECE_SAMPLES, Heard, Listener, judged_step, step_time
from termdemo.options import check_threshold
from termdemo.reading import CONTEXT_WORDS, Reading
from termdemo.results import Pause
from termdemo.scoring.checkpoint import load_model
from termdemo.speech import Span
from termdemo.transcript import Word, check_language, load_transcriber

KEPT_PAUSES = 100
KEPT_UTTERANCES = 8  # That wait for `transcribe`.
UTTERANCE_STEPS = 28 * POINTS_PER_SECOND
LEAD_STEPS = 5
LANGUAGE_SECONDS = 3  # Less speech than this does not settle the language.


class Stream:
    """Feed it chunks of any size and rate. `done` is true from a terminal pause until speech resumes.

    A model that reads text transcribes inside `feed`, at the start of each pause, and goes by the audio between them.
    """

    def __init__(self, model: str = "ao", threshold: float | None = None, language: str | None = None) -> None:
        check_threshold(threshold)
        self.language = check_language(language)
        self.model = load_model(str(model))
        self.threshold = self.model.threshold if threshold is None else float(threshold)
        self.done = self.speaking = False
        self.pauses: deque[Pause] = deque(maxlen=KEPT_PAUSES)
        self._converter, self._listener = Converter("The stream"), Listener([self.model])
        self._judge = Judge([self.model], Reading([]))
        self._steps: deque[np.ndarray] = deque(maxlen=UTTERANCE_STEPS + LEAD_STEPS)
        self._handed_over = 0  # The steps up to which speech has gone into `_utterances`.
        self._utterances: deque[tuple[float, np.ndarray, Span]] = deque(maxlen=KEPT_UTTERANCES)
        self._recent_words: deque[Word] = deque(maxlen=CONTEXT_WORDS)
        self._new_words: deque[Word] = deque(maxlen=1000)
        self._transcribing = threading.Lock()

    def feed(self, chunk: tuple[int, Any]) -> list[tuple[float, float | None]]:
        """The new (time, p) pairs. p is None before any speech."""
        samples = self._converter.convert(*unpack(chunk, "The stream"))[0]
        points = []
        for at in range(0, len(samples), PIECE_SAMPLES):
            heard = self._listener.hear(samples[at : at + PIECE_SAMPLES])
            points += [self._advance(heard, index) for index in range(len(heard.spans))]
            del self._listener.detector.spans[:-1]
        return points

    def transcribe(self) -> list[Word]:
        """The words of the speech that has ended since the last call. Slow, so another thread may call it."""
        self._recognise()
        return [self._new_words.popleft() for _ in range(len(self._new_words))]

    def _advance(self, heard: Heard, index: int) -> tuple[float, float | None]:
        step, span = heard.first_step + index, heard.spans[index]
        time = step_time(step)
        self._steps.append(heard.samples[index * STEP_SAMPLES :][:STEP_SAMPLES])
        if not span:
            return time, None
        was_speaking, self.speaking = self.speaking, step < judged_step(span.end)
        pausing = was_speaking and not self.speaking
        begun = max(self._handed_over, int(span.start * POINTS_PER_SECOND))
        if pausing or (self.speaking and step - begun >= UTTERANCE_STEPS):
            self._hand_over(step + 1, span)
        if pausing and self.model.text_encoder:
            self._read()
        audio = heard.parts[self.model][index : index + 1] if heard.parts else None
        (p,) = self._judge.probabilities(self.model, audio, [0 if self.speaking else len(self._judge.reading.words)])
        terminal = p is not None and p >= self.threshold
        if pausing:
            self.pauses.append(Pause(span.end, time, {self.model.name: p}, {self.model.name: terminal}))
        elif not self.speaking:
            self.pauses[-1] = replace(self.pauses[-1], end=time)
        self.done = not self.speaking and (self.done or terminal)
        return time, p

    def _hand_over(self, end: int, span: Span) -> None:
        first = max(self._handed_over, end - len(self._steps), int(span.start * POINTS_PER_SECOND) - LEAD_STEPS)
        offset, samples = first / POINTS_PER_SECOND, np.concatenate(list(self._steps)[first - end :])
        if span.end > offset:
            self._utterances.append((offset, samples, Span(max(0, span.start - offset), span.end - offset)))
        self._handed_over = end

    def _recognise(self) -> None:
        with self._transcribing:
            while self._utterances:
                offset, samples, span = self._utterances.popleft()
                for batch in load_transcriber().transcribe(samples, [span], self.language):
                    words = [Word(w.text, round(w.start + offset, 3), round(w.end + offset, 3)) for w in batch.words]
                    self._recent_words += words
                    self._new_words += words
                    if span.end - span.start >= LANGUAGE_SECONDS:
                        self.language = batch.language

    def _read(self) -> None:
        self._recognise()
        reading = Reading(list(self._recent_words))
        deque(reading.read([self.model] if self.model.reads(self.language) else []), maxlen=0)
        self._judge = Judge([self.model], reading)
