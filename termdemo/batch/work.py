"""The work on one recording, the same in this process and on a cluster. It writes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from termdemo.batch.identity import file_digest, input_digest, setup_digest
from termdemo.batch.recordings import Recording
from termdemo.errors import InputError, ModelError
from termdemo.options import Options


@dataclass(frozen=True)
class Job:
    recording: Recording
    options: Options
    setup: str
    stamp: str  # Taken before the files are read, so that a change meanwhile shows in the next run.
    stored_content: str | None


@dataclass(frozen=True)
class Outcome:
    """With neither a result nor an error, the stored result still holds."""

    content: str = ""
    result: dict[str, Any] | None = None
    error: str | None = None


def process(job: Job, on_progress: Callable[[float], Any] = lambda fraction: None) -> Outcome:
    """Raises only for a fault of the models, which would fail every other recording too."""
    try:
        content = input_digest(job.recording, job.setup, file_digest)
        if content == job.stored_content:
            return Outcome(content)
        from termdemo.analysis import analyze_in_stages

        options = replace(job.options, speakers=job.recording.speakers)
        for progress in analyze_in_stages(job.recording.path, options, partial_results=False):
            on_progress(progress.fraction)
    except ModelError:
        raise
    except Exception as error:  # One odd file must not end days of work.
        return Outcome(error=describe(error))
    if setup_digest(job.options) != job.setup:
        raise ModelError(
            "The models have changed since the batch began, or differ between machines. Make them alike and run again."
        )
    assert progress.result
    return Outcome(content, progress.result.to_dict())


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be read: {error.strerror}."
    return str(error) if isinstance(error, InputError) else " ".join(f"{type(error).__name__}: {error}".split())[:300]
