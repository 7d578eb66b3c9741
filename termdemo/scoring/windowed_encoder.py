"""The paper's kind of audio encoder (wav2vec2): one pass over the last 3 s for each point."""

from typing import Any

import torch
from torch import Tensor

from termdemo.audio import SAMPLE_RATE, STEP_SAMPLES
from termdemo.hardware import best_device, mixed_precision

WINDOW_SAMPLES = 3 * SAMPLE_RATE
BATCH_SIZE = 2
# The stretches of 20 ms frames that are averaged: the whole window, or three that lead up to now.
POOLINGS = {"mean": (slice(None),), "recent": (slice(-15, None), slice(-35, -15), slice(-100, None))}


class WindowedEncoder:
    def __init__(self, model: Any, layers: int | None, pooling: str) -> None:
        model.encoder.layers = model.encoder.layers[:layers]
        self.model, self.pools = model.to(best_device()), POOLINGS[pooling]
        self.width = len(self.pools) * model.config.hidden_size

    @torch.inference_mode()
    def encode(self, samples: Tensor, past: Tensor | None, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """The next whole steps of levelled samples to [wanted step, self.width].

        Silence comes before a recording, so that all windows are of one length: padding would change the result.
        """
        heard = torch.cat([torch.zeros(WINDOW_SAMPLES) if past is None else past, samples])
        windows = heard.unfold(0, WINDOW_SAMPLES, STEP_SAMPLES)[1:]
        vectors = torch.empty(len(wanted), self.width, device=best_device())
        for at in range(0, len(wanted), BATCH_SIZE):
            batch = torch.nn.functional.layer_norm(windows[wanted[at : at + BATCH_SIZE]], (WINDOW_SAMPLES,), eps=1e-7)
            with mixed_precision():
                frames = self.model(batch.to(best_device())).last_hidden_state.float()
            vectors[at : at + BATCH_SIZE] = torch.cat([frames[:, pool].mean(1) for pool in self.pools], 1)
        return vectors, heard[-WINDOW_SAMPLES:]
