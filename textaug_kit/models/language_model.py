"""How likely a causal language model finds each token of a text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textaug_kit.errors import ModelError
from textaug_kit.models.loading import load, load_tokenizer, max_tokens
from textaug_kit.models.runtime.batching import SPARE_TOKENS, length_batches, pad, token_ids
from textaug_kit.models.runtime.memo import Memo

LANGUAGE_MODEL = "distilbert/distilgpt2"

# Small, since each token costs a score for every word of the vocabulary.
_TOKEN_BUDGET = 512
_LONGEST_WINDOW = 1024
_TEXTS_AT_ONCE = 2048


class ScoredTokens(NamedTuple):
    """A text's tokens, and the natural log of each one's probability given those before it."""

    ids: np.ndarray
    log_probabilities: np.ndarray


_SCORES: Memo[ScoredTokens] = Memo(2_000_000, size=lambda scored: len(scored.ids) + 20)


def token_log_probabilities(
    texts: Sequence[str], model: str = LANGUAGE_MODEL
) -> list[ScoredTokens]:
    """Every token scored once, the first after a start token. A blank text has no tokens.

    A long text is read in windows that overlap by half, so each token has its context.
    """
    return [
        scored
        for first in range(0, len(texts), _TEXTS_AT_ONCE)
        for scored in _SCORES.results(
            str(model), texts[first : first + _TEXTS_AT_ONCE], lambda new: _score(new, model)
        )
    ]


def unigram_log_probabilities(corpus: Sequence[str], model: str = LANGUAGE_MODEL) -> np.ndarray:
    """The log frequency in the corpus of each of the model's tokens, with add-one smoothing."""
    tokenizer = load_tokenizer(str(model))
    counts = np.ones(len(tokenizer))
    for first in range(0, len(corpus), _TEXTS_AT_ONCE):
        texts = [text.strip() for text in corpus[first : first + _TEXTS_AT_ONCE]]
        np.add.at(counts, [token for ids in token_ids(tokenizer, texts) for token in ids], 1)
    return np.log(counts / counts.sum())


def _score(texts: list[str], name: str) -> list[ScoredTokens]:
    import torch

    tokenizer, model = load(name, "AutoModelForCausalLM")
    begin = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    if begin is None or tokenizer.mask_token and not getattr(model.config, "is_decoder", True):
        raise ModelError(f"The model {name!r} does not read left to right. Name one such as GPT-2.")
    size = min(max_tokens(tokenizer, model), _LONGEST_WINDOW)
    tokens = [[begin, *ids] for ids in token_ids(tokenizer, [text.strip() for text in texts])]
    # The window (owner, start, fresh, end) reads tokens[start:end] and scores tokens[fresh:end].
    spans = []
    for owner, ids in enumerate(tokens):
        fresh = 1
        while fresh < len(ids):
            start = max(0, fresh - size // 2)
            spans.append((owner, start, fresh, fresh := min(start + size, len(ids))))
    logs = [np.zeros(len(ids) - 1) for ids in tokens]
    with torch.inference_mode():
        lengths = [end - start for _, start, _, end in spans]
        for batch in length_batches(lengths, _TOKEN_BUDGET, spare=SPARE_TOKENS):
            chosen = [spans[index] for index in batch]
            inputs = pad(
                [tokens[row][start:end] for row, start, _, end in chosen], tokenizer, model
            )
            logits = model(**inputs, use_cache=False).logits
            for row, (owner, start, fresh, end) in enumerate(chosen):
                losses = torch.nn.functional.cross_entropy(
                    logits[row, fresh - start - 1 : end - start - 1],
                    inputs["input_ids"][row, fresh - start : end - start],
                    reduction="none",
                )
                logs[owner][fresh - 1 : end - 1] = -losses.cpu().numpy()
    return [
        ScoredTokens(np.array(ids[1:], dtype=int), values)
        for ids, values in zip(tokens, logs, strict=True)
    ]
