"""A whole channel of a recording: its speech, and the audio models' parts at each step and at chosen endings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from termdemo.audio import SAMPLE_RATE, STEP_SAMPLES
from termdemo.listener import CLOSING_STEPS, PIECE_SAMPLES, Heard, Listener, judged_step
from termdemo.scoring.checkpoint import Model
from termdemo.speech import Span


@dataclass(frozen=True)
class Moment:
    """A place to judge."""

    time: float
    speaker: str | None
    parts: dict[Model, Tensor] | None  # None before any speech.


class Track:
    def __init__(self, samples: np.ndarray, speaker: str | None = None) -> None:
        self.samples, self.speaker = samples, speaker
        self.spans: list[Span] = []
        self.latest_spans: list[Span | None] = []  # One for each step.
        self.parts: dict[Model, Tensor] = {}
        self.endings: dict[float, dict[Model, Tensor] | None] = {}

    def listen(self, models: Sequence[Model], endings: Collection[float] = ()) -> Iterator[float]:
        """Yield the share done. The samples are levelled in place: hours of them are too many to copy."""
        listener, length = Listener(models), len(self.samples)
        stops: dict[int, list[float]] = {stop: [] for stop in (*range(PIECE_SAMPLES, length, PIECE_SAMPLES), length)}
        for time in endings:
            stops.setdefault(min(max(0, round(time * SAMPLE_RATE)), length), []).append(time)
        start = 0
        for stop in sorted(stops):
            self.keep(listener.hear(self.samples[start:stop]))
            if stops[stop]:
                self.endings |= dict.fromkeys(stops[stop], self.last_pause(listener.hear_ending()))
            start = stop
            yield stop / max(1, length)
        closing = listener.hear_ending()
        self.keep(closing)
        # The silence that was added may have lengthened the last span, or confirmed a new one.
        self.spans = list({span.start: span for span in self.latest_spans if span}.values())

    def keep(self, heard: Heard) -> None:
        room = self.samples[heard.first_step * STEP_SAMPLES :][: len(heard.samples)]
        room[:] = heard.samples[: len(room)]
        self.latest_spans += heard.spans
        for model, parts in heard.parts.items():
            if model not in self.parts:
                self.parts[model] = torch.zeros(len(self.samples) // STEP_SAMPLES + 1 + CLOSING_STEPS, parts.shape[1])
            self.parts[model][heard.first_step : heard.first_step + len(parts)] = parts

    def last_pause(self, closing: Heard) -> dict[Model, Tensor] | None:
        if not (span := closing.spans[-1]):
            return None
        step = min(judged_step(span.end) - closing.first_step, len(closing.spans) - 1)
        if step < 0:
            return self.parts_at(closing.first_step + step)
        return {model: parts[step].clone() for model, parts in closing.parts.items()}

    def parts_at(self, step: int) -> dict[Model, Tensor]:
        return {model: parts[min(step, len(self.latest_spans) - 1)] for model, parts in self.parts.items()}

    def pauses(self) -> Iterator[tuple[Moment, float]]:
        """Each pause's start, and when it ends."""
        duration = round(len(self.samples) / SAMPLE_RATE, 3)
        for span, end in zip(self.spans, [*(span.start for span in self.spans[1:]), duration], strict=False):
            yield Moment(min(span.end, duration), self.speaker, self.parts_at(judged_step(span.end))), end

    def ending(self, time: float, speaker: str | None) -> Moment:
        return Moment(time, speaker, self.endings[time])
