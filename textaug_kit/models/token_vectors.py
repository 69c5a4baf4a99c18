"""A vector for each token in its context, for BERTScore. bert-score would cut long texts off."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textaug_kit.errors import InputError
from textaug_kit.models.loading import load
from textaug_kit.models.runtime.batching import text_batches
from textaug_kit.models.runtime.memo import Memo

TOKEN_MODEL = "FacebookAI/roberta-base"


class TokenVectors(NamedTuple):
    """Rows of unit length, and which of them are the text's own tokens rather than special ones."""

    vectors: np.ndarray
    content: np.ndarray


_VECTORS: Memo[TokenVectors] = Memo(100_000_000, size=lambda found: found.vectors.nbytes)


def token_vectors(texts: Sequence[str], model: str, layer: int) -> list[TokenVectors]:
    """Each text's token vectors after `layer` layers (-1 is the last). Long texts are windowed."""
    return _VECTORS.results(f"{model}:{layer}", texts, lambda new: _encode(new, model, layer))


def _encode(texts: list[str], name: str, layer: int) -> list[TokenVectors]:
    import torch

    tokenizer, model = load(name)
    if not -1 <= layer <= (depth := model.config.num_hidden_layers):
        raise InputError(f"The model {name!r} has no layer {layer}. Choose from 0 to {depth}.")
    pieces: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in texts]
    # The space gives the first word the token that it would have anywhere else, as in bert-score.
    spaced = [" " + text.strip() for text in texts]
    with torch.inference_mode():
        for owners, inputs, content in text_batches(spaced, tokenizer, model, budget=512):
            states = model(**inputs, output_hidden_states=True).hidden_states[layer]
            states = torch.nn.functional.normalize(states, dim=-1).cpu().numpy()
            lengths, own = inputs["attention_mask"].sum(dim=1).tolist(), content.cpu().numpy()
            for row, (owner, length) in enumerate(zip(owners, lengths, strict=True)):
                pieces[owner].append((states[row, :length], own[row, :length]))
    return [TokenVectors(*map(np.concatenate, zip(*found, strict=True))) for found in pieces]
