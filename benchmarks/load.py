"""Load the served app on loopback: many clients, mixed requests, a fifth of them bad.

    python -m benchmarks.load [--clients 16] [--requests 500]

Exits with 1 unless every good request equals its result when sent alone, every bad one gets its message, and memory
is flat.
"""

import argparse
import base64
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from gradio_client import Client, handle_file

from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.catalogue import DATA_FOLDER
from termdemo.web.server import TIDY_SECONDS
from tests.serving import connect, serve

ASSETS = DATA_FOLDER / "assets"
CLIPS = [ASSETS / f"{name}.flac" for name in ("finished", "unfinished", "hesitant")]
TEXTS = [
    "yeah i think that was it",
    "my number is five five five",
    "Agent: How can I help?\nCaller: I would like to change my",
    "je voudrais réserver une table pour ce soir",
    "well " + "and then we went on to the next one " * 8,
]
FLAT_SHARE = 0.05  # Memory may grow by this much from the middle of the run to its end.


@dataclass(frozen=True, eq=False)
class Case:
    kind: str
    send: Callable[[Client], Any]
    refusal: str | None = None  # Part of the message that a bad request must get.


def audio(path: Path, **options: Any) -> Callable[[Client], Any]:
    return lambda client: client.predict(handle_file(path), **options, api_name="/analyze_audio")


def text(words: str, **options: Any) -> Callable[[Client], Any]:
    return lambda client: client.predict(words, **options, api_name="/analyze_text")


def live(path: Path) -> Callable[[Client], Any]:
    chunks = np.array_split(pcm_of(path)[: 2 * SAMPLE_RATE], 2)

    def send(client: Client) -> list[Any]:
        answers = [client.predict(base64.b64encode(chunk).decode(), api_name="/feed_stream") for chunk in chunks]
        client.predict(api_name="/close_stream")
        return answers

    return send


def pcm_of(path: Path) -> np.ndarray:
    return (load_audio(path).channels[0].clip(-1, 1) * 32767).astype("<i2")


def good_cases() -> list[Case]:
    return [
        *(Case("audio, default", audio(clip)) for clip in CLIPS),
        *(Case("audio, ao alone", audio(clip, transcript=False)) for clip in CLIPS),
        *(Case("text", text(words)) for words in TEXTS),
        Case("live, 3 calls", live(CLIPS[0])),
    ]


def bad_cases(folder: Path) -> list[Case]:
    (folder / "empty.wav").touch()
    (folder / "notes.mp3").write_text("not a recording")
    return [
        Case("bad", audio(folder / "empty.wav"), "empty.wav"),
        Case("bad", audio(folder / "notes.mp3"), "notes.mp3"),
        Case("bad", audio(CLIPS[0], models=["other"]), "no model 'other'"),
        Case("bad", audio(CLIPS[0], language="Elvish"), "Elvish"),
        Case("bad", text("hello", threshold=7), "from 0 to 1"),
        Case("bad", text("word " * 5000), "20,000"),
    ]


def attempt(case: Case, client: Client) -> Any:
    try:
        return case.send(client)
    except Exception as error:
        return error


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def settled_megabytes(pid: int) -> float:
    time.sleep(TIDY_SECONDS + 1)
    return psutil.Process(pid).memory_info().rss / 2**20


def run_together(clients: list[Client], cases: list[Case]) -> list[tuple[Case, float, Any]]:
    waiting = iter(cases)

    def work(client: Client) -> list[tuple[Case, float, Any]]:
        return [(case, *timed(lambda case=case: attempt(case, client))) for case in waiting]

    with ThreadPoolExecutor(len(clients)) as pool:
        return [outcome for outcomes in pool.map(work, clients) for outcome in outcomes]


def load(clients: list[Client], pid: int, count: int, folder: Path) -> bool:
    good, bad, chance = good_cases(), bad_cases(folder), random.Random(0)
    alone = {case: case.send(clients[0]) for case in good}
    cases = chance.choices(bad, k=count // 5) + chance.choices(good, k=count - count // 5)
    chance.shuffle(cases)
    memory, outcomes, total = [settled_megabytes(pid)], [], 0.0
    for half in (cases[: count // 2], cases[count // 2 :]):
        seconds, done = timed(lambda half=half: run_together(clients, half))
        total, outcomes = total + seconds, outcomes + done
        memory.append(settled_megabytes(pid))

    waits, wrong = defaultdict(list), 0
    for case, seconds, result in outcomes:
        waits[case.kind].append(seconds)
        refused = isinstance(result, Exception) and case.refusal and case.refusal in str(result)
        if not (refused if case.refusal else result == alone[case]):
            wrong += 1
            print(f"wrong answer ({case.kind}): {result!r:.200}")
    print(f"{len(outcomes)} requests from {len(clients)} clients in {total:.0f} s, {wrong} wrong")
    for kind, times in sorted(waits.items()):
        print(f"  {kind:16} {len(times):4}  median {statistics.median(times):5.2f} s  longest {max(times):5.2f} s")
    print("memory: {:.0f} MB before, {:.0f} MB halfway, {:.0f} MB after".format(*memory))
    return not wrong and memory[2] < memory[1] * (1 + FLAT_SHARE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--requests", type=int, default=500)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, serve(TERMDEMO_MOST_STREAMS=args.clients) as url:
        clients = [connect(url) for _ in range(args.clients)]
        return 0 if load(clients, url.process.pid, args.requests, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
