"""Calls with one speaker on each channel: who speaks when, without the echo of the other side."""

from collections.abc import Sequence

import numpy as np

from termdemo.audio import SAMPLE_RATE, Audio
from termdemo.errors import InputError
from termdemo.formats.turns import Turn
from termdemo.speech import Span, find_speech

ENVELOPE_SAMPLES = SAMPLE_RATE // 50
MOST_ECHO_FRAMES = 15  # Of delay.
ECHO_GAIN, ECHO_LIKENESS = 0.3, 0.8
SAME_TURN_SECONDS = 1.0


def channel_names(audio: Audio) -> list[str]:
    count = len(audio.channels)
    if count == 1:
        raise InputError(f"{audio.name} has one channel. Give a speaker file, such as an RTTM, in place of channels.")
    return ["left", "right"] if count == 2 else [f"channel {number + 1}" for number in range(count)]


def envelope(samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // ENVELOPE_SAMPLES * ENVELOPE_SAMPLES].reshape(-1, ENVELOPE_SAMPLES)
    return np.sqrt(np.einsum("ij,ij->i", frames, frames))


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))


def is_echo(span: Span, own: np.ndarray, other: np.ndarray) -> bool:
    """Much fainter than another channel, and rising and falling with it."""
    first, last = (min(len(own), round(time * SAMPLE_RATE / ENVELOPE_SAMPLES)) for time in (span.start, span.end))
    faint = own[first:last]
    sources = (other[first - delay : last - delay] for delay in range(min(first, MOST_ECHO_FRAMES) + 1))
    return any(faint.sum() < ECHO_GAIN * loud.sum() and likeness(faint, loud) > ECHO_LIKENESS for loud in sources)


def separate_speakers(audio: Audio, names: Sequence[str]) -> list[Turn]:
    """Each channel's turns. Its echo of the others is silenced, in place."""
    envelopes = [envelope(channel) for channel in audio.channels]
    turns: list[Turn] = []
    for name, channel, own in zip(names, audio.channels, envelopes, strict=True):
        others = [other for other in envelopes if other is not own]
        spans = find_speech(channel)
        if spans and any(likeness(own, other) > 0.95 for other in others if own.sum() > ECHO_GAIN * other.sum()):
            raise InputError(f"{audio.name} has the same sound on its channels. Give a speaker file, such as an RTTM.")
        for span in spans:
            if any(is_echo(span, own, other) for other in others):
                channel[round(span.start * SAMPLE_RATE) : round(span.end * SAMPLE_RATE)] = 0
            elif turns and turns[-1].speaker == name and span.start - turns[-1].end < SAME_TURN_SECONDS:
                turns[-1] = Turn(name, turns[-1].start, span.end)
            else:
                turns.append(Turn(name, span.start, span.end))
    return turns
