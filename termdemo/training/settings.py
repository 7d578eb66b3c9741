"""What `termdemo train` can be told, with the defaults for each kind of model and the presets."""

from dataclasses import dataclass
from typing import Any

from termdemo.errors import InputError
from termdemo.scoring.config import CHAT_MODEL, WHISPER_ENCODER

ATTENTION_MODULES = ("q_proj", "k_proj", "v_proj", "o_proj")


@dataclass(frozen=True)
class Settings:
    kind: str
    audio_encoder: str = "ao"  # A pretrained model, or a checkpoint whose tuned encoder is to be used.
    text_encoder: str = "eot"
    audio_layers: int | None = None  # This and the next are for wav2vec2.
    audio_pooling: str = "mean"
    tune_encoder: bool = False
    augment: bool = True
    epochs: float = 1
    learning_rate: float = 1e-3
    batch_size: int = 256
    hidden_width: int = 256
    patience: int | None = None  # With it, validation is on accuracy after each epoch, as in the paper.
    validation_share: float = 0.1
    seed: int = 0
    lora_modules: tuple[str, ...] = (*ATTENTION_MODULES, "gate_proj", "up_proj", "down_proj")
    lora_depth: float = 2 / 3  # The share of layers, from the top, that are adapted: the rest need no gradients.
    lora_dropout: float = 0.0
    truncate: bool = False

    def __post_init__(self) -> None:
        for name in ("epochs", "learning_rate", "batch_size", "hidden_width", "validation_share"):
            if not 0 < getattr(self, name) < (1 if name == "validation_share" else float("inf")):
                raise InputError(f"The {name.replace('_', ' ')} of {getattr(self, name)} is out of range.")


ADAPTER_DEFAULTS: dict[str, Any] = {"text_encoder": CHAT_MODEL, "learning_rate": 6e-4, "batch_size": 2}
TUNING_DEFAULTS: dict[str, Any] = {"audio_encoder": WHISPER_ENCODER, "learning_rate": 6e-4, "batch_size": 4}
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "audio_encoder": "facebook/wav2vec2-base",
        "text_encoder": "flaubert/flaubert_base_cased",
        "augment": False,
        "epochs": 100,
        "batch_size": 64,
        "patience": 5,
        "validation_share": 0.3,
    },
    "published": {
        "epochs": 3,
        "learning_rate": 2e-4,
        "batch_size": 32,
        "lora_modules": ATTENTION_MODULES,
        "lora_depth": 1.0,
        "lora_dropout": 0.05,
        "truncate": True,
    },
}


def settings_for(kind: str, preset: str | None = None, **overrides: Any) -> Settings:
    """The kind's defaults, then the preset, then those overrides that are not None."""
    if preset and (preset == "published") != (kind == "eot"):
        raise InputError(f"The preset {preset} is not for {kind}: use published for eot, and paper for a classifier.")
    given = {name: value for name, value in overrides.items() if value is not None}
    if given.get("tune_encoder") and kind != "ao":
        raise InputError("Only ao tunes the audio encoder. Train that first, then give it as --audio-encoder.")
    defaults = ADAPTER_DEFAULTS if kind == "eot" else TUNING_DEFAULTS if given.get("tune_encoder") else {}
    return Settings(kind, **{**defaults, **(PRESETS[preset] if preset else {}), **given})
