"""A checkpoint's files, and its `config.json`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from termdemo.errors import ModelError

FORMAT = "termdemo"
FORMAT_VERSION = 1
CONFIG_FILE = "config.json"
CLASSIFIER_FILE = "model.safetensors"
AUDIO_TUNING_FILE = "audio_tuning.safetensors"
ADAPTER_CONFIG_FILE, ADAPTER_FILE = "adapter_config.json", "adapter_model.safetensors"
CHECKPOINT_FILES = (CONFIG_FILE, CLASSIFIER_FILE, AUDIO_TUNING_FILE, ADAPTER_CONFIG_FILE, ADAPTER_FILE, "README.md")

CLASSIFIER_KINDS = ("ao", "to", "ef", "lf", "af")
WHISPER_ENCODER, CHAT_MODEL = "openai/whisper-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
KINDS = (*CLASSIFIER_KINDS, "eot")
TEXT_ONLY_KINDS = ("to", "eot")
BARE_ADAPTER_THRESHOLD = 0.3  # The published adapter's useful thresholds lie from 0.14 to 0.5.


@dataclass(frozen=True)
class Config:
    kind: str
    threshold: float = 0.5
    languages: tuple[str, ...] = ()  # Those whose words it was trained to read; none if that is not known.
    audio_encoder: str | None = None
    audio_tuned: bool = False
    audio_layers: int | None = None  # This and the next are for wav2vec2.
    audio_pooling: str = "mean"
    text_encoder: str | None = None
    text_adapted: bool = False
    hidden_width: int = 256

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"


def read_config(folder: Path, name: str) -> Config:
    """A peft adapter that has no config of ours is taken as an English end-of-turn model."""
    try:
        if not (folder / CONFIG_FILE).exists() and not (folder / CLASSIFIER_FILE).exists():
            base = json.loads((folder / ADAPTER_CONFIG_FILE).read_bytes())["base_model_name_or_path"]
            return Config("eot", BARE_ADAPTER_THRESHOLD, ("en",), text_encoder=base, text_adapted=True)
        fields = json.loads((folder / CONFIG_FILE).read_bytes())
        if fields.pop("format", None) != FORMAT:
            raise ModelError(f"Model {name} is of another architecture. Give a termdemo checkpoint or a peft adapter.")
        if (version := fields.pop("format_version")) > FORMAT_VERSION:
            raise ModelError(
                f"Model {name} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade termdemo."
            )
        config = Config(**{**fields, "languages": tuple(fields["languages"])})
    except FileNotFoundError as error:
        raise ModelError(f"Model {name} has no {CONFIG_FILE}. Give the folder that `termdemo train` wrote.") from error
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"Model {name} has a damaged config ({error}). Copy or download it again.") from error
    if config.kind not in KINDS:
        raise ModelError(f"Model {name} is of an unknown kind, {config.kind!r}. Upgrade termdemo.")
    return config
