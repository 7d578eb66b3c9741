"""Levelled samples to spans of speech, with Silero VAD, never looking ahead."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distribution

import numpy as np
import onnxruntime

from termdemo.audio import SAMPLE_RATE
from termdemo.level import Leveller, whole_steps

PAUSE_SECONDS = 0.2
FRAME_SAMPLES = 512
CONTEXT_SAMPLES = 64
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
ONSET_P, OFFSET_P = 0.5, 0.35
LEAST_SPEECH_FRAMES = 3  # Anything shorter is a click or a breath.


@dataclass(frozen=True)
class Span:
    start: float
    end: float


@cache
def silero() -> onnxruntime.InferenceSession:
    # Found without importing the package, which would set torch to one thread for the whole process.
    model = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A second pool of threads would fight with torch's.
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


@dataclass
class SpeechDetector:
    """Fed a recording piece by piece. Gaps shorter than a pause are bridged, so the last of `spans` may grow.

    Only `spans` is changed in place, which makes a copy cheap.
    """

    spans: list[Span] = field(default_factory=list)
    frames: int = 0
    run: int = 0  # Frames of speech in a row, up to now.
    pending: np.ndarray = field(default_factory=lambda: np.zeros(CONTEXT_SAMPLES, "f4"))
    hidden: np.ndarray = field(default_factory=lambda: np.zeros((1, 1, 128), "f4"))
    cell: np.ndarray = field(default_factory=lambda: np.zeros((1, 1, 128), "f4"))

    def feed(self, samples: np.ndarray) -> list[tuple[float, Span | None]]:
        """For each new frame: when it ends, and the latest span as it was known by then."""
        pending = np.concatenate([self.pending, samples])
        windows = np.lib.stride_tricks.sliding_window_view(pending, CONTEXT_SAMPLES + FRAME_SAMPLES)[::FRAME_SAMPLES]
        inputs = {"input": np.ascontiguousarray(windows), "h": self.hidden, "c": self.cell}
        probabilities, self.hidden, self.cell = silero().run(["speech_probs", "hn", "cn"], inputs)
        self.pending = pending[len(windows) * FRAME_SAMPLES :]
        known = []
        for p in probabilities.tolist():
            self.frames += 1
            self.run = self.run + 1 if p >= (OFFSET_P if self.run else ONSET_P) else 0
            now = round(self.frames * FRAME_SECONDS, 3)
            if self.run >= LEAST_SPEECH_FRAMES:
                start = round(now - self.run * FRAME_SECONDS, 3)
                if self.spans and start - self.spans[-1].end < PAUSE_SECONDS:
                    start = self.spans.pop().start
                self.spans.append(Span(start, now))
            known.append((now, self.spans[-1] if self.spans else None))
        return known


def find_speech(samples: np.ndarray) -> list[Span]:
    """The spans of a whole recording that is not levelled yet. The last may end a little after it does."""
    leveller, detector = Leveller(), SpeechDetector()
    piece = 60 * SAMPLE_RATE
    for at in range(0, len(samples) + 1, piece):
        detector.feed(leveller.level(whole_steps(samples[at : at + piece], 3 * (at + piece > len(samples)))))
    return detector.spans
