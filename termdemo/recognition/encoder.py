"""Whisper's encoder, at a cost that follows the length of the sound.

Whisper expects 30 s and loses its way if the silence that pads a shorter sound is cut off. But the frames of that
silence are much alike, so one is kept for each group of them, and attention counts it as many times.
"""

import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from whisper.audio import N_SAMPLES, N_SAMPLES_PER_TOKEN, log_mel_spectrogram

from termdemo.accelerate import accelerate
from termdemo.hardware import best_device, compute_dtype
from termdemo.whisper_weights import attention, feed_forward, load_encoder, self_attention

FRAMES = N_SAMPLES // N_SAMPLES_PER_TOKEN
PADDING_GROUP = 10
LENGTH_STEP = 50  # Lengths are rounded up to this many frames: each new shape makes the processor compile kernels.
LEAST_PADDING = 10  # Frames that stay ungrouped, as the sound's end still shows in them.


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # [frame, width]: every frame of the sound, then one for each group of padding.
    log_counts: Tensor  # [frame]: added to attention scores.


class Encoder:
    def __init__(self, source: str) -> None:
        self.dtype = compute_dtype()
        self.module = load_encoder(source)
        accelerate(self.module)
        self.convolutions = (self.module.conv1.to(self.dtype), self.module.conv2.to(self.dtype))

    def encode(self, samples: Tensor, group: int = PADDING_GROUP) -> Encoded:
        """Up to 30 s of samples. `group` must divide LENGTH_STEP; with 1, nothing is left out."""
        needed = len(samples) / N_SAMPLES_PER_TOKEN + LEAST_PADDING
        whole = min(FRAMES, math.ceil(needed / LENGTH_STEP) * LENGTH_STEP)
        every = torch.arange(FRAMES, device=best_device())
        positions = torch.cat([every[:whole], every[whole + group - 1 :: group]])
        log_counts = (positions >= whole) * math.log(group)

        # The convolutions give the same for every frame of padding, so they see only the first few.
        padding = min(FRAMES, whole + 2) * N_SAMPLES_PER_TOKEN - len(samples)
        x = log_mel_spectrogram(samples, self.module.conv1.in_channels, padding, best_device())[None].to(self.dtype)
        for convolution in self.convolutions:
            x = nn.functional.gelu(convolution(x))
        x = self.module.positional_embedding[positions] + x.mT[:, positions.clamp(max=whole)]
        attend = partial(attention_by_head, log_counts[None].to(self.dtype))
        for block in self.module.blocks:
            x = feed_forward(block, self_attention(block, x, attend))
        return Encoded(self.module.ln_post(x)[0], log_counts)


def attention_by_head(bias: Tensor, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """One head's scores fit in a processor's cache; those of all the heads do not."""
    if query.is_cuda or query.dtype == torch.float32:
        return attention(query, key, value, bias)
    queries, keys, values = query[0] * query.shape[-1] ** -0.5, key[0].contiguous(), value[0].contiguous()
    heads = [nn.functional.linear(q, k, bias[0]).softmax(-1) @ v for q, k, v in zip(queries, keys, values, strict=True)]
    return torch.stack(heads, dim=1).transpose(0, 1)[None]
