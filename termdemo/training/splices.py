"""Training audio: pieces of recordings, cut, degraded and spliced into rows with a label at each step.

How a piece is cut, and what fills the time after it, are drawn without regard to its label. So neither silence
nor a sudden stop can stand in for the label.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from termdemo.audio import POINTS_PER_SECOND, SAMPLE_RATE, STEP_SAMPLES
from termdemo.level import Leveller
from termdemo.speech import PAUSE_SECONDS
from termdemo.training.degrade import random_channel, resample
from termdemo.training.recordings import Ending, Recording

ROW_STEPS = 80
ROW_SECONDS = ROW_STEPS / POINTS_PER_SECOND
PIECES_PER_ROW = 2.8  # On average.
PHRASE_WEIGHT = 0.06
INTERRUPTED_SHARE = 0.35  # Of the non-terminal pieces.


@dataclass(frozen=True)
class Row:
    samples: np.ndarray
    clean: np.ndarray
    terminal: np.ndarray  # This and the rest: one value a step.
    weight: np.ndarray
    judged: np.ndarray  # The step at which a piece's own ending is judged.
    recording: np.ndarray  # The index of the recording that the step comes from.
    heard_until: np.ndarray  # The time in that recording up to which it has been heard.


class Splicer:
    def __init__(self, corpora: Sequence[tuple[Sequence[Recording], float]], augment: bool = True) -> None:
        """`corpora`: each one's recordings, and how often to pass through them."""
        self.augment = augment
        self.recordings = [recording for recordings, _ in corpora for recording in recordings]
        self.pools: list[dict[bool, list[tuple[int, Ending]]]] = []
        sizes, first = [], 0
        for recordings, passes in corpora:
            endings = [(i, e) for i, r in enumerate(recordings, start=first) for e in r.endings if e.given]
            self.pools.append(
                {label: [pair for pair in endings if pair[1].terminal == label] for label in (True, False)}
            )
            sizes.append(max(1, passes) * len(endings))
            first += len(recordings)
        self.rows_per_epoch = sum(sizes) / PIECES_PER_ROW
        self.shares = np.array(sizes) / sum(sizes)

    def draw_ending(self, rng: np.random.Generator) -> tuple[int, Ending]:
        pool = self.pools[rng.choice(len(self.pools), p=self.shares)]
        terminal = bool(rng.random() < 0.5)
        endings = pool[terminal] or pool[not terminal]
        if not terminal and pool[True] and self.augment and rng.random() < INTERRUPTED_SHARE:
            index, whole = pool[True][rng.integers(len(pool[True]))]
            if (time := self.interruption(self.recordings[index], whole, rng)) is not None:
                return index, Ending(whole.start, time, time, False, True)
        return endings[rng.integers(len(endings))]

    @staticmethod
    def interruption(recording: Recording, whole: Ending, rng: np.random.Generator) -> float | None:
        """A place in mid-phrase: after a word if their times are known, else where the voice dips."""
        if recording.word_ends:
            times = [time for time in recording.word_ends if whole.start + 0.3 < time < whole.time]
            return times[rng.integers(len(times))] + rng.uniform(0, 0.06) if times else None
        phrases = [(a, b) for a, b in recording.phrases if whole.start <= a < whole.time and b - a > 0.6]
        if not phrases:
            return None
        first = int(rng.uniform(phrases[-1][0] + 0.3, phrases[-1][1] - 0.3) * SAMPLE_RATE)
        loudness = np.abs(recording.samples[first : first + 4800].astype("f4")).reshape(-1, 320).sum(1)
        return (first + 320 * (int(loudness.argmin()) + 1)) / SAMPLE_RATE

    def add_piece(self, row: Row, at: int, rng: np.random.Generator) -> int:
        """Write one piece into the row from sample `at`, and return where it ends."""
        index, ending = self.draw_ending(rng)
        recording = self.recordings[index]
        speed = int(rng.integers(17, 25)) / 20 if self.augment and rng.random() < 0.8 else 1.0
        room = (len(row.samples) - at) / SAMPLE_RATE * speed
        silence = ending.silent_until - ending.time
        after = rng.uniform(0.35, 0.6) if rng.random() < 0.8 else rng.uniform(0.6, 1.5)
        if silence < PAUSE_SECONDS or rng.random() < 0.3:
            interrupted = silence == 0 and not ending.terminal
            cut = ending.time + (0 if interrupted else min(silence, rng.uniform(-0.15, 0.1)))
            stop, fill = min(cut, ending.time), after if rng.random() < 0.9 else 0.0
        else:
            stop, cut, fill = ending.time, ending.time + min(after, silence), 0.0
        lead = min(rng.uniform(1.5, 4.5), room - (cut - stop) - fill)
        if len(recording.endings) < 4 or rng.random() < 0.3:  # From the utterance's own start, as a first turn is.
            lead = min(lead, stop - ending.start + rng.uniform(0.05, 0.4))
        start = max(0.0, stop - max(lead, 0.1))

        voice = recording.samples[int(start * SAMPLE_RATE) : int(cut * SAMPLE_RATE)].astype("f4")
        voice = resample(np.pad(voice, (0, 1)), round(20 * speed), 20) if speed != 1 else np.pad(voice, (0, 1))
        if self.augment and fill and rng.random() < 0.5:
            fade = min(len(voice), int(rng.uniform(0.005, 0.06) * SAMPLE_RATE))
            voice[-fade:] *= np.linspace(1, 0, fade, dtype="f4")
        clean = np.pad(voice, (0, int(fill * SAMPLE_RATE)))
        heard = random_channel(clean, rng) if self.augment and rng.random() < 0.85 else clean.copy()
        if rng.random() < 0.6:  # The end of a file is followed by nothing at all, not even noise.
            heard[len(voice) :] = 0
        gain = 0.3 * 10 ** (rng.uniform(-8, 4) / 20)
        length = min(len(clean), len(row.samples) - at)
        row.samples[at : at + length] = heard[:length] * gain / (np.abs(heard).max() + 1e-6)
        row.clean[at : at + length] = clean[:length] * gain / (np.abs(clean).max() + 1e-6)

        steps = np.arange(at // STEP_SAMPLES, (at + length) // STEP_SAMPLES)
        times = start + ((steps + 1) * STEP_SAMPLES - at) / SAMPLE_RATE * speed
        row.recording[steps], row.heard_until[steps] = index, np.minimum(times, cut + 0.05 if fill else np.inf)
        for first, last in recording.phrases:
            if first < stop and last > start:
                row.weight[steps[(times > max(first, start + 0.2)) & (times <= min(last, stop))]] = PHRASE_WEIGHT
        earlier = [
            (e, e.time, e.silent_until, 0.5 if e.given else 0.25)
            for e in recording.endings
            if start + 0.7 < e.time < stop - 0.3
        ]
        for each, since, until, weight in [*earlier, (ending, stop, np.inf, 1.0)]:
            waited = times - since
            inside = (waited > -0.05) & (times <= until)
            row.terminal[steps[inside]] = each.terminal
            row.weight[steps[inside]] = weight * np.where((waited > 0.12) & (waited < 0.42), 1.0, 0.2)[inside]
        row.judged[steps[times - stop >= PAUSE_SECONDS - 0.05][:1]] = True
        return at + length

    def rows(self, seed: Sequence[int], count: int, batch: int = 0) -> list[Row]:
        """The `batch`-th `count` rows of the series that `seed` names."""
        return [self.row((*seed, number)) for number in range(batch * count, (batch + 1) * count)]

    def row(self, seed: Sequence[int]) -> Row:
        rng = np.random.default_rng(seed)
        row = Row(
            *(np.zeros(ROW_STEPS * STEP_SAMPLES, "f4") for _ in range(2)),
            *(np.zeros(ROW_STEPS, kind) for kind in ("f4", "f4", bool, int, float)),
        )
        at = int(rng.uniform(0, 0.5) * SAMPLE_RATE) if rng.random() < 0.3 else 0
        while len(row.samples) - at > 1.2 * SAMPLE_RATE:
            at = self.add_piece(row, at, rng)
        # Part of the time, something louder came before.
        leveller = Leveller(rng.uniform(-28, -12)) if rng.random() < 0.5 else Leveller()
        row.clean[:] = Leveller(leveller.peak_db).level(row.clean)
        row.samples[:] = leveller.level(row.samples)
        return row
