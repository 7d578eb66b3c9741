"""Work that the speed benchmark runs in a process of its own. No peer is imported here: it would count as memory."""

import math
import os
import re
from pathlib import Path
from unittest.mock import patch

import termdemo
from benchmarks.speed_timing import timed
from termdemo.transcript import Transcribed, Transcriber, Word


def fp32_curves(clip: Path, language: str, words: list[Word]) -> dict[str, list]:
    """The words are given, as one that is heard differently changes a score by more than any rounding."""
    os.environ["TERMDEMO_PRECISION"] = "fp32"
    with patch.object(Transcriber, "transcribe", return_value=[Transcribed(language, math.inf, words)]):
        return {name: curve["p"] for name, curve in termdemo.analyze(clip).to_dict()["curves"].items()}


def time_and_memory(warm_up: Path, recording: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in GB."""
    termdemo.analyze(warm_up)
    seconds = timed(lambda: termdemo.analyze(recording))
    # Linux only. getrusage would report the parent's peak, which a child inherits.
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(kibibytes) * 1024 / 1e9
