"""Keeps a GPU fed: degrading a row of audio takes a core longer than the GPU needs to learn from it."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader

from termdemo.hardware import on_gpu

Made = TypeVar("Made")


def prefetched(make: Callable[[int], Made], numbers: range) -> Iterator[Made]:
    """`map(make, numbers)`. Beside a GPU, the idle cores work ahead in processes of their own."""
    workers = min(len(numbers), torch.get_num_threads()) if on_gpu() else 0
    dataset: Any = numbers
    # With a generator of its own, the loader leaves the training's random numbers alone.
    return iter(DataLoader(dataset, None, num_workers=workers, collate_fn=make, generator=torch.Generator()))  # type: ignore[arg-type]
