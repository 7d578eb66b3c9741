"""Tracks and a judge, written out as curves, pauses and speaker changes."""

from collections.abc import Sequence

import numpy as np
import torch

from termdemo.audio import SAMPLE_RATE, STEP_SAMPLES
from termdemo.changes import handovers
from termdemo.formats.turns import Turn
from termdemo.judge import Judge
from termdemo.listener import step_time
from termdemo.results import WAVEFORM_RATE, AudioResult, Change, Curve, Pause
from termdemo.track import Track

QUOTED_WORDS = 8


def peaks(channels: np.ndarray) -> np.ndarray:
    if not channels.size:
        return np.zeros(0, "f2")
    starts = np.arange(0, channels.shape[1], SAMPLE_RATE // WAVEFORM_RATE)
    highest, lowest = (extreme.reduceat(channels, starts, axis=1) for extreme in (np.maximum, np.minimum))
    return np.maximum(highest, -lowest).max(0).clip(max=np.finfo("f2").max).astype("f2")


def curves(tracks: Sequence[Track], judge: Judge) -> dict[str, Curve]:
    """With a speaker on each channel, they follow whoever spoke last; in an overlap, whoever began first."""
    count = len(tracks[0].samples) // STEP_SAMPLES
    times = [step_time(step) for step in range(count)]
    recency = [[span.end - 1e-7 * span.start if span else -1 for span in t.latest_spans[:count]] for t in tracks]
    followed, heard = np.argmax(recency, 0).tolist(), (np.max(recency, 0) >= 0).tolist()
    rows = [judge.reading.row_at(time, tracks[track].speaker) for time, track in zip(times, followed, strict=True)]
    drawn = {}
    for model in judge.models:
        audio = torch.stack([t.parts[model] for t in tracks])[followed, range(count)] if model.audio_encoder else None
        p = [p if known else None for p, known in zip(judge.probabilities(model, audio, rows), heard, strict=True)]
        drawn[model.name] = Curve(times, p, judge.threshold(model))
    return drawn


def pauses(tracks: Sequence[Track], judge: Judge) -> list[Pause]:
    found = sorted((pause for track in tracks for pause in track.pauses()), key=lambda pause: pause[0].time)
    listed = []
    for (moment, end), p in zip(found, judge.scores([moment for moment, _ in found]), strict=True):
        speaker = moment.speaker or next((w.speaker for w in judge.reading.last_words(moment.time, None, 1)), None)
        listed.append(Pause(moment.time, end, p, judge.terminal(p), speaker))
    return listed


def changes(tracks: Sequence[Track], turns: Sequence[Turn], judge: Judge) -> list[Change]:
    def quote(turn: Turn, until: float) -> str:
        words = judge.reading.last_words(until, turn.speaker, QUOTED_WORDS)
        return " ".join(word.text for word in words if word.end > turn.start)

    own = {track.speaker: track for track in tracks}
    found = list(handovers(turns, asks=lambda turn: quote(turn, turn.end).endswith("?")))
    moments = [own.get(h.outgoing.speaker, tracks[0]).ending(h.judged_at, h.outgoing.speaker) for h in found]
    listed = []
    for handover, p in zip(found, judge.scores(moments), strict=True):
        verdict, outgoing, incoming = judge.verdict(p), handover.outgoing, handover.incoming
        terminal = verdict.terminal if verdict else None
        kind = "backchannel" if handover.backchannel else "interruption" if terminal is False else "smooth"
        at, text = handover.judged_at, quote(outgoing, handover.judged_at)
        listed.append(
            Change(incoming.start, outgoing.speaker, incoming.speaker, at, handover.gap, p, terminal, kind, text)
        )
    return listed


def summarise(
    tracks: Sequence[Track], turns: list[Turn], judge: Judge, duration: float, waveform: np.ndarray
) -> AudioResult:
    """All of a result but its language, words and notes."""
    judged = pauses(tracks, judge)
    verdict = judge.verdict(judged[-1].p) if judged else None
    return AudioResult(
        duration, None, verdict, [], curves(tracks, judge), judged, changes(tracks, turns, judge), turns, [], waveform
    )
