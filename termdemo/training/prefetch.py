"""Keeps a GPU fed: degrading a row of audio takes a core longer than the GPU needs to learn from it."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader

from termdemo.hardware import on_gpu


def prefetched[Made](make: Callable[[int], Made], numbers: range) -> Iterator[Made]:
    """`map(make, numbers)`. Beside a GPU, the idle cores work ahead in processes of their own."""
    if not (numbers and on_gpu() and sys.platform == "linux"):
        return map(make, numbers)
    options: dict[str, Any] = {
        "dataset": numbers,
        "collate_fn": make,
        "num_workers": min(len(numbers), torch.get_num_threads()),
        "multiprocessing_context": "fork",  # Python's default would copy every recording to each worker.
        "generator": torch.Generator(),  # Its own, so that it leaves the training's random numbers alone.
    }
    return iter(DataLoader(batch_size=None, **options))
