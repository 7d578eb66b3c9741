"""Analyse every recording below a folder, with its speaker file, and sum them up in one table."""

import argparse
from functools import partial
from pathlib import Path

from termdemo.commands.shared import add_analysis_arguments, options_from
from termdemo.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="run again to resume")
    parser.add_argument(
        "--speakers",
        metavar="channels|none|FOLDER",
        help="where the turns come from (default: the speaker file of the same name beside each recording)",
    )
    parser.add_argument(
        "--formats", default="json,csv,TextGrid", help="any of json,csv,TextGrid,eaf,vtt (default: %(default)s)"
    )
    add_analysis_arguments(parser)
    parser.add_argument("--ray", metavar="ADDRESS", help="work on the Ray cluster at HOST:PORT, or auto")
    parser.add_argument("--worker-cpus", type=int, default=1, metavar="N", help="for each Ray worker (default: 1)")


def export_suffixes(formats: str) -> list[str]:
    from termdemo.formats.export import EXPORT_SUFFIXES

    known = {suffix[1:].lower(): suffix for suffix in EXPORT_SUFFIXES}
    names = dict.fromkeys(filter(None, (name.strip(" .").lower() for name in formats.split(","))))
    if not names.keys() <= known.keys():
        raise InputError(f"--formats is {formats!r}. Choose among {', '.join(s[1:] for s in EXPORT_SUFFIXES)}.")
    return [known[name] for name in names]


def run(args: argparse.Namespace) -> int:
    from termdemo.batch.recordings import find_recordings
    from termdemo.batch.run import run_batch
    from termdemo.batch.summary import DONE

    options, suffixes, workers = options_from(args), export_suffixes(args.formats), None
    if args.worker_cpus < 1:
        raise InputError(f"--worker-cpus is {args.worker_cpus}. Give 1 or more.")
    if args.ray is not None:
        from termdemo.batch.cluster import on_cluster

        workers = partial(on_cluster, args.ray, args.worker_cpus)
    rows, summary = run_batch(find_recordings(args.folder, args.speakers), args.out, options, suffixes, workers)

    done = [row for row in rows if row["status"] == DONE]
    total = {column: sum(row.get(column, 0) for row in done) for column in ("duration", "changes", "interruptions")}
    print(f"Recordings: {len(done)} done ({total['duration'] / 3600:.2f} h), {len(rows) - len(done)} failed.")
    print(f"Speaker changes: {total['changes']}. Interruptions: {total['interruptions']}.")
    if unpaired := sum(not row["turns_from"] for row in done):
        print(f"Without speaker turns, and so judged only at pauses: {unpaired}.")
    print(f"Summary: {summary}")
    return int(len(done) < len(rows))
