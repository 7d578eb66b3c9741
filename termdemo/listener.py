"""One channel, heard piece by piece: the one path from samples to the audio models, for files and streams alike."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from termdemo.audio import POINTS_PER_SECOND, STEP_SAMPLES
from termdemo.level import Leveller, whole_steps
from termdemo.scoring.checkpoint import Model
from termdemo.speech import PAUSE_SECONDS, Span, SpeechDetector

PIECE_SAMPLES = 60 * STEP_SAMPLES  # Long enough for large matrix products, short enough for cheap attention.
CLOSING_STEPS = 5  # Of silence after a recording, so that its end is a pause.
HOLD_SECONDS = 1.2  # Further into a pause nothing new is heard, and the score stays as it is.


def step_time(step: int) -> float:
    """When a step ends."""
    return (step + 1) / POINTS_PER_SECOND


def judged_step(pause_start: float) -> int:
    return round((pause_start + PAUSE_SECONDS) * POINTS_PER_SECOND) - 1


@dataclass(frozen=True)
class Heard:
    """Consecutive steps of 100 ms."""

    first_step: int
    samples: np.ndarray  # Levelled.
    spans: list[Span | None]  # The latest speech, as it was known at the end of each step.
    parts: dict[Model, Tensor]  # [step, part]; meaningless before any speech.


class Listener:
    def __init__(self, models: Sequence[Model]) -> None:
        self.models = [model for model in models if model.audio_encoder]
        self.leveller, self.detector = Leveller(), SpeechDetector()
        self.steps = 0
        self.pending = np.zeros(0, "f4")
        self.pasts: dict[Any, Any] = dict.fromkeys(model.audio_encoder for model in self.models)
        self.last_parts: dict[Model, Tensor] = {}

    def hear(self, samples: np.ndarray) -> Heard:
        """Take the next samples, about PIECE_SAMPLES at most. What does not fill a step waits for the next call."""
        samples = np.concatenate([self.pending, samples])
        count = len(samples) // STEP_SAMPLES
        first, self.steps, self.pending = self.steps, self.steps + count, samples[count * STEP_SAMPLES :]
        if not count:
            return Heard(first, samples[:0], [], {})
        levelled = self.leveller.level(samples[: count * STEP_SAMPLES])
        frame_ends, known = zip(*self.detector.feed(levelled), strict=True)
        times = [step_time(step) for step in range(first, self.steps)]
        spans = [known[frame] for frame in np.searchsorted(frame_ends, times, "right") - 1]
        fresh = torch.tensor([bool(s and time - s.end <= HOLD_SECONDS) for time, s in zip(times, spans, strict=True)])
        vectors = {}
        for encoder, past in self.pasts.items():
            vectors[encoder], self.pasts[encoder] = encoder.encode(
                torch.from_numpy(levelled), past, fresh.nonzero()[:, 0]
            )
        parts = {}
        for model in self.models:
            new = model.audio_parts(vectors[model.audio_encoder])
            held = self.last_parts.get(model, torch.zeros(1, new.shape[1]))
            parts[model] = torch.cat([held, new])[fresh.cumsum(0)]
            self.last_parts[model] = parts[model][-1:]
        return Heard(first, levelled, spans, parts)

    def hear_ending(self) -> Heard:
        """What would be heard if the recording ended here. This listener stays as it is."""
        fork = copy.copy(self)
        fork.leveller, fork.detector = replace(self.leveller), replace(self.detector, spans=self.detector.spans[-1:])
        fork.pasts, fork.last_parts, fork.pending = dict(self.pasts), dict(self.last_parts), self.pending[:0]
        return fork.hear(whole_steps(self.pending, CLOSING_STEPS))
