"""The five terminality classifiers of Uro et al., on an audio vector, a text vector or both."""

from typing import Any

import torch
from torch import Tensor, nn

DROPOUT = 0.3
HIDDEN_WIDTH = 256


class Standardise(nn.Module):
    """Evens out the encoders' few very large dimensions. A missing vector (NaN) becomes the mean one."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.spread = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))

    def measure(self, vectors: Tensor) -> None:
        known = vectors[~vectors[:, 0].isnan()].float()
        spread = known.std(0, correction=0)
        self.mean.copy_(known.mean(0))
        self.spread.copy_(spread + 0.1 * spread.mean() + 1e-4)

    def forward(self, vectors: Tensor) -> Tensor:
        return ((vectors - self.mean) / self.spread).nan_to_num()


def three_layers(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Linear(width, hidden), nn.GELU(), nn.Dropout(DROPOUT)),
        *(nn.Linear(hidden, hidden // 4), nn.GELU(), nn.Dropout(DROPOUT)),
        nn.Linear(hidden // 4, 1),
    )


class Classifier(nn.Module):
    def __init__(self, kind: str, audio_width: int, text_width: int, hidden: int = HIDDEN_WIDTH) -> None:
        super().__init__()
        self.kind, self.hidden_width = kind, hidden
        self.calibration = nn.Buffer(torch.tensor([1.0, 0.0]))  # The logit's scale and shift.

        def branch(width: int) -> Any:
            layers = nn.Linear(width, hidden // 2) if kind == "ef" else three_layers(width, hidden)
            return nn.Sequential(Standardise(width), layers)

        self.audio: Any = branch(audio_width) if kind != "to" else None
        self.text: Any = branch(text_width) if kind != "ao" else None
        if kind == "ef":
            self.fusion: nn.Module = nn.Sequential(nn.GELU(), nn.Dropout(DROPOUT), three_layers(hidden, hidden))
        elif kind == "lf":
            self.fusion = nn.Linear(2, 1)
            nn.init.constant_(self.fusion.weight, 0.5)
            nn.init.zeros_(self.fusion.bias)

    def forward(self, audio: Tensor | None, text: Tensor | None) -> Tensor:
        """[..., audio width] and [..., text width] to logits [...]."""
        return self.fuse(torch.cat([branch(x) for branch, x in ((self.audio, audio), (self.text, text)) if branch], -1))

    def fuse(self, parts: Tensor) -> Tensor:
        """The branches' outputs, side by side, to logits."""
        logits = self.fusion(parts)[..., 0] if self.kind in ("ef", "lf") else parts.mean(-1)
        return logits * self.calibration[0] + self.calibration[1]
