"""The per-file function on a Ray cluster, whose machines see the recordings at the same paths."""

import logging
import os
import re
import socket
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from termdemo.batch.work import Job, Outcome, process
from termdemo.errors import InputError, ModelError, TermdemoError

try:
    import ray
except ImportError as error:
    raise TermdemoError("--ray needs Ray. Install the cluster's version of it: pip install ray==VERSION") from error

CONNECT_SECONDS = 10
RETRIES = 2  # A recording that is there each time its worker dies is the likely cause.
SHARED_SETTINGS = ("TERMDEMO_MODELS", "TERMDEMO_WHISPER", "TERMDEMO_PRECISION")


class Worker:
    """An actor, not a task: it keeps its GPU, and so the models that it has loaded there."""

    def __init__(self, settings: Mapping[str, str], working_folder: str) -> None:
        os.environ.update(settings)
        with suppress(OSError):  # It matters only to models named by a relative path, which have their own error.
            os.chdir(working_folder)

    def process(self, job: Job) -> Outcome:
        return process(job)


def plan_workers(nodes: Sequence[Mapping[str, float]], cpus: int) -> tuple[int, dict[str, int]]:
    """How many workers the nodes' resources hold, and what each takes: a GPU, if the cluster has any."""
    gpus = int(any(node.get("GPU") for node in nodes))
    count = sum(int(min(node.get("CPU", 0) // cpus, node.get("GPU", 0) if gpus else float("inf"))) for node in nodes)
    if not count:
        raise InputError(
            f"No machine of the cluster has {cpus} CPUs{' and a GPU' * gpus}. Add one, or lower --worker-cpus."
        )
    return count, {"num_cpus": cpus, "num_gpus": gpus}


def join(address: str) -> None:
    found = re.fullmatch(r"\[?([\w.:-]+?)]?:(\d{1,5})", address)
    if not found and address != "auto":  # For some other values, Ray would start a cluster of its own.
        raise InputError(f"--ray is {address!r}. Give the HOST:PORT that `ray start` printed, or auto.")
    try:
        if found:  # Ray itself keeps trying a wrong address for minutes.
            socket.create_connection((found[1], int(found[2])), CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"The Ray cluster at {address} cannot be joined: {cause}. Check `ray status`.") from error


def on_cluster(address: str, cpus: int, jobs: Sequence[Job]) -> Iterator[tuple[Job, Outcome]]:
    """Outcomes as they come."""
    join(address)
    try:
        count, resources = plan_workers([node["Resources"] for node in ray.nodes() if node["Alive"]], cpus)
        yield from distribute(jobs, min(count, len(jobs)), resources)
    finally:
        ray.shutdown()


def distribute(jobs: Sequence[Job], count: int, resources: Mapping[str, int]) -> Iterator[tuple[Job, Outcome]]:
    remote: Any = ray.remote(**resources)(Worker)  # type: ignore[call-overload]
    settings = {name: os.environ.get(name, "") for name in SHARED_SETTINGS}
    # Largest first, so that no long recording is left to run alone at the end.
    waiting = deque((job, 0) for job in sorted(jobs, key=lambda job: -job.recording.size))
    running: dict[Any, tuple[Any, Job, int]] = {}

    def hand_out(worker: Any = None) -> None:
        worker = worker or remote.remote(settings, str(Path.cwd()))
        job, deaths = waiting.popleft()
        running[worker.process.remote(job)] = worker, job, deaths

    for _ in range(count):
        hand_out()
    while running:
        [finished], _ = ray.wait(list(running))
        worker, job, deaths = running.pop(finished)
        try:
            outcome = ray.get(finished)
        except ray.exceptions.RayTaskError as error:
            raise ModelError(f"On a worker: {error.cause}") from error
        except ray.exceptions.RayError as error:
            ray.kill(worker)
            worker = outcome = None
            if getattr(error, "actor_init_failed", False):
                raise TermdemoError("A worker could not start. Install this termdemo on every machine.") from error
            if deaths < RETRIES:
                waiting.appendleft((job, deaths + 1))
            else:
                outcome = Outcome(error=f"{deaths + 1} workers died on it, perhaps of too little memory. Split it.")
        if waiting:
            hand_out(worker)
        elif worker:
            ray.kill(worker)  # Its place may be awaited by the successor of one whose machine is gone.
        if outcome:
            yield job, outcome
