"""The rows of the speed benchmark that time termdemo beside a peer."""

import statistics
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from gradio_client import handle_file

import termdemo
from benchmarks import speed_peers as peers
from benchmarks.smart_turn import SmartTurn
from benchmarks.speed_timing import Row, race, slowdown, speedup, timed
from termdemo.audio import SAMPLE_RATE, STEP_SAMPLES, load_audio
from termdemo.level import Leveller, whole_steps
from termdemo.speech import find_speech
from termdemo.transcript import Word, load_transcriber
from tests.serving import connect, serve

UTTERANCE = "yeah i think that was all i wanted to ask"
LONG_TURN = (
    "well i called last week about the bicycle that i ordered and they told me it would come on monday "
    "but it still has not arrived so i would like to know where it is and when i get it"
)
TEXT_CALLS = 10  # In each round: one alone is too short to time.


def samples_of(path: Path) -> np.ndarray:
    return load_audio(path).channels[0]


def joined(recordings: Sequence[Path], minutes: float) -> np.ndarray:
    """The recordings end to end, cut or repeated to this length."""
    return np.resize(np.concatenate([samples_of(path) for path in recordings]), round(minutes * 60 * SAMPLE_RATE))


def our_transcript(samples: np.ndarray, language: str | None = None) -> list[Word]:
    """With levelling and speech detection, as the peers have their own."""
    batches = load_transcriber().transcribe(Leveller().level(whole_steps(samples)), find_speech(samples), language)
    return [word for batch in batches for word in batch.words]


def prefixes(text: str) -> list[str]:
    words = text.split()
    return [" ".join(words[: count + 1]) for count in range(len(words))]


def audio_only(args: Namespace) -> Iterator[Row]:
    samples, peer = samples_of(args.clip), SmartTurn(args.threads)
    ends = range(STEP_SAMPLES, len(samples) + 1, STEP_SAMPLES)
    features = [peer.features(samples[:end]) for end in ends]

    def decide() -> None:
        for each in features:
            peer.network(each)

    def stream() -> None:
        live = termdemo.Stream()
        for end in ends:
            live.feed((SAMPLE_RATE, samples[end - STEP_SAMPLES : end]))

    seconds = race(lambda: termdemo.analyze(args.clip, transcript=False), decide, args.rounds)
    work = f"the `ao` curve of {len(samples) / SAMPLE_RATE:.0f} s, from the file"
    yield speedup(work, "Smart Turn v3.2's network, 10 decisions a second", seconds, 15)
    stream()
    ours, theirs = race(stream, decide, args.rounds, warm=True)
    yield speedup("one live step of 100 ms", "one such decision", (ours / len(ends), theirs / len(ends)), 3)


def analysis(args: Namespace) -> Iterator[Row]:
    samples, stock = samples_of(args.clip), peers.stock_whisper()
    seconds = race(lambda: termdemo.analyze(args.clip), lambda: stock(samples, word_timestamps=True), args.rounds)
    work = f"the default analysis of {len(samples) / SAMPLE_RATE:.0f} s"
    yield speedup(work, "`whisper.transcribe` with word times", seconds, 3)


def transcript(args: Namespace) -> Iterator[Row]:
    samples, peer = joined(args.recordings, args.transcript_minutes), peers.faster_whisper(args.threads)
    for transcribe in (our_transcript, peer):
        transcribe(samples[: 60 * SAMPLE_RATE])
    seconds = race(lambda: our_transcript(samples), lambda: peer(samples), max(1, args.rounds - 1), warm=True)
    work = f"a transcript with word times of {args.transcript_minutes:g} min"
    yield speedup(work, "faster-whisper int8, batched, greedy", seconds, 2)


def text(args: Namespace) -> Iterator[Row]:
    score, calls = peers.published_score(), [UTTERANCE] * TEXT_CALLS
    ours, theirs = race(lambda: list(map(termdemo.analyze_text, calls)), lambda: list(map(score, calls)), args.rounds)
    work = f"one text score ({len(UTTERANCE.split())} words)"
    yield speedup(work, "the published steps in fp32", (ours / TEXT_CALLS, theirs / TEXT_CALLS), 2)
    each = prefixes(LONG_TURN)
    seconds = race(lambda: termdemo.analyze_text(LONG_TURN), lambda: list(map(score, each)), args.rounds)
    yield speedup(f"the per-word curve of {len(each)} words", "those steps on each prefix", seconds, 30)


def served(args: Namespace) -> Iterator[Row]:
    with serve() as url:
        client = connect(url)

        def call() -> None:
            client.predict(handle_file(args.clip), api_name="/analyze_audio")

        first, *later = (timed(call) for _ in range(1 + args.rounds))
        seconds = race(call, lambda: termdemo.analyze(args.clip), 2 * args.rounds)
    yield slowdown("a call through `gradio_client`", "our Python call", seconds, 1.15)
    yield slowdown("the first request after start-up", "a warm one", (first, statistics.median(later)), 2)
