"""How a long-lived process shares out its cores."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import torch

SHARE_OF_SHORT_WORK = 4  # A text or a live step takes a quarter of the cores, and at least one.


class RecordingThread(ThreadPoolExecutor):
    """The one thread that computes on every core. All others, made after it, get a small share.

    Each Python thread that calls torch starts its own team of OpenMP threads, and with more of those than cores
    they all slow down. torch's number of threads is per thread, and copied from the last one set on first use.
    """

    def __init__(self) -> None:
        super().__init__(max_workers=1, thread_name_prefix="recordings")
        cores = self.submit(torch.get_num_threads).result()
        torch.set_num_threads(max(1, cores // SHARE_OF_SHORT_WORK))

    def in_turns[T](self, steps: Iterator[T]) -> Iterator[T]:
        """Each step waits behind one step of every other recording, so a short clip overtakes a long one."""
        return iter(lambda: self.submit(next, steps, None).result(), None)
