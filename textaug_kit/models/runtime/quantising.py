"""Put a CTranslate2 model's matrices in int8, with less error than the library's own scaling."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_SHIFTED = 0.65  # how much of a channel's size `smooth` moves: SmoothQuant's alpha


def quantise(spec: Any) -> None:
    """Turns every matrix of the converter's layers into int8."""
    from ctranslate2.specs import LayerSpec

    if hasattr(spec, "weight_scale"):
        spec.weight, spec.weight_scale = int8_rows(np.asarray(spec.weight))
    for part in vars(spec).values():
        for layer in part if isinstance(part, list) else [part]:
            if isinstance(layer, LayerSpec):
                quantise(layer)


def int8_rows(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix in int8, and the factor by which each row was multiplied.

    Without VNNI, an x86 processor multiplies two neighbouring weights by inputs of up to 255 and
    adds the products in 16 bits. CTranslate2's own scaling lets that sum saturate, which can turn
    a model's text into gibberish. Here no two neighbours add up to more than 128, so it cannot.

    >>> int8_rows(np.array([[1.0, 1.0], [1.0, -1.0]]))[0].tolist()
    [[64, 64], [127, -127]]
    """
    pairs = np.abs(weights[:, 1:] + weights[:, :-1]).max(axis=1, initial=1e-30)
    scales = (127 / np.maximum(pairs, np.abs(weights).max(axis=1))).astype(np.float32)
    return np.rint(weights * scales[:, None]).astype(np.int8), scales


@contextmanager
def watching(model: Any) -> Iterator[dict[int, Any]]:
    """Notes the peak of each channel that leaves a norm or enters a matrix, by weights' address."""
    peaks: dict[int, Any] = {}

    def note(layer: Any, given: Any, made: Any) -> None:
        values = made if layer.weight.ndim == 1 or not given else given[0]
        if getattr(values, "ndim", 0) > 1 and values.is_floating_point():
            found, key = values.abs().flatten(0, -2).amax(dim=0).cpu(), layer.weight.data_ptr()
            peaks[key] = found.maximum(peaks.get(key, found))

    weighted = (layer for layer in model.modules() if getattr(layer, "weight", None) is not None)
    hooks = [layer.register_forward_hook(note) for layer in weighted]
    try:
        yield peaks
    finally:
        for hook in hooks:
            hook.remove()


def smooth(stack: Any, peaks: dict[int, Any]) -> None:
    """Moves the size of outlying channels from a pre-norm stack's activations into its weights.

    One large channel would leave int8 too few levels for all the others. This is SmoothQuant (Xiao
    et al. 2023), calibrated on a few sentences. In exact arithmetic it changes nothing.
    """

    def shift(watched: Any, readers: list[Any]) -> Any:
        peak = peaks[watched.data_ptr()].clamp(min=1e-3)
        size = sum(reader.weight.abs().amax(dim=0).clamp(min=1e-3) for reader in readers)
        factors = peak**_SHIFTED / size ** (1 - _SHIFTED)
        for reader in readers:
            reader.weight = reader.weight * factors
        return factors

    def after_norm(part: Any, readers: list[Any]) -> None:
        norm = getattr(part, "layer_norm", None)
        # Gemma's norms multiply by 1 + gamma, which a factor on gamma would not scale.
        if norm is None or getattr(norm, "layer_norm_use_residual", None) is True:
            return
        if norm.gamma.data_ptr() in peaks:
            factors = shift(norm.gamma, readers)
            norm.gamma = norm.gamma / factors
            if hasattr(norm, "beta"):
                norm.beta = norm.beta / factors

    if hasattr(stack, "projection"):
        after_norm(stack, [stack.projection])
    for layer in stack.layer:
        if attention := getattr(layer, "self_attention", None):
            after_norm(attention, attention.linear[:1])
        ffn, ungated = layer.ffn, getattr(layer.ffn, "linear_0_noact", None)
        after_norm(ffn, [ffn.linear_0, ungated] if ungated else [ffn.linear_0])
        if ungated and not ungated.has_bias() and ffn.linear_1.weight.data_ptr() in peaks:
            ungated.weight = ungated.weight / shift(ffn.linear_1.weight, [ffn.linear_1])[:, None]
