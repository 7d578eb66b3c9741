"""Options and output that several commands have in common."""

import re
import sys
from argparse import ArgumentParser, Namespace

from termdemo.options import Options, Speakers

CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """A name or a transcript must not steer the terminal."""
    return CONTROL_CHARACTERS.sub(" ", str(text))


def report_error(error: object) -> None:
    print("termdemo:", *printable(error).splitlines(), file=sys.stderr)


def add_threshold_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--threshold", type=float, metavar="P", help="for all models, in place of their own")


def add_analysis_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--models", help="names, Hub ids or folders, with commas (default: ao,ef,eot)")
    parser.add_argument("--language", help="such as fr (default: detected)")
    parser.add_argument(
        "--no-transcript", dest="transcript", action="store_false", help="no words; the default model is then ao alone"
    )
    parser.add_argument("--context", metavar="TEXT", help="what was said before, such as a question")
    add_threshold_argument(parser)


def options_from(args: Namespace, speakers: Speakers = None) -> Options:
    return Options(args.models, args.language, args.transcript, speakers, args.context, args.threshold)
