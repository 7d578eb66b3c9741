import base64
import csv
import gzip
import html
import io
import json
import re
import shutil
from pathlib import Path

import av
import pytest

import termdemo
from termdemo.cli import main
from termdemo.evaluation import scoring
from termdemo.evaluation.points import Point
from termdemo.formats.export import export
from termdemo.formats.turns import read_turns
from termdemo.training.corpus import Conversation, Utterance

ASSETS = Path(__file__).parents[1] / "assets"
MARKUP = "<img src=x onerror=alert(1)></script>"


def write_csv(path, header, *rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


def write_corpus(folder, utterances, audio="dialogue.flac"):
    folder.mkdir()
    shutil.copy(ASSETS / audio, folder)
    with gzip.open(folder / "dev.jsonl.gz", "wt") as file:
        json.dump({"id": MARKUP, "group": MARKUP, "language": "en", "audio": audio, "utterances": utterances}, file)
    return folder


def dialogue_utterances():
    labels = [True, False, True, False, True, True, True]
    return [
        {**vars(turn), "text": MARKUP, "terminal": label}
        for turn, label in zip(read_turns(ASSETS / "dialogue.rttm"), labels, strict=True)
    ]


def evaluate(out, *arguments):
    """Each label's score, by model and condition."""
    assert main(["evaluate", *map(str, arguments), "--out", str(out)]) == 0
    scores = {}
    for record in map(json.loads, (out / "scores.jsonl").read_text().splitlines()):
        scores.setdefault((record["model"], record["condition"]), []).append(record["p"])
    return scores


@pytest.fixture
def no_transcript(monkeypatch):
    monkeypatch.setattr("termdemo.analysis.load_transcriber", lambda: pytest.fail("no model reads text"))


def test_a_recording_is_scored_by_its_curve_and_reported_in_full(tmp_path, capsys, no_transcript):
    utterances, out = dialogue_utterances(), tmp_path / "out"
    corpus = write_corpus(tmp_path / "calls", utterances)
    model = shutil.copytree(ASSETS.parent / "models" / "ao", tmp_path / "<i>mine")
    scores = evaluate(out, corpus, "--models", model, "--conditions", "clean,noise", "--threshold", 0, "--json")

    curve = termdemo.analyze(ASSETS / "dialogue.flac", transcript=False).curves["ao"]
    nearest = [
        min(zip(curve.time, curve.p, strict=True), key=lambda at: abs(at[0] - u["end"] - 0.2)) for u in utterances
    ]
    assert scores[str(model), "clean"] == [p for _, p in nearest] != scores[str(model), "noise"]

    printed = json.loads(capsys.readouterr().out)
    assert [printed] == json.loads((out / "results.json").read_text())
    clean = printed["results"][0]
    assert clean["overall"]["figures"]["accuracy"]["value"] == pytest.approx(5 / 7, abs=1e-4)
    assert clean["mid_phrase"]["above_threshold"] == 1
    assert (clean["waits"]["mid_turn_pauses"], clean["waits"]["turn_ends"]) == (1, 5)
    assert list(clean["by_group"]) == [MARKUP]

    page = (out / "report.html").read_text()
    body = page[page.rindex("<body>") :]
    assert html.escape(MARKUP) in body and "<img" not in body and "<i>" not in body
    assert body.count("Plotly.newPlot") == 4 and "&lt;i&gt;mine, noise" in body.replace(r"\u0026", "&")
    assert not re.search(r'(src|href)="(?!data:)', body)
    sounds = re.findall(r"audio/mpeg;base64,([^\"]+)", body)
    assert len(sounds) == 4  # At threshold 0, both non-terminal points are wrong in both conditions.
    with av.open(io.BytesIO(base64.b64decode(sounds[0]))) as sound:
        assert 4 < sum(frame.samples for frame in sound.decode(audio=0)) / 16_000 < 6.2


def test_a_label_at_the_very_end_gets_the_recordings_verdict(tmp_path, no_transcript):
    result = termdemo.analyze(ASSETS / "finished.flac", transcript=False)
    last = {"speaker": "A", "start": 0, "end": result.duration, "terminal": True}
    corpus = write_corpus(tmp_path / "clip", [last], "finished.flac")
    assert evaluate(tmp_path, corpus, "--models", "ao") == {("ao", "clean"): [result.verdict.p]}


def test_corrected_annotations_are_judged_as_recordings_that_end_there(tmp_path, no_transcript):
    audio = Path(shutil.copy(ASSETS / "dialogue.flac", tmp_path))
    result = termdemo.analyze(audio, transcript=False, speakers=ASSETS / "dialogue.rttm")
    export(result.to_dict(), tmp_path / "dialogue.TextGrid")
    scores = evaluate(tmp_path / "out", tmp_path / "dialogue.TextGrid", "--models", "ao")
    judged = [change.p["ao"] for change in result.changes if change.kind != "backchannel"]
    assert len(judged) > 3 and scores["ao", "clean"] == pytest.approx(judged, abs=0.03)


def test_clips_and_texts_in_one_csv_get_what_analyze_gives_them(tmp_path, capsys):
    shutil.copy(ASSETS / "unfinished.flac", tmp_path)
    table = write_csv(
        tmp_path / "mixed.csv",
        "audio text context label group",
        ("unfinished.flac", "", "How can I help?", 0, "a"),
        ("", "Sure.", "Can you hold?", 1, "a"),
        ("", "my number is five five", "", 0, "b"),
        ("", "...", "Hello?", 0, "b"),
    )
    scores = evaluate(tmp_path / "out", table, "--models", "ao,eot")
    clip = termdemo.analyze(ASSETS / "unfinished.flac", "ao,eot", "en", context="How can I help?").pauses[-1].p
    assert (scores["ao", "clean"], scores["eot", "clean"]) == ([clip["ao"]], [clip["eot"]])
    typed = [termdemo.analyze_text(text).scores["eot"].p for text in ("Can you hold?\nSure.", "my number is five five")]
    assert scores["eot", "text"] == [*(pytest.approx(p, abs=0.03) for p in typed), None]
    printed = capsys.readouterr().out
    assert "3 of the 4 conversations have no audio" in printed and "no score at 1 of the labels" in printed


def test_a_text_is_read_with_the_last_words_before_it_and_none_after():
    said = [("A", "word " * 60), ("B", "is it"), ("A", "yes"), ("A", "it is"), ("B", "later")]
    conversation = Conversation("c", "g", "en", None, tuple(Utterance(s, None, None, text, True) for s, text in said))
    dialogue = scoring.dialogue_until(Point(conversation, 3))
    assert [(len(turn.words), turn.judged) for turn in dialogue] == [(35, True), (2, False), (3, True)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("texts.csv --conditions loud", "no condition 'loud'. Use some of clean,telephone,quiet,noise"),
        ("texts.csv --threshold 2", "threshold is 2.0"),
        ("texts.csv --models ao", "texts has no audio for ao"),
        ("texts.csv --models nobody", "no model 'nobody'"),
        ("nowhere", "nowhere: no such corpus"),
        ("late --split test", "holds no test.jsonl.gz"),
        ("late --models ao", "they run to 500.0 s"),
        ("late --models ao --out texts.csv/report", "cannot be written to"),
        ("unlabelled --models ao", "unlabelled has no labels"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "texts.csv", "text label group", ("hello", 1, "a"))
    write_corpus(tmp_path / "late", [{"speaker": "A", "start": 0, "end": 500, "terminal": True}])
    write_corpus(tmp_path / "unlabelled", [{"speaker": "A", "start": 0, "end": 1, "terminal": None}])
    assert main(["evaluate", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
