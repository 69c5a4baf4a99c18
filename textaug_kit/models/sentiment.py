"""A text's sentiment as one number."""

from collections.abc import Sequence

import numpy as np

from textaug_kit.errors import ModelError
from textaug_kit.models.loading import load
from textaug_kit.models.runtime.batching import text_batches
from textaug_kit.models.runtime.memo import Memo

SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

_NAMED_LEVELS = {"negative": 0.0, "neutral": 0.5, "positive": 1.0}
_SCORES: Memo[float] = Memo(100_000)


def sentiment(texts: Sequence[str], model: str = SENTIMENT_MODEL) -> np.ndarray:
    """From 0 (negative) to 1 (positive); NaN for a blank text.

    It is the expected level of a classifier whose classes are named negative, neutral and positive
    or run from worst to best, such as stars. A long text gets the mean of its windows.
    """
    return np.array(_SCORES.results(str(model), texts, lambda new: _score(new, model)), dtype=float)


def _score(texts: list[str], name: str) -> list[float]:
    import torch

    tokenizer, model = load(name, "AutoModelForSequenceClassification")
    names = [str(label).lower() for _, label in sorted(model.config.id2label.items())]
    if len(names) < 2:
        raise ModelError(f"The model {name!r} has one output. Name a sentiment classifier.")
    named = all(label in _NAMED_LEVELS for label in names)
    levels = [_NAMED_LEVELS[label] for label in names] if named else np.linspace(0, 1, len(names))
    sums, tokens = np.zeros(len(texts)), np.zeros(len(texts))
    with torch.inference_mode():
        for owners, inputs, content in text_batches([t.strip() for t in texts], tokenizer, model):
            scores = model(**inputs).logits.softmax(dim=-1).cpu().numpy() @ np.asarray(levels)
            lengths = content.sum(dim=1).cpu().numpy()
            np.add.at(sums, owners, scores * lengths)
            np.add.at(tokens, owners, lengths)
    return np.divide(sums, tokens, out=np.full(len(texts), np.nan), where=tokens > 0).tolist()
