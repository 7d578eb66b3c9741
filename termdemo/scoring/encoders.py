"""Pretrained encoders with a checkpoint's changes merged in. Models whose encoders are the same share one copy."""

import hashlib
import json
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors.torch import load_file
from torch import Tensor

from termdemo.accelerate import accelerate
from termdemo.caching import load_once
from termdemo.hub import SAFE_FILES, fetch
from termdemo.scoring.causal_encoder import CausalEncoder
from termdemo.scoring.config import ADAPTER_CONFIG_FILE, ADAPTER_FILE
from termdemo.scoring.prompt import Passages
from termdemo.scoring.windowed_encoder import WindowedEncoder
from termdemo.whisper_weights import load_encoder


class AudioEncoder(Protocol):
    width: int

    def encode(self, samples: Tensor, past: Any, wanted: Tensor) -> tuple[Tensor, Any]: ...


class TextEncoder(Protocol):
    width: int

    def encode(self, passages: Passages) -> Tensor: ...


def digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def is_whisper(source: str) -> bool:
    return json.loads((fetch(source, ["config.json"]) / "config.json").read_bytes()).get("model_type") == "whisper"


def load_pretrained(auto_class: str, source: str, **options: Any) -> Any:
    """With a repo's own code never run, and pickled weights read by torch's weights-only loader."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = fetch(source)
    if not any(folder.glob("*.safetensors")):  # The paper's encoders are older than that format.
        folder = fetch(source, (*SAFE_FILES, "pytorch_model.bin"))
    # By default, transformers would download compiled kernels from the Hub and run them.
    options |= {"trust_remote_code": False, "use_kernels": False}
    return getattr(transformers, auto_class).from_pretrained(folder, **options)


def tuned_whisper_encoder(source: str, tuning: Path | None) -> CausalEncoder:
    whisper = load_encoder(source)
    factors = load_file(tuning) if tuning else {}
    for name in {key.rpartition(".")[0] for key in factors}:
        whisper.get_submodule(name).weight += factors[f"{name}.up"].float() @ factors[f"{name}.down"].float()
    return CausalEncoder(whisper)


def load_audio_encoder(
    source: str, tuning: Path | None = None, layers: int | None = None, pooling: str = "mean"
) -> AudioEncoder:
    def load() -> Any:
        if is_whisper(source):
            return accelerate(tuned_whisper_encoder(source, tuning))
        return WindowedEncoder(load_pretrained("AutoModel", source, dtype=torch.float32), layers, pooling)

    return load_once(("audio", source, tuning and digest(tuning), layers, pooling), load)


def with_adapter(base: Any, folder: Path) -> Any:
    """peft alone would only warn of missing weights, and go on with an untrained adapter."""
    import peft

    config = peft.LoraConfig.from_pretrained(str(folder))
    config.base_model_name_or_path = base.name_or_path  # Its local folder, of which peft would warn.
    model = peft.get_peft_model(base, config)
    weights = load_file(folder / ADAPTER_FILE)
    if missing := peft.get_peft_model_state_dict(model, save_embedding_layers=False).keys() - weights.keys():
        raise ValueError(f"the adapter lacks {len(missing)} of its weights")
    loaded: Any = peft.set_peft_model_state_dict(model, weights)
    if unused := loaded.unexpected_keys:
        raise ValueError(f"the adapter has {len(unused)} weights that its base lacks")
    return model


def load_text_encoder(source: str, adapter: Path | None = None) -> TextEncoder:
    """`adapter` is the folder of a peft adapter."""

    def load() -> TextEncoder:
        from termdemo.scoring.language_model import LanguageModelEncoder
        from termdemo.scoring.masked_encoder import MaskedEncoder

        tokenizer = load_pretrained("AutoTokenizer", source)
        if not tokenizer.chat_template:
            return MaskedEncoder(load_pretrained("AutoModel", source, dtype=torch.float32), tokenizer)
        model = load_pretrained("AutoModelForCausalLM", source, dtype=torch.float32)
        return LanguageModelEncoder(with_adapter(model, adapter).merge_and_unload() if adapter else model, tokenizer)

    return load_once(("text", source, adapter and digest(adapter / ADAPTER_CONFIG_FILE, adapter / ADAPTER_FILE)), load)
