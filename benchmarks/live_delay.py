"""The delay from a pause to its mark on the screen, with a fake microphone in Chromium.

    python benchmarks/live_delay.py [--repeats 3] [--url URL]

It runs from the end of speech entering the page to the frame after the mark is drawn, so it includes the 0.2 s that
make a silence a pause. Both ends are read from the browser's clock. A real microphone adds its own latency.
"""

import argparse
import sys
import tempfile
import wave
from contextlib import nullcontext
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT), str(ROOT / "tests")]

from browsing import chromium, open_page  # noqa: E402
from serving import serve  # noqa: E402

from termdemo.audio import SAMPLE_RATE, load_audio  # noqa: E402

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
    parser.add_argument("--repeats", type=int, default=3, help="times to play the dialogue example")
    parser.add_argument("--url", help="a running app, in place of a new one")
    args = parser.parse_args()
    samples = np.tile(load_audio(ROOT / "assets" / "dialogue.flac").channels[0], args.repeats)
    with tempfile.TemporaryDirectory() as folder, nullcontext(args.url) if args.url else serve() as url:
        with wave.open(microphone := f"{folder}/microphone.wav", "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes((samples * 32767).astype("i2").tobytes())
        with chromium(microphone) as browser:
            page = open_page(browser, url)
            page.get_by_role("tab", name="Live").click()
            page.locator("#live .main-svg").first.wait_for()
            page.evaluate(PROBE)
            page.get_by_role("button", name="Start").click()
            page.wait_for_timeout(1000 * (len(samples) / SAMPLE_RATE + 1))
            probe, words = page.evaluate("probe"), page.locator("#live .td-word").count()
    found = delays(np.array(probe["blocks"]), probe["marks"])
    print(f"{len(found)} pauses, with {words} words transcribed meanwhile")
    print(f"delay: median {np.median(found):.2f} s, least {min(found):.2f} s, most {max(found):.2f} s")


if __name__ == "__main__":
    main()
