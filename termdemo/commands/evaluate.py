"""Measure models on labelled corpora."""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from termdemo.commands.shared import add_threshold_argument
from termdemo.errors import InputError
from termdemo.options import Options, model_names


def add_arguments(parser: ArgumentParser) -> None:
    corpus = "a corpus folder, a CSV of clips or texts, or corrected TextGrid or ELAN files"
    parser.add_argument("corpora", nargs="+", metavar="CORPUS", help=corpus)
    parser.add_argument("--models", help="names, folders or Hub ids, with commas (default: ao,ef,eot)")
    parser.add_argument("--split", default="dev", help="which file of a corpus folder to read (default: dev)")
    parser.add_argument("--conditions", help="some of clean,telephone,quiet,noise (default: clean)")
    add_threshold_argument(parser)
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="for report.html, results.json and scores.jsonl")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each corpus")


def run(args: Namespace) -> int:
    from termdemo.evaluation.files import check_writable
    from termdemo.evaluation.report import write_report
    from termdemo.evaluation.results import evaluate
    from termdemo.evaluation.scoring import check_scorable, score_corpus
    from termdemo.evaluation.summary import summarise
    from termdemo.scoring.checkpoint import load_model
    from termdemo.training.degrade import CONDITIONS
    from termdemo.training.sources import read_corpus

    names = Options(args.models, threshold=args.threshold).chosen_models
    conditions = model_names(args.conditions, ("clean",))
    if unknown := [condition for condition in conditions if condition not in CONDITIONS]:
        raise InputError(f"There is no condition {unknown[0]!r}. Use some of {','.join(CONDITIONS)}.")
    corpora = [read_corpus(source, args.split) for source in args.corpora]
    models = [load_model(name) for name in names]
    if args.threshold is not None:
        models = [replace(model, threshold=args.threshold) for model in models]
    notes = [check_scorable(corpus, models) for corpus in corpora]
    if args.out:
        check_writable(args.out)

    evaluations = []
    for corpus, left_out in zip(corpora, notes, strict=True):
        evaluations.append(evaluate(corpus.name, score_corpus(corpus, models, conditions), left_out))
        print(json.dumps(evaluations[-1].to_dict()) if args.json else summarise(evaluations[-1]), flush=True)
    if args.out:
        write_report(evaluations, args.out)
        print(f"Wrote {args.out / 'report.html'}, with results.json and scores.jsonl beside it.", file=sys.stderr)
    return 0
