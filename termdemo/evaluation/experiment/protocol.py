"""The paper's cross-validation: every architecture trained on each input and tested on each, one fold at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import joblib
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, train_test_split
from tqdm import tqdm

from termdemo.errors import InputError
from termdemo.scoring.classifier import Classifier
from termdemo.scoring.config import CLASSIFIER_KINDS
from termdemo.training.heads import Examples, fit_classifier
from termdemo.training.settings import Settings

MOST_FOLDS = 10  # By default. The paper has ten shows.
LEAST_OF_A_CLASS = 4  # In each training part, so that its 30% for validation has some.


def make_folds(shows: Sequence[str], terminal: Sequence[bool], count: int | None) -> list[np.ndarray]:
    """The samples that each fold tests on: whole shows."""
    names = sorted(set(shows))
    if len(names) < 2:
        raise InputError(f"The groups with labels are {names}. Cross-validation needs at least two, such as shows.")
    count = min(len(names), MOST_FOLDS) if count is None else count
    if not 2 <= count <= len(names):
        raise InputError(f"--folds is {count}. Give from 2 to {len(names)}, the number of groups.")
    folds = [tested for _, tested in GroupKFold(count).split(shows, groups=shows)]
    for tested in folds:
        others, ends = np.bincount(np.delete(terminal, tested), minlength=2)
        if min(ends, others) < LEAST_OF_A_CLASS:
            raise InputError(
                f"Without group {shows[tested[0]]!r}, {ends} terminal and {others} non-terminal samples are left to "
                f"train on. Each class needs at least {LEAST_OF_A_CLASS}: add groups that have both."
            )
    return folds


@torch.no_grad()
def logits(classifier: Classifier, examples: Examples) -> np.ndarray:
    return classifier(examples.audio, examples.text).numpy()


def run_fold(inputs: Mapping[str, Examples], tested: np.ndarray, settings: Settings) -> np.ndarray:
    """Whether each tested sample is got right, as [model, test input, training input, sample]."""
    terminal = next(iter(inputs.values())).terminal.numpy().astype(bool)
    rest = np.delete(np.arange(len(terminal)), tested)
    fitted, validating = train_test_split(
        rest, test_size=settings.validation_share, stratify=terminal[rest], random_state=settings.seed
    )
    right = np.zeros((len(CLASSIFIER_KINDS), len(inputs), len(inputs), len(tested)), bool)
    models: dict[str, Classifier] = {}
    for column, (name, examples) in enumerate(inputs.items()):
        lessons, checks = examples[fitted], examples[validating]
        if any(part.text is None or part.text.isnan().all() for part in (lessons, checks)):
            raise InputError(f"{name} has no words to train on in one of the folds. Check that the groups hold speech.")
        # ref_auto comes after ref_man and has the same sound, so the same seed would give the same ao again.
        for kind in ("to", "ef") if name == "ref_auto" and models else ("ao", "to", "ef"):
            models[kind] = fit_classifier(kind, lessons, checks, settings)
        # On the samples that they were fitted to, both are nearly perfect, and their mix could not be learned.
        branches = np.column_stack([logits(models[kind], checks) for kind in ("ao", "to")])
        late = LogisticRegression().fit(branches, terminal[validating])
        for row, test in enumerate(inputs.values()):
            found = {kind: logits(model, test[tested]) for kind, model in models.items()}
            branches = np.column_stack([found["ao"], found["to"]])
            found |= {"lf": late.decision_function(branches), "af": branches.mean(1)}
            right[:, row, column] = [(found[kind] >= 0) == terminal[tested] for kind in CLASSIFIER_KINDS]
    return right


def cross_validate(
    inputs: Mapping[str, Examples], folds: Sequence[np.ndarray], runs: int, settings: Settings, cache: joblib.Memory
) -> np.ndarray:
    """[run, model, test input, training input, sample]. Each run of each fold is cached as it ends."""
    # Tensors do not pickle the same way twice, so the cache knows them by their values.
    digest = joblib.hash({name: [*map(np.asarray, (e.audio, e.text, e.terminal))] for name, e in inputs.items()})

    @cache.cache
    def fold_of(digest: str, tested: np.ndarray, settings: Settings) -> np.ndarray:
        return run_fold(inputs, tested, settings)

    right = np.zeros((runs, len(CLASSIFIER_KINDS), len(inputs), len(inputs), sum(map(len, folds))), bool)
    for run, fold in tqdm(list(product(range(runs), range(len(folds)))), "training", mininterval=5, delay=2):
        seed = int(np.random.default_rng([settings.seed, run, fold]).integers(2**31))
        right[run][..., folds[fold]] = fold_of(digest, folds[fold], replace(settings, seed=seed))
    return right
