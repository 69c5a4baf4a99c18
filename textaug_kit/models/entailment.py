"""Whether one English text follows from another, by a natural language inference model."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from textaug_kit.models.loading import load, max_tokens
from textaug_kit.models.runtime.cache import cached, model_key
from textaug_kit.models.runtime.precision import fast_copy

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_PAIRS_AT_ONCE = 16


def entailment_probabilities(pairs: Sequence[tuple[str, str]]) -> list[float]:
    """For each pair of sentences, the probability that the first entails the second."""

    def compute(missing: list[int]) -> Iterator[float]:
        order = sorted(missing, key=lambda at: len(pairs[at][0]))
        found: dict[int, float] = {}
        for start in range(0, len(order), _PAIRS_AT_ONCE):
            batch = order[start : start + _PAIRS_AT_ONCE]
            found.update(zip(batch, _read([pairs[at] for at in batch]), strict=True))
        return (found[at] for at in missing)

    return cached(["entailment", model_key(ENTAILMENT_MODEL)], pairs, compute)


@cache
def _model() -> tuple[Any, Any]:
    tokenizer, model = load(ENTAILMENT_MODEL, "AutoModelForSequenceClassification")
    return tokenizer, fast_copy(model)


def _read(pairs: Sequence[tuple[str, str]]) -> list[float]:
    import torch

    tokenizer, model = _model()
    limit = max_tokens(tokenizer, model)
    inputs = tokenizer(pairs, padding=True, truncation=True, max_length=limit, return_tensors="pt")
    with torch.inference_mode():
        chances = model(**inputs.to(model.device)).logits.float().softmax(dim=-1)
    return chances[:, model.config.label2id["entailment"]].tolist()
