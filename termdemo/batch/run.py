"""A batch from start to end: what is left to do, the progress, and the summary."""

import errno
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from termdemo.batch.identity import file_stamp, input_digest, setup_digest
from termdemo.batch.recordings import Recording
from termdemo.batch.store import Record, Store, open_store
from termdemo.batch.summary import DONE, FAILED, WAITING, Row, row_of, write_summary
from termdemo.batch.work import Job, Outcome, describe, process
from termdemo.commands.shared import printable
from termdemo.errors import InputError
from termdemo.options import Options

SUMMARY_SECONDS = 60
LOG_SECONDS = 30  # Between progress lines, when they go to a file.
BAR = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed} so far, {remaining} left"

Workers = Callable[[Sequence[Job]], Iterable[tuple[Job, Outcome]]]


class Batch:
    def __init__(self, store: Store, recordings: Sequence[Recording], suffixes: Sequence[str]) -> None:
        self.store, self.recordings, self.suffixes = store, recordings, suffixes
        self.rows = {recording.name: row_of(recording, WAITING) for recording in recordings}

    def plan(self, options: Options, setup: str) -> list[Job]:
        """Settle what needs no reading of audio, and return the rest."""
        jobs = []
        for recording in self.recordings:
            record = self.store.record(recording)
            try:
                stamp = input_digest(recording, setup, file_stamp)
                if record and record.stamp == stamp:
                    self.finish(recording, record)
                else:
                    jobs.append(Job(recording, options, setup, stamp, record.content if record else None))
            except (InputError, OSError) as error:
                self.fail_on(recording, error)
        return jobs

    def work_through(self, jobs: Sequence[Job], workers: Workers | None) -> None:
        """The time left goes by the files' sizes: to know their lengths, all would have to be opened first."""
        sizes = {job.recording.name: max(1, job.recording.size) for job in jobs}
        behind, summarised = 0, time.monotonic()
        interval = 0.5 if sys.stderr.isatty() else LOG_SECONDS

        def in_this_process(jobs: Sequence[Job]) -> Iterator[tuple[Job, Outcome]]:
            for job in jobs:
                size = sizes[job.recording.name]
                yield job, process(job, lambda fraction: bar.update(behind + int(size * fraction) - bar.n))  # noqa: B023

        with tqdm(
            desc=f"0/{len(jobs)}",
            total=sum(sizes.values()),
            bar_format=BAR,
            smoothing=0,
            mininterval=interval,
            miniters=1,
        ) as bar:
            for number, (job, outcome) in enumerate((workers or in_this_process)(jobs), 1):
                self.accept(job, outcome)
                behind += sizes[job.recording.name]
                bar.set_description_str(f"{number}/{len(jobs)}", refresh=False)
                bar.update(behind - bar.n)
                if time.monotonic() - summarised > SUMMARY_SECONDS:
                    self.summarise()
                    summarised = time.monotonic()

    def accept(self, job: Job, outcome: Outcome) -> None:
        try:
            if outcome.error:
                self.fail(job.recording, outcome.error)
            elif outcome.result:
                self.finish(job.recording, self.store.save(job.recording, outcome.content, job.stamp, outcome.result))
            else:
                self.finish(job.recording, self.store.restamp(job.recording, job.stamp))
        except (InputError, OSError) as error:
            self.fail_on(job.recording, error)

    def finish(self, recording: Recording, record: Record) -> None:
        self.store.export_missing(recording, record, self.suffixes)
        moved = (
            f"{Path(recording.name).name}{suffix} was edited and is kept: the new result is {Path(name).name}."
            for suffix in self.suffixes
            if (name := record.exports[suffix]) != recording.name + suffix
        )
        notes = " ".join(filter(None, (record.counts["notes"], *moved)))
        self.rows[recording.name] = row_of(recording, DONE, **record.counts | {"notes": notes})

    def fail_on(self, recording: Recording, error: Exception) -> None:
        if getattr(error.__cause__ or error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(f"The disk of {self.store.folder} is full. Make room, and run the batch again.") from error
        self.fail(recording, describe(error))

    def fail(self, recording: Recording, message: str) -> None:
        self.store.withdraw(recording)
        row = self.rows[recording.name] = row_of(recording, FAILED, notes=message)
        tqdm.write(printable(f"Failed: {row['recording']}: {row['notes']}"), sys.stderr)

    def summarise(self) -> Path:
        name = self.store.free_name("summary", ".csv")
        self.store.place(name, lambda draft: write_summary(draft, self.rows.values()))
        return self.store.folder / name


def run_batch(
    recordings: Sequence[Recording],
    out: Path,
    options: Options,
    suffixes: Sequence[str],
    workers: Workers | None = None,
) -> tuple[list[Row], Path]:
    """The summary's rows and its file. Without `workers`, this process does the work."""
    setup = setup_digest(options)
    with open_store(out) as store:
        batch = Batch(store, recordings, suffixes)
        jobs = batch.plan(options, setup)
        summary = batch.summarise()
        done = sum(row["status"] == DONE for row in batch.rows.values())
        changed = sum(job.stored_content is not None for job in jobs)
        redone = f", of which {changed} had other files, options or models last time" if changed else ""
        print(f"Recordings: {done} already done, {len(jobs)} to do{redone}.", file=sys.stderr)
        if jobs:
            try:
                batch.work_through(jobs, workers)
            finally:
                summary = batch.summarise()
    return list(batch.rows.values()), summary
