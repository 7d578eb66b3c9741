"""Whisper's encoder, for inference."""

import torch
from torch import Tensor, nn
from whisper.audio import N_SAMPLES, log_mel_spectrogram

from termdemo.accelerate import accelerate
from termdemo.hardware import best_device, compute_dtype
from termdemo.whisper_weights import attention, feed_forward, load_encoder, self_attention


class Encoder:
    def __init__(self, source: str) -> None:
        self.dtype = compute_dtype()
        self.module = load_encoder(source)
        accelerate(self.module)
        self.convolutions = (self.module.conv1.to(self.dtype), self.module.conv2.to(self.dtype))

    def __call__(self, samples: Tensor) -> Tensor:
        """Up to 30 s of samples to [frame, width]."""
        bands = self.module.conv1.in_channels
        x = log_mel_spectrogram(samples, bands, N_SAMPLES - len(samples), best_device())[None].to(self.dtype)
        for convolution in self.convolutions:
            x = nn.functional.gelu(convolution(x))
        x = self.module.positional_embedding + x.mT
        for block in self.module.blocks:
            x = feed_forward(block, self_attention(block, x, attention_by_head))
        return self.module.ln_post(x)[0]


def attention_by_head(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """One head's scores fit in a processor's cache; those of all the heads do not."""
    if query.is_cuda or query.dtype == torch.float32:
        return attention(query, key, value)
    heads = zip(query[0], key[0], value[0], strict=True)
    return torch.stack([attention(*head) for head in heads], dim=1).transpose(0, 1)[None]
