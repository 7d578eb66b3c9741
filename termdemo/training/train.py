"""`termdemo train`: corpora in, a checkpoint out."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from scipy.special import expit

from termdemo.errors import InputError
from termdemo.scoring.checkpoint import load_encoders, load_model
from termdemo.scoring.classifier import Classifier
from termdemo.scoring.config import ADAPTER_FILE, AUDIO_TUNING_FILE, CLASSIFIER_FILE, TEXT_ONLY_KINDS, Config
from termdemo.scoring.encoders import digest, is_whisper, tuned_whisper_encoder
from termdemo.training import draft
from termdemo.training.adapter import fit_adapter, save_adapter
from termdemo.training.calibration import platt
from termdemo.training.card import model_card
from termdemo.training.corpus import Corpus
from termdemo.training.encoder import tune_encoder
from termdemo.training.features import Features, corpus_fingerprint, fingerprint
from termdemo.training.heads import Examples, fit_classifier
from termdemo.training.pairing import pair_up
from termdemo.training.recordings import load_recordings
from termdemo.training.settings import Settings
from termdemo.training.sources import check_classes, check_disjoint, read_corpus
from termdemo.training.splices import Splicer

VALIDATION_DRAWS = 3


def has_audio(corpus: Corpus) -> bool:
    return any(c.audio and any(u.terminal is not None for u in c.utterances) for c in corpus.conversations)


def has_text(corpus: Corpus) -> bool:
    return any(u.text and u.terminal is not None for c in corpus.conversations for u in c.utterances)


def split_corpora(
    settings: Settings, corpora: Sequence[Corpus], validation: Sequence[str] | None
) -> tuple[list[Corpus], list[Corpus]]:
    """The corpora to fit and to validate on, checked."""
    if validation:
        fitted, validating = list(corpora), [read_corpus(source, "dev") for source in validation]
        check_disjoint(fitted, validating)
    else:
        halves = [corpus.split(settings.validation_share) for corpus in corpora]
        fitted, validating = [half for half, _ in halves], [half for _, half in halves if half.conversations]
    listens = settings.kind not in TEXT_ONLY_KINDS
    for corpus in corpora:
        if not (has_audio(corpus) and settings.kind != "eot") and not (has_text(corpus) and settings.kind != "ao"):
            raise InputError(f"{corpus.name} has no labelled {'audio' if listens else 'text'} for {settings.kind}.")
    if listens and not any(map(has_audio, corpora)):
        raise InputError(f"{settings.kind} needs a corpus with audio. For text alone, train to or eot.")
    for role, side in (("training", fitted), ("validation", validating)):
        check_classes([corpus for corpus in side if has_audio(corpus) or not listens], role)
    return fitted, validating


@dataclass
class Run:
    settings: Settings
    config: Config
    fitted: list[Corpus]
    validating: list[Corpus]
    start: Classifier | None
    cache: Path
    folder: Path  # The draft of the checkpoint.

    def encoder_keys(self) -> tuple[str, str]:
        tuning, adapter = (digest(*self.folder.glob(name)) for name in (AUDIO_TUNING_FILE, ADAPTER_FILE))
        config = self.config
        audio = fingerprint(config.audio_encoder, config.audio_layers, config.audio_pooling, tuning)
        return audio, fingerprint(config.text_encoder, adapter)

    def progress_folder(self) -> Path:
        """Only the very same run resumes."""
        corpora = [corpus_fingerprint(corpus) for corpus in (*self.fitted, *self.validating)]
        folder = self.cache / f"run-{fingerprint(self.settings, corpora, self.encoder_keys())}"
        folder.mkdir(exist_ok=True)
        return folder

    def adapter(self) -> tuple[np.ndarray, np.ndarray]:
        """The score stays the published one, so calibration only places the threshold."""
        settings = replace(self.settings, text_encoder=str(self.config.text_encoder))
        start = self.folder if self.config.text_adapted else None
        model, logits, truth = fit_adapter(self.fitted, self.validating, settings, start, self.progress_folder())
        save_adapter(model, self.folder)
        scale, shift = platt(logits, truth)
        threshold = round(float(expit(-shift / scale).clip(0.01, 0.99)), 2)
        self.config = replace(self.config, threshold=threshold, text_adapted=True)
        return expit(logits), truth

    def tune(self) -> Classifier:
        source, file = str(self.config.audio_encoder), self.folder / AUDIO_TUNING_FILE
        if not is_whisper(source):
            raise InputError(f"Only a Whisper encoder can be tuned, and {source} is not one.")
        encoder = tuned_whisper_encoder(source, file if self.config.audio_tuned else None)
        torch.manual_seed(self.settings.seed)
        head = self.start or Classifier("ao", encoder.width, 0, self.config.hidden_width)
        fitted = Splicer([(load_recordings(corpus), corpus.passes) for corpus in self.fitted if has_audio(corpus)])
        validating = [Splicer([(load_recordings(corpus), 1)]) for corpus in self.validating if has_audio(corpus)]
        factors = tune_encoder(encoder, head, fitted, validating, self.settings, self.progress_folder())
        for name, earlier in (load_file(file) if self.config.audio_tuned else {}).items():
            factors[name] = torch.cat([earlier, factors[name]], int(name.endswith(".up")))  # Their products add up.
        save_file({name: factor.half() for name, factor in factors.items()}, file)
        self.config = replace(self.config, audio_tuned=True)
        return head.cpu()

    def classifier(self) -> tuple[np.ndarray, np.ndarray]:
        settings, kind = self.settings, self.settings.kind
        classifier = self.tune() if settings.tune_encoder else None
        audio, text = load_encoders(self.config, self.folder)
        audio_key, text_key = self.encoder_keys()
        features = Features(self.cache, audio, audio_key, text, text_key, settings.augment, settings.seed)

        def examples(corpora: Sequence[Corpus], draws: float, written_draws: float) -> list[Examples | None]:
            heard = [corpus for corpus in corpora if has_audio(corpus) and (audio or not has_text(corpus))]
            written = [corpus for corpus in corpora if text and written_draws and has_text(corpus)]
            groups = (
                [features.heard(corpus, draws) for corpus in heard],
                [features.written(corpus, written_draws * corpus.passes) for corpus in written],
            )
            return [Examples.joined(group) if group else None for group in groups]

        checks = [replace(corpus, passes=min(1, corpus.passes)) for corpus in self.validating]
        validating = Examples.joined([x for x in examples(checks, VALIDATION_DRAWS if audio else 1, not audio) if x])
        if not classifier:
            draws = 1 if settings.patience else settings.epochs
            heard, written = examples(self.fitted, draws, draws)
            if heard and audio and text and settings.augment:
                fitted = pair_up(heard, written, settings.seed)
            else:
                fitted = Examples.joined([x for x in (heard, None if audio else written) if x])
            classifier = fit_classifier(kind, fitted, validating, settings, self.start)

        judged = validating[validating.judged]
        with torch.no_grad():
            logits = classifier(judged.audio, judged.text).numpy()
        scale, shift = platt(logits, judged.terminal.numpy())
        classifier.calibration.copy_(torch.tensor([scale, shift]))
        weights = {name: w.half() if w.ndim > 1 else w for name, w in classifier.state_dict().items()}
        save_file(weights, self.folder / CLASSIFIER_FILE)
        return expit(scale * logits + shift), judged.terminal.numpy()


def train(
    settings: Settings,
    sources: Sequence[str],
    out: Path,
    validation: Sequence[str] | None = None,
    start: str | None = None,
    cache: Path | None = None,
    overwrite: bool = False,
) -> None:
    draft.check_destination(out, overwrite)
    corpora = [read_corpus(source) for source in sources]
    fitted, validating = split_corpora(settings, corpora, validation)
    classifier = None
    if start:
        model = load_model(start)
        if model.kind != settings.kind:
            raise InputError(f"{start} is of the kind {model.kind}, so it cannot start {settings.kind}.")
        settings = replace(settings, audio_encoder=start, text_encoder=start)
        if model.classifier:
            classifier = copy.deepcopy(model.classifier).cpu().requires_grad_(True)
            classifier.calibration.copy_(torch.tensor([1.0, 0.0]))
            settings = replace(settings, hidden_width=classifier.hidden_width)
    cache = cache or out.resolve().with_name(f"{out.resolve().name}.training")
    folder = cache / f"draft-{fingerprint(out.resolve())}"
    run = Run(settings, draft.begin(settings, folder), fitted, validating, classifier, cache, folder)
    p, truth = run.adapter() if settings.kind == "eot" else run.classifier()
    read = {c.language for corpus in fitted for c in corpus.conversations if c.language and run.config.text_encoder}
    config = replace(run.config, languages=tuple(sorted(read | set(run.config.languages))))
    (folder / "README.md").write_text(model_card(config, settings, corpora, p, truth), encoding="utf-8")
    draft.check_destination(out, overwrite)
    draft.finish(config, folder, out)
