"""Audio parts and text parts put together: probabilities, and whose word is final."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from termdemo.reading import Reading
from termdemo.results import Scores, Verdict, rounded
from termdemo.scoring.checkpoint import Model
from termdemo.track import Moment


@dataclass(frozen=True)
class Judge:
    models: Sequence[Model]
    reading: Reading
    common_threshold: float | None = None

    def threshold(self, model: Model) -> float:
        return model.threshold if self.common_threshold is None else float(self.common_threshold)

    def probabilities(self, model: Model, audio: Tensor | None, rows: Sequence[int]) -> list[float | None]:
        """`audio` is [point, part], and `rows` are the points' last words."""
        text = self.reading.parts_of(model, rows) if model.text_encoder else None
        parts = (part for part in (audio, text) if part is not None)
        return [rounded(p) for p in model.probabilities(*parts).tolist()]

    def scores(self, moments: Sequence[Moment]) -> list[Scores]:
        scores: list[Scores] = [{model.name: None for model in self.models} for _ in moments]
        heard = [(each, m.parts, m) for each, m in zip(scores, moments, strict=True) if m.parts is not None]
        rows = [self.reading.row_at(moment.time, moment.speaker, mostly=True) for _, _, moment in heard]
        for model in self.models if heard else ():
            audio = torch.stack([parts[model] for _, parts, _ in heard]) if model.audio_encoder else None
            for (each, _, _), p in zip(heard, self.probabilities(model, audio, rows), strict=True):
                each[model.name] = p
        return scores

    def terminal(self, scores: Scores) -> dict[str, bool | None]:
        return {m.name: None if (p := scores[m.name]) is None else p >= self.threshold(m) for m in self.models}

    def verdict(self, scores: Scores) -> Verdict | None:
        """Fusion decides if it could read the words; else audio alone; else whichever has a score."""

        def rank(model: Model) -> tuple[bool, bool, bool]:
            return not model.audio_encoder, model not in self.reading.parts, bool(model.text_encoder)

        for model in sorted(self.models, key=rank):
            if (p := scores[model.name]) is not None:
                return Verdict(model.name, p, p >= self.threshold(model))
        return None
