"""The real app on a free loopback port, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from gradio_client import Client

APP = Path(__file__).parent.parent / "app.py"
START_SECONDS = 600

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # Or each Client would report itself to the Hub.


class Served(str):
    """The app's URL, which also leads to its `process` and its `log` file."""


@contextmanager
def serve(**env):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = Served(f"http://127.0.0.1:{port}")
    env = os.environ | {"TERMDEMO_PORT": port, "PYTHONUNBUFFERED": 1} | env
    del env["GRADIO_ANALYTICS_ENABLED"]  # The app must turn them off by itself.
    with tempfile.NamedTemporaryFile() as log:
        url.log = Path(log.name)
        url.process = subprocess.Popen(
            [sys.executable, APP], env={name: str(value) for name, value in env.items()}, stdout=log, stderr=log
        )
        try:
            wait_until(lambda: url.process.poll() is not None or is_ready(url), START_SECONDS)
            assert url.process.poll() is None, url.log.read_text()
            yield url
        finally:
            url.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                url.process.wait(15)
            url.process.kill()


def connect(url, **options):
    return Client(str(url), verbose=False, analytics_enabled=False, **options)


def is_ready(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", verify=False).is_success  # Plain HTTP: skip loading certificates.
    return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.1)


@pytest.fixture(scope="session")
def url():
    with serve() as served:
        yield served
