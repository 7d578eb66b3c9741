"""Calls with one speaker on each channel: who speaks when, without the echo of the other side."""

from collections.abc import Sequence

import numpy as np

from termdemo.audio import SAMPLE_RATE, Audio
from termdemo.errors import InputError
from termdemo.formats.turns import Turn
from termdemo.speech import find_speech

FRAME_SAMPLES = SAMPLE_RATE // 100
ECHO_FRAMES, MOST_DELAY_FRAMES = 60, 30
ECHO_GAIN, ECHO_LIKENESS = 0.2, 0.92
SAME_LIKENESS = 0.95
SAME_TURN_SECONDS = 1.0


def channel_names(audio: Audio) -> list[str]:
    count = len(audio.channels)
    if count == 1:
        raise InputError(f"{audio.name} has one channel. Give a speaker file, such as an RTTM, in place of channels.")
    return ["left", "right"] if count == 2 else [f"channel {number + 1}" for number in range(count)]


def frames_of(samples: np.ndarray) -> np.ndarray:
    return samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)


def envelope(samples: np.ndarray) -> np.ndarray:
    energy = np.pad(np.einsum("ij,ij->i", frames_of(samples), frames_of(samples)), 1).astype(float)
    return np.sqrt(energy[:-2] + energy[1:-1] + energy[2:])


def echoed(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The frames of one envelope that are much fainter than another, and rise and fall with it."""
    window = np.ones(ECHO_FRAMES)

    def means(values: np.ndarray) -> np.ndarray:
        return np.convolve(values, window)[: len(own)] / ECHO_FRAMES

    found, own_mean = np.zeros(len(own), bool), means(own)
    own_variance = means(own**2) - own_mean**2
    for delay in range(MOST_DELAY_FRAMES + 1):
        loud = np.pad(other, (delay, 0))[: len(own)]
        loud_mean = means(loud)
        spread = np.sqrt(np.abs(own_variance * (means(loud**2) - loud_mean**2)))
        alike = means(own * loud) - own_mean * loud_mean > ECHO_LIKENESS * spread
        found |= alike & (own_mean < ECHO_GAIN * loud_mean)
    return np.convolve(found, window)[ECHO_FRAMES - 1 :] > 0


def same_sound(one: np.ndarray, other: np.ndarray) -> bool:
    as_loud = ECHO_GAIN * other.sum() < one.sum() < other.sum() / ECHO_GAIN
    return bool(as_loud and one.std() * other.std() > 0 and np.corrcoef(one, other)[0, 1] > SAME_LIKENESS)


def separate_speakers(audio: Audio, names: Sequence[str]) -> list[Turn]:
    """Each channel's turns. Its echo of the others is silenced, in place."""
    envelopes = [envelope(channel) for channel in audio.channels]
    turns: list[Turn] = []
    for name, channel, own in zip(names, audio.channels, envelopes, strict=True):
        others = [other for other in envelopes if other is not own and len(other)]
        for other in others:
            frames_of(channel)[echoed(own, other)] = 0
        spans = find_speech(channel)
        if spans and any(same_sound(own, other) for other in others):
            raise InputError(f"{audio.name} has the same sound on its channels. Give a speaker file, such as an RTTM.")
        for span in spans:
            if turns and turns[-1].speaker == name and span.start - turns[-1].end < SAME_TURN_SECONDS:
                turns[-1] = Turn(name, turns[-1].start, span.end)
            else:
                turns.append(Turn(name, span.start, span.end))
    return turns
