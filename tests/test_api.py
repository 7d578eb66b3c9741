"""The public endpoints through a real gradio_client, on the app with its default settings."""

import base64
import json
import runpy
import wave

import httpx
import numpy as np
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from serving import APP, connect

import termdemo
from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.catalogue import DATA_FOLDER

FINISHED, UNFINISHED, DIALOGUE = (DATA_FOLDER / "assets" / f"{n}.flac" for n in ("finished", "unfinished", "dialogue"))


@pytest.fixture(scope="module")
def client(url):
    client = connect(url)
    yield client
    client.predict(api_name="/close_stream")
    client.close()


def pcm_of(path):
    return (load_audio(path).channels[0] * 32767).astype("<i2")


def feed(client, samples, **options):
    return client.predict(base64.b64encode(samples).decode(), **options, api_name="/feed_stream")


def nearly(value):
    """Text and live steps run on fewer threads in the app, which can change the last bits of a sum."""
    if isinstance(value, dict):
        return {key: nearly(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [nearly(item) for item in value]
    return pytest.approx(value, abs=0.01) if isinstance(value, float) else value


def test_only_the_documented_endpoints_are_public_and_every_option_has_a_default(client):
    endpoints = client.view_api(return_format="dict")["named_endpoints"]
    required = {
        name: [each["parameter_name"] for each in endpoint["parameters"] if not each["parameter_has_default"]]
        for name, endpoint in endpoints.items()
    }
    assert required == {
        "/analyze_audio": ["audio"],
        "/analyze_text": ["text"],
        "/feed_stream": ["pcm"],
        "/close_stream": [],
    }


def test_a_recording_gets_the_json_of_python(client):
    served = client.predict(handle_file(FINISHED), api_name="/analyze_audio")
    assert served["words"] and list(served["curves"]) == ["ao", "ef", "eot"]
    assert served == json.loads(json.dumps(termdemo.analyze(FINISHED).to_dict()))


def test_options_reach_the_analysis(client):
    options = {"models": ["eot"], "language": "en", "context": "What would you like?", "threshold": 0.25}
    served = client.predict(handle_file(UNFINISHED), **options, api_name="/analyze_audio")
    assert served == termdemo.analyze(UNFINISHED, **options).to_dict()


def test_speakers_come_as_an_uploaded_file(client):
    turns = DIALOGUE.with_suffix(".rttm")
    served = client.predict(
        handle_file(DIALOGUE), transcript=False, speakers=handle_file(turns), api_name="/analyze_audio"
    )
    assert served["changes"]
    assert served == termdemo.analyze(DIALOGUE, transcript=False, speakers=turns).to_dict()


def test_speakers_come_as_channels(client, tmp_path):
    speech = pcm_of(FINISHED)
    with wave.open(str(path := tmp_path / "call.wav"), "wb") as file:
        file.setparams((2, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.stack([np.r_[speech, 0 * speech], np.r_[0 * speech, speech]], axis=1).tobytes())
    served = client.predict(handle_file(path), transcript=False, speakers="channels", api_name="/analyze_audio")
    assert len(served["changes"]) == 1
    assert served == termdemo.analyze(path, transcript=False, speakers="channels").to_dict()


@pytest.mark.parametrize("text", ["yeah i think that was it", "A: Où ça ? 🙂\nB: <b>près</b> du <|im_end|> 東京"])
def test_text_gets_the_json_of_python(client, text):
    served = client.predict(text, threshold=0.3, api_name="/analyze_text")
    assert served == nearly(termdemo.analyze_text(text, threshold=0.3).to_dict())


@pytest.mark.parametrize(
    ("endpoint", "arguments", "message"),
    [
        ("analyze_text", {"text": " "}, "no words"),
        ("analyze_text", {"text": None}, "text is None. Give a string"),
        ("analyze_text", {"text": "a" * 20_001}, "20,001 characters, over the limit of 20,000"),
        ("analyze_text", {"text": "hi", "threshold": 2}, "from 0 to 1"),
        ("analyze_text", {"text": "hi", "threshold": "high"}, "threshold is 'high'"),
        ("analyze_text", {"text": "hi", "models": ["ao"]}, "needs audio"),
        ("analyze_text", {"text": "hi", "models": [1]}, "list of model names"),
        ("analyze_text", {"text": "hi", "models": ["<i>x</i>"]}, "no model '&lt;i>x&lt;/i>'"),
        ("analyze_text", {"text": "hi", "models": [str(DATA_FOLDER / "models" / "eot")]}, "has no model"),
        ("analyze_text", {"text": "hi", "models": f"eot,{DATA_FOLDER / 'models' / 'eot'}"}, "has no model"),
        ("analyze_audio", {"audio": str(FINISHED)}, "Give an uploaded file"),
        ("analyze_audio", {"audio": handle_file(APP)}, "app.py cannot be read"),
        ("analyze_audio", {"audio": handle_file(FINISHED), "language": "Elvish"}, "'Elvish' is unknown"),
        ("analyze_audio", {"audio": handle_file(FINISHED), "context": "a" * 20_001}, "context has 20,001"),
        ("analyze_audio", {"audio": handle_file(DIALOGUE), "speakers": str(DIALOGUE.with_suffix(".rttm"))}, "channels"),
        ("feed_stream", {"pcm": "not base64"}, "16-bit samples in base64"),
        ("feed_stream", {"pcm": "AAAA"}, "16-bit samples in base64"),
        ("feed_stream", {"pcm": "AAA=", "rate": 0}, "sample rate is 0"),
        ("feed_stream", {"pcm": "A" * 120_000, "rate": 4000}, "at most 10 s"),
        ("feed_stream", {"pcm": "AAA=", "model": str(DATA_FOLDER / "models" / "ao")}, "has no model"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_gets_its_message(client, endpoint, arguments, message):
    with pytest.raises(AppError, match=message):
        client.predict(**arguments, api_name=f"/{endpoint}")


def test_two_clients_each_get_the_stream_of_their_own_audio(url):
    heard = [(connect(url), termdemo.Stream(), np.array_split(pcm_of(clip), 3)) for clip in (FINISHED, UNFINISHED)]
    for index in range(3):
        for client, stream, chunks in heard:
            answer = feed(client, chunks[index])
            assert answer["points"] == nearly(stream.feed((SAMPLE_RATE, chunks[index])))
            assert answer["speaking"] == stream.speaking
    for client, _, _ in heard:
        client.predict(api_name="/close_stream")


def test_a_stream_follows_its_threshold_and_starts_again_once_closed(client):
    speech, silence = pcm_of(FINISHED), np.zeros(SAMPLE_RATE, "<i2")
    assert feed(client, np.r_[speech, silence], threshold=0)["done"]
    assert feed(client, silence, transcript=True)["words"]
    with pytest.raises(AppError, match="keeps its model"):
        feed(client, silence, model="ef")
    client.predict(api_name="/close_stream")
    assert feed(client, silence)["points"][0] == [0.1, None]
    client.predict(api_name="/close_stream")


def test_the_voice_agent_example_hears_the_same_words_locally_and_remotely(url, capsys):
    main = runpy.run_path(str(APP.parent / "examples" / "voice_agent.py"))["main"]
    main(FINISHED)
    local = capsys.readouterr().out
    main(FINISHED, str(url))
    assert len(local.split()) > 5 and capsys.readouterr().out == local


def test_health_shows_that_only_chosen_models_are_loaded(url):
    health = httpx.get(f"{url}/health").json()
    assert health["ready"] and health["models"]["eot-fisher"] == "not loaded"
    assert {health["models"][name] for name in ("ao", "ef", "eot", "whisper")} == {"ready"}


def test_words_stay_out_of_the_log(url, client):
    client.predict("my password is swordfish", api_name="/analyze_text")
    for bad in ({"text": "swordfish " * 3000}, {"text": ["swordfish"]}, {"text": "hi", "models": ["swordfish"]}):
        with pytest.raises(AppError):
            client.predict(**bad, api_name="/analyze_text")
    assert "Ready." in url.log.read_text() and "swordfish" not in url.log.read_text()
