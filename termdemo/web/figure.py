"""Results as plotly figures, for the page and for a file that works offline.

The figures are plain JSON: plotly's validating classes would take longer than a live step. static/plot.js hands
plotly only the stretch in view, so every trace's `x` must be sorted.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from termdemo.formats.files import write_text
from termdemo.results import WAVEFORM_RATE, AudioResult
from termdemo.speech import PAUSE_SECONDS
from termdemo.web import markup
from termdemo.web.palette import DONE, INTERRUPTION, NEUTRAL, style_of
from termdemo.web.thresholds import turn_ends

STATIC = Path(__file__).parent / "static"
PLOTLY_SCRIPT = Path(str(files("plotly"))) / "package_data" / "plotly.min.js"
OFFLINE_PARTS = {"offline": "html", "viewer": "html", "result": "css", "plot": "js"}

MARGIN_PIXELS = {"l": 30, "r": 6, "t": 32, "b": 26}
CURVE_PIXELS, WAVEFORM_PIXELS, WORD_ROW_PIXELS, LANE_PIXELS = 230, 48, 15, 32
PIXELS_PER_SECOND, WORD_ROWS = 40, 5  # Together, room for the words of quick speech.
FEW_WORD_ROWS = 3  # Where the scale is wider, or the words are few.
FEW_WORDS = 20
LIVE_PIXELS_PER_SECOND, PIXELS_PER_WORD = 60, 56
MOST_PEAKS = 60_000
MOST_LANES = 12
OTHER_SPEAKERS = "(others)"

Json = dict[str, Any]


def audio_figure(result: AudioResult, waveform_start: float = 0.0, word_rows: int | None = None) -> Json:
    """Everything that no threshold changes. `verdict_traces` has the rest."""
    lanes = speaker_lanes(result)
    names = list(dict.fromkeys(lanes.values()))
    if word_rows is None:
        word_rows = WORD_ROWS if len(result.words) > FEW_WORDS else FEW_WORD_ROWS * bool(result.words)
    layout = stacked_layout(WAVEFORM_PIXELS, word_rows, len(names))
    layout["annotations"] = [
        {"text": plain(name), "xref": "paper", "x": 0, "yref": "y4", "y": lane - 0.3, "showarrow": False}
        | {"xanchor": "left", "borderpad": 0, "font": {"size": 11}}
        for lane, name in enumerate(names)
    ]
    end = result.duration + PAUSE_SECONDS + min(0.03 * result.duration, 1)  # Room for the last word.
    voiced = (time for c in result.curves.values() for time, p in zip(c.time, c.p, strict=True) if p is not None)
    opening = next(voiced, 0) - 1  # A long recording opens just before its first speech.
    layout["meta"] |= {"first": 0, "last": end, "opening": opening, "pixels": PIXELS_PER_SECOND, "clock": True}
    data = [
        curve_trace(name, curve.time, curve.p, leading=bool(result.verdict and name == result.verdict.model))
        for name, curve in result.curves.items()
    ]
    data += waveform_traces(result.waveform, waveform_start)
    if result.words:
        words = sorted(result.words, key=lambda word: word.start)
        data.append(word_trace([word.start for word in words], [word.text for word in words], "middle right"))
    for lane, name in enumerate(names):
        spans = sorted((turn.start, turn.end) for turn in result.turns if lanes[turn.speaker] == name)
        data.append(band_trace(spans, NEUTRAL, 0.6, lane, 0.34) | {"yaxis": "y4"})
    return {"data": data, "layout": layout}


def verdict_traces(result: AudioResult) -> list[Json]:
    """The thresholds, each model's verdict at each pause, and the interruptions."""
    traces = []
    for done, colour, name in ((True, DONE, "pause: done"), (False, NEUTRAL, "pause: not done")):
        pauses = [pause for pause, end in zip(result.pauses, turn_ends(result), strict=True) if end == done]
        spans = sorted((pause.start, max(pause.end, pause.start + PAUSE_SECONDS)) for pause in pauses)
        traces.append(band_trace(spans, colour, 0.2 if done else 0.13, -0.05, 1.1) | legend_entry(name))
    for name, curve in result.curves.items():
        traces.append(threshold_trace(name, curve.threshold, 0, result.duration + PAUSE_SECONDS))
        for done in (True, False):
            pauses = [pause for pause in result.pauses if pause.terminal.get(name) == done]
            points = sorted((min(pause.start + PAUSE_SECONDS, result.duration), pause.p[name]) for pause in pauses)
            traces.append(marker_trace(name, points, done))
    if interruptions := [change for change in result.changes if change.kind == "interruption"]:
        lanes = speaker_lanes(result)
        names = list(dict.fromkeys(lanes.values()))
        points = sorted((change.time, names.index(lanes[change.incoming]) + 0.17) for change in interruptions)
        marker = {"symbol": "triangle-right", "size": 15, "color": INTERRUPTION}
        traces.append(point_trace(points, marker) | {"yaxis": "y4"} | legend_entry("interruption"))
    return traces


def live_figure(result: AudioResult, waveform_start: float) -> Json:
    """The last seconds of a stream, scrolling at a steady scale."""
    figure = audio_figure(result, waveform_start, FEW_WORD_ROWS + 1)
    figure["data"] += verdict_traces(result)
    figure["data"].append(unlisted(x=[0], y=[None]))  # Plotly draws no axis for empty traces.
    figure["layout"]["meta"] |= {"pixels": LIVE_PIXELS_PER_SECOND, "opening": result.duration, "steady": True}
    return figure


def text_figure(scores: Json) -> Json:
    """The probability after each word, from the `scores` of a text result."""
    words = [word["text"] for word in next(iter(scores.values()))["words"]]
    places = list(range(len(words)))
    data = [word_trace(places, words, "middle center")]
    for name, score in scores.items():
        p = [word["p"] for word in score["words"]]
        data += [curve_trace(name, places, p, leading=True), threshold_trace(name, score["threshold"], -1, len(words))]
        for done in (True, False):
            data.append(marker_trace(name, [at for at in enumerate(p) if (at[1] >= score["threshold"]) == done], done))
    layout = stacked_layout(0, 2, 0)
    layout["xaxis"] |= {"visible": False, "unifiedhovertitle": {"text": " "}}
    layout["margin"] = MARGIN_PIXELS | {"b": 0}
    layout["meta"] |= {"first": -0.6, "last": len(words) - 0.3, "opening": len(words), "pixels": PIXELS_PER_WORD}
    return {"data": data, "layout": layout}


def stacked_layout(waveform_pixels: int, word_rows: int, lanes: int) -> Json:
    """Rows on one x axis, from the top: curves, waveform, words, speakers. The style sheet colours text and grid."""
    row_pixels = {
        "yaxis": CURVE_PIXELS,
        "yaxis2": waveform_pixels,
        "yaxis3": word_rows * WORD_ROW_PIXELS,
        "yaxis4": lanes * LANE_PIXELS,
    }
    total = sum(row_pixels.values())
    layout: Json = {axis: {"visible": False, "fixedrange": True} for axis in row_pixels}
    above = 0
    for axis, pixels in row_pixels.items():
        if pixels:
            layout[axis]["domain"] = [(total - above - pixels) / total, (total - above) / total]
            above += pixels
    layout["yaxis"] |= {"visible": True, "range": [-0.05, 1.05], "tickvals": [0, 0.5, 1], "zeroline": False}
    layout["yaxis2"]["range"] = [-105, 105]
    layout["yaxis3"]["range"] = [word_rows - 0.4, -0.6]
    layout["yaxis4"]["range"] = [lanes - 0.55, -0.65]
    return layout | {
        "xaxis": {"anchor": "free", "position": 0, "showgrid": False, "zeroline": False, "fixedrange": True}
        | {"hoverformat": ".1f", "unifiedhovertitle": {"text": "%{x:.1f} s"}, "spikethickness": -2},
        "height": total + MARGIN_PIXELS["t"] + MARGIN_PIXELS["b"],
        "margin": MARGIN_PIXELS,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemdoubleclick": False},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "barmode": "overlay",
        "hovermode": "x unified",
        "dragmode": False,
        "showlegend": True,
        "uirevision": "kept",
        "meta": {"wordRows": word_rows},  # With what callers add: the range of x, where to open, and at what scale.
    }


def plain(text: str) -> str:
    """Plotly reads tags in text, and knows only some entities: not the one that `escape` gives a quote."""
    return escape(text, quote=False)


def legend_entry(name: str) -> Json:
    return {"name": name, "uid": name.encode().hex(), "showlegend": True}


def curve_trace(model: str, x: Sequence[float], p: Sequence[float | None], leading: bool) -> Json:
    line = {"color": style_of(model).colour, "width": 2.4 if leading else 1.5}
    trace = {"type": "scatter", "mode": "lines", "x": x, "y": p, "line": line, "hovertemplate": "%{y:.2f}"}
    return trace | legend_entry(plain(model)) | {"legendgroup": model, "legendrank": 1}


def unlisted(**trace: Any) -> Json:
    return {"type": "scatter", "showlegend": False, "hoverinfo": "skip"} | trace


def threshold_trace(model: str, threshold: float, first: float, last: float) -> Json:
    line = {"color": style_of(model).colour, "width": 1, "dash": "4px,5px"}
    return unlisted(mode="lines", x=[first, last], y=[threshold] * 2, line=line, legendgroup=model)


def point_trace(points: Sequence[tuple[float, float | None]], marker: Json) -> Json:
    return unlisted(mode="markers", x=[x for x, _ in points], y=[y for _, y in points], marker=marker)


def marker_trace(model: str, points: Sequence[tuple[float, float | None]], done: bool) -> Json:
    colour, symbol = style_of(model)
    marker = {"symbol": symbol if done else f"{symbol}-open", "size": 8, "color": colour}
    return point_trace(points, marker | {"line": {"width": 1.6, "color": colour}}) | {"legendgroup": model}


def band_trace(spans: Sequence[tuple[float, float]], colour: str, opacity: float, base: float, height: float) -> Json:
    starts, widths = [start for start, _ in spans], [round(end - start, 3) for start, end in spans]
    marker = {"color": f"{colour}{round(opacity * 255):02x}", "line": {"width": 0}}
    return unlisted(type="bar", x=starts, width=widths, offset=0, y=[height] * len(spans), base=base, marker=marker)


def word_trace(x: Sequence[float], words: Sequence[str], position: str) -> Json:
    """The browser, which knows how wide they are, spreads the words over the rows."""
    text = [plain(word) for word in words]
    style = {"textposition": position, "textfont": {"size": 11.5}}
    return unlisted(mode="text", x=x, y=[0] * len(x), text=text, yaxis="y3", meta="words", **style)


def waveform_traces(waveform: np.ndarray, start: float) -> Iterator[Json]:
    pooled = max(1, math.ceil(len(waveform) / MOST_PEAKS))
    peaks = markup.scaled_peaks(waveform, pooled)
    common = {"mode": "none", "x0": start + pooled / WAVEFORM_RATE / 2, "dx": pooled / WAVEFORM_RATE, "yaxis": "y2"}
    for side in (peaks, -peaks):
        yield unlisted(y=side.tolist(), fill="tozeroy", fillcolor=NEUTRAL + "90", **common)


def speaker_lanes(result: AudioResult) -> dict[str, str]:
    """The lane of each speaker, in order of appearance. In a crowd, those who speak least share one."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for turn in result.turns:
        seconds[turn.speaker] += turn.end - turn.start
    main = sorted(seconds, key=lambda name: -seconds[name])[: MOST_LANES - (len(seconds) > MOST_LANES)]
    return {name: name for name in seconds if name in main} | dict.fromkeys(seconds.keys() - main, OTHER_SPEAKERS)


def to_json(value: Any) -> str:
    """Compact, and safe inside a script element."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def verdict_layer(result: AudioResult) -> Json:
    """What the browser replaces when a threshold moves."""
    return {"data": verdict_traces(result), "overview": markup.overview(result)}


def write_html(result: AudioResult, path: str | Path, title: str) -> None:
    """The verdict, the figure and the transcript in one file that needs no network."""
    parts = {name: (STATIC / f"{name}.{suffix}").read_text("utf-8") for name, suffix in OFFLINE_PARTS.items()}
    page = Template(parts.pop("offline")).substitute(
        parts,
        title=escape(title),
        key=markup.KEY,
        plotly=PLOTLY_SCRIPT.read_text("utf-8"),
        verdict=markup.audio_verdict(result, title),
        transcript=markup.transcript(result),
        figure=to_json(audio_figure(result)),
        layer=to_json(verdict_layer(result)),
    )
    write_text(path, page)
