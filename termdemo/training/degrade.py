"""What rooms, microphones and telephone lines do to speech: for augmentation, and as conditions to evaluate in."""

from collections.abc import Callable
from typing import Any

import av
import numpy as np
import torch
from scipy import fft
from torchaudio import functional

from termdemo.audio import SAMPLE_RATE, STEP_SAMPLES
from termdemo.level import whole_steps


def resample(samples: np.ndarray, old_rate: int, new_rate: int) -> np.ndarray:
    return functional.resample(torch.from_numpy(samples), old_rate, new_rate, lowpass_filter_width=16).numpy()


def shape_spectrum(samples: np.ndarray, gain_at: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    size = fft.next_fast_len(len(samples) + 800, real=True)
    gain = gain_at(np.maximum(fft.rfftfreq(size, 1 / SAMPLE_RATE), 20)).astype("f4")
    return fft.irfft(fft.rfft(samples, size) * gain, size)[: len(samples)]


def band_pass(samples: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
    return shape_spectrum(samples, lambda hz: (1 + (low_hz / hz) ** 8 + (hz / high_hz) ** 32) ** -0.5)


def telephone(samples: np.ndarray, low_hz: float = 300, high_hz: float = 3400, peak: float = 0.5) -> np.ndarray:
    """G.711: the telephone band at 8 kHz, in 8-bit mu-law."""
    narrow = torch.from_numpy(resample(band_pass(samples, low_hz, high_hz), SAMPLE_RATE, 8000))
    scale = peak / (narrow.abs().max() + 1e-9)
    coded = functional.mu_law_decoding(functional.mu_law_encoding(narrow * scale, 255), 255) / scale
    return resample(coded.numpy(), 8000, SAMPLE_RATE)[: len(samples)]


def opus(samples: np.ndarray, bit_rate: int) -> np.ndarray:
    """Narrow-band Opus, as in a poor call over the internet."""
    encoder: Any = av.CodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.layout, encoder.format, encoder.bit_rate = 8000, "mono", "flt", bit_rate
    encoder.options = {"application": "voip", "compression_level": "0"}
    decoder: Any = av.CodecContext.create("libopus", "r")
    decoder.layout = "mono"
    peak = 2 * np.abs(samples).max() + 1e-9
    frame = av.AudioFrame.from_ndarray(resample(whole_steps(samples / peak, 1), SAMPLE_RATE, 8000)[None], "flt", "mono")
    frame.sample_rate = 8000
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoded = np.concatenate([f.to_ndarray()[0] for packet in packets for f in decoder.decode(packet)])
    return resample(decoded.astype("f4") / 2**15 * peak, 48_000, SAMPLE_RATE)[: len(samples)]


def add_noise(samples: np.ndarray, snr_db: float, rng: np.random.Generator, slope: float = 0.5) -> np.ndarray:
    """Noise (white at slope 0, pink at 0.5) at a level set against the speech alone, however long the pauses are."""
    noise = shape_spectrum(rng.standard_normal(len(samples), "f4"), lambda hz: np.maximum(hz, 100) ** -slope)
    power = whole_steps(samples).reshape(-1, STEP_SAMPLES).var(axis=1)
    speech_power = power[power >= 0.01 * np.quantile(power, 0.95)].mean()
    return samples + noise * np.float32(np.sqrt(speech_power / 10 ** (snr_db / 10)) / noise.std())


def reverberate(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    length = int(rng.uniform(0.1, 0.6) * SAMPLE_RATE)
    response = rng.standard_normal(length, "f4") * np.logspace(0, -3, length, dtype="f4")
    response *= rng.uniform(0.15, 0.9) / np.linalg.norm(response)
    response[0] = 1
    return functional.fftconvolve(torch.from_numpy(samples), torch.from_numpy(response)).numpy()[: len(samples)]


def random_channel(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.25:
        samples = reverberate(samples, rng)
    if rng.random() < 0.6:
        bands, gains_db = np.log([60, 200, 500, 1200, 3000, 8000]), rng.normal(0, 5, 6)
        samples = shape_spectrum(samples, lambda hz: 10 ** (np.interp(np.log(hz), bands, gains_db) / 20))
    if rng.random() < 0.6:
        samples = add_noise(samples, rng.uniform(8, 45), rng, rng.uniform(0, 1))
    if rng.random() < 0.1:
        limit = rng.uniform(0.2, 0.7) * np.abs(samples).max()
        samples = samples.clip(-limit, limit)
    line = rng.random()
    if line < 0.3:
        return telephone(samples, rng.uniform(80, 400), rng.uniform(3100, 3900), 10 ** rng.uniform(-1.3, 0))
    if line < 0.45:
        return opus(band_pass(samples, rng.uniform(60, 350), 4000), int(rng.integers(6_000, 14_000)))
    return band_pass(samples, 50, rng.uniform(3800, 7500)) if line < 0.6 else samples


CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "clean": lambda samples: samples,
    "telephone": telephone,
    "quiet": lambda samples: samples * np.float32(10 ** (-30 / 20)),
    "noise": lambda samples: add_noise(samples, 15, np.random.default_rng(0)),
}
