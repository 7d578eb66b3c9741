"""Publish a checkpoint, or the whole app as a Space, on the Hugging Face Hub."""

import argparse
import os

from termdemo.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL OWNER/NAME [--public]\n       %(prog)s --space OWNER/NAME [--public] [--hardware H]"
    parser.add_argument("model", nargs="?", metavar="MODEL", help="a built-in name or a checkpoint's folder")
    parser.add_argument("repo", nargs="?", metavar="OWNER/NAME", help="the repo, which is created if need be")
    parser.add_argument(
        "--space",
        metavar="OWNER/NAME",
        help="publish the app there, and its models as OWNER/NAME-ao and so on; "
        "private models need a read-only token in TERMDEMO_SPACE_TOKEN",
    )
    parser.add_argument("--public", action="store_true", help="let everyone see it (default: private)")
    parser.add_argument("--hardware", metavar="H", help="the Space's, such as zero-a10g or t4-small; most are billed")


def run(args: argparse.Namespace) -> int:
    if not (args.space and not args.model or args.repo and not args.space and not args.hardware):
        raise InputError("Give either MODEL OWNER/NAME, or --space OWNER/NAME with an optional --hardware.")
    from termdemo.publish import push_model, push_space

    visibility = "public" if args.public else "private"
    if args.space:
        sources = push_space(args.space, args.public, os.environ.get("TERMDEMO_SPACE_TOKEN"), args.hardware)
        print(f"Published the {visibility} Space {args.space}, which now builds. It loads:")
        print("\n".join(f"  {name} from {source}" for name, source in sources.items()))
    else:
        source = push_model(args.model, args.repo, args.public)
        print(f"Published {args.repo} ({visibility}). Load it with --models {args.repo}, or this version as {source}")
    return 0
