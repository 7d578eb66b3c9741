"""Results as HTML. Whatever a user or a model wrote is escaped here. A click on `data-seek` plays from that time."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from termdemo.results import AudioResult, Pause
from termdemo.transcript import Word
from termdemo.web.palette import style_of
from termdemo.web.thresholds import turn_ends

OVERVIEW_PEAKS = 400
QUIETEST_PEAK = 0.01  # Below this the waveform is not enlarged, so that silence looks silent.
LEAD_IN_SECONDS = 3.0
QUOTED_WORDS = 5
MOST_SHADED_WORDS = 400
KEY = "Dashed lines are thresholds. At a pause, a filled mark is done and a hollow one is not."
KINDS = ("interruption", "smooth", "backchannel")


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def model_name(model: str) -> str:
    return f'<span class="td-model" style="--model:{style_of(model).colour}">{escape(model)}</span>'


def hint(text: str) -> str:
    return f'<p class="td-hint">{escape(text)}</p>'


def progress(stage: str, fraction: float) -> str:
    bar = f'<progress value="{fraction:.3f}" aria-label="Progress"></progress>'
    return f'<div class="td-progress"><span role="status">{escape(stage)}</span>{bar}</div>'


def signal(state: str, headline: str, detail: str, aside: str = "") -> str:
    """The answer in large. `detail` and `aside` are HTML."""
    return (
        f'<div class="td-verdict" data-state="{state}"><span class="td-lamp"></span>'
        f"<div><strong>{headline}</strong><p>{detail}</p></div><aside>{aside}</aside></div>"
    )


def verdict(model: str, p: float, threshold: float, where: str, aside: str = "") -> str:
    state, headline, side = ("done", "Done", "reaches") if p >= threshold else ("open", "Not done", "is under")
    digits = 4 if round(p, 2) == round(threshold, 2) else 2
    detail = f"{where}, {model_name(model)} gives <b>{p:.{digits}f}</b>, which {side} its threshold of "
    detail += f"{threshold:.{digits}f}."
    return signal(state, headline, detail, aside)


def audio_verdict(result: AudioResult, title: str) -> str:
    facts = [clock(result.duration), result.language, counted(len(result.pauses), "pause")]
    aside = f"<b>{escape(title)}</b>{escape(' · '.join(filter(None, facts)))}"
    if judged := result.verdict:
        head = verdict(judged.model, judged.p, result.curves[judged.model].threshold, "At the last pause", aside)
    else:
        head = signal("off", "No speech", "Nothing here sounds like a voice, so there is nothing to judge.", aside)
    return head + "".join(f'<p class="td-note">{escape(note)}</p>' for note in result.notes)


def text_verdict(scores: dict[str, Any]) -> str:
    model, score = next(iter(scores.items()))
    return verdict(model, score["p"], score["threshold"], "After the last word")


def shaded_words(scores: dict[str, Any]) -> str:
    rows = []
    for model, score in scores.items():
        words = " ".join(
            f'<span style="--p:{word["p"]:.2f}" title="{word["p"]:.2f}">{escape(word["text"])}</span>'
            for word in score["words"][-MOST_SHADED_WORDS:]
        )
        cut = "… " * (len(score["words"]) > MOST_SHADED_WORDS)
        shaded = f'<p dir="auto" style="--model:{style_of(model).colour}">{cut}{words}</p>'
        rows.append(f"{model_name(model)}{shaded}{probability(score['p'], score['terminal'])}")
    return f'<div class="td-shaded">{"".join(rows)}</div>'


def scaled_peaks(waveform: np.ndarray, pooled: int) -> np.ndarray:
    """The highest of every `pooled` peaks, from 1 to 100, on a scale that one loud click does not flatten."""
    peaks = np.pad(waveform.astype("f4"), (0, -len(waveform) % pooled)).reshape(-1, pooled).max(axis=1)
    loud = max(float(np.quantile(peaks, 0.995)), QUIETEST_PEAK) if len(peaks) else 1
    return np.clip(100 * peaks / loud, 1, 100).astype(int)


def overview(result: AudioResult) -> str:
    """The whole recording in one strip, with its interruptions."""
    peaks = scaled_peaks(result.waveform, max(1, math.ceil(len(result.waveform) / OVERVIEW_PEAKS)))
    sound = "".join(f"M{at + 0.5} {-peak}V{peak}" for at, peak in enumerate(peaks))
    places = (len(peaks) * c.time / result.duration for c in result.changes if c.kind == "interruption")
    ticks = "".join(f"M{place:.1f} 160V60" for place in places)
    return (
        f'<svg viewBox="0 -160 {max(1, len(peaks))} 320" preserveAspectRatio="none" aria-hidden="true">'
        f'<path class="td-sound" d="{sound}"/><path class="td-ticks" d="{ticks}"/></svg>'
    )


def seek_button(seconds: float, label: str, style: str = "td-time") -> str:
    return f'<button class="{style}" data-seek="{max(0, seconds):.2f}">{escape(label)}</button>'


def words_before(result: AudioResult) -> list[list[Word]]:
    """For each pause, its speaker's last few words. Word times are rough, so a word counts once it has begun."""
    spoken: defaultdict[str | None, list[Word]] = defaultdict(list)
    for word in sorted(result.words, key=lambda word: word.start):
        for speaker in {word.speaker, None}:
            spoken[speaker].append(word)
    found, heard = [], Counter[str | None]()
    for pause in result.pauses:
        words = spoken[pause.speaker]
        end = bisect_left(words, pause.start, key=lambda word: word.start)
        found.append(words[max(heard[pause.speaker], end - QUOTED_WORDS) : end])
        heard[pause.speaker] = end
    return found


def transcript(result: AudioResult) -> str:
    """A line for each turn: a new one begins after a pause that is judged done, and with each speaker."""
    if not result.words:
        return hint("No words.")
    pause_after = {
        id(words[-1]): (pause, done)
        for words, pause, done in zip(words_before(result), result.pauses, turn_ends(result), strict=True)
        if words
    }
    lines: list[tuple[Word, list[str]]] = []
    done = True
    for word in result.words:
        if done or word.speaker != lines[-1][0].speaker:
            lines.append((word, []))
        pause, done = pause_after.get(id(word), (None, False))
        mark = pause_mark(pause, done) if pause else ""
        lines[-1][1].append(f'<span class="td-word" data-seek="{word.start:.2f}">{escape(word.text)}</span>{mark}')
    body = "".join(
        f'<div>{seek_button(first.start, clock(first.start))}<p dir="auto">'
        f"{f'<b>{escape(first.speaker)}</b> ' if first.speaker else ''}{' '.join(words)}</p></div>"
        for first, words in lines
    )
    return f'<div class="td-transcript td-scroll">{body}</div>'


def pause_mark(pause: Pause, done: bool) -> str:
    state, label, meaning = ("done", "done", "the turn could end here") if done else ("open", "···", "not done")
    return f'<span class="td-mark td-{state}" data-seek="{pause.start:.2f}" title="Pause: {meaning}">{label}</span>'


def probability(p: float | None, terminal: bool | None) -> str:
    if p is None:
        return '<span class="td-p">–</span>'
    return f'<span class="td-p td-done">{p:.2f} ✓</span>' if terminal else f'<span class="td-p">{p:.2f}</span>'


def row(cells: Iterable[str], style: str = "", tag: str = "td") -> str:
    return f'<tr class="{style}">{"".join(f"<{tag}>{cell}</{tag}>" for cell in cells)}</tr>'


def table(headings: Iterable[str], rows: Sequence[str]) -> str:
    head = row(headings, tag="th")
    return f'<div class="td-scroll"><table><thead>{head}</thead><tbody>{"".join(rows)}</tbody></table></div>'


def pause_table(result: AudioResult) -> str:
    if not result.pauses:
        return hint("No pauses.")
    agreed = [len(set(pause.terminal.values()) - {None}) < 2 for pause in result.pauses]
    rows = []
    for pause, words, agree in zip(result.pauses, words_before(result), agreed, strict=True):
        quote = seek_button(words[0].start, " ".join(word.text for word in words), "td-quote") if words else ""
        scores = (probability(pause.p.get(model), pause.terminal.get(model)) for model in result.curves)
        rows.append(row([seek_button(pause.start, clock(pause.start)), quote, *scores], "td-agreed" * agree))
    summary = f"✓ is done. The models disagree at {agreed.count(False):,} of {counted(len(rows), 'pause')}."
    return table(["At", "After", *map(model_name, result.curves)], rows) + hint(summary)


def change_table(result: AudioResult) -> str:
    if not result.changes:
        return hint("The speaker never changes.")
    model = result.verdict.model if result.verdict else ""
    rows = []
    for change in result.changes:
        lead_in = min(change.time, change.judged_at) - LEAD_IN_SECONDS
        cells = [
            seek_button(lead_in, clock(change.time)),
            f'<span class="td-kind td-{change.kind}">{change.kind}</span>',
            f'<span class="td-pair"><bdi>{escape(change.outgoing)}</bdi> → <bdi>{escape(change.incoming)}</bdi></span>',
            seek_button(lead_in, change.text, "td-quote") if change.text else "",
            f"{change.gap:+.2f}&nbsp;s",
            probability(change.p.get(model), change.terminal),
        ]
        rows.append(row(cells, "td-polite" * (change.kind != "interruption")))
    kinds = Counter(change.kind for change in result.changes)
    summary = ", ".join(counted(kinds[kind], kind.replace("smooth", "smooth change")) for kind in KINDS)
    headings = ["At", "Kind", "Speakers", "After", "Gap", model_name(model)]
    return table(headings, rows) + hint(f"{summary}. A negative gap is an overlap.")


def interrupters(result: AudioResult) -> str:
    entries = Counter((c.incoming, c.outgoing) for c in result.changes if c.kind != "backchannel")
    counts = Counter((c.incoming, c.outgoing) for c in result.changes if c.kind == "interruption")
    rows = [
        row([escape(who), escape(whom), f"<b>{count}</b>&nbsp;of&nbsp;{entries[who, whom]}"])
        for (who, whom), count in counts.most_common()
    ]
    return table(["Who", "Interrupts", "Turns taken"], rows) if rows else hint("Nobody interrupts.")
