"""Run the paper's cross-validated experiment on a corpus."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from termdemo.errors import InputError
from termdemo.scoring.config import CHAT_MODEL, WHISPER_ENCODER

# Not the tuned encoders of the shipped models, which may have seen the corpus.
PLAIN_ENCODERS = {"audio_encoder": WHISPER_ENCODER, "text_encoder": CHAT_MODEL}
LEAST = {"runs": 2, "seed": 0, "hidden_width": 4}


def add_arguments(parser: ArgumentParser) -> None:
    corpus = "a corpus folder, a CSV of clips, or a folder of corrected TextGrid or ELAN files"
    parser.add_argument("corpus", metavar="CORPUS", help=corpus)
    parser.add_argument("--split", default="train", help="which file of a corpus folder to read (default: train)")
    out = "for the results and the cache; a run with the same folder resumes (default: experiment)"
    parser.add_argument("--out", type=Path, default=Path("experiment"), metavar="FOLDER", help=out)
    parser.add_argument("--preset", choices=["paper"], help="the paper's encoders: wav2vec2-base and flaubert_base")
    for name, default in PLAIN_ENCODERS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="ID", help=f"Hub id or folder (default: {default})")
    parser.add_argument("--hidden-width", type=int, default=64, metavar="N", help="of the classifiers (default: 64)")
    parser.add_argument("--folds", type=int, metavar="K", help="default: one for each group, 10 at most")
    parser.add_argument("--runs", type=int, default=10, metavar="N", help="from random starts (default: 10)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--json", action="store_true", help="print one line of JSON in place of the tables")


def run(args: Namespace) -> int:
    for name, least in LEAST.items():
        if vars(args)[name] < least:
            raise InputError(f"--{name.replace('_', '-')} is {vars(args)[name]}. Give {least} or more.")
    from termdemo.evaluation.experiment.run import run_experiment
    from termdemo.training.settings import settings_for
    from termdemo.training.sources import read_corpus

    chosen = {name: value for name in (*PLAIN_ENCODERS, "hidden_width", "seed") if (value := vars(args)[name])}
    settings = settings_for("ef", "paper", **({} if args.preset else PLAIN_ENCODERS) | chosen)
    record, text = run_experiment(read_corpus(args.corpus, args.split), settings, args.runs, args.folds, args.out)
    print(json.dumps(record) if args.json else text)
    print(f"Wrote {args.out / 'experiment.md'}, with experiment.json beside it.", file=sys.stderr)
    return 0
