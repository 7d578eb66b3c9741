import json
import random
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
import transformers

import termdemo
from termdemo.cli import main
from termdemo.hardware import best_device
from termdemo.scoring.prompt import end_of_turn_logit, tokenise
from termdemo.training import encoder, features, prefetch
from termdemo.training.adapter import batch_logits, pack
from termdemo.training.corpus import Conversation, Corpus, Utterance
from termdemo.training.dialogues import generate
from termdemo.training.frozen import accelerate_frozen
from termdemo.training.loop import Schedule, fit
from termdemo.training.passages import draw_passages
from termdemo.training.recordings import load_recordings
from termdemo.training.sources import read_corpus
from termdemo.training.splices import Splicer

ASSETS = Path(__file__).parents[1] / "assets"
CLIPS = [(ASSETS / "finished.flac", "that was it", 1), (ASSETS / "unfinished.flac", "that was the", 0)]


def write_table(path, rows):
    path.write_text("audio,text,label,group\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return str(path)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    for build in (tiny.chat_model, tiny.whisper, tiny.wav2vec2, tiny.flaubert):
        build(folder / build.__name__)
    write_table(folder / "clips.csv", [(*clip, group) for clip in CLIPS for group in "ab"])
    write_table(folder / "texts.csv", [("", *clip[1:], group) for clip in CLIPS for group in range(20)])
    return folder


def train(work, kind, corpus, out, *options):
    arguments = ["train", kind, work / corpus, "--out", out, "--cache", work / "cache", *options]
    return main(list(map(str, arguments)))


def verdicts(model):
    return [termdemo.analyze(path, [model], "en").verdict.terminal for path, _, _ in CLIPS]


def text_scores(model):
    return [termdemo.analyze_text(text, [model]).scores[str(model)].p for _, text, _ in CLIPS]


@pytest.mark.parametrize("kind", ["ao", "to", "ef", "lf", "af"])
def test_the_paper_preset_learns_on_its_architectures(work, tmp_path, kind):
    encoders = ["--audio-encoder", work / "wav2vec2", "--text-encoder", work / "flaubert"]
    assert (
        train(work, kind, "texts.csv" if kind == "to" else "clips.csv", tmp_path, "--preset", "paper", *encoders) == 0
    )
    assert str(work) not in (tmp_path / "README.md").read_text()
    if kind == "to":
        finished, unfinished = text_scores(tmp_path)
        assert finished > unfinished
    else:
        assert None not in verdicts(tmp_path)


def test_tuning_the_encoder_then_fusing_on_it(work, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "VALIDATION_BATCHES", 1)
    tuning = ["--tune-encoder", "--epochs", 12]
    assert train(work, "ao", "clips.csv", tmp_path / "ao", "--audio-encoder", work / "whisper", *tuning) == 0
    assert train(work, "ao", "clips.csv", tmp_path / "again", "--from", tmp_path / "ao", *tuning) == 0
    encoders = ["--audio-encoder", tmp_path / "again", "--text-encoder", work / "chat_model"]
    assert train(work, "ef", "clips.csv", tmp_path / "ef", *encoders) == 0
    tunings = [(tmp_path / name / "audio_tuning.safetensors").read_bytes() for name in ("ao", "again", "ef")]
    assert len(tunings[0]) < len(tunings[1]) and tunings[1] == tunings[2]
    assert None not in verdicts(tmp_path / "ef")

    monkeypatch.setattr(features, "load_recordings", None)  # The features are cached now.
    assert train(work, "ef", "clips.csv", tmp_path / "twin", *encoders) == 0
    assert (tmp_path / "twin/model.safetensors").read_bytes() == (tmp_path / "ef/model.safetensors").read_bytes()


def test_the_adapter_learns_and_is_never_overwritten_unasked(work, tmp_path, capsys):
    options = ["--text-encoder", work / "chat_model", "--epochs", 30, "--learning-rate", 0.01, "--batch-size", 1]
    assert train(work, "eot", "texts.csv", tmp_path, *options) == 0
    finished, unfinished = text_scores(tmp_path)
    assert finished > 3 * unfinished
    before = (tmp_path / "adapter_model.safetensors").read_bytes()
    assert train(work, "eot", "texts.csv", tmp_path, "--from", tmp_path) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "adapter_model.safetensors").read_bytes() == before
    assert train(work, "eot", "texts.csv", tmp_path, "--from", tmp_path, "--overwrite") == 0
    assert (tmp_path / "adapter_model.safetensors").read_bytes() != before


def test_the_published_recipe(work, tmp_path):
    assert (
        train(work, "eot", "texts.csv", tmp_path, "--text-encoder", work / "chat_model", "--preset", "published") == 0
    )
    lora = json.loads((tmp_path / "adapter_config.json").read_text())
    assert (lora["r"], lora["lora_alpha"], lora["lora_dropout"], len(lora["target_modules"])) == (16, 32, 0.05, 4)
    turn = Utterance("A", None, None, "a b c d e f g h i j", True)
    corpus = Corpus("one", (Conversation("1", "1", "en", None, (turn,)),))
    (passage,) = draw_passages(corpus, 1, random.Random(0), truncate=True)
    assert [(label.word + 1, label.terminal) for label in passage.labels] == [(6, False), (10, True)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([(*CLIPS[0], "a"), ("gone.wav", "", 0, "b")], [], "line 3: "),
        ([(*CLIPS[0], "a"), (*CLIPS[0], "b")], [], "no non-terminal example"),
        ([(*CLIPS[0], "a"), ("", "so", "maybe", "b")], [], "line 3: the label is 'maybe'"),
        ([(*clip, "b") for clip in CLIPS], ["--validation", "clips.csv"], "Group 'b' is in both"),
        ([("", "so", 0, "a")], [], "no labelled audio"),
    ],
)
def test_a_bad_corpus_is_refused_before_training(work, tmp_path, monkeypatch, capsys, rows, options, message):
    monkeypatch.chdir(work)
    assert train(work, "ao", write_table(tmp_path / "bad.csv", rows), tmp_path / "out", *options) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def run(state_file, stop_at=None):
        torch.manual_seed(0)
        layer = torch.nn.Linear(3, 1)

        def loss_at(step):
            if step == stop_at:
                raise KeyboardInterrupt
            return (layer(torch.randn(4, 3)) - 1).square().mean()

        fit(layer, loss_at, lambda: layer.bias.item(), Schedule(20, 0.05, 5), state_file)
        return layer.weight

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken.pt", stop_at=12)
    assert torch.equal(run(tmp_path / "broken.pt", stop_at=3), run(tmp_path / "whole.pt"))


def test_packed_rows_score_as_their_passages_alone(work, monkeypatch):
    monkeypatch.setenv("TERMDEMO_PRECISION", "fp32")
    model = transformers.AutoModelForCausalLM.from_pretrained(work / "chat_model", attn_implementation="eager")
    tokenizer, rng = transformers.AutoTokenizer.from_pretrained(work / "chat_model"), random.Random(0)
    passages = draw_passages(Corpus("generated", tuple(generate(9))), 1, rng)
    passages = [passage for passage in passages if len(tokenise(tokenizer, passage.dialogue)[0]) < 60][:4]
    rows = pack(passages[:3], tokenizer, rng) + pack(passages[3:], tokenizer, rng)
    assert len(rows) == 2
    alone = []
    for passage in passages:
        tokens, ends = tokenise(tokenizer, passage.dialogue)
        alone.append(model(torch.tensor([tokens])).logits[0, [ends[label.word] for label in passage.labels]])
    assert torch.allclose(batch_logits(model, rows, 2), end_of_turn_logit(torch.cat(alone), 2), atol=1e-3)


def test_frozen_layers_pass_on_the_plain_gradient(monkeypatch):
    monkeypatch.setenv("TERMDEMO_PRECISION", "fp32")
    layer = torch.nn.Linear(8, 5, device=best_device()).requires_grad_(False)
    x = torch.randn(2, 3, 8, device=best_device(), requires_grad=True)
    (plain,) = torch.autograd.grad(layer(x).square().sum(), x)
    accelerate_frozen(layer)
    assert torch.allclose(torch.autograd.grad(layer(x).square().sum(), x)[0], plain, atol=1e-5)


def test_spliced_rows_are_seeded_and_hold_both_labels(work):
    splicer = Splicer([(load_recordings(read_corpus(str(work / "clips.csv"))), 1)])
    rows = [splicer.row((0, number)) for number in range(12)]
    assert np.array_equal(rows[0].samples, splicer.row((0, 0)).samples)
    assert all(np.isfinite(row.samples).all() and (row.weight[row.judged] == 1).all() for row in rows)
    assert 0.2 < np.concatenate([row.terminal[row.judged] for row in rows]).mean() < 0.8


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("numbers", [range(0), range(3, 9)])
def test_rows_made_ahead_for_a_gpu_come_in_order(monkeypatch, numbers):
    monkeypatch.setattr(prefetch, "on_gpu", lambda: True)
    # A lambda cannot be pickled, so the workers must share it with this process.
    assert list(prefetch.prefetched(lambda number: number**2, numbers)) == [number**2 for number in numbers]
