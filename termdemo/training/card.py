"""The model card that training writes."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from huggingface_hub import ModelCardData
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from termdemo.catalogue import describe
from termdemo.scoring.config import Config
from termdemo.training.corpus import Corpus
from termdemo.training.settings import Settings, settings_for


def model_card(config: Config, settings: Settings, corpora: Sequence[Corpus], p: np.ndarray, truth: np.ndarray) -> str:
    """`p` and `truth` are those of validation. Local paths are left out, as the card may be published."""
    bases = [base for base in (config.audio_encoder, config.text_encoder) if base and base.count("/") == 1]
    header = ModelCardData(
        library_name="termdemo", base_model=bases, language=list(config.languages) or None, tags=["turn-detection"]
    )
    defaults = asdict(settings_for(settings.kind))
    changed = [f"{k} {v}" for k, v in asdict(settings).items() if v != defaults[k] and k[-8:] != "_encoder"]
    rows = "\n".join(f"| {c.name} | {len(c.conversations)} | {c.passes:g} |" for c in corpora)
    return f"""---
{header.to_yaml()}
---

# termdemo `{config.kind}`

{describe(config.kind).partition(" (")[0].rstrip(".")}. It gives the probability that a speaker's turn is complete.

| Corpus | Conversations | Passes |
| --- | --- | --- |
{rows}

Settings other than the defaults: {", ".join(changed) or "none"}.

On the {len(p)} validation examples, which also chose the weights and the calibration, the AUC is
{roc_auc_score(truth, p):.3f} and the balanced accuracy {balanced_accuracy_score(truth, p >= config.threshold):.3f}.
For figures on other data, run `termdemo evaluate`.

Before publishing, add the data's credits and a licence. Weights that build on termdemo's own are CC BY-SA 4.0.
"""
