"""Tell where the speaker is done in recordings."""

import json
from argparse import ArgumentParser, Namespace
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from termdemo.commands.shared import add_analysis_arguments, options_from, printable, report_error
from termdemo.errors import InputError
from termdemo.options import Options

if TYPE_CHECKING:
    from termdemo.results import AudioResult, Scores


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    add_analysis_arguments(parser)
    parser.add_argument("--speakers", metavar="FILE|channels", help="speaker turns, or one speaker on each channel")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each file")
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="also write a figure (.html), or .json, .csv, .TextGrid, .eaf or .vtt; may be repeated",
    )
    parser.add_argument("--overwrite", action="store_true", help="let --out replace a file")


def check_outputs(args: Namespace) -> None:
    from termdemo.formats.export import EXPORT_SUFFIXES

    suffixes = (".html", *EXPORT_SUFFIXES)
    for path in args.out:
        if len(args.files) > 1:
            raise InputError("--out holds one recording's result. For several, use `termdemo batch`.")
        if path.suffix.lower() not in map(str.lower, suffixes):
            raise InputError(f"{path.name} is not a format to write. Use one of {', '.join(suffixes)}.")
        if path.exists() and not args.overwrite:
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")


def write(result: "AudioResult", path: Path, recording: Path) -> None:
    if path.suffix.lower() == ".html":
        from termdemo.web.figure import write_html

        write_html(result, path, recording.name)
    else:
        from termdemo.formats.export import export

        export(result.to_dict(), path, media=recording)


def analyze_with_progress(file: Path, options: Options) -> "AudioResult":
    from tqdm import tqdm

    from termdemo.analysis import analyze_in_stages

    with tqdm(total=1.0, delay=3, leave=False, disable=None, bar_format="{l_bar}{bar}| {remaining} left") as bar:
        for progress in analyze_in_stages(file, options, partial_results=False):
            bar.set_description(progress.stage, refresh=False)
            bar.update(progress.fraction - bar.n)
    assert progress.result
    return progress.result


def summary(result: "AudioResult", name: str) -> Iterator[str]:
    widths = {model: max(6, len(model) + 2) for model in result.curves}

    def columns(scores: "Scores") -> str:
        return "".join(("-" if p is None else f"{p:.2f}").rjust(widths[model]) for model, p in scores.items())

    yield f"{name}: {result.duration:.1f} s" + (f", language {result.language}" if result.language else "")
    yield from result.notes
    if not result.pauses:
        yield "No speech was found."
        return
    heading = "".join(model.rjust(width) for model, width in widths.items())
    yield f"\n{'pause':>8}{heading}  words before it"
    said: list[list[str]] = [[] for _ in result.pauses]
    by_channel = any(one.end > other.start for one, other in pairwise(result.pauses))
    for speaker in {word.speaker if by_channel else None for word in result.words}:
        own = [at for at, pause in enumerate(result.pauses) if speaker in (None, pause.speaker)]
        for word in (word for word in result.words if speaker in (None, word.speaker)):
            index = bisect_right(own, word.start, key=lambda at: result.pauses[at].start)
            said[own[min(index, len(own) - 1)]].append(word.text)
    for pause, words in zip(result.pauses, said, strict=True):
        speaker = f"{pause.speaker}: " if by_channel else ""
        yield f"{pause.start:8.2f}{columns(pause.p)}  {speaker}{' '.join(words)}"
    if result.changes:
        yield f"\n{'change':>8}{heading}  kind"
    for change in result.changes:
        quote = f', after "{change.text}"' if change.text else ""
        yield f"{change.time:8.2f}{columns(change.p)}  {change.kind}: {change.outgoing} to {change.incoming}{quote}"
    if verdict := result.verdict:
        yield f"\nAt the end: {'done' if verdict.terminal else 'not done'} ({verdict.model}, p = {verdict.p:.2f})"


def run(args: Namespace) -> int:
    options = options_from(args, args.speakers)
    check_outputs(args)
    failed = False
    for file in args.files:
        try:
            result = analyze_with_progress(file, options)
        except InputError as error:
            report_error(error)
            failed = True
            continue
        print(
            json.dumps(result.to_dict()) if args.json else printable("\n".join(summary(result, file.name))), flush=True
        )
        for path in args.out:
            write(result, path, file)
    return int(failed)
