"""Train a classifier or the end-of-turn adapter on your corpora."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from termdemo.scoring.config import KINDS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument(
        "corpora",
        nargs="+",
        metavar="CORPUS",
        help="a corpus folder, CSV, TextGrid or ELAN file; CORPUS@2 counts twice",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--overwrite", action="store_true", help="replace a checkpoint in --out")
    parser.add_argument("--from", dest="start", metavar="MODEL", help="go on from a checkpoint of the same kind")
    parser.add_argument("--validation", nargs="+", metavar="CORPUS", help="default: some of each corpus's groups")
    parser.add_argument("--validation-share", type=float, metavar="SHARE")
    parser.add_argument(
        "--preset", choices=("paper", "published"), help="the paper's classifiers, or the adapter's recipe"
    )
    parser.add_argument("--audio-encoder", metavar="MODEL", help="a Whisper or wav2vec2 model, or a checkpoint (ao)")
    parser.add_argument("--text-encoder", metavar="MODEL", help="a chat or BERT-like model, or a checkpoint (eot)")
    parser.add_argument("--audio-layers", type=int, metavar="N", help="use only wav2vec2's first N layers")
    parser.add_argument("--audio-pooling", choices=("mean", "recent"), help="of wav2vec2's frames")
    parser.add_argument("--tune-encoder", action="store_true", default=None, help="for ao: tune Whisper's encoder too")
    parser.add_argument("--no-augment", dest="augment", action="store_false", default=None)
    parser.add_argument("--epochs", type=float)
    parser.add_argument("--learning-rate", type=float, metavar="RATE")
    parser.add_argument("--batch-size", type=int, metavar="N", help="on a GPU, give 32 to eot and to --tune-encoder")
    parser.add_argument("--seed", type=int)
    parser.add_argument(
        "--cache", type=Path, metavar="FOLDER", help="for features and progress (default: OUT.training)"
    )


def run(args: Namespace) -> int:
    from termdemo.training.settings import Settings, settings_for

    overrides = {field.name: getattr(args, field.name, None) for field in fields(Settings) if field.name != "kind"}
    settings = settings_for(args.kind, args.preset, **overrides)

    from termdemo.training.train import train

    train(settings, args.corpora, args.out, args.validation, args.start, args.cache, args.overwrite)
    print(f"Wrote {args.out}. Try it with --models {args.out}")
    return 0
