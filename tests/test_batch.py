"""`termdemo batch` in one process. Where only the bookkeeping matters, a remembered result stands in for the models."""

import csv
import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from serving import wait_until

import termdemo
from termdemo import analysis
from termdemo.batch.recordings import find_recordings
from termdemo.batch.store import open_store
from termdemo.catalogue import DATA_FOLDER
from termdemo.cli import main
from termdemo.formats.elan import linked_media
from termdemo.results import Progress
from termdemo.training.sources import read_annotated

ASSETS = DATA_FOLDER / "assets"
CHEAP = ["--models", "ao", "--no-transcript"]


def lay(folder, files):
    """Each name gets a copy of an asset, or the given bytes."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else (ASSETS / content).read_bytes())
    return folder


def batch(folder, out, *arguments):
    return main(["batch", str(folder), "--out", str(out), *CHEAP, *map(str, arguments)])


def summary(out, name="summary.csv"):
    with (out / name).open(encoding="utf-8-sig", newline="") as file:
        return {row["recording"]: row for row in csv.DictReader(file)}


def outputs(out):
    files = (path for path in out.rglob("*") if path.is_file() and ".termdemo" not in path.parts)
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def dialogue():
    return termdemo.analyze(ASSETS / "dialogue.flac", ["ao"], transcript=False, speakers=ASSETS / "dialogue.rttm")


@pytest.fixture
def analysed(monkeypatch, dialogue):
    """The names of the files that reach the analysis, whose results differ with the audio and the options."""
    names = []

    def analyze_in_stages(path, options, partial_results):
        names.append(path.name)
        if (audio := path.read_bytes()) == b"odd":
            raise ZeroDivisionError("unforeseen")
        changed = {"duration": dialogue.duration + len(audio) + (options.threshold or 0)}
        yield Progress("Done", 1, type(dialogue)(**vars(dialogue) | changed))

    monkeypatch.setattr(analysis, "analyze_in_stages", analyze_in_stages)
    return names


@pytest.fixture
def one_thread(monkeypatch):
    """Here and in new processes, so that their sums are made in the same order and agree to the last digit."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def folder(tmp_path):
    return lay(tmp_path / "in", {"a.wav": b"a", "a.rttm": b"turns", "b.wav": b"b"})


def test_an_archive_gives_what_each_file_gives_alone_and_bad_files_are_reported(tmp_path, out, capsys, dialogue):
    files = {
        "1998/show.flac": "dialogue.flac",
        "1998/show.RTTM": "dialogue.rttm",
        "1999/show.flac": "finished.flac",
        "1999/show.wav": "unfinished.flac",
        "=1+1.flac": "finished.flac",
        "misfit.flac": "finished.flac",
        "misfit.rttm": "dialogue.rttm",
        "broken.mp3": b"not audio",
        "._broken.mp3": b"a Mac's companion file",
    }
    folder = lay(tmp_path / "in", files)
    (folder / "gone.wav").symlink_to("nowhere")
    assert batch(folder, out, "--formats", "json,CSV,textgrid,.eaf,vtt") == 1

    rows, printed = summary(out), capsys.readouterr()
    assert {name: row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(["1998/show.flac", "1999/show.flac", "1999/show.wav", "'=1+1.flac"], "done"),
        **dict.fromkeys(["misfit.flac", "broken.mp3", "gone.wav"], "failed"),
    }
    assert "do not fit" in rows["misfit.flac"]["notes"] and "Failed: broken.mp3: " in printed.err
    assert "4 done" in printed.out and "3 failed" in printed.out and " left" in printed.err
    assert len(outputs(out)) == 4 * 5 + 1
    assert json.loads((out / "1998/show.flac.json").read_text()) == dialogue.to_dict()
    for name in ("1999/show.flac", "1999/show.wav"):
        alone = termdemo.analyze(folder / name, ["ao"], transcript=False)
        assert json.loads((out / f"{name}.json").read_text()) == alone.to_dict()
    kinds, row = [change.kind for change in dialogue.changes], rows["1998/show.flac"]
    assert (row["turns_from"], row["speakers"], rows["1999/show.wav"]["changes"]) == ("show.RTTM", "2", "")
    assert [int(row[column]) for column in ("changes", "smooth", "interruptions")] == [
        len(kinds),
        kinds.count("smooth"),
        kinds.count("interruption"),
    ]
    assert linked_media(out / "1998/show.flac.eaf") == folder / "1998/show.flac"
    corrected = shutil.copy(out / "1998/show.flac.TextGrid", folder / "1998")
    assert read_annotated(Path(corrected))[1].audio == folder / "1998/show.flac"


def test_pairing(tmp_path):
    names = ["a.wav", "a.json", "a.TextGrid", "x/caf\u00e9.v2.MP3", "x/cafe\u0301.v2.stm", "x/a.wav", ".trash/a.wav"]
    folder = lay(tmp_path / "in", dict.fromkeys(names, b""))
    diarized = lay(tmp_path / "diarized", {"x/a.rttm": b"", "linked/c.wav": b""})
    (folder / "x" / "loop").symlink_to(folder)
    (folder / "y").symlink_to(diarized / "linked")

    def pairs(speakers):
        return [recording.speakers for recording in find_recordings(folder, speakers)]

    assert [recording.name for recording in find_recordings(folder)] == ["a.wav", "x/a.wav", names[3], "y/c.wav"]
    assert pairs(None) == [folder / "a.TextGrid", None, folder / names[4], None]
    assert pairs(str(diarized)) == [None, diarized / "x/a.rttm", None, None]
    assert (pairs("channels"), pairs("none")) == (["channels"] * 4, [None] * 4)


def rewrite_keeping_size_and_date(path):
    before = path.stat()
    wait_until(lambda: path.write_bytes(b"z" * before.st_size) and path.stat().st_ctime_ns != before.st_ctime_ns)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "arguments", "again"),
    [
        (lambda folder: None, [], []),
        (lambda folder: None, ["--formats", "vtt"], []),
        (lambda folder: os.utime(folder / "a.wav", (0, 0)), [], []),
        (lambda folder: (folder.parent / "out/a.wav.json").unlink(), [], []),
        (lambda folder: rewrite_keeping_size_and_date(folder / "b.wav"), [], ["b.wav"]),
        (lambda folder: rewrite_keeping_size_and_date(folder / "a.rttm"), [], ["a.wav"]),
        (lambda folder: (folder / "a.rttm").unlink(), [], ["a.wav"]),
        (lambda folder: lay(folder, {"b.csv": b"", "c.wav": b"c"}), [], ["b.wav", "c.wav"]),
        (lambda folder: lay(folder.parent, {"out/.termdemo/results/a.wav.jsonl.gz": b"\x1f"}), [], ["a.wav"]),
        (lambda folder: None, ["--threshold", "0.9"], ["a.wav", "b.wav"]),
        (lambda folder: None, ["--speakers", "channels"], ["a.wav", "b.wav"]),
    ],
)
def test_only_what_has_changed_is_done_again(folder, out, tmp_path, analysed, change, arguments, again):
    batch(folder, out)
    change(folder)
    analysed.clear()
    assert batch(folder, out, *arguments) == 0
    assert analysed == again
    batch(folder, tmp_path / "afresh", *arguments)
    assert outputs(tmp_path / "afresh").items() <= outputs(out).items()


def test_a_model_counts_by_its_content(folder, out, tmp_path, analysed, monkeypatch):
    batch(folder, out)
    mine = shutil.copytree(DATA_FOLDER / "models" / "ao", tmp_path / "mine")
    (mine / "README.md").write_text("Reworded.")
    monkeypatch.setenv("TERMDEMO_MODELS", f"ao={mine}")
    batch(folder, out)
    assert len(analysed) == 2
    rewrite_keeping_size_and_date(mine / "model.safetensors")
    batch(folder, out)
    assert len(analysed) == 4


def test_a_model_that_changes_on_the_way_stops_the_batch(folder, out, tmp_path, analysed, monkeypatch, capsys):
    mine = shutil.copytree(DATA_FOLDER / "models" / "ao", tmp_path / "mine")
    analyze = analysis.analyze_in_stages

    def retrain_meanwhile(*arguments, **options):
        (mine / "model.safetensors").write_bytes(b"retrained")
        return analyze(*arguments, **options)

    monkeypatch.setattr(analysis, "analyze_in_stages", retrain_meanwhile)
    assert batch(folder, out, "--models", mine) == 1
    assert "models have changed" in capsys.readouterr().err
    assert list(outputs(out)) == ["summary.csv"]


@pytest.mark.parametrize("name", ["a.wav.TextGrid", "a.wav.eaf", "summary.csv"])
def test_an_edited_file_is_never_overwritten(folder, out, analysed, name):
    formats = ["--formats", "TextGrid,eaf"]
    batch(folder, out, *formats)
    edited, second = out / name, out / ".2.".join(name.rsplit(".", 1))
    edited.write_bytes(correction := edited.read_bytes() + b"\n")
    batch(folder, out, *formats)
    assert second.exists() == (name == "summary.csv")
    for threshold in (0.1, 0.2):
        batch(folder, out, *formats, "--threshold", threshold)
        assert edited.read_bytes() == correction and second.exists() and len(outputs(out)) == 6
    if name != "summary.csv":
        assert f"{name} was edited and is kept" in summary(out)["a.wav"]["notes"]
    (folder / "a.wav").write_bytes(b"odd")
    assert batch(folder, out, *formats) == 1
    assert edited.read_bytes() == correction
    assert {path.name for path in out.glob("a.*")} == {name} - {"summary.csv"}


@pytest.mark.parametrize("inside", ["results", "."])
def test_the_output_may_lie_in_the_archive(folder, analysed, inside):
    lay(folder, {"b.TextGrid": b"their own", os.fsdecode(b"caf\xe9.wav"): b"c"})
    before = outputs(folder)
    assert batch(folder, folder / inside, "--formats", "TextGrid,csv,json") == 0
    first = outputs(folder)
    assert batch(folder, folder / inside, "--formats", "TextGrid,csv,json") == 0
    assert len(analysed) == 3 and outputs(folder) == first and before.items() <= first.items()
    assert list(summary(folder / inside)) == ["a.wav", "b.wav", "caf\\xe9.wav"]


def test_a_stop_at_any_step_loses_and_repeats_nothing(folder, tmp_path, analysed, monkeypatch):
    """Every change on disk that counts is a rename or a removal. After the chosen one, none succeeds."""
    batch(folder, tmp_path / "whole", "--threshold", 0.2)
    batch(folder, tmp_path / "start")
    steps_left = [float("inf")]

    def stopping(step):
        def wrapper(*arguments, **options):
            steps_left[0] -= 1
            if steps_left[0] < 0:
                raise SystemExit
            return step(*arguments, **options)

        return wrapper

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, stopping(getattr(Path, name)))
    for steps in range(100):
        out = shutil.copytree(tmp_path / "start", tmp_path / f"stopped-{steps}")
        analysed.clear()
        steps_left[0] = steps
        with suppress(SystemExit):
            batch(folder, out, "--threshold", 0.2)
        stopped, steps_left[0] = steps_left[0] < 0, float("inf")
        assert batch(folder, out, "--threshold", 0.2) == 0
        assert outputs(out) == outputs(tmp_path / "whole")
        assert len(analysed) <= 3  # The one at work when it stopped, and no other, may be done twice.
        if not stopped:
            break
    assert 20 < steps < 99


def test_a_killed_batch_resumes(tmp_path, out, capsys, one_thread):
    clips = random.Random(0).choices(["finished.flac", "unfinished.flac", "hesitant.flac"], k=12)
    folder = lay(tmp_path / "in", {f"{number:02}.flac": clip for number, clip in enumerate(clips)})
    with subprocess.Popen([sys.executable, "-m", "termdemo", "batch", folder, "--out", out, *CHEAP]) as process:
        while not (out / "01.flac.json").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    stored = {path: path.stat().st_mtime_ns for path in out.rglob("*.jsonl.gz")}
    assert 2 <= len(stored) < len(clips)

    assert batch(folder, out) == 0
    assert f"{len(stored)} already done, {len(clips) - len(stored)} to do" in capsys.readouterr().err
    assert stored == {path: path.stat().st_mtime_ns for path in stored}
    batch(folder, tmp_path / "whole")
    assert outputs(out) == outputs(tmp_path / "whole")


@pytest.mark.parametrize(("version", "code", "analyses"), [(0, 0, 3), (99, 1, 2)])
def test_older_results_are_remade_and_newer_ones_left_alone(folder, out, analysed, version, code, analyses):
    batch(folder, out)
    before = outputs(out)
    (out / ".termdemo/results/b.wav.jsonl.gz").write_bytes(gzip.compress(b'{"format_version": %d}\n' % version))
    assert (batch(folder, out), len(analysed), outputs(out)) == (code, analyses, before)


def test_two_batches_do_not_share_an_output_folder(folder, out, capsys):
    with open_store(out):
        assert batch(folder, out) == 1
    assert "Another batch is writing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--formats", "json,xlsx"], "--formats is 'json,xlsx'"),
        (["--speakers", "a.rttm"], "--speakers is 'a.rttm'"),
        (["--language", "klingon"], "'klingon' is unknown"),
        (["--models", "oa"], "no model 'oa'"),
        (["--out", __file__], "cannot be written"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(folder, out, capsys, arguments, message):
    assert batch(folder, out, *arguments) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and not out.exists()
