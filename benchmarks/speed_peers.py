"""The peers of the speed benchmark, each used as its own documentation shows."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import peft
import torch
import transformers
import whisper
from huggingface_hub import cached_assets_path

from termdemo.catalogue import locate
from termdemo.hardware import best_device, on_gpu
from termdemo.hub import fetch
from termdemo.transcript import whisper_source
from termdemo.whisper_weights import load_stock_model

BATCH_WINDOWS = 16
END_OF_TURN = "<|im_end|>"


@cache
def stock_whisper() -> Callable[..., str]:
    model = load_stock_model(whisper_source()).to(best_device())

    def transcribe(samples: np.ndarray, **options: object) -> str:
        torch.manual_seed(0)  # It samples when greedy decoding fails.
        return whisper.transcribe(model, samples, fp16=on_gpu(), **options)["text"]

    return transcribe


def converted_whisper() -> Path:
    """The same weights for CTranslate2, kept in the Hub's cache of derived files."""
    from ctranslate2.converters import TransformersConverter

    source = fetch(whisper_source())
    folder = cached_assets_path("termdemo", "ctranslate2", whisper_source()) / source.name
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            converter = TransformersConverter(str(source), copy_files=["tokenizer.json", "preprocessor_config.json"])
            Path(converter.convert(f"{scratch}/model")).rename(folder)
    return folder


def faster_whisper(threads: int) -> Callable[[np.ndarray], list]:
    """Greedy, as ours is: its default of five beams is slower."""
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    model = WhisperModel(str(converted_whisper()), best_device().type, compute_type="int8", cpu_threads=threads)
    pipeline = BatchedInferencePipeline(model)
    options = {"word_timestamps": True, "beam_size": 1, "batch_size": BATCH_WINDOWS}
    return lambda samples: list(pipeline.transcribe(samples, **options)[0])


@cache
def published_score() -> Callable[[str], float]:
    """The end-of-turn adapter's published steps, in fp32, with the weights of our `eot`."""
    adapter = str(locate("eot"))
    base = str(fetch(peft.PeftConfig.from_pretrained(adapter).base_model_name_or_path))
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    model = transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
    model = peft.PeftModel.from_pretrained(model, adapter).eval().to(best_device())

    @torch.inference_mode()
    def score(text: str) -> float:
        prompt = tokenizer.apply_chat_template([{"role": "user", "content": text}], tokenize=False)
        tokens = tokenizer(prompt.rpartition(END_OF_TURN)[0], add_special_tokens=False, return_tensors="pt")
        logits = model(**tokens.to(best_device())).logits[0, -1]
        return logits.softmax(-1)[tokenizer.convert_tokens_to_ids(END_OF_TURN)].item()

    return score
