import json
import random
import shutil
import subprocess

import pytest

from termdemo.errors import InputError
from termdemo.formats.export import EXPORT_SUFFIXES, export
from termdemo.formats.labels import linked_media, read_labels
from termdemo.formats.turns import Turn, read_turns

tier_formats = pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
needs_praat = pytest.mark.skipif(not shutil.which("praat"), reason="Praat is not installed")
SILENCE = {"duration": 0.0, "verdict": None, "curves": {}, "words": [], "turns": [], "pauses": [], "changes": []}


def word(speaker, start, end, text):
    return {"speaker": speaker, "start": start, "end": end, "text": text}


def pause(start, end, terminal, speaker=None):
    return {"start": start, "end": end, "speaker": speaker, "p": {"ao": 0.5}, "terminal": {"ao": terminal}}


def change(outgoing, incoming, judged_at, kind):
    entry = {"time": judged_at, "from": outgoing, "to": incoming, "judged_at": judged_at, "gap": -0.2, "kind": kind}
    return entry | {"p": {"ao": None}, "terminal": kind == "smooth", "text": "-so"}


@pytest.fixture
def call():
    return {
        "duration": 6.0,
        "verdict": {"model": "ao", "p": 0.9, "terminal": True},
        "curves": {"ao": {"time": [0.1, 0.2], "p": [None, 0.25], "threshold": 0.5}},
        "turns": [vars(turn) for turn in (Turn("Zoé", 0.5, 2.0), Turn("=Bob", 2.5, 4.0), Turn("Zoé", 3.8, 6.0))],
        "words": [
            word("Zoé", 0.5, 1.0, "Ça"),
            word("Zoé", 1.0, 2.0, "va?"),
            word("=Bob", 2.5, 4.0, "I"),
            word("Zoé", 3.8, 6.0, '"<b>&{\\N}-->'),
            word("=Bob", 4.0, 4.0, "was"),
        ],
        "pauses": [pause(2.0, 2.5, False), pause(6.0, 6.0, True)],
        "changes": [change("Zoé", "=Bob", 2.0, "smooth"), change("=Bob", "Zoé", 4.0, "interruption")],
    }


@pytest.fixture
def monologue(call):
    words = [word(None, 0.5, 2.0, "So"), word(None, 2.6, 6.0, "yes.")]
    return call | {"turns": [], "changes": [], "words": words}


def exported(result, path, **options):
    export(result, path, **options)
    return path


def lines(path):
    return path.read_text(encoding="utf-8-sig").splitlines()


def retype(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    return path


def labels(path):
    return [tuple(utterance.values()) for utterance in read_labels(path)]


def random_result(rng):
    speakers = ["words", "A - turns 2", 'Zoé "Z" <&>', "sil"]

    def span():
        start = rng.randrange(0, 40) / 4
        return start, min(10.0, start + rng.choice([0.001, 0.25, 3]))

    turns = sorted({(*span(), rng.choice(speakers)) for _ in range(rng.randint(1, 12))})
    return SILENCE | {
        "duration": 10.0,
        "verdict": {"model": "ao"},
        "turns": [{"speaker": speaker, "start": start, "end": end} for start, end, speaker in turns],
        "words": [word(speaker, start, rng.choice([start, end]), "a\x07") for start, end, speaker in turns],
        "pauses": [pause(*span(), rng.choice([True, None]), rng.choice([None, *speakers])) for _ in range(4)],
        "changes": [change(speaker, "B", end, "smooth") for _, end, speaker in rng.choices(turns, k=5)],
    }


@pytest.mark.parametrize("suffix", EXPORT_SUFFIXES)
def test_exporting_again_replaces_the_file_and_leaves_nothing_else(tmp_path, call, suffix):
    export(call, tmp_path / f"out{suffix}")
    export(SILENCE, tmp_path / f"out{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == [f"out{suffix}"]


def test_unknown_formats_and_tables_are_refused(tmp_path, call):
    for name, table in [("out.xlsx", None), ("out.csv", "words"), ("out.json", "pauses")]:
        with pytest.raises(InputError, match=name):
            export(call, tmp_path / name, table=table)


def test_json(tmp_path, call):
    assert json.loads(exported(call, tmp_path / "out.json").read_bytes()) == call


def test_tables(tmp_path, call, monologue):
    path = tmp_path / "out.csv"
    assert lines(exported(call, path)) == [
        "time,from,to,kind,gap,judged_at,terminal,p_ao,text",
        "2.0,Zoé,'=Bob,smooth,-0.2,2.0,True,,'-so",
        "4.0,'=Bob,Zoé,interruption,-0.2,4.0,False,,'-so",
    ]
    assert lines(exported(monologue, path))[:2] == ["start,end,speaker,p_ao,terminal_ao", "2.0,2.5,,0.5,False"]
    assert lines(exported(call, path, table="curves")) == ["time,p_ao", "0.1,", "0.2,0.25"]
    assert len(lines(exported(monologue, path, table="changes"))) == 1


def test_webvtt(tmp_path, call):
    path = tmp_path / "out.vtt"
    assert [line for line in lines(exported(call, path)) if len(line) > 1] == [
        "WEBVTT",
        "00:00:00.500 --> 00:00:02.000",
        "<v Zoé>Ça va?",
        "00:00:02.500 --> 00:00:04.000",
        "<v =Bob>I was",
        "00:00:03.800 --> 00:00:06.000",
        '<v Zoé>"&lt;b&gt;&amp;&#123;&#92;N}--&gt;',
    ]
    assert lines(exported(call | {"words": []}, path)).count("<v Zoé>[speech]") == 2


@tier_formats
def test_turns_words_and_changes_survive_any_overlap(tmp_path, suffix):
    rng = random.Random(0)
    for _ in range(50):
        result = random_result(rng)
        path = exported(result, tmp_path / f"out{suffix}")
        assert read_turns(path) == [Turn(**turn) for turn in result["turns"]]
        utterances = read_labels(path)
        judged = {(entry["speaker"], entry["end"]) for entry in utterances if entry["terminal"]}
        assert judged == {(entry["from"], entry["judged_at"]) for entry in result["changes"]}
        assert [entry["end"] for entry in utterances] == sorted(entry["end"] for entry in utterances)
        assert all(entry["start"] < entry["end"] for entry in utterances)


@tier_formats
def test_corrected_changes_become_examples(tmp_path, call, suffix):
    path = exported(call, tmp_path / f"out{suffix}")
    assert labels(path) == [
        ("Zoé", 0.5, 2.0, "Ça va?", True),
        ("=Bob", 2.5, 4.0, "I was", False),
        ("Zoé", 3.8, 6.0, '"<b>&{\\N}-->', None),
    ]
    retype(retype(path, "smooth", ""), "interruption", " Smooth")
    assert [utterance["terminal"] for utterance in read_labels(path)] == [None, True, None]
    with pytest.raises(InputError, match="tier '=Bob - changes' at 4.000 s: unknown label 'smoth'"):
        read_labels(retype(path, " Smooth", "smoth"))


@tier_formats
def test_without_changes_the_pauses_are_the_examples(tmp_path, monologue, suffix):
    path = exported(monologue, tmp_path / f"out{suffix}")
    assert labels(path) == [("speaker", 0.5, 2.0, "So", False), ("speaker", 2.5, 6.0, "yes.", True)]
    assert labels(retype(path, "non-terminal", "?"))[0][-1] is None
    with pytest.raises(InputError, match="no tier of changes or pauses"):
        read_labels(retype(path, "pauses", "mine"))


def test_changes_judged_at_one_place_are_one_example(tmp_path, call):
    call["changes"].append(change("Zoé", "Cy", 2.0, "backchannel"))
    path = exported(call, tmp_path / "out.TextGrid")
    assert [utterance["terminal"] for utterance in read_labels(path)] == [True, False, None]
    with pytest.raises(InputError, match="at 2.000 s: .* contradicts"):
        read_labels(retype(path, "backchannel", "interruption"))


def test_elan_finds_its_recording_after_a_move(tmp_path, call):
    media = tmp_path / "before" / "audio" / "é 100%20.flac"
    media.parent.mkdir(parents=True)
    media.touch()
    assert linked_media(exported(call, tmp_path / "before" / "out" / "call.eaf", media=media)) == media
    after = (tmp_path / "before").rename(tmp_path / "after")
    assert linked_media(after / "out" / "call.eaf") == after / "audio" / media.name
    assert linked_media(exported(call, tmp_path / "unlinked.eaf")) is None


def run_praat(folder, script):
    (folder / "edit.praat").write_text(f'Read from file: "out.TextGrid"\n{script}\n')
    subprocess.run(["praat", "--no-pref-files", "--run", folder / "edit.praat"], check=True, timeout=60)


@needs_praat
@pytest.mark.parametrize("command", ["Save as text file", "Save as short text file"])
def test_a_label_corrected_in_praat_reads_back(tmp_path, call, command):
    original = exported(call, tmp_path / "out.TextGrid")
    run_praat(tmp_path, f'Set interval text: 3, 2, "interruption"\n{command}: "saved.TextGrid"')
    assert read_turns(tmp_path / "saved.TextGrid") == read_turns(original)
    assert labels(tmp_path / "saved.TextGrid") == [("Zoé", 0.5, 2.0, "Ça va?", False), *labels(original)[1:]]


@needs_praat
@pytest.mark.parametrize("result", [SILENCE, random_result(random.Random(1))])
def test_praat_opens_empty_and_crowded_grids(tmp_path, result):
    export(result, tmp_path / "out.TextGrid")
    run_praat(tmp_path, "Get number of tiers")
