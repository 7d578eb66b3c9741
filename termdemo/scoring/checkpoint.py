"""One loader for a built-in name, a Hub id or a folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from termdemo.caching import load_once
from termdemo.catalogue import locate
from termdemo.errors import ModelError
from termdemo.hardware import best_device
from termdemo.scoring.classifier import Classifier
from termdemo.scoring.config import AUDIO_TUNING_FILE, CLASSIFIER_FILE, Config, read_config
from termdemo.scoring.encoders import AudioEncoder, TextEncoder, load_audio_encoder, load_text_encoder
from termdemo.scoring.prompt import END_OF_TURN, Passages

POINTS_AT_ONCE = 4096  # The hidden layers of two hours at once would take 0.3 GB.


@dataclass(frozen=True, eq=False)
class Model:
    """Scores in two steps. A *part* is what it makes of an audio or a text vector alone: small enough to keep for
    every point of a long recording, until the other part is known."""

    name: str
    kind: str
    threshold: float
    languages: tuple[str, ...]
    audio_encoder: AudioEncoder | None
    text_encoder: Any
    classifier: Classifier | None  # The end-of-turn model has none.

    def reads(self, language: str | None) -> bool:
        return bool(self.text_encoder) and (not self.languages or language in (None, *self.languages))

    @torch.inference_mode()
    def audio_parts(self, vectors: Tensor) -> Tensor:
        assert self.classifier
        return self.classifier.audio(vectors).cpu()

    @torch.inference_mode()
    def text_parts(self, vectors: Tensor) -> Tensor:
        if self.classifier:
            return self.classifier.text(vectors).cpu()
        return self.text_encoder.end_of_turn(vectors)[:, None].cpu()

    def wordless_part(self) -> Tensor:
        """[1, part]: fusion goes on without words, and a text-only model has no score."""
        if not self.audio_encoder:
            return torch.full((1, 1), torch.nan)
        return self.text_parts(torch.full((1, self.text_encoder.width), torch.nan, device=best_device()))

    @torch.inference_mode()
    def probabilities(self, *parts: Tensor) -> Tensor:
        """The audio part, then the text part, of those that it has: [point, part] to [point]."""
        if not self.classifier:
            return parts[0][:, 0].sigmoid()
        pieces = zip(*(part.split(POINTS_AT_ONCE) for part in parts), strict=True)
        logits = [self.classifier.fuse(torch.cat(piece, -1).to(best_device())) for piece in pieces]
        return torch.cat(logits).cpu().sigmoid()

    def score_words(self, passages: Passages) -> Tensor:
        return self.probabilities(self.text_parts(self.text_encoder.encode(passages)))


def load_encoders(config: Config, folder: Path) -> tuple[AudioEncoder | None, TextEncoder | None]:
    audio = text = None
    if config.audio_encoder:
        tuning = folder / AUDIO_TUNING_FILE if config.audio_tuned else None
        audio = load_audio_encoder(config.audio_encoder, tuning, config.audio_layers, config.audio_pooling)
    if config.text_encoder:
        text = load_text_encoder(config.text_encoder, folder if config.text_adapted else None)
    return audio, text


def read_model(name: str, folder: Path) -> Model:
    config = read_config(folder, name)
    try:
        audio, text = load_encoders(config, folder)
        classifier = None
        if config.kind != "eot":
            widths = (encoder.width if encoder else 0 for encoder in (audio, text))
            classifier = Classifier(config.kind, next(widths), next(widths), config.hidden_width)
            classifier.load_state_dict(load_file(folder / CLASSIFIER_FILE))
            classifier.requires_grad_(False).eval().to(best_device())
        elif getattr(text, "end_token", None) is None:
            raise ValueError(f"its base is not a chat model with {END_OF_TURN}")
    except ModelError as error:
        raise ModelError(f"Model {name} needs its pretrained encoder: {error}") from error
    except (OSError, SafetensorError, RuntimeError, ValueError, KeyError, AttributeError, ImportError) as error:
        cause = " ".join(str(error).split())[:160]
        if isinstance(error, ImportError):
            raise ModelError(f"Model {name} needs a library that is missing or broken ({cause}).") from error
        raise ModelError(
            f"Model {name} is cut short or of another architecture ({cause}). Copy or download it again."
        ) from error
    return Model(name, config.kind, config.threshold, config.languages, audio, text, classifier)


def load_model(name: str) -> Model:
    folder = locate(name)
    written = tuple(sorted(file.stat().st_mtime_ns for file in folder.glob("*.safetensors")))  # It may be retrained.
    return load_once(("model", name, folder, written), lambda: read_model(name, folder))
