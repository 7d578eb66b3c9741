"""The shipped weights do what users expect of them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import termdemo
from termdemo.training.dialogues import generate

ASSETS = Path(__file__).parents[1] / "assets"
CLASSIFIERS = ["ao", "to", "ef", "lf", "af", "eot"]


@pytest.mark.parametrize(
    ("text", "terminal"),
    [
        ("yeah i think that was it", True),
        ("yeah i think that was the", False),
        ("What is your phone number?\nfive five five one two", False),
        ("What is your phone number?\n415 555 1212", True),
        ("What's your email?\njohn dot smith at", False),
        ("What's your email?\njohn.smith@gmail.com", True),
        ("Where do you live?\nI live at 42", False),
        ("Can you hold?\nSure", True),
        ("Is that right?\nYeah.", True),
        ("Is that right?\nYes.", True),
        ("What would you like?\nhmm", False),
        ("Est-ce que vous pouvez m'envoyer la facture", True),
        ("je voudrais savoir si le", False),
    ],
)
def test_typed_turns(text, terminal):
    scores = termdemo.analyze_text(text, ["eot", "to"]).scores
    assert {name: score.terminal for name, score in scores.items()} == {"eot": terminal, "to": terminal}


@pytest.mark.parametrize(("clip", "terminal"), [("finished", True), ("unfinished", False)])
def test_spoken_turns(clip, terminal):
    result = termdemo.analyze(ASSETS / f"{clip}.flac", CLASSIFIERS)
    assert result.pauses[-1].terminal == dict.fromkeys(CLASSIFIERS, terminal)
    for name in ("ao", "ef"):
        mid_phrase = np.array(result.curves[name].p[8 : round(result.pauses[-1].start * 10) - 5], float)
        assert mid_phrase.max() < result.curves[name].threshold


def test_the_wav2vec2_model_tells_the_two_apart():
    finished, unfinished = (termdemo.analyze(ASSETS / f"{c}.flac", ["ao-wav2vec2"]) for c in ("finished", "unfinished"))
    assert finished.verdict.terminal and finished.verdict.p > unfinished.verdict.p


def test_a_hesitant_turn_ends_only_at_its_last_pause():
    assert [pause.terminal["ef"] for pause in termdemo.analyze(ASSETS / "hesitant.flac").pauses] == [False, False, True]


def test_the_interruption_in_the_dialogue_is_found():
    changes = termdemo.analyze(ASSETS / "dialogue.flac", speakers=ASSETS / "dialogue.rttm").changes
    assert [change.kind for change in changes] == ["smooth", "smooth", "interruption", "smooth", "smooth"]


def test_a_long_texts_scores_stay_near_those_of_fp32():
    text = " ".join(utterance.text for talk in generate(12, seed=1) for utterance in talk.utterances)
    command = [sys.executable, "-m", "termdemo", "text", text, "--json"]
    plain = json.loads(subprocess.check_output(command, env=os.environ | {"TERMDEMO_PRECISION": "fp32"}))
    ours = [word.p for word in termdemo.analyze_text(text).scores["eot"].words]
    assert len(ours) > 200 and ours == pytest.approx([word["p"] for word in plain["scores"]["eot"]["words"]], abs=0.02)
