"""On a GPU the rest of the suite runs on CUDA too. These hold its results against the processor's."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import termdemo
from termdemo.hardware import on_gpu
from termdemo.text import normalise

pytestmark = pytest.mark.skipif(not on_gpu(), reason="there is no GPU")
CLIP = Path(__file__).parents[1] / "assets" / "dialogue.flac"


def on_the_processor(*arguments):
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "TERMDEMO_PRECISION": "fp32"}
    return json.loads(subprocess.check_output([sys.executable, "-m", "termdemo", *arguments, "--json"], env=env))


def gaps(ours, plain):
    return np.nan_to_num(np.abs(np.array(ours, float) - np.array(plain, float)))


def test_a_recording():
    ours, plain = termdemo.analyze(CLIP).to_dict(), on_the_processor("analyze", CLIP)
    assert [normalise(word["text"]) for word in ours["words"]] == [normalise(word["text"]) for word in plain["words"]]
    assert gaps(ours["curves"]["ao"]["p"], plain["curves"]["ao"]["p"]).max() <= 0.02
    # Only at pauses: elsewhere a word that ends a frame later changes the score of a whole step.
    for name in ("ef", "eot"):
        assert gaps(*([pause["p"][name] for pause in each["pauses"]] for each in (ours, plain))).max() <= 0.02


def test_a_text():
    text = "Agent: what is your number\nCaller: it is five five five one two"
    results = termdemo.analyze_text(text).to_dict(), on_the_processor("text", text)
    assert gaps(*([word["p"] for word in each["scores"]["eot"]["words"]] for each in results)).max() <= 0.02
