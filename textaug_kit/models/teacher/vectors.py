"""A teacher's sentence vectors. Its encoders are large, so they run fast and are kept on disk."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from textaug_kit.models.encoder import ENCODER, embed, summed_states, unit_rows
from textaug_kit.models.loading import load, load_tokenizer
from textaug_kit.models.runtime.cache import cached, model_key
from textaug_kit.models.runtime.memo import Memo
from textaug_kit.models.runtime.precision import fast_copy

_VECTORS: Memo[np.ndarray] = Memo(50_000)


def teacher_vectors(texts: Sequence[str], model: str) -> np.ndarray:
    """As `embed`, in half precision. An E5 model gets the prefix that it was trained with."""
    if model == ENCODER:  # The learners and filters read the same texts with it.
        return embed(texts)
    prefix = "query: " if "e5" in Path(model).name.split("-") else ""

    def stored(new: list[str]) -> Iterator[np.ndarray]:
        def compute(missing: list[int]) -> Iterator[str]:
            vectors = _encode([prefix + new[at] for at in missing], model)
            return (b64encode(vector.tobytes()).decode() for vector in vectors)

        values = cached(["teacher_vectors", model_key(model)], new, compute)
        return (np.frombuffer(b64decode(value), dtype="<f2") for value in values)

    return np.stack(_VECTORS.results(model, texts, stored)).astype(np.float32)


@cache
def _fast_model(name: str) -> Any:
    return fast_copy(load(name)[1])


def _encode(texts: list[str], name: str) -> np.ndarray:
    sums = summed_states(texts, load_tokenizer(name), _fast_model(name))
    return unit_rows(sums).astype("<f2")
