"""`termdemo push`, with the real client against a stand-in Hub."""

# ruff: noqa: F811 (the imported fixture)

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants
from stand_in_hub import READ_TOKEN, WRITE_TOKEN, hub  # noqa: F401

import termdemo
from termdemo import catalogue, publish
from termdemo.catalogue import DATA_FOLDER
from termdemo.cli import main
from termdemo.options import AUDIO_MODELS
from termdemo.scoring.checkpoint import load_model
from termdemo.scoring.config import CHECKPOINT_FILES

CLIP = DATA_FOLDER / "assets" / "finished.flac"


@pytest.fixture(scope="module")
def pretrained():
    for name in AUDIO_MODELS:
        load_model(name)
    return list(Path(constants.HF_HUB_CACHE).glob("models--*"))


@pytest.fixture(autouse=True)
def only_pretrained_models_are_cached(pretrained, hub, monkeypatch):
    cache = Path(constants.HF_HUB_CACHE)
    cache.mkdir()
    for folder in pretrained:
        (cache / folder.name).symlink_to(folder)
    for name in ("TERMDEMO_MODELS", "TERMDEMO_SPACE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    catalogue._download.cache_clear()


@pytest.fixture
def mine(tmp_path):
    return shutil.copytree(DATA_FOLDER / "models" / "ao", tmp_path / "mine")


def files_of(folder):
    return {name: (folder / name).read_bytes() for name in CHECKPOINT_FILES if (folder / name).exists()}


def edit_config(folder, **fields):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | fields))


def curve(model):
    return termdemo.analyze(CLIP, [model], transcript=False).to_dict()["curves"][str(model)]


def test_a_pushed_checkpoint_is_private_and_loads_by_id_and_revision(hub, mine, capsys):
    (mine / "interview.wav").write_bytes(b"not for the Hub")
    assert main(["push", str(mine), "org/mine"]) == 0
    pinned, first = capsys.readouterr().out.split()[-1], curve(mine)
    repo = hub.repos["model", "org/mine"]
    assert repo.private
    assert repo.files == {".gitattributes": b"", **files_of(mine)} and "README.md" in repo.files

    edit_config(mine, threshold=0.123)
    repo.add_commit(repo.files | {"adapter_model.safetensors": b"\0of an earlier kind", "notes.md": b"theirs"})
    assert main(["push", str(mine), "org/mine"]) == 0
    assert repo.files == {".gitattributes": b"", "notes.md": b"theirs", **files_of(mine)}
    assert curve("org/mine") == first | {"threshold": 0.123}
    assert curve(pinned) == first


def test_the_command_line_works_offline_with_a_cached_checkpoint(hub):
    main(["push", "ao", "org/mine"])
    expected = curve("org/mine")["p"]
    hub.requests.clear()
    env = os.environ | {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": constants.HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "termdemo", "analyze", CLIP, "--no-transcript", "--json"]
    done = subprocess.run(command, env=env | {"TERMDEMO_MODELS": "ao=org/mine"}, capture_output=True, text=True)
    assert (done.returncode, done.stderr, hub.requests) == (0, "", [])
    assert json.loads(done.stdout)["curves"]["ao"]["p"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("public", [False, True])
def test_who_can_see_an_existing_repo_is_never_changed_or_assumed(hub, capsys, public):
    repo = hub.add("org/mine", {}, private=not public)
    assert main(["push", "ao", "org/mine", *["--public"] * (not public)]) == 1
    assert f"org/mine exists and is {'public' if public else 'private'}" in capsys.readouterr().err
    assert repo.files == {}
    assert main(["push", "ao", "org/mine", *["--public"] * public]) == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "README.md").unlink(), "has no card"),
        (lambda folder: os.truncate(folder / "model.safetensors", 1000), "cut short"),
        (lambda folder: edit_config(folder, format_version=99), "has format 99"),
        (lambda folder: edit_config(folder, audio_encoder=str(folder)), "needs the local folder"),
    ],
)
def test_a_checkpoint_that_others_could_not_use_is_not_pushed(hub, mine, capsys, spoil, message):
    spoil(mine)
    assert main(["push", str(mine), "org/mine"]) == 1
    assert message in capsys.readouterr().err
    assert not hub.repos


@pytest.mark.parametrize(
    ("arguments", "token", "message"),
    [
        ("ao org/mine", "", "needs a token that can write"),
        ("ao org/mine", READ_TOKEN, "with a token that can write there"),
        ("ao mine", WRITE_TOKEN, "'mine' is not a Hub id"),
        ("ao org/mine@v1", WRITE_TOKEN, "is not a Hub id"),
        ("org/mine", WRITE_TOKEN, "Give either"),
        ("ao --space org/demo", WRITE_TOKEN, "Give either"),
        ("--space org/demo", WRITE_TOKEN, "TERMDEMO_SPACE_TOKEN"),
    ],
)
def test_a_refusal_is_one_line_and_creates_nothing(hub, monkeypatch, capsys, arguments, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    assert main(["push", *arguments.split()]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not hub.repos


def test_a_space_gets_the_app_and_loads_its_models_with_the_read_token(hub, monkeypatch, tmp_path):
    monkeypatch.setenv("TERMDEMO_SPACE_TOKEN", READ_TOKEN)
    assert main(["push", "--space", "org/demo", "--hardware", "zero-a10g"]) == 0
    space = hub.repos["space", "org/demo"]
    assert all(repo.private for repo in hub.repos.values())
    assert (space.settings["created"]["sdk"], space.settings["hardware"]) == ("gradio", "zero-a10g")
    assert space.settings["secrets"] == {"HF_TOKEN": READ_TOKEN}
    package = {path for path in (DATA_FOLDER / "termdemo").rglob("*.*") if "__pycache__" not in path.parts}
    needed = {"app.py", "README.md", "requirements.txt", "assets/finished.flac", "models/to/config.json"}
    assert needed | {path.relative_to(DATA_FOLDER).as_posix() for path in package} <= set(space.files)

    for name, value in (space.settings["variables"] | space.settings["secrets"]).items():
        monkeypatch.setenv(name, value)
    for name in AUDIO_MODELS:
        assert catalogue.configured_models()[name].startswith(f"org/demo-{name}@")
        assert files_of(catalogue.locate(name)) == files_of(DATA_FOLDER / "models" / name)
    loaded = termdemo.analyze_text("that is all").to_dict()
    monkeypatch.delenv("TERMDEMO_MODELS")
    assert loaded == termdemo.analyze_text("that is all").to_dict()


def test_a_space_gets_only_the_app_and_the_models_that_were_configured(hub, monkeypatch, tmp_path, mine):
    clone = tmp_path / "clone"
    app, private = ["app.py", "termdemo/web/page.py"], [".env", "call.wav", "termdemo/.env", "models/secret/README.md"]
    for name in (*app, *private):
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_text(name)
    shutil.copy(DATA_FOLDER / "README.md", clone)
    monkeypatch.setattr(publish, "app_files", lambda _, find=publish.app_files: find(clone))
    hub.add("other/ef", {})
    monkeypatch.setenv("TERMDEMO_MODELS", f"ef=other/ef,eot=other/ef,mine={mine}")
    space = hub.add("org/demo", {"termdemo/removed.py": b""}, "space")

    assert main(["push", "--space", "org/demo", "--public"]) == 0
    assert set(space.files) == {"README.md", *app}
    assert {name for _, name in hub.repos} == {"other/ef", "org/demo", "org/demo-ao", "org/demo-mine"}
    assert "ef=other/ef,eot=other/ef,mine=org/demo-mine@" in space.settings["variables"]["TERMDEMO_MODELS"]
    assert "secrets" not in space.settings and not any(repo.private for repo in hub.repos.values())


def test_a_token_that_cannot_read_the_models_is_found_before_the_space_changes(hub, monkeypatch, capsys):
    monkeypatch.setenv("TERMDEMO_SPACE_TOKEN", "hf_expired")
    assert main(["push", "--space", "org/demo"]) == 1
    assert "could not read org/demo-ao" in capsys.readouterr().err
    assert set(hub.repos["space", "org/demo"].settings) == {"created"}
