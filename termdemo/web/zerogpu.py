"""Recordings on a ZeroGPU Space. Import this only there, and before any model loads.

The GPU is lent to a forked process for one call at a time. A live stream keeps its state between calls, and text is
scored at every key, so the app's own process serves both from the CPU. The fork loads its own models onto the GPU.
"""

import importlib
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import spaces
import torch

from termdemo import caching
from termdemo.analysis import analyze_in_stages
from termdemo.options import Options
from termdemo.results import Progress
from termdemo.web.errors import visitor_errors


def on_lent_gpu(seconds: int) -> Callable[[Path, Options], Iterator[Progress]]:
    # `spaces` makes this process claim a GPU that it cannot compute on. In the fork, it puts torch's own check back.
    torch.cuda.is_available = lambda: False

    @cache
    def forget_models_once() -> None:
        importlib.reload(caching)  # Also renews its lock, which another thread may have held at the fork.
        for module in [module for name, module in sys.modules.items() if name.startswith("termdemo.")]:
            for value in vars(module).values():
                if isinstance(value, type(forget_models_once)):
                    value.cache_clear()

    @spaces.GPU(duration=seconds)
    def analyze(path: Path, options: Options) -> Iterator[Progress]:
        forget_models_once()
        with visitor_errors():  # Only a gr.Error keeps its message on the way out of the fork.
            yield from analyze_in_stages(path, options)

    return analyze
