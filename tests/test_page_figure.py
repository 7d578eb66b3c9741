import subprocess
import sys
import wave
from html.parser import HTMLParser

import numpy as np
import plotly.graph_objects as go
import pytest
from made_up import MARKUP, made_up_result

import termdemo
from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.catalogue import DATA_FOLDER, DESCRIPTIONS
from termdemo.web import figure, markup
from termdemo.web.files import write_playable
from termdemo.web.live import SHOWN_SECONDS, Live, blank_figure
from termdemo.web.palette import style_of
from termdemo.web.thresholds import turn_ends, with_thresholds

DIALOGUE = DATA_FOLDER / "assets" / "dialogue.flac"
SCORES = {"eot": {"p": 0.7, "threshold": 0.5, "terminal": True, "words": [{"text": MARKUP, "p": 0.7}]}}


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def all_traces(result):
    return figure.audio_figure(result)["data"] + figure.verdict_traces(result)


@pytest.mark.parametrize("seconds", [0, 0.05, 30])
def test_plotly_accepts_the_figure(seconds):
    result = made_up_result(seconds, models=("ao", "some/other"))
    drawn = go.Figure(all_traces(result), figure.audio_figure(result)["layout"])
    assert [trace.name for trace in drawn.data[:2]] == ["ao", "some/other"]


def test_plotly_accepts_the_text_and_live_figures():
    assert go.Figure(figure.text_figure(SCORES)).data[1].y == (0.7,)
    assert go.Figure(blank_figure()).layout.meta["steady"]


@pytest.mark.parametrize("seed", range(10))
def test_each_verdict_is_drawn_once_and_in_order(seed):
    threshold = seed / 9
    result = with_thresholds(made_up_result(60, seed=seed), {"ao": threshold})
    traces = all_traces(result)
    assert all(trace["x"] == sorted(trace["x"]) for trace in traces if "x" in trace)
    filled, hollow = (t["y"] for t in traces if t.get("legendgroup") == "ao" and t["mode"] == "markers")
    assert filled == [pause.p["ao"] for pause in result.pauses if pause.p["ao"] >= threshold]
    assert hollow == [pause.p["ao"] for pause in result.pauses if pause.p["ao"] < threshold]
    assert markup.transcript(result).count("td-mark td-done") == sum(turn_ends(result)) == len(filled)
    assert markup.transcript(result).count("td-word") == len(result.words)


@pytest.mark.parametrize("threshold", [0.0, 0.4, 1.0])
def test_moving_a_threshold_equals_analysing_with_it(threshold):
    options = {"transcript": False, "speakers": DIALOGUE.with_suffix(".rttm")}
    moved = with_thresholds(termdemo.analyze(DIALOGUE, **options), {"ao": threshold})
    assert moved.changes and moved == termdemo.analyze(DIALOGUE, threshold=threshold, **options)


def test_markup_stays_text():
    result = with_thresholds(made_up_result(20, (MARKUP, "Bo"), [MARKUP], (MARKUP,)), {MARKUP: 1})
    parts = [markup.transcript, markup.pause_table, markup.change_table, markup.interrupters]
    pieces = [markup.audio_verdict(result, MARKUP), markup.shaded_words(SCORES), *(part(result) for part in parts)]
    for piece in map(Parsed, pieces):
        assert MARKUP in piece.text and "img" not in piece.tags


def test_built_in_models_differ_in_colour_and_in_shape():
    for cue in zip(*map(style_of, DESCRIPTIONS), strict=True):
        assert len(set(cue)) == len(DESCRIPTIONS)


def test_a_crowd_shares_the_last_lane():
    result = made_up_result(200, speakers=[f"speaker {number}" for number in range(30)])
    labels = [label["text"] for label in figure.audio_figure(result)["layout"]["annotations"]]
    assert len(labels) == figure.MOST_LANES and labels[-1] == figure.OTHER_SPEAKERS
    lanes = [trace for trace in all_traces(result) if trace["type"] == "bar" and trace.get("yaxis") == "y4"]
    assert sum(len(lane["x"]) for lane in lanes) == len(result.turns)


@pytest.mark.parametrize(("seconds", "shown"), [(0, "0:00.0"), (59.96, "1:00.0"), (3725.3, "1:02:05.3")])
def test_clock(seconds, shown):
    assert markup.clock(seconds) == shown


def test_the_player_gets_what_the_models_heard(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    path = write_playable(DIALOGUE)
    with wave.open(str(path)) as file:
        assert path.is_relative_to(tmp_path) and file.getnframes() > 15 * SAMPLE_RATE
    played, heard = load_audio(path).channels[0], load_audio(DIALOGUE).channels[0]
    assert len(heard) - len(played) < 100 and abs(played - heard[: len(played)]).max() < 1e-3


def test_the_live_view_keeps_only_its_last_seconds():
    live = Live(termdemo.Stream())
    samples = (np.tile(load_audio(DIALOGUE).channels[0], 2)[: 25 * SAMPLE_RATE] * 32767).astype("i2")
    for chunk in np.array_split(samples, 17):
        live.hear(SAMPLE_RATE, chunk)
    curve, waveform = live.view()["figure"]["data"][:2]
    assert (curve["x"][-1], len(curve["x"])) == (25, 10 * SHOWN_SECONDS)
    assert waveform["x0"] + waveform["dx"] * len(waveform["y"]) == pytest.approx(25, abs=0.02)


def test_the_offline_figure_needs_no_gradio():
    check = "import sys, termdemo.web.figure; sys.exit('gradio' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
