"""One visitor's microphone: a stream, and as much of its past as the page shows."""

import threading
import time
from collections import deque

import numpy as np

from termdemo.audio import POINTS_PER_SECOND
from termdemo.results import WAVEFORM_RATE, AudioResult, Curve, Verdict
from termdemo.stream import Stream
from termdemo.transcript import Word
from termdemo.web import markup
from termdemo.web.figure import Json, live_figure
from termdemo.web.thresholds import with_thresholds

SHOWN_SECONDS = 20
SHOWN_WORDS = 200


def blank_figure() -> Json:
    return live_figure(AudioResult(0, None, None, [], {}, [], [], [], [], np.zeros(0)), 0)


class Live:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.points: deque[tuple[float, float | None]] = deque(maxlen=SHOWN_SECONDS * POINTS_PER_SECOND)
        self.peaks: deque[float] = deque(maxlen=SHOWN_SECONDS * WAVEFORM_RATE)
        self.words: list[Word] = []
        self.seconds, self.peak_count = 0.0, 0
        self.sent_transcript = ""
        self.heard_at = time.monotonic()
        self.lock = threading.Lock()

    def hear(self, rate: int, samples: np.ndarray) -> None:
        """`samples` have 16 bits."""
        with self.lock:
            self.points += self.stream.feed((rate, samples))
            self.seconds += len(samples) / rate
            if count := round(self.seconds * WAVEFORM_RATE) - self.peak_count:
                self.peaks += (part.max(initial=0) for part in np.array_split(abs(samples / 2**15), count))
                self.peak_count += count
            self.heard_at = time.monotonic()

    def transcribe(self) -> None:
        new_words = self.stream.transcribe()
        with self.lock:
            self.words = (self.words + new_words)[-SHOWN_WORDS:]

    def view(self) -> Json:
        """The transcript is left out unless it has changed."""
        with self.lock:
            stream, model = self.stream, self.stream.model.name
            p = self.points[-1][1] if self.points else None
            curve = Curve([time for time, _ in self.points], [p for _, p in self.points], stream.threshold)
            verdict = None if p is None else Verdict(model, p, stream.done)
            pauses, peaks = list(stream.pauses), np.array(self.peaks)
            result = AudioResult(self.seconds, None, verdict, self.words, {model: curve}, pauses, [], [], [], peaks)
            result = with_thresholds(result, {})
            transcript = markup.transcript(result) if self.words else ""
            changed, self.sent_transcript = transcript != self.sent_transcript, transcript
            return {
                "signal": self.signal(p is not None),
                "figure": live_figure(result, (self.peak_count - len(peaks)) / WAVEFORM_RATE),
                "transcript": transcript if changed else None,
                "pausedAt": pauses[-1].start if pauses else None,
            }

    def signal(self, heard: bool) -> str:
        if not heard:
            return markup.signal("listening", "Listening", "Say something, then stop: at the end or in mid-phrase.")
        if self.stream.done:
            return markup.signal("done", "Done", "A voice agent could answer now.")
        if self.stream.speaking:
            return markup.signal("listening", "Listening", "You are speaking.")
        return markup.signal("open", "Listening", "You paused, but do not sound done.")
