"""Where the models run and at what precision, chosen by what the hardware has."""

import os
from functools import cache

import torch

from termdemo.errors import InputError

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16}


@cache
def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def on_gpu() -> bool:
    return best_device().type == "cuda"


def compute_dtype() -> torch.dtype:
    """The type of matrix products. bf16 is about 4x as fast as fp32 with instructions for it, and slower without."""
    if wanted := os.environ.get("TERMDEMO_PRECISION"):
        if wanted not in PRECISIONS:
            raise InputError(f"TERMDEMO_PRECISION is {wanted!r}: use fp32 or bf16, or unset it.")
        return PRECISIONS[wanted]
    if on_gpu():
        native = torch.cuda.get_device_capability() >= (8, 0)
    else:  # The second check honours ONEDNN_MAX_CPU_ISA.
        native = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision() -> torch.autocast:
    """For training, where the weights must stay as they are."""
    return torch.autocast(best_device().type, torch.bfloat16, enabled=compute_dtype() == torch.bfloat16)
