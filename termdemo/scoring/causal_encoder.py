"""Whisper's encoder as one causal pass: a vector every 100 ms, the same for a file and for a stream."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, pad
from whisper.audio import HOP_LENGTH, N_FFT, mel_filters

from termdemo.audio import STEP_SAMPLES
from termdemo.whisper_weights import attention, feed_forward, self_attention

STEP_FRAMES = STEP_SAMPLES // (2 * HOP_LENGTH)
PAST_STEPS = 20  # What each layer attends to; the layers' reaches add up.
LEAD_SAMPLES = N_FFT + 2 * HOP_LENGTH  # What the spectrum and the two convolutions need of the past.
MEL_FLOOR = 1e-6  # Fixed, as the input is levelled. Whisper's own floor follows the whole file's peak.
POOLS = ((0, 2), (2, 6), (6, 16))  # Steps back from now, over which the states are averaged.
POOLED_STEPS = POOLS[-1][1]


@dataclass(frozen=True)
class Past:
    """All that the encoder remembers. Never changed, so one past can be continued in several ways."""

    frames: int = 0
    samples: Tensor | None = None
    keys_values: tuple[Tensor, ...] = ()
    steps: Tensor | None = None


@lru_cache(maxsize=64)
def step_mask(new_frames: int, past_frames: int, device: torch.device) -> Tensor:
    steps = torch.arange(past_frames + new_frames, device=device) // STEP_FRAMES
    age = steps[past_frames:, None] - steps
    return torch.where((age >= 0) & (age <= PAST_STEPS), 0.0, -torch.inf)


class FrameConvolution(nn.Module):
    """A convolution over [batch, frame, channel] as a linear layer, which is much quicker on one step's few frames."""

    def __init__(self, convolution: nn.Conv1d) -> None:
        super().__init__()
        (self.span,), (self.stride,) = convolution.kernel_size, convolution.stride
        self.linear = nn.Linear(convolution.in_channels * self.span, convolution.out_channels, device="meta")
        self.linear.load_state_dict({"weight": convolution.weight.flatten(1), "bias": convolution.bias}, assign=True)
        self.requires_grad_(False)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x.unfold(1, self.span, self.stride).flatten(2))


class CausalEncoder(nn.Module):
    """Positions run on from the recording's start and wrap at 30 s, so nothing is ever computed twice."""

    def __init__(self, whisper_encoder: Any) -> None:
        super().__init__()
        self.whisper = whisper_encoder
        self.width = 2 * len(POOLS) * whisper_encoder.conv1.out_channels
        self.convolutions = nn.ModuleList(map(FrameConvolution, (whisper_encoder.conv1, whisper_encoder.conv2)))
        self.window = nn.Buffer(torch.hann_window(N_FFT), persistent=False)
        self.filters = nn.Buffer(mel_filters("cpu", whisper_encoder.conv1.in_channels).clone(), persistent=False)

    def embed(self, samples: Tensor, first_frame: int) -> Tensor:
        """[batch, LEAD_SAMPLES + sample] to [batch, frame, width]."""
        with torch.autocast(samples.device.type, enabled=False):
            spectrum = torch.fft.rfft(samples.unfold(1, N_FFT, HOP_LENGTH) * self.window)
            power = spectrum.real.square() + spectrum.imag.square()
            x = ((power @ self.filters.T).clamp(min=MEL_FLOOR).log10() + 4) / 4
        for convolution in self.convolutions:
            x = gelu(convolution(x))
        positions = self.whisper.positional_embedding
        return x + positions[(first_frame + torch.arange(x.shape[1])) % len(positions)]

    def states(self, samples: Tensor, past: Past, causal: bool = True) -> tuple[Tensor, Past]:
        """[batch, sample] to [batch, step, 2 * width]: each step's mean state in the middle and the last layer."""
        heard = pad(samples, (LEAD_SAMPLES, 0)) if past.samples is None else torch.cat([past.samples, samples], 1)
        x = self.embed(heard, past.frames)
        remembered: list[Tensor] = []

        def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            if past.keys_values:
                key = torch.cat([past.keys_values[len(remembered)], key], 2)
                value = torch.cat([past.keys_values[len(remembered) + 1], value], 2)
            remembered.extend(both[:, :, -PAST_STEPS * STEP_FRAMES :] for both in (key, value))
            new = query.shape[2]
            masked = causal and new > STEP_FRAMES
            return attention(query, key, value, step_mask(new, key.shape[2] - new, key.device) if masked else None)

        middle = x
        for depth, block in enumerate(self.whisper.blocks, start=1):
            x = feed_forward(block, self_attention(block, x, attend))
            if depth == len(self.whisper.blocks) // 2:
                middle = layer_norm(x, x.shape[-1:])
        steps = torch.cat([middle, self.whisper.ln_post(x)], -1).unflatten(1, (-1, STEP_FRAMES)).mean(2)
        return steps, Past(past.frames + x.shape[1], heard[:, -LEAD_SAMPLES:], tuple(remembered), past.steps)

    @staticmethod
    def pool(steps: Tensor, earlier: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """States to [batch, step, self.width], and the states that the next call needs."""
        if earlier is None:
            earlier = steps[:, :1].expand(-1, POOLED_STEPS - 1, -1)
        history = torch.cat([earlier, steps], 1)
        sums = pad(history.cumsum(1), (0, 0, 1, 0))

        def sum_until(back: int) -> Tensor:
            return sums[:, POOLED_STEPS - back : sums.shape[1] - back]

        means = [(sum_until(near) - sum_until(far)) / (far - near) for near, far in POOLS]
        return torch.cat(means, -1), history[:, 1 - POOLED_STEPS :]

    @torch.inference_mode()
    def encode(self, samples: Tensor, past: Past | None, wanted: Tensor) -> tuple[Tensor, Past]:
        """The next whole steps of levelled samples to [wanted step, self.width]."""
        steps, past = self.states(samples[None].to(self.window.device), past or Past())
        vectors, earlier = self.pool(steps, past.steps)
        return vectors[0, wanted], Past(past.frames, past.samples, past.keys_values, earlier)
