"""Fit a classifier on vectors that are already computed."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from termdemo.scoring.classifier import Classifier
from termdemo.training.loop import Schedule, fit
from termdemo.training.settings import Settings

PASSES_PER_EPOCH = 6  # Without a patience, an epoch is one draw of augmented examples, which bears several passes.
LEAST_STEPS = 150


@dataclass(frozen=True)
class Examples:
    audio: Tensor | None  # [example, width]. A vector of NaN is a missing one.
    text: Tensor | None
    terminal: Tensor
    weight: Tensor
    judged: Any = None  # A mask of the places where a verdict is due, if there are others.

    def __len__(self) -> int:
        return len(self.terminal)

    def __getitem__(self, chosen: Any) -> "Examples":
        columns: Any = (getattr(self, field.name) for field in fields(self))
        return Examples(*(None if column is None else column[chosen] for column in columns))  # type: ignore[arg-type]

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        columns: Any = ([getattr(part, field.name) for part in parts] for field in fields(Examples))
        return Examples(*(None if column[0] is None else torch.cat(column) for column in columns))  # type: ignore[arg-type]


def loss_on(classifier: Classifier, examples: Examples) -> Tensor:
    logits = classifier(examples.audio, examples.text)
    return binary_cross_entropy_with_logits(logits, examples.terminal.float(), examples.weight / examples.weight.mean())


def fit_classifier(
    kind: str, fitted: Examples, validating: Examples, settings: Settings, start: Classifier | None = None
) -> Classifier:
    """Only the trainable parameters of a `start` change. Late and average fusion fit their branches first."""
    torch.manual_seed(settings.seed)
    if start:
        classifier = copy.deepcopy(start)
    elif kind in ("lf", "af"):
        audio, text = (fit_classifier(branch, fitted, validating, settings) for branch in ("ao", "to"))
        classifier = fusion_of(kind, audio, text)
    else:
        widths = [0 if vectors is None else vectors.shape[1] for vectors in (fitted.audio, fitted.text)]
        classifier = Classifier(kind, widths[0], widths[1], settings.hidden_width)
        for branch, vectors in ((classifier.audio, fitted.audio), (classifier.text, fitted.text)):
            if branch:
                branch[0].measure(vectors)
    if not any(parameter.requires_grad for parameter in classifier.parameters()):
        return classifier.eval()
    if kind == "to":
        assert fitted.text is not None and validating.text is not None
        fitted, validating = fitted[~fitted.text[:, 0].isnan()], validating[~validating.text[:, 0].isnan()]
    steps_per_pass = -(-len(fitted) // settings.batch_size)

    def loss_at(step: int) -> Tensor:
        done, batch = divmod(step, steps_per_pass)
        order = torch.randperm(len(fitted), generator=torch.Generator().manual_seed(settings.seed * 7919 + done))
        return loss_on(classifier, fitted[order[batch::steps_per_pass]])

    def validate() -> float:
        if not settings.patience:
            return -loss_on(classifier, validating).item()
        return ((classifier(validating.audio, validating.text) > 0) == validating.terminal.bool()).float().mean().item()

    if settings.patience:
        steps, every = round(settings.epochs * steps_per_pass), steps_per_pass
    else:
        steps = max(LEAST_STEPS, PASSES_PER_EPOCH * steps_per_pass)
        every = steps // 12
    fit(classifier, loss_at, validate, Schedule(steps, settings.learning_rate, every, settings.seed, settings.patience))
    return classifier


def fusion_of(kind: str, audio_only: Classifier, text_only: Classifier) -> Classifier:
    """Late or average fusion, on frozen copies of two fitted classifiers."""
    fusion = Classifier(kind, 1, 1, audio_only.hidden_width)
    fusion.audio, fusion.text = (copy.deepcopy(b).requires_grad_(False) for b in (audio_only.audio, text_only.text))
    return fusion
