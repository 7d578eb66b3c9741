import json
import random

import pytest
from praatio import textgrid
from pympi.Elan import Eaf

from termdemo.errors import InputError
from termdemo.formats.turns import Turn, check_fit, read_turns

TURNS = [Turn("Zoé", 0.5, 2.25), Turn("Bob", 2.0, 3.1), Turn("Zoé", 61.0, 62.5)]
RTTM = "".join(f"SPEAKER call 1 {t.start} {t.end - t.start:.3f} <NA> <NA> {t.speaker} <NA> <NA>\n" for t in TURNS)
SEGMENTS = [vars(turn) for turn in TURNS]
FORMS = {
    "clean.rttm": RTTM,
    "noted.RTTM": ";; note\nSPKR-INFO call 1 <NA> <NA> <NA> unknown Bob <NA>\n\n" + RTTM.replace(".", ",") + RTTM,
    "clean.stm": "c 1 Zoé 61 62.5 bye\nc 1 inter_segment_gap 4 61\nc 1 Zoé 0.5 2.25 <o,f0> hi\nc 1 Bob 2 3.1\n",
    "whisperx.json": json.dumps({"segments": [*SEGMENTS, {"start": 9, "end": 10, "text": "no one"}]}),
    "clean.csv": "speaker,start,end\nZoé,0.5,2.25\nBob,2,3.1\nZoé,61,62.5",
    "french.csv": "Appel\n\nDébut (s);Fin (s);Locuteur\n61;62,5;Zoe\u0301\n;;\n0,5;2,25; Zoé\n2;3,1;Bob\n63;68;Total",
    "clock.tsv": "Speaker\tStart Time\tEnd Time\nZoé\t0:00.5\t0:02.25\nBob\t2\t3.1\nZoé\t00:01:01\t00:01:02,500\n",
    "units.csv": "label,speaker,start_ms,duration_ms\nx,Zoé,500,1750\nx,Bob,2000,1100\nx,Zoé,61000,1500\nx,Bob,9,0\n",
}


def saved(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def grid_text(folder, tiers, form="long_textgrid"):
    grid = textgrid.Textgrid(0, 62.5)
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 62.5))
    grid.addTier(textgrid.PointTier("beeps", [(1.0, "beep")], 0, 62.5), tierIndex=0)
    grid.save(str(folder / "source.TextGrid"), form, includeBlankSpaces=True)
    return (folder / "source.TextGrid").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_every_form_gives_the_same_turns(tmp_path, name, encoding, newline):
    assert read_turns(saved(tmp_path, name, FORMS[name].replace("\n", newline), encoding), "any name") == TURNS


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_textgrid_speakers_are_its_tiers_but_not_words_or_phones(tmp_path, form, encoding):
    tiers = {name: [(1, 2, "x")] for name in ["words", "Phones", "Bob - words", "mots_Zoé", "comments 2"]}
    tiers |= {"Bob": [(2, 3.1, "hi"), (4, 5, "sil")], "Zoé": [(0.5, 2.25, 'a "b"'), (61, 62.5, "é")]}
    text = grid_text(tmp_path, tiers, form).strip().replace("\n", "\r\n")
    assert read_turns(saved(tmp_path, "call.TextGrid", text, encoding)) == TURNS


def test_a_tier_named_speaker_lists_names(tmp_path):
    text = grid_text(tmp_path, {"text": [(0, 2, "hello")], "Speaker": [(0, 1, "Ann"), (1, 2, "Bob")]})
    assert read_turns(saved(tmp_path, "call.TextGrid", text)) == [Turn("Ann", 0, 1), Turn("Bob", 1, 2)]


def test_damaged_textgrids_are_refused(tmp_path):
    text = grid_text(tmp_path, {"Ann": [(0.5, 1, "a")], "Bob": [(1, 2, "b")]})
    with pytest.raises(InputError, match="not a whole TextGrid"):
        read_turns(saved(tmp_path, "cut.TextGrid", text[: text.index("item [3]")]))
    with pytest.raises(InputError, match="-0.5 is negative"):
        read_turns(saved(tmp_path, "shifted.TextGrid", text.replace("xmin = 0.5", "xmin = -0.5")))


def elan_file(folder):
    document = Eaf()
    document.add_linked_file("file:///call.wav", time_origin=500)
    document.add_tier("utterance@Z", part="Zoé")
    document.add_tier("Bob")
    document.add_tier("English", parent="Bob")
    for tier, start, end in [("utterance@Z", 60500, 62000), ("utterance@Z", 0, 1750), ("English", 1500, 1600)]:
        document.add_annotation(tier, start, end)
    document.add_annotation("Bob", 1500, 2600, "hello")
    document.to_file(folder / "call.eaf")
    return folder / "call.eaf"


def test_elan_speakers_are_participants_and_times_follow_the_media_offset(tmp_path):
    assert read_turns(elan_file(tmp_path)) == TURNS


def test_elan_does_not_pull_in_other_files(tmp_path):
    other = saved(tmp_path, "other.txt", "private")
    declaration, body = elan_file(tmp_path).read_text(encoding="utf-8").split("\n", 1)
    doctype = f'<!DOCTYPE ANNOTATION_DOCUMENT [<!ENTITY other SYSTEM "{other.as_uri()}">]>'
    with pytest.raises(InputError, match="not a valid ELAN file"):
        read_turns(saved(tmp_path, "entity.eaf", declaration + doctype + body.replace("hello", "&other;")))


def test_the_recording_is_chosen_by_name(tmp_path):
    path = saved(tmp_path, "all.rttm", RTTM.replace("call", "audio/My_Call.wav") + "SPEAKER b 1 0 1 - - Al B - -\n")
    assert read_turns(path, "my call") == TURNS
    assert read_turns(path, "b") == [Turn("Al B", 0, 1)]
    for recording, message in [("c", "2 recordings .* none is 'c'"), (None, "none was chosen")]:
        with pytest.raises(InputError, match=message):
            read_turns(path, recording)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.doc", RTTM, "use one of .rttm"),
        ("a.rttm", "", "no speaker turns"),
        ("a.rttm", RTTM + "SPEAKER call 1 2", "line 4: not RTTM"),
        ("a.rttm", RTTM.replace("61.0", "nan"), "line 3: 'nan' is not a number"),
        ("a.rttm", RTTM.replace("Bob", "<NA>"), "line 2: the turn has no speaker"),
        ("a.stm", "call 1 Ann -1 2", "line 1: a turn from -1 to 2 s"),
        ("a.csv", "speaker,start,end\nAnn,3,2", "line 2: a turn from 3 to 2 s"),
        ("a.csv", "speaker,start\nAnn,3", "line 2: the turn has no end"),
        ("a.csv", 'speaker,start,end\nAnn,0.5,"1,234"', "line 2: '1,234' is ambiguous"),
        ("a.csv", "file,speaker,start,end\nx,Ann,0,1\n,Bob,1,2", "line 3: the turn names no recording"),
        ("a.json", '{"segments": [{"start": 0, "end": 1}]}', "--diarize"),
        ("a.json", '[{"speaker": "A", "start": NaN, "end": 1}]', "segment 1, start: 'nan'"),
        ("a.json", "{", "not valid JSON"),
        ("a.json", "3", "no list"),
        ("a.TextGrid", RTTM, "not a whole TextGrid"),
        ("a.eaf", "<html/>", "not a valid ELAN file"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read_turns(saved(tmp_path, name, text))


def test_damage_gives_turns_or_a_one_line_message(tmp_path):
    rng = random.Random(0)
    forms = FORMS | {"a.eaf": elan_file(tmp_path).read_text(encoding="utf-8")}
    for form in ("long_textgrid", "short_textgrid"):
        forms[f"{form}.TextGrid"] = grid_text(tmp_path, {"Ann": [(0.5, 1, "a")]}, form)
    for name, text in forms.items():
        for _ in range(60):
            at = rng.randrange(len(text))
            damaged = text[:at] + rng.choice(["", '"', "\n", "-", ",", "9"]) + text[at + rng.choice([0, 1, 9, 999]) :]
            try:
                assert all(0 <= turn.start < turn.end for turn in read_turns(saved(tmp_path, name, damaged)))
            except InputError as error:
                assert "\n" not in str(error)


def test_turns_must_fit_the_recording():
    check_fit(TURNS, 62.0, "call.rttm")
    with pytest.raises(InputError, match="call.rttm: .* run to 62.5 s and it lasts 30.0 s; give this recording's"):
        check_fit(TURNS, 30.0, "call.rttm")
    with pytest.raises(InputError, match="milliseconds"):
        check_fit([Turn("Ann", 500, 29_000)], 30.0, "call.csv")
