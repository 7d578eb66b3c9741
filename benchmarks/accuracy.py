"""The accuracy targets, with Smart Turn v3.2 beside our models.

    python benchmarks/accuracy.py CORPORA SAMPLES [--only PART] [--models ao,ef,eot] [--out FILE.json]

CORPORA holds the corpus folders, and SAMPLES holds bank-call.flac. See smart_turn.py for installing the peer.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from smart_turn import THRESHOLD, SmartTurn
from splice import splice

from termdemo.analysis import analyze
from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.evaluation.files import load_samples
from termdemo.evaluation.points import Point, find_points
from termdemo.evaluation.results import Evaluation, Scores, evaluate
from termdemo.evaluation.scoring import NO_AUDIO, read_result, score_corpus, score_texts
from termdemo.evaluation.summary import summarise
from termdemo.formats.files import write_text
from termdemo.options import CHANNELS, Options
from termdemo.scoring.checkpoint import load_model
from termdemo.speech import PAUSE_SECONDS, find_speech
from termdemo.training.corpus import Conversation, Corpus, Utterance
from termdemo.training.degrade import CONDITIONS
from termdemo.training.sources import read_corpus

PARTS = ("interviews", "conditions", "common-voice", "mrda", "rhapsodie", "bank-call", "splice")
PEER = "Smart Turn"
PEER_MID_PHRASE_STRIDE = 20  # It takes a whole pass for each point.


def peer_score(peer: SmartTurn, samples: np.ndarray, point: Point) -> float:
    """It hears what ours do: the recording up to 0.2 s into the pause, with silence for any of that which is cut."""
    heard = samples[: round(min(point.judged_at * SAMPLE_RATE, len(samples)))]
    end = len(samples) / SAMPLE_RATE if point.utterance.end is None else point.utterance.end
    missing = 0 if point.inside is not None else round((end + PAUSE_SECONDS) * SAMPLE_RATE) - len(heard)
    return round(peer.probability(np.pad(heard[-10 * SAMPLE_RATE :], (0, max(0, missing)))), 4)


def bank_call(path: Path) -> Conversation:
    """Each pause of the mixed call is terminal if the other channel speaks next."""
    channels = load_audio(path, mix=False).channels
    spans = sorted((s.start, s.end, name) for name, side in zip("AB", channels, strict=True) for s in find_speech(side))
    utterances = []
    for index, (start, end, speaker) in enumerate(spans):
        following = [span for at, span in enumerate(spans) if at != index and span[1] > end]
        paused = following and following[0][0] - end >= PAUSE_SECONDS
        utterances.append(Utterance(speaker, start, end, "", following[0][2] != speaker if paused else None))
    return Conversation(path.stem, path.stem, "en", path, tuple(utterances))


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.peer = args, SmartTurn()
        self.names = Options(args.models).chosen_models
        self.models = [load_model(name) for name in self.names]

    def read(self, name: str) -> Corpus:
        corpus = read_corpus(str(self.args.corpora / name), self.args.split)
        return replace(corpus, conversations=corpus.conversations[: self.args.first])

    def peer_scores(self, corpus: Corpus, conditions: Sequence[str], mid_phrase: bool = False) -> list[Scores]:
        points: list[Point] = []
        given: dict[str, list[float]] = {condition: [] for condition in conditions}
        for conversation in corpus.conversations:
            samples, found = load_samples(conversation), find_points(conversation)
            own = [point for point in found if point.inside is None]
            own += [point for point in found if point.inside is not None and mid_phrase][::PEER_MID_PHRASE_STRIDE]
            points += own
            for condition in conditions:
                degraded = CONDITIONS[condition](samples)
                given[condition] += [peer_score(self.peer, degraded, point) for point in own]
        return [Scores(PEER, condition, THRESHOLD, points, p) for condition, p in given.items()]

    def interviews(self) -> Iterator[Evaluation]:
        corpus = self.read("interviews")
        yield evaluate(corpus.name, score_corpus(corpus, self.models) + self.peer_scores(corpus, ["clean"], True))

    def conditions(self) -> Iterator[Evaluation]:
        corpus, conditions = self.read("interviews"), [name for name in CONDITIONS if name != "clean"]
        listeners = [model for model in self.models if model.audio_encoder]
        scores = score_corpus(corpus, listeners, conditions) + self.peer_scores(corpus, conditions)
        yield evaluate("interviews, degraded", sorted(scores, key=lambda some: conditions.index(some.condition)))

    def common_voice(self) -> Iterator[Evaluation]:
        """Models that read are left out: a transcript of each clip would cost more than all the rest."""
        listeners = [model for model in self.models if not model.text_encoder]
        for corpus in map(self.read, ("common-voice-fr", "common-voice-en")):
            scores = score_corpus(corpus, listeners) if listeners else []
            yield evaluate(corpus.name, scores + self.peer_scores(corpus, ["clean"]))

    def text(self, name: str) -> Iterator[Evaluation]:
        every = [point for conversation in self.read(name).conversations for point in find_points(conversation)]
        points = random.Random(0).sample(every, min(len(every), self.args.most_texts))
        readers = [model for model in self.models if not model.audio_encoder]
        scores = [Scores(m.name, NO_AUDIO, m.threshold, points, list(score_texts(points, m))) for m in readers]
        notes = [f"A random {len(points)} of its {len(every)} labels: raise --most-texts for all."]
        if scores:
            yield evaluate(name, scores, notes if len(points) < len(every) else [])

    def mrda(self) -> Iterator[Evaluation]:
        return self.text("mrda")

    def rhapsodie(self) -> Iterator[Evaluation]:
        return self.text("rhapsodie")

    def bank_call(self) -> Iterator[Evaluation]:
        path = self.args.samples / "bank-call.flac"
        corpus = Corpus("bank-call", (bank_call(path),))
        scores = score_corpus(corpus, self.models) + self.peer_scores(corpus, ["clean"])
        mixed = [replace(some, condition="mono").where(lambda point: point.inside is None) for some in scores]
        points, result = mixed[0].points, analyze(path, self.names, "en", speakers=CHANNELS)
        found = [read_result(result, point) for point in points]
        apart = [Scores(m.name, CHANNELS, m.threshold, points, [p[m.name] for p in found]) for m in self.models]
        changes = ", ".join(f"{change.time:.1f} s {change.kind}" for change in result.changes)
        yield evaluate(corpus.name, mixed + apart, [f"Changes by channels: {changes}."])

    def splice(self) -> Iterator[Evaluation]:
        points, changes, peer, missing = [], [], [], 0
        for conversation in self.read("interviews").conversations:
            for spliced in splice(conversation, load_samples(conversation)):
                result = analyze((SAMPLE_RATE, spliced.samples), self.names, "en", False, spliced.turns)
                found = {change.time: change for change in result.changes}
                for point in find_points(spliced.conversation):
                    if point.judged_at not in found:
                        missing += 1
                        continue
                    points.append(point)
                    changes.append(found[point.judged_at])
                    peer.append(peer_score(self.peer, spliced.samples, point))
        scores = [Scores(m.name, "spliced", m.threshold, points, [c.p[m.name] for c in changes]) for m in self.models]
        kinds = Scores("kind", "spliced", 0.5, points, [float(change.kind == "smooth") for change in changes])
        told = [index for index, change in enumerate(changes) if change.kind != "backchannel"]
        note = (
            f"Left out of every row: {missing} ends of turns that were taken for backchannels, and so are no change. "
            f"The row 'kind' is smooth against interruption, without {len(changes) - len(told)} called backchannel."
        )
        yield evaluate("splice", [*scores, kinds.at(told), Scores(PEER, "spliced", THRESHOLD, points, peer)], [note])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--only", action="append", choices=PARTS, help="may be given several times")
    parser.add_argument("--models", help="with commas (default: ao,ef,eot)")
    parser.add_argument("--split", default="dev")
    parser.add_argument("--first", type=int, metavar="N", help="only the first N conversations of each corpus")
    parser.add_argument("--most-texts", type=int, default=2000, metavar="N", help="of a corpus without audio")
    parser.add_argument("--out", type=Path, metavar="FILE", help="all the figures as JSON, written after each part")
    args = parser.parse_args()

    benchmark, results = Benchmark(args), []
    for part in args.only or PARTS:
        started = time.process_time()
        for evaluation in getattr(benchmark, part.replace("-", "_"))():
            print(summarise(evaluation), flush=True)
            results.append(evaluation.to_dict())
        print(f"({part}: {time.process_time() - started:.0f} s of CPU time)\n", flush=True)
        if args.out:
            write_text(args.out, json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
