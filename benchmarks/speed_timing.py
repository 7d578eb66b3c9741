"""How the speed benchmark times things, and what it reports."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

SETTLE_SECONDS = 0.2  # Thread pools spin for a while after their work, and would take cores from whoever is next.


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool

    def __str__(self) -> str:
        cells = (self.work, self.ours, self.peer, self.result, self.target, "yes" if self.met else "NO")
        return f"| {' | '.join(cells)} |"


HEADER = "| work | ours | against | result | target | met |\n" + "| --- " * 6 + "|"


def timed(work: Callable[[], object]) -> float:
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(
    ours: Callable[[], object], peer: Callable[[], object], rounds: int, warm: bool = False
) -> tuple[float, float]:
    """Median seconds of each, taking turns, after a round that is not timed unless both are `warm` already."""
    if not warm:
        ours()
        peer()
    times = [(timed(ours), timed(peer)) for _ in range(rounds)]
    return statistics.median(first for first, _ in times), statistics.median(second for _, second in times)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def speedup(work: str, peer: str, seconds: tuple[float, float], target: float) -> Row:
    ours, theirs = seconds
    result = theirs / ours
    return Row(work, duration(ours), f"{peer}: {duration(theirs)}", f"{result:.1f}x", f"{target:g}x", result >= target)


def slowdown(work: str, against: str, seconds: tuple[float, float], most: float) -> Row:
    ours, usual = seconds
    result, target = f"{ours / usual:.2f}x the time", f"at most {most:g}x"
    return Row(work, duration(ours), f"{against}: {duration(usual)}", result, target, ours / usual <= most)
