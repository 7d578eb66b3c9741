"""An app with a login, tight limits and a missing model."""

import base64
import json
import socket
import wave
from pathlib import Path

import httpx
import numpy as np
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError, ValidationError
from gradio_client.utils import QueueError, Status
from serving import connect, serve, wait_until

from termdemo.audio import load_audio
from termdemo.catalogue import DATA_FOLDER

CLIP = DATA_FOLDER / "assets" / "finished.flac"
LOGIN = ("ada", "pass:word")
SILENCE = base64.b64encode(bytes(3200)).decode()


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def strict(parent):
    with serve(
        GRADIO_TEMP_DIR=parent,
        TERMDEMO_MODELS=f"ef={parent}/no/ef,mine={parent}/no/mine",
        TERMDEMO_LOGIN=":".join(LOGIN),
        TERMDEMO_MOST_MEGABYTES=10,
        TERMDEMO_MOST_SECONDS=1200,
        TERMDEMO_MOST_CHARACTERS=50,
        TERMDEMO_MOST_WAITING=1,
        TERMDEMO_MOST_STREAMS=1,
        TERMDEMO_IDLE_SECONDS=3,
        TERMDEMO_KEEP_SECONDS=8,
    ) as url:
        yield url
    assert url.process.returncode == 0 and not list(parent.glob("termdemo-*")), "stopping must delete every upload"


@pytest.fixture(scope="module")
def client(strict):
    return connect(strict, auth=LOGIN)


@pytest.fixture(scope="module")
def web(strict, client):
    with httpx.Client(base_url=f"{strict}/gradio_api", cookies=client.cookies, timeout=60) as web:
        yield web


@pytest.fixture(scope="module")
def long_recording(tmp_path_factory):
    speech = load_audio(DATA_FOLDER / "assets" / "dialogue.flac").channels[0, ::2]
    return write_wav(tmp_path_factory.mktemp("long") / "long.wav", 8000, np.resize(speech, 1100 * 8000))


def write_wav(path, rate, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 1, rate, 0, "NONE", ""))
        file.writeframes((samples * 127 + 128).astype("u1").tobytes())
    return path


def health(url):
    return httpx.get(f"{url}/health", verify=False).json()


def upload(web, path):
    return web.post("/upload", files={"files": (path.name, path.read_bytes())}).json()[0]


def file_data(path):
    return {"path": str(path), "meta": {"_type": "gradio.FileData"}}


def test_all_but_health_needs_the_login(strict):
    with pytest.raises(ValueError, match="login"):
        connect(strict, auth=("ada", "pass"))
    for route in ("upload", "queue/join", "call/analyze_text"):
        assert httpx.post(f"{strict}/gradio_api/{route}", json={"data": ["hi"]}).status_code == 401
    assert health(strict)["ready"]


def test_nothing_is_recorded_or_reported(strict, client, web):
    assert client.config["analytics_enabled"] is False and client.config["run_history"] is False
    assert web.get(f"{strict}/monitoring/summary").status_code == 403


def test_a_missing_model_is_named_and_the_others_work(strict, client):
    assert health(strict)["models"]["ef"] == "unavailable" and "ef is unavailable" in strict.log.read_text()
    for options, name in (({}, "ef"), ({"models": ["mine"]}, "mine")):
        with pytest.raises(AppError, match=f"Model {name}"):
            client.predict(handle_file(CLIP), **options, api_name="/analyze_audio")
    assert client.predict(handle_file(CLIP), models=["ao", "eot"], api_name="/analyze_audio")["verdict"]


def test_the_owners_limits_hold(client, web, tmp_path):
    with pytest.raises(AppError, match="limit of 50"):
        client.predict("a" * 51, api_name="/analyze_text")
    with pytest.raises(ValidationError, match="too large"):
        client.predict("a" * 5_000_000, api_name="/analyze_text")
    too_long = write_wav(tmp_path / "long.wav", 4000, np.zeros(1300 * 4000))
    with pytest.raises(AppError, match="long.wav is longer than the limit of 20 minutes"):
        client.predict(handle_file(too_long), transcript=False, api_name="/analyze_audio")
    for megabytes in (11, 15):  # Stopped by Gradio as it comes, and by its stated length.
        assert web.post("/upload", files={"files": ("big.wav", bytes(megabytes * 2**20))}).status_code == 413


def test_paths_on_the_server_are_not_read(web):
    uploaded = Path(upload(web, CLIP))
    climbing = f"{uploaded.parent}/{'../' * len(uploaded.parts)}{CLIP}"
    for audio in (file_data(CLIP), {"path": str(CLIP)}, file_data(climbing), file_data("a\0b")):
        answer = web.post("/call/analyze_audio", json={"data": [audio, None, None, False, None, None, None]})
        assert answer.status_code == 422 and "only uploaded files" in answer.text
    assert web.get(f"/file={uploaded}").content == CLIP.read_bytes()
    for path in (__file__, uploaded.parent, uploaded.parent.parent):
        assert web.get(f"/file={path}").status_code == 403


def test_urls_are_not_fetched(client, web):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/call.wav"
        for arguments in ({"audio": file_data(address)}, {"audio": handle_file(CLIP), "speakers": file_data(address)}):
            with pytest.raises(ValidationError, match="only uploaded files"):
                client.predict(**arguments, api_name="/analyze_audio")
        for route in (f"/file={address}", f"/file/{address}", "/deep_link?session_hash=a"):
            assert web.get(route).text == "This app does not serve that address."
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_streams_are_bounded_and_freed_when_idle(strict, client):
    other = connect(strict, auth=LOGIN)
    client.predict(SILENCE, api_name="/feed_stream")
    with pytest.raises(AppError, match="live streams of this app are in use"):
        other.predict(SILENCE, api_name="/feed_stream")
    wait_until(lambda: health(strict)["streams"] == 0)
    assert other.predict(SILENCE, api_name="/feed_stream")["points"] == [[0.1, None]]
    other.predict(api_name="/close_stream")


def test_others_are_served_during_long_recordings_until_the_queue_is_full(strict, client, long_recording):
    def start(visitor):
        return visitor.submit(handle_file(long_recording), models=["ao"], api_name="/analyze_audio")

    completed = health(strict)["recordings"]["completed"]
    visitors = [connect(strict, auth=LOGIN) for _ in range(4)]
    jobs = [start(visitors[0])]
    wait_until(lambda: len(jobs[0].outputs()) > 1)
    assert jobs[0].outputs()[1]["stage"] == "Listening"
    assert client.predict("that was it", api_name="/analyze_text")["scores"]
    assert client.predict(SILENCE, api_name="/feed_stream")["points"]
    assert client.predict(handle_file(CLIP), transcript=False, api_name="/analyze_audio")["verdict"]
    for count in (2, 3):
        jobs.append(start(visitors[count - 1]))
        wait_until(lambda count=count: health(strict)["recordings"]["at_work"] == count)
    jobs.append(start(visitors[3]))
    wait_until(lambda: jobs[-1].status().code == Status.IN_QUEUE)
    with pytest.raises(QueueError, match="full"):
        client.predict("that was it", api_name="/analyze_text")
    for job in reversed(jobs):
        job.cancel()
    wait_until(lambda: health(strict)["recordings"]["at_work"] == 0)
    assert health(strict)["recordings"]["completed"] == completed + 1


def test_outputs_are_sent_whole_as_the_page_would_apply_diffs_in_place(client, web):
    (endpoint,) = (each["id"] for each in client.config["dependencies"] if each["api_name"] == "analyze_audio")
    data = [file_data(upload(web, CLIP)), ["ao"], None, False, None, None, None]
    web.post("/queue/join", json={"data": data, "fn_index": endpoint, "session_hash": "whole"})
    lines = web.get("/queue/data", params={"session_hash": "whole"}).text.splitlines()
    messages = [json.loads(line.removeprefix("data:")) for line in lines if line]
    _, *later = (message["output"]["data"][0] for message in messages if message["msg"] == "process_generating")
    assert later and all([edit[:2] for edit in edits] == [["replace", []]] for edits in later)


def test_an_abandoned_request_stops(strict, web, long_recording):
    before = health(strict)["recordings"]
    data = [file_data(upload(web, long_recording)), ["ao"], None, True, None, None, None]
    event = web.post("/call/analyze_audio", json={"data": data}).json()["event_id"]
    with web.stream("GET", f"/call/analyze_audio/{event}") as answer:
        assert any("Listening" in line for line in answer.iter_lines())
    wait_until(lambda: health(strict)["recordings"] == before)


def test_uploads_are_private_and_deleted_in_time(web, parent):
    uploaded = Path(upload(web, CLIP))
    (folder,) = parent.glob("termdemo-*")
    assert uploaded.is_relative_to(folder) and uploaded.exists() and not folder.stat().st_mode & 0o077
    wait_until(lambda: not uploaded.exists())
