"""Sentence vectors from a frozen encoder."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from textaug_kit.models.loading import load
from textaug_kit.models.runtime.batching import text_batches
from textaug_kit.models.runtime.memo import Memo

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_VECTORS: Memo[np.ndarray] = Memo(100_000)  # about 180 MB when full of MiniLM's vectors


def embed(texts: Iterable[str], model: str = ENCODER) -> np.ndarray:
    """One float32 row of unit length a text: the mean of its token vectors.

    A long text is read in windows, and every token counts alike. Recent texts are remembered.
    """
    texts = [texts] if isinstance(texts, str) else list(texts)
    if not texts:
        return np.zeros((0, load(model)[1].config.hidden_size), dtype=np.float32)
    return np.stack(_VECTORS.results(str(model), texts, lambda new: _encode(new, model)))


def _encode(texts: list[str], name: str) -> list[np.ndarray]:
    # Each row is an array of its own, so that remembering one does not keep the whole matrix.
    return [row / np.linalg.norm(row) for row in summed_states(texts, *load(name))]


def summed_states(texts: Sequence[str], tokenizer: Any, model: Any) -> np.ndarray:
    """The sum of each text's token vectors, over all of its windows."""
    import torch

    sums = np.zeros((len(texts), model.config.hidden_size), dtype=np.float32)
    with torch.inference_mode():
        for owners, inputs, _ in text_batches(texts, tokenizer, model):
            states = model(**inputs).last_hidden_state.float() * inputs["attention_mask"][..., None]
            np.add.at(sums, owners, states.sum(dim=1).cpu().numpy())
    return sums


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each row scaled to unit length, unless it is zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
