import gzip
import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import torch

from termdemo.audio import load_audio
from termdemo.cli import main
from termdemo.errors import InputError
from termdemo.evaluation.experiment import inputs, protocol
from termdemo.evaluation.experiment.findings import find, over_runs
from termdemo.evaluation.experiment.mixed_model import fit_mixed_model
from termdemo.evaluation.experiment.samples import cut_samples
from termdemo.training.corpus import Conversation, Utterance
from termdemo.training.heads import Examples
from termdemo.training.settings import settings_for

ASSETS = Path(__file__).parents[1] / "assets"
NO_CACHE = joblib.Memory(None)


def test_a_sample_holds_its_segment_and_the_last_three_seconds_and_nothing_later():
    utterances = [("A", 0.5, 1.0, "a", True), ("B", 1.0, 2.0, "context", None), ("A", 2.0, 7.0, "b", False)]
    conversation = Conversation("c", "g", "en", ASSETS / "dialogue.flac", tuple(Utterance(*u) for u in utterances))
    short, long = cut_samples([conversation])
    sound = load_audio(ASSETS / "dialogue.flac").channels[0]
    assert np.array_equal(short.segment, sound[8000:16_000]) and np.array_equal(short.window[-16_000:], sound[:16_000])
    assert np.array_equal(long.segment, sound[32_000:112_000]) and np.array_equal(long.window, sound[64_000:112_000])
    (clip,) = cut_samples([replace(conversation, utterances=(Utterance("A", None, None, "", True),))])
    assert clip.duration == pytest.approx(len(sound) / 16_000, abs=1e-3) and len(clip.window) == 48_000


def test_clips_reach_whisper_out_of_order_and_by_language_and_come_back_in_order(monkeypatch):
    calls = []

    def transcribe_clips(clips, language):
        calls.append([int(clip[0]) for clip, _ in clips])
        return [[SimpleNamespace(text=f"{language}{number}")] for number in calls[-1]]

    monkeypatch.setattr(inputs, "load_transcriber", lambda _: SimpleNamespace(transcribe_clips=transcribe_clips))
    languages = ["en"] * 300 + ["fr"] * 50
    texts = inputs.transcribe([np.full(1600, number) for number in range(350)], languages, NO_CACHE)
    assert texts == [f"{language}{number}" for number, language in enumerate(languages)]
    assert sum((np.diff(call) == 1).sum() for call in calls) < 10


def test_folds_test_each_show_once_and_whole():
    shows = np.repeat(list("abcde"), 8).tolist()
    folds = protocol.make_folds(shows, [True, False] * 20, 3)
    assert sorted(np.concatenate(folds)) == list(range(40))
    assert sorted(show for fold in folds for show in {shows[index] for index in fold}) == list("abcde")


@pytest.mark.parametrize(
    ("shows", "labels", "count", "message"),
    [
        ("aaaaaaaaaaaaaaaa", "0101010101010101", None, "at least two"),
        ("aaaaaaaabbbbbbbb", "0101010101010101", 3, "--folds is 3. Give from 2 to 2"),
        ("aaaaaaaabbbbbbbb", "0101010111111111", None, "Without group 'a', 8 terminal and 0 non-terminal"),
    ],
)
def test_folds_that_cannot_be_trained_on_are_refused(shows, labels, count, message):
    with pytest.raises(InputError, match=message):
        protocol.make_folds(list(shows), [label == "1" for label in labels], count)


def made_up_inputs():
    """The label shows in the audio of the ref inputs, and in the text of ref_man and, reversed, of 3s_auto."""
    generator, terminal = torch.Generator().manual_seed(0), (torch.arange(240) % 2).float()

    def vectors(strength):
        return torch.randn(240, 6, generator=generator) + strength * (terminal[:, None] - 0.5)

    segment = vectors(3)
    sides = {"ref_man": (segment, vectors(3)), "ref_auto": (segment, vectors(0)), "3s_auto": (vectors(0), vectors(-3))}
    return {name: Examples(*pair, terminal, torch.ones(240)) for name, pair in sides.items()}


QUICK = settings_for("ef", "paper", hidden_width=16, learning_rate=0.03, epochs=5)


def test_each_architecture_learns_what_its_training_input_holds_and_never_sees_the_test(monkeypatch):
    examples, tested, seen = made_up_inputs(), np.arange(140, 240), []
    fit = protocol.fit_classifier
    monkeypatch.setattr(protocol, "fit_classifier", lambda *given: seen.append(given[1:3]) or fit(*given))
    ao, to, *fusions = protocol.run_fold(examples, tested, QUICK).mean(-1)
    assert ao[:2, :2].min() > 0.9 and ao[2].max() < 0.7
    assert min(to[0, 0], to[2, 2]) > 0.9 and max(to[0, 2], to[2, 0]) < 0.1 and to[1].max() < 0.7
    assert min(fusion.diagonal().min() for fusion in fusions) > 0.8  # Whichever side holds the label.
    unseen = torch.cat([each.text[tested, 0] for each in examples.values()])
    for fitted, validating in seen:
        assert (len(fitted), len(validating)) == (98, 42)
        assert not torch.isin(torch.cat([fitted.text[:, 0], validating.text[:, 0]]), unseen).any()


def test_a_broken_run_resumes_to_the_result_of_an_unbroken_one(tmp_path, monkeypatch):
    folds, run_fold, calls = [np.arange(120), np.arange(120, 240)], protocol.run_fold, []

    def run(cache):
        return protocol.cross_validate(made_up_inputs(), folds, 2, replace(QUICK, epochs=1), cache)

    def break_once(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return run_fold(*arguments)

    unbroken = run(NO_CACHE)
    monkeypatch.setattr(protocol, "run_fold", break_once)
    with pytest.raises(KeyboardInterrupt):
        run(joblib.Memory(tmp_path, verbose=0))
    assert np.array_equal(run(joblib.Memory(tmp_path, verbose=0)), unbroken) and len(calls) == 5
    assert not np.array_equal(*unbroken)


def test_the_interval_over_runs_is_students():
    found = over_runs(np.array([[1, 1, 1, 0], [1, 1, 0, 0], [1, 1, 1, 1]]))
    assert (found.value, found.high) == pytest.approx((0.75, 0.75 + 4.303 * 0.25 / 3**0.5), abs=1e-3)


def test_the_mixed_model_in_two_parts_equals_statsmodels_fit_of_the_whole():
    rng = np.random.default_rng(0)
    levels = {"sample": range(20), "model": ["ao", "ef", "to"], "test": ["a", "b"], "train": ["a", "b"]}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    table["show"] = np.minimum(table["sample"] // 4, 3)
    effects = 0.1 * (table.model == "ef") + 0.1 * (table.model == "to") * (table.test == "b")
    noise = rng.normal(0, 0.4, 4)[table.show] + rng.normal(0, 0.2, 20)[table["sample"]] + rng.normal(0, 0.1, len(table))
    table["accuracy"] = effects + noise
    found = fit_mixed_model(table)
    formula = "accuracy ~ model * (C(test, Sum) + C(train, Sum))"
    nested = {"groups": "show", "re_formula": "1", "vc_formula": {"sample": "0 + C(sample)"}}
    whole = smf.mixedlm(formula, table, **nested).fit(method="lbfgs")
    variances = [whole.cov_re.iloc[0, 0], whole.vcomp[0], whole.scale]
    assert list(found.variances.values()) == pytest.approx(variances, rel=0.01)
    pair = next(c for c in found.comparisons if (c.first, c.second) == ("ao", "to"))
    expected = -whole.params["model[T.to]"], whole.bse["model[T.to]"]
    assert (pair.difference, pair.standard_error) == pytest.approx(expected, rel=0.001)
    assert pair.p == pytest.approx(3 * whole.pvalues["model[T.to]"], rel=0.02)
    crossed = np.eye(len(whole.params))[[":C(test" in name for name in whole.params.index]]
    term = next(term for term in found.terms if term.name == "model:test")
    assert term.chi_squared == pytest.approx(whole.wald_test(crossed, scalar=True).statistic, rel=0.001)


def test_findings_put_each_error_in_its_own_cell_show_and_duration():
    samples = pd.DataFrame({"show": list("aabb"), "terminal": [True, False] * 2, "duration": [0.2, 3, 3, 3]})
    right = np.ones((2, 5, 2, 2, 4), bool)
    right[:, 1, 0, 1, 0] = False
    found = find(right, ["ref_auto", "3s_auto"], samples)
    wrong = [(c.model, c.test, c.train, c.accuracy.value) for c in found.cells if c.accuracy.value < 1]
    assert wrong == [("to", "ref_auto", "3s_auto", 0.75)]
    parts = {name: part.accuracy["to"].value for name, part in (found.by_show | found.by_duration).items()}
    assert parts == {"a": 7 / 8, "b": 1, "up to 0.5 s": 3 / 4, "over 2 s": 1}


def test_the_command_runs_on_real_encoders_and_then_from_its_cache(tmp_path, capsys, monkeypatch):
    shutil.copy(ASSETS / "finished.flac", tmp_path)
    with gzip.open(tmp_path / "train.jsonl.gz", "wt") as file:
        for show, start in (("one", 0.3), ("two", 0.4), ("unknown", 0.5)):
            ends = enumerate([1.0, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8])
            said = [{"speaker": "A", "start": start, "end": e, "text": f"to {n}", "terminal": n > 3} for n, e in ends]
            record = {"id": show, "group": show, "language": "en", "audio": "finished.flac", "utterances": said}
            print(json.dumps(record), file=file)
    command = ["experiment", str(tmp_path), "--runs", "2", "--hidden-width", "8", "--out", str(tmp_path / "out")]
    assert main([*command, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (len(record["cells"]), record["overall"]["samples"], sorted(record["folds"])) == (45, 16, [["one"], ["two"]])
    assert len(record["mixed_model"]["comparisons"]) == 10 + 15 + 15
    assert (record["settings"]["patience"], record["settings"]["validation_share"]) == (5, 0.3)

    for loader in ("load_audio_encoder", "load_text_encoder", "load_transcriber"):
        monkeypatch.delattr(inputs, loader)
    monkeypatch.delattr(protocol, "fit_classifier")
    assert main(command) == 0
    assert record == json.loads((tmp_path / "out" / "experiment.json").read_text())
    assert capsys.readouterr().out.strip() == (tmp_path / "out" / "experiment.md").read_text().strip()


@pytest.mark.parametrize(("options", "message"), [([], "line 2: no audio"), (["--runs", "1"], "--runs is 1. Give 2")])
def test_bad_input_gets_one_line(tmp_path, capsys, options, message):
    (tmp_path / "texts.csv").write_text("text,label,group\nhello,1,a\n")
    assert main(["experiment", str(tmp_path / "texts.csv"), "--out", str(tmp_path / "out"), *options]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()
