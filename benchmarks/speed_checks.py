"""The rows of the speed benchmark that check what speed costs: accuracy, and time and memory at length."""

import gzip
import json
import os
import re
import tempfile
import wave
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
from whisper.normalizers import BasicTextNormalizer, EnglishTextNormalizer

import termdemo
from benchmarks import speed_fresh as fresh
from benchmarks import speed_peers as peers
from benchmarks.speed_races import LONG_TURN, joined, our_transcript, prefixes, samples_of
from benchmarks.speed_timing import Row, duration
from termdemo.audio import SAMPLE_RATE
from termdemo.training.corpus import parse_conversation

MOST_EXTRA_ERROR_POINTS = 1
MOST_P_DIFFERENCE = 0.02
MOST_GIGABYTES = 3
FLAT = 1.25  # Times the shortest recording's time per second of audio.


def in_fresh_process(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def word_errors(args: Namespace) -> Iterator[Row]:
    if not args.corpus:
        return
    with gzip.open(args.corpus / f"{args.split}.jsonl.gz") as file:
        conversations = [parse_conversation(json.loads(line), args.corpus) for line in file]
    said, ours, stock = [], [], []
    for conversation in conversations:
        if conversation.audio:
            samples, language = samples_of(conversation.audio), conversation.language
            texts = (
                " ".join(utterance.text for utterance in conversation.utterances),
                " ".join(word.text for word in our_transcript(samples, language)),
                peers.stock_whisper()(samples, language=language),
            )
            normalise = EnglishTextNormalizer() if language == "en" else BasicTextNormalizer()
            for kept, text in zip((said, ours, stock), texts, strict=True):
                kept.append(re.sub(r"\bok\b", "okay", normalise(text)))
    our_rate, stock_rate = (100 * jiwer.wer(said, heard) for heard in (ours, stock))
    yield Row(
        f"word error rate, `{args.corpus.name}` {args.split} ({sum(len(text.split()) for text in said):,} words)",
        f"{our_rate:.1f}%",
        f"`whisper.transcribe`: {stock_rate:.1f}%",
        f"{our_rate - stock_rate:+.1f} points",
        f"at most +{MOST_EXTRA_ERROR_POINTS}",
        our_rate - stock_rate <= MOST_EXTRA_ERROR_POINTS,
    )


def difference(work: str, against: str, ours: list, plain: list) -> Row:
    gaps = np.abs(np.array(ours, float) - np.array(plain, float))
    largest, result = np.nanmax(gaps), f"mean {np.nanmean(gaps):.4f}"
    return Row(
        work, f"largest {largest:.4f}", against, result, f"at most {MOST_P_DIFFERENCE}", largest <= MOST_P_DIFFERENCE
    )


def probabilities(args: Namespace) -> Iterator[Row]:
    result = termdemo.analyze(args.clip)
    plain = in_fresh_process(fresh.fp32_curves, args.clip, result.language, result.words)
    for name, curve in result.to_dict()["curves"].items():
        yield difference(f"difference in the `{name}` curve", "fp32, given the same words", curve["p"], plain[name])
    ours = [word.p for word in termdemo.analyze_text(LONG_TURN).scores["eot"].words]
    published = list(map(peers.published_score(), prefixes(LONG_TURN)))
    yield difference("difference in `eot` after each typed word", "the published steps in fp32", ours, published)


def write_wav(samples: np.ndarray, path: Path) -> None:
    with wave.open(os.fspath(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())


def scaling(args: Namespace) -> Iterator[Row]:
    paces: list[float] = []
    for minutes in sorted(args.scaling_minutes):
        with tempfile.TemporaryDirectory() as folder:
            write_wav(joined(args.recordings, minutes), path := Path(folder) / "long.wav")
            seconds, gigabytes = in_fresh_process(fresh.time_and_memory, args.clip, path)
        paces.append(seconds / (60 * minutes))
        yield Row(
            f"the default analysis of {minutes:g} min",
            f"{duration(paces[-1])} per second of audio",
            f"{min(args.scaling_minutes):g} min: {duration(paces[0])}",
            f"{paces[-1] / paces[0]:.2f}x, peak {gigabytes:.2f} GB",
            f"at most {FLAT}x, under {MOST_GIGABYTES} GB",
            paces[-1] <= FLAT * paces[0] and gigabytes < MOST_GIGABYTES,
        )
