"""`termdemo batch --ray` on a real cluster, which is kept to loopback."""

import os
import secrets
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from huggingface_hub import constants
from serving import START_SECONDS, wait_until
from test_batch import ASSETS, CHEAP, batch, lay, one_thread, outputs, summary  # noqa: F401

from termdemo.batch.cluster import plan_workers
from termdemo.errors import InputError


@pytest.fixture
def cluster(one_thread):  # noqa: F811
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # pytest's is too long for socket names.
        # Without this file, Ray asks cloud metadata addresses where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        env = os.environ | {
            "HOME": home,
            "HF_HUB_CACHE": constants.HF_HUB_CACHE,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray to loopback.
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "PYTHONUNBUFFERED": "1",
        }
        options = (
            f"--head --block --node-ip-address=127.0.0.1 --port={port} --num-cpus=2 --num-gpus=0 --temp-dir={home} "
            "--include-dashboard=false --disable-usage-stats --object-store-memory=100000000"
        )
        with (log := Path(home, "log")).open("w") as file:
            command = [Path(sys.executable).with_name("ray"), "start", *options.split()]
            head = psutil.Popen(command, env=env, stdout=file, stderr=file)
        try:
            wait_until(lambda: head.poll() is not None or "Ray runtime started" in log.read_text(), START_SECONDS)
            assert head.poll() is None, log.read_text()
            yield head, f"127.0.0.1:{port}", env
        finally:
            with suppress(psutil.NoSuchProcess):
                kill([*head.children(recursive=True), head])
            head.wait()


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def workers(head):
    found = []
    for process in head.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [process] * "".join(process.cmdline()).startswith("ray::Worker")
    return found


def test_a_cluster_that_loses_a_worker_gives_the_results_of_one_process(cluster, tmp_path):
    head, address, env = cluster
    clips = ["finished.flac", "unfinished.flac", "hesitant.flac"] * 4
    files = {"talk.flac": "dialogue.flac", "talk.rttm": "dialogue.rttm", "broken.wav": b"not audio"}
    folder = lay(tmp_path / "in", files | {f"{number}/clip.flac": clip for number, clip in enumerate(clips)})
    command = [sys.executable, "-m", "termdemo", "batch", "in", "--out", "spread", "--ray", address, *CHEAP]
    with psutil.Popen(command, cwd=tmp_path, env=env) as driver:
        try:
            while not any((tmp_path / "spread").rglob("*.json")):
                assert driver.poll() is None
                time.sleep(0.01)
            driver.suspend()
            wait_until(lambda: len(workers(head)) == 2, START_SECONDS)
            assert len(list((tmp_path / "spread").rglob("*.json"))) < len(clips) - 2
            kill(workers(head)[:1])
            driver.resume()
            assert driver.wait(600) == 1
        finally:
            kill([driver])

    assert batch(folder, tmp_path / "alone") == 1
    assert [name for name, row in summary(tmp_path / "spread").items() if row["status"] != "done"] == ["broken.wav"]
    assert outputs(tmp_path / "spread") == outputs(tmp_path / "alone")


@pytest.mark.parametrize(
    ("nodes", "cpus", "count", "gpus"),
    [
        ([{"CPU": 8}, {"CPU": 3}, {}], 2, 5, 0),
        ([{"CPU": 64}, {"CPU": 16, "GPU": 4}, {"CPU": 2, "GPU": 8}], 1, 6, 1),
    ],
)
def test_workers_fill_the_machines_with_a_gpu_each_if_there_are_any(nodes, cpus, count, gpus):
    assert plan_workers(nodes, cpus) == (count, {"num_cpus": cpus, "num_gpus": gpus})


@pytest.mark.parametrize(
    ("address", "message"), [("127.0.0.1:{}", "cannot be joined"), ("local", "Give the HOST:PORT")]
)
def test_a_wrong_address_is_refused_in_one_line(tmp_path, capsys, monkeypatch, address, message):
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was asked"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert batch(ASSETS, tmp_path, "--ray", address.format(deaf.getsockname()[1])) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_workers_that_fit_no_machine_are_refused_and_not_awaited():
    with pytest.raises(InputError, match="lower --worker-cpus"):
        plan_workers([{"CPU": 2}, {"CPU": 2}], 4)
