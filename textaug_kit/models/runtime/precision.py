"""Use bfloat16 where the processor has it, which runs an encoder several times as fast."""

from copy import deepcopy
from typing import Any

from textaug_kit.models.loading import device


def has_bfloat16() -> bool:
    """Whether the device multiplies in bfloat16 natively. Emulating it is slower than float32."""
    import torch

    if device() == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # The check is private to torch, so a version without it gets float32.
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def fast_copy(model: Any) -> Any:
    """A copy for inference, in bfloat16 if that is faster here."""
    model = deepcopy(model).eval()
    return model.bfloat16() if has_bfloat16() else model


def mixed_precision() -> Any:
    """A context in which a float32 model multiplies in bfloat16, if that is faster here."""
    import torch

    return torch.autocast(device(), dtype=torch.bfloat16, enabled=has_bfloat16())
