"""Linear layers for inference only: in the fastest type, with their weights laid out once for the processor."""

import torch
from torch import Tensor, nn

from termdemo.hardware import best_device, compute_dtype

USUAL_ROWS = 16  # oneDNN picks a layout for this many rows; it serves any number.


class FastLinear(nn.Module):
    """Takes any floating type and returns the compute type."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.dtype, device = compute_dtype(), best_device()
        self.packed = device.type == "cpu" and torch.backends.mkldnn.is_available()
        weight = weight.detach().to(device, self.dtype).contiguous()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_ROWS) if self.packed else weight
        self.bias = None if bias is None else bias.detach().to(device, self.dtype)

    def forward(self, x: Tensor) -> Tensor:
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(x.to(self.dtype), self.weight, self.bias, "none", [], "")
        return nn.functional.linear(x.to(self.dtype), self.weight, self.bias)


def accelerate(module: nn.Module) -> nn.Module:
    """Replace every linear layer, in place, and move the rest to the device. Norms and residuals stay in fp32."""
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, FastLinear(child.weight, child.bias))
    return module.requires_grad_(False).eval().to(best_device())
