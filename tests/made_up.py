"""Results of any length, made up without a model."""

import numpy as np

from termdemo.formats.turns import Turn
from termdemo.results import WAVEFORM_RATE, AudioResult, Change, Curve, Pause, Verdict
from termdemo.transcript import Word
from termdemo.web.thresholds import with_thresholds

MARKUP = '<img src=x onerror="window.hacked=1"><b>${window.hacked=1}</b>&lt;</script>'
WORDS = ("well", "I", "think", "that", "the", "delivery", "was", "rather", "late", "so", "when", "does", "it", "come")


def made_up_result(seconds, speakers=("Ann", "Bo"), words=WORDS, models=("ao", "ef", "eot"), seed=0):
    random = np.random.default_rng(seed)
    time = [step / 10 for step in range(1, int(seconds * 10) + 1)]
    wander = {name: 0.5 + 0.5 * np.sin(np.cumsum(random.uniform(0, 0.3, len(time)))) for name in models}
    curves = {name: Curve(time, [None, *p[1:].round(4).tolist()][: len(time)], 0.5) for name, p in wander.items()}
    spoken, pauses, turns, changes = [], [], [], []
    waveform = np.zeros(int(seconds * WAVEFORM_RATE), "f2")
    start = 0.2
    while (end := round(start + random.uniform(1, 2.5), 2)) < seconds - 0.3:
        speaker = speakers[len(turns) % len(speakers)]
        if turns and turns[-1].speaker != speaker:
            last, kind = turns[-1], "backchannel" if end - start < 1.2 else "smooth"
            changes.append(
                Change(start, last.speaker, speaker, last.end, start - last.end, pauses[-1].p, None, kind, words[0])
            )
        turns.append(Turn(speaker, start, end))
        for at in np.arange(start, end - 0.1, 0.33).round(2).tolist():
            spoken.append(Word(words[len(spoken) % len(words)], at, at + 0.3, speaker))
        loud = waveform[int(start * WAVEFORM_RATE) : int(end * WAVEFORM_RATE)]
        loud[:] = random.uniform(0, 0.5, len(loud))
        start = round(end + random.uniform(0.3, 1), 2)
        p = {name: curve.p[int(end * 10) + 1] for name, curve in curves.items()}
        pauses.append(Pause(end, min(start, seconds), p, {}, speaker))
    verdict = Verdict(models[0], pauses[-1].p[models[0]], False) if pauses else None
    return with_thresholds(
        AudioResult(seconds, "en", verdict, spoken, curves, pauses, changes, turns, [], waveform), {}
    )
