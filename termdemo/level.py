"""Gain control that never looks ahead, so that a quiet microphone gets the same scores as a loud one."""

from dataclasses import dataclass

import numpy as np

from termdemo.audio import POINTS_PER_SECOND, STEP_SAMPLES

TARGET_DB = -20.0
FLOOR_DB = -52.0  # Sound below this is not raised all the way: it is more likely the room than a speaker.
RELEASE_DB_PER_STEP = 0.25 / POINTS_PER_SECOND


@dataclass
class Leveller:
    """Brings the loudest recent 100 ms step to a fixed level."""

    peak_db: float = FLOOR_DB

    def level(self, samples: np.ndarray) -> np.ndarray:
        """The next samples, a whole number of steps."""
        steps = samples.reshape(-1, STEP_SAMPLES)
        loudness = 20 * np.log10(np.maximum(steps.std(axis=1), 10 ** (FLOOR_DB / 20)))
        release = RELEASE_DB_PER_STEP * np.arange(len(steps) + 1)
        peaks = np.maximum.accumulate(np.append(self.peak_db, loudness) + release) - release
        self.peak_db = float(peaks[-1])
        return (steps * (10 ** ((TARGET_DB - peaks[1:, None]) / 20)).astype("f4")).ravel()


def whole_steps(samples: np.ndarray, extra_steps: int = 0) -> np.ndarray:
    """Pad with silence to the next step, and `extra_steps` beyond it."""
    return np.pad(samples, (0, -len(samples) % STEP_SAMPLES + extra_steps * STEP_SAMPLES))
