import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from termdemo.catalogue import locate
from termdemo.errors import InputError, ModelError
from termdemo.scoring import checkpoint
from termdemo.scoring.checkpoint import load_model
from termdemo.scoring.config import CHAT_MODEL
from termdemo.scoring.encoders import load_pretrained


def edit_config(folder, **changes):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-100])


def drop_a_weight(file):
    save_file(dict(list(load_file(file).items())[1:]), file)


def test_models_load_once_and_share_their_encoders():
    ao, ef, eot = map(load_model, ["ao", "ef", "eot"])
    assert load_model("ao") is ao
    assert ef.audio_encoder is ao.audio_encoder
    assert ef.text_encoder is eot.text_encoder


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("ao", lambda folder: cut_short(folder / "model.safetensors"), "cut short"),
        ("ao", lambda folder: drop_a_weight(folder / "model.safetensors"), "cut short"),
        ("ao", lambda folder: (folder / "model.safetensors").unlink(), "cut short"),
        ("ao", lambda folder: cut_short(folder / "config.json"), "damaged config"),
        ("ao", lambda folder: (folder / "config.json").unlink(), "no config.json"),
        ("ao", lambda folder: edit_config(folder, format_version=2), "format 2.*Upgrade"),
        ("ao", lambda folder: edit_config(folder, format=None), "another architecture"),
        ("ao", lambda folder: edit_config(folder, hidden_width=64), "another architecture"),
        ("eot", lambda folder: drop_a_weight(folder / "adapter_model.safetensors"), "lacks 1 of its weights"),
    ],
)
def test_a_damaged_checkpoint_is_refused_by_name(tmp_path, monkeypatch, name, damage, cause):
    damage(shutil.copytree(locate(name), tmp_path / "copy"))
    monkeypatch.setenv("TERMDEMO_MODELS", f"mine={tmp_path / 'copy'}")
    with pytest.raises(ModelError, match=f"Model mine .*{cause}"):
        load_model("mine")
    assert load_model(name).kind == name


def test_unknown_names_and_bad_settings(monkeypatch):
    with pytest.raises(ModelError, match="no model 'oa'. Use one of ao, ef"):
        load_model("oa")
    monkeypatch.setenv("TERMDEMO_MODELS", "org/repo")
    with pytest.raises(InputError, match="NAME=SOURCE"):
        load_model("ao")


def test_loading_asks_for_no_kernels_from_the_hub():
    assert load_pretrained("AutoModel", CHAT_MODEL).use_kernels is False


def test_a_missing_library_is_not_blamed_on_the_checkpoint(monkeypatch):
    def load_encoders(*_):
        raise ImportError("No module named 'sacremoses'")

    monkeypatch.setattr(checkpoint, "load_encoders", load_encoders)
    with pytest.raises(ModelError, match="ao needs a library .*sacremoses"):
        checkpoint.read_model("ao", locate("ao"))


def test_scoring_in_pieces_changes_nothing(monkeypatch):
    model, parts = load_model("ef"), torch.randn(2, 50, 128, generator=torch.Generator().manual_seed(0))
    whole = model.probabilities(*parts)
    monkeypatch.setattr(checkpoint, "POINTS_AT_ONCE", 7)
    torch.testing.assert_close(model.probabilities(*parts), whole)
