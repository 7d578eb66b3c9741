"""What `termdemo train` can be told, with the defaults for each kind of model and the presets."""

from dataclasses import dataclass

ATTENTION_MODULES = ("q_proj", "k_proj", "v_proj", "o_proj")


@dataclass(frozen=True)
class Settings:
    kind: str
    audio_encoder: str = "openai/whisper-base"
    text_encoder: str = "eot"
    epochs: float = 1
    learning_rate: float = 1e-3
    batch_size: int = 256
    validation_share: float = 0.1
    seed: int = 0
    lora_modules: tuple[str, ...] = (*ATTENTION_MODULES, "gate_proj", "up_proj", "down_proj")
    lora_depth: float = 2 / 3  # The share of layers, from the top, that are adapted: the rest need no gradients.
    lora_dropout: float = 0.0
    truncate: bool = False
