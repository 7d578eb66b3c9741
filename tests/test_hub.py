"""Downloads, with the real client against a stand-in Hub."""

# ruff: noqa: F811 (the imported fixture)

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download, hf_hub_download
from stand_in_hub import hub  # noqa: F401

from termdemo.errors import ModelError
from termdemo.hub import fetch

BASE = {"config.json": b'{"model_type": "llama"}', "model.safetensors": b"\0base"}


def checkpoint(weights):
    return {"config.json": b'{"format": "termdemo"}', "model.safetensors": b"\0" + weights}


def weights_of(source):
    return (fetch(source) / "model.safetensors").read_bytes()[1:]


@pytest.fixture
def no_pause_between_retries(monkeypatch):
    monkeypatch.setattr(file_download, "time", SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None}))


def test_code_and_pickles_are_never_fetched(hub):
    hub.add("org/base", BASE | {"modeling.py": b"", "pytorch_model.bin": b"\0", "onnx/config.json": b"{}"})
    assert {path.name for path in fetch("org/base").rglob("*")} == set(BASE)


def test_a_cached_pretrained_model_costs_no_request_and_prints_nothing(hub, capsys):
    repo = hub.add("org/base", BASE)
    first = fetch("org/base")
    repo.add_commit(BASE | {"model.safetensors": b"\0newer"})
    hub.requests.clear()
    capsys.readouterr()
    assert fetch("org/base") == first
    assert (hub.requests, *capsys.readouterr()) == ([], "", "")


@pytest.mark.parametrize(
    "fetch_part", [lambda: fetch("org/base", ["config.json"]), lambda: hf_hub_download("org/base", "config.json")]
)
def test_a_partly_cached_model_is_completed(hub, fetch_part):
    hub.add("org/base", BASE)
    fetch_part()
    assert weights_of("org/base") == b"base"


def test_a_checkpoint_follows_its_repo_unless_pinned(hub, capsys):
    repo = hub.add("org/mine", checkpoint(b"first"))
    first = repo.refs["v1"] = repo.refs["main"]
    assert weights_of("org/mine") == b"first"
    repo.add_commit(checkpoint(b"second"))
    assert (weights_of("org/mine"), weights_of("org/mine@v1")) == (b"second", b"first")

    hub.requests.clear()
    capsys.readouterr()
    assert (weights_of(f"org/mine@{first}"), weights_of("org/mine")) == (b"first", b"second")
    assert (hub.requests, *capsys.readouterr()) == (["info"], "", "")


@pytest.mark.parametrize("outage", ["offline mode", "refused", "silent"])
def test_cached_models_work_without_the_hub(hub, monkeypatch, outage):
    repo = hub.add("org/mine", checkpoint(b"mine"))
    repo.refs["v1"] = repo.refs["main"]
    hub.add("org/base", BASE)
    sources = ["org/mine", "org/mine@v1", f"org/mine@{repo.refs['main']}", "org/base"]
    online = list(map(fetch, sources))
    if outage == "offline mode":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    elif outage == "refused":
        hub.stop()
    else:
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
        hub.answering.clear()

    assert list(map(fetch, sources)) == online
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE" if outage == "offline mode" else "org/other .*connection"):
        fetch("org/other")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("org/missing", "org/missing is neither a folder nor on the Hub"),
        ("org/private", "org/private .* if it is private, run `hf auth login`"),
        ("org/gated", "org/gated is gated. Accept its terms"),
        ("org/open@v9", "org/open has no revision 'v9'"),
        ("./no/such/folder", "neither a folder nor a Hub id"),
    ],
)
def test_what_cannot_be_had_is_named_with_the_remedy(hub, monkeypatch, source, message):
    monkeypatch.delenv("HF_TOKEN")
    for name in ("private", "gated", "open"):
        hub.add(f"org/{name}", checkpoint(b""), private=name == "private", gated=name == "gated")
    for _ in range(2):  # The first try must leave nothing that passes for a copy.
        with pytest.raises(ModelError, match=message):
            fetch(source)


def test_a_broken_download_is_never_used_and_mends_itself(hub, no_pause_between_retries):
    hub.add("org/base", BASE)
    hub.breaks_weights = True
    for _ in range(2):
        with pytest.raises(ModelError, match="org/base could not be downloaded"):
            fetch("org/base")
    hub.breaks_weights = False
    assert weights_of("org/base") == b"base"


def test_a_broken_update_leaves_the_old_version_for_offline_use(hub, no_pause_between_retries):
    repo = hub.add("org/mine", checkpoint(b"first"))
    fetch("org/mine")
    repo.add_commit(checkpoint(b"second"))
    hub.breaks_weights = True
    with pytest.raises(ModelError, match="could not be downloaded"):
        fetch("org/mine")
    hub.stop()
    assert weights_of("org/mine") == b"first"


def test_a_timeout_of_years_means_no_limit(hub, tmp_path):
    hub.add("org/base", BASE)
    env = {"HF_HUB_ETAG_TIMEOUT": str(10**9), "HF_ENDPOINT": constants.ENDPOINT, "HF_HUB_CACHE": str(tmp_path)}
    code = "from termdemo.hub import fetch; print((fetch('org/base') / 'config.json').read_text())"
    assert b"llama" in subprocess.check_output([sys.executable, "-c", code], env=os.environ | env)
