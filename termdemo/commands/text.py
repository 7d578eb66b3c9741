"""Tell whether a typed turn is done."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from termdemo.commands.shared import add_threshold_argument, printable, report_error
from termdemo.errors import InputError

if TYPE_CHECKING:
    from termdemo.results import TextResult


def add_arguments(parser: ArgumentParser) -> None:
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("text", nargs="?", metavar="TEXT", help="an utterance, or a dialogue with one turn a line")
    given.add_argument("--file", type=Path, help="one utterance a line, each judged on its own")
    parser.add_argument("--models", help="names, Hub ids or folders, with commas (default: eot)")
    add_threshold_argument(parser)
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each utterance")


def summary(result: "TextResult") -> Iterator[str]:
    for model, score in result.scores.items():
        verdict = "done" if score.terminal else "not done"
        yield f"{model}: {verdict} (p = {score.p:.2f}, threshold {score.threshold:.2f})"
        yield "  " + "  ".join(f"{word.text} {word.p:.2f}" for word in score.words)


def run(args: Namespace) -> int:
    from termdemo.formats.files import read_text
    from termdemo.options import check_threshold

    check_threshold(args.threshold)
    texts = {"": args.text}
    if args.file:
        lines = enumerate(read_text(args.file).split("\n"), start=1)
        texts = {f"{args.file.name}, line {number}: ": line for number, line in lines if line.strip()}
        if not texts:
            raise InputError(f"{args.file.name} is empty. Write one utterance a line.")

    from termdemo.text_analysis import analyze_text

    failed = False
    for where, text in texts.items():
        try:
            result = analyze_text(text, args.models, args.threshold)
        except InputError as error:
            report_error(f"{where}{error}")
            failed = True
            continue
        print(json.dumps(result.to_dict()) if args.json else printable("\n".join(summary(result))), flush=True)
    return int(failed)
