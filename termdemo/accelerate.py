"""Linear layers for inference only: in the fastest type, with their weights laid out once for the processor."""

import re
from typing import Any

import torch
from torch import Tensor, nn

from termdemo.hardware import best_device, compute_dtype

USUAL_ROWS = 16  # oneDNN picks a layout for this many rows; it serves any number.


class FastLinear(nn.Module):
    """Takes any floating type and returns the compute type, or fp32 if it must be `exact`."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, exact: bool = False) -> None:
        super().__init__()
        self.dtype, device = torch.float32 if exact else compute_dtype(), best_device()
        self.packed = device.type == "cpu" and torch.backends.mkldnn.is_available()
        weight = weight.detach().to(device, self.dtype).contiguous()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_ROWS) if self.packed else weight
        self.bias = None if bias is None else bias.detach().to(device, self.dtype)

    def forward(self, x: Tensor) -> Tensor:
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(x.to(self.dtype), self.weight, self.bias, "none", [], "")
        return nn.functional.linear(x.to(self.dtype), self.weight, self.bias)


def accelerate(module: nn.Module, exact: str | None = None) -> nn.Module:
    """Replace every linear layer, in place, and move the rest to the device. Norms and residuals stay in fp32, and so
    do the layers in whose names the pattern `exact` is found."""
    for name in [name for name, layer in module.named_modules() if isinstance(layer, nn.Linear)]:
        layer: Any = module.get_submodule(name)
        module.set_submodule(name, FastLinear(layer.weight, layer.bias, bool(exact and re.search(exact, name))))
    return module.requires_grad_(False).eval().to(best_device())
