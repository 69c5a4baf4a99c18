"""Faster float32 inference on CPUs. It imports torch, so import it only where a model loads."""

import platform
from typing import Any

import torch

# With fewer rows than this, converting the input costs more than the product saves.
_WORTHWHILE_ROWS = 64


class _OneDnnLinear(torch.nn.Linear):
    def forward(self, rows: Any) -> Any:
        suits = rows.dtype == self.weight.dtype == torch.float32 and rows.device.type == "cpu"
        training = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")
        if training or not suits or rows.numel() < _WORTHWHILE_ROWS * self.in_features:
            return super().forward(rows)
        return super().forward(rows.contiguous().to_mkldnn()).to_dense()


def use_onednn(model: Any) -> None:
    """Sends the linear layers through oneDNN. On AMD, torch's default is half as fast."""
    if torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64"):
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                layer.__class__ = _OneDnnLinear
