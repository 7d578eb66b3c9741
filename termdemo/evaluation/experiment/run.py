"""The experiment from a corpus to its files."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from termdemo.evaluation.experiment.findings import find, tables
from termdemo.evaluation.experiment.inputs import build_inputs
from termdemo.evaluation.experiment.protocol import cross_validate, make_folds
from termdemo.evaluation.experiment.samples import cut_samples, usable_conversations
from termdemo.evaluation.files import check_writable
from termdemo.evaluation.tables import markdown, plain
from termdemo.formats.files import write_text
from termdemo.training.corpus import Corpus
from termdemo.training.settings import Settings
from termdemo.transcript import whisper_source

RECORDED_SETTINGS = (
    *("audio_encoder", "text_encoder", "hidden_width", "learning_rate", "batch_size"),
    *("epochs", "patience", "validation_share", "seed"),
)


def run_experiment(
    corpus: Corpus, settings: Settings, runs: int, fold_count: int | None, out: Path
) -> tuple[dict[str, Any], str]:
    """Write the JSON and the Markdown, and return both."""
    conversations = usable_conversations(corpus)
    labels = [(c.group, u.terminal) for c in conversations for u in c.utterances if u.terminal is not None]
    folds = make_folds([show for show, _ in labels], [terminal for _, terminal in labels], fold_count)
    check_writable(out)
    cache = joblib.Memory(out / "cache", verbose=0)

    samples = list(cut_samples(conversations))
    inputs = build_inputs(samples, settings.audio_encoder, settings.text_encoder, cache)
    right = cross_validate(inputs, folds, runs, settings, cache)
    described = pd.DataFrame(labels, columns=["show", "terminal"]).assign(duration=[s.duration for s in samples])
    findings = find(right, list(inputs), described)

    used = {name: getattr(settings, name) for name in RECORDED_SETTINGS} | {"whisper": whisper_source()}
    record = {
        "corpus": corpus.name,
        "runs": runs,
        "folds": [sorted(set(described.show[tested])) for tested in folds],
        "inputs": list(inputs),
        "settings": used,
        **asdict(findings),
    }
    opening = (
        f"{len(samples)} samples, {len(folds)} folds, {runs} runs; ± is the 95% interval over the runs. "
        f"Encoders: {settings.audio_encoder} and {settings.text_encoder}. Transcripts: {used['whisper']}."
    )
    if "ref_man" not in inputs:
        opening += " Most samples have no transcript, so ref_man is left out."
    text = f"## {plain(corpus.name)}\n\n{plain(opening)}\n\n{markdown(tables(findings))}\n"
    write_text(out / "experiment.json", json.dumps(record, indent=1))
    write_text(out / "experiment.md", text)
    return record, text
