"""Frozen linear layers that pass gradients on at the speed of inference."""

from functools import partial
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from termdemo.accelerate import FastLinear


class FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, onward: FastLinear, back: FastLinear, x: Tensor) -> Tensor:
        context.back = back
        return onward(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, context.back(gradient.contiguous())


def accelerate_frozen(module: nn.Module) -> None:
    """The layers stay where they are, so peft still finds and saves its own."""
    for layer in module.modules():
        if isinstance(layer, LoraLayer):  # It would copy each input to fp32, for autocast to copy it back.
            layer.cast_input_dtype_enabled = False
        if isinstance(layer, nn.Linear) and not layer.weight.requires_grad:
            products = FastLinear(layer.weight, layer.bias), FastLinear(layer.weight.T)
            layer.forward = partial(FrozenProduct.apply, *products)  # type: ignore[method-assign]
