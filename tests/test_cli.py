import json
import subprocess
import sys
from pathlib import Path

import termdemo
from termdemo.cli import main

ASSETS = Path(__file__).parents[1] / "assets"
CLIP = str(ASSETS / "finished.flac")


def modules_after(code):
    script = f"import sys\nfrom termdemo.cli import main\ntry: {code}\nexcept SystemExit: pass\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_help_imports_no_torch():
    assert not modules_after("main(['--help'])") & {"torch", "gradio"}


def test_an_audio_only_run_imports_no_text_model_and_no_training():
    modules = modules_after(f"main(['analyze', {CLIP!r}, '--no-transcript'])")
    assert "torch" in modules and not modules & {"transformers", "peft", "gradio", "termdemo.training"}


def test_json_is_that_of_python_and_a_bad_file_does_not_stop_the_rest(tmp_path, capsys):
    (tmp_path / "notes.mp3").write_text("not a recording")
    assert main(["analyze", str(tmp_path / "notes.mp3"), CLIP, "--json"]) == 1
    out, err = capsys.readouterr()
    assert json.loads(out) == termdemo.analyze(CLIP).to_dict()
    assert err.splitlines() == ["termdemo: notes.mp3 cannot be read: it is not audio in a known format."]


def test_the_summary_and_the_files(tmp_path, capsys):
    arguments = [
        "analyze",
        str(ASSETS / "dialogue.flac"),
        "--speakers",
        str(ASSETS / "dialogue.rttm"),
        "--models",
        "ao",
    ]
    arguments += ["--out", str(tmp_path / "a.html"), "--out", str(tmp_path / "a.TextGrid")]
    assert main(arguments) == 0
    out = capsys.readouterr().out
    assert "bicycle" in out and "Agent to Caller" in out and "At the end:" in out
    assert "plotly" in (tmp_path / "a.html").read_text()
    (tmp_path / "a.TextGrid").write_text("corrected")
    assert main(arguments) == 1
    assert (tmp_path / "a.TextGrid").read_text() == "corrected"


def test_text_from_a_file_as_windows_saves_it(tmp_path, capsys):
    (tmp_path / "lines.txt").write_text("c'était ça\r\n\r\nand then\r\n", encoding="utf-16", newline="")
    assert main(["text", "--file", str(tmp_path / "lines.txt"), "--json"]) == 0
    printed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert printed == [termdemo.analyze_text(text).to_dict() for text in ("c'était ça", "and then")]
    assert main(["text", " "]) == 1
    assert "no words" in capsys.readouterr().err
