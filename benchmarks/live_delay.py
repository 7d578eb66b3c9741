"""The delay from a pause to its mark on the screen, with a fake microphone in Chromium.

    python benchmarks/live_delay.py [--seconds 60] [--url URL]

It runs from the end of speech entering the page to the frame after the mark is drawn, so it includes the 0.2 s that
make a silence a pause. Both ends are read from the browser's clock. A real microphone adds its own latency.
"""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from browsing import chromium, open_page  # noqa: E402
from serving import serve  # noqa: E402

# Notes when each block of sound leaves the worklet, and when each pause is first painted.
PROBE = """() => {
  const probe = (window.probe = {blocks: [], marks: {}});
  const send = TermLive.prototype.send, draw = TermPlot.prototype.draw;
  TermLive.prototype.send = function (port, rate, stopped) {
    let seconds = 0;
    const note = ({data}) => probe.blocks.push([(seconds += data.length / rate), performance.now()]);
    port.addEventListener("message", note);
    return send.call(this, port, rate, stopped);
  };
  TermPlot.prototype.draw = function () {
    draw.call(this);
    const starts = this.figure.data.filter((trace) => trace.name?.startsWith("pause")).flatMap((trace) => trace.x);
    requestAnimationFrame(() => starts.forEach((start) => (probe.marks[start] ??= performance.now())));
  };
}"""
CLOCK_WINDOW_SECONDS = 1.0


def delays(blocks: np.ndarray, marks: dict[str, float]) -> list[float]:
    """A busy page gets blocks late, so the sound's clock is set by the promptest block near each pause."""
    seconds, arrived = blocks.T
    found = []
    for start, painted in ((float(start), painted) for start, painted in marks.items()):
        near = abs(seconds - start) < CLOCK_WINDOW_SECONDS
        found.append(painted / 1000 - start - (arrived[near] / 1000 - seconds[near]).min())
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60, help="how long to play the dialogue example, in a loop")
    parser.add_argument("--url", help="a running app, in place of a new one")
    args = parser.parse_args()
    with nullcontext(args.url) if args.url else serve() as url, chromium() as browser:
        page = open_page(browser, url)
        page.get_by_role("tab", name="Live").click()
        page.locator("#live .main-svg").first.wait_for()
        page.evaluate(PROBE)
        page.get_by_role("button", name="Start").click()
        page.wait_for_timeout(1000 * args.seconds)
        probe, words = page.evaluate("probe"), page.locator("#live .td-word").count()
    found = delays(np.array(probe["blocks"]), probe["marks"])
    print(f"{len(found)} pauses, with {words} words transcribed meanwhile")
    print(f"delay: median {np.median(found):.2f} s, least {min(found):.2f} s, most {max(found):.2f} s")


if __name__ == "__main__":
    main()
