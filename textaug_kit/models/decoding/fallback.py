"""Decode with transformers itself: for a model in training, or one that CTranslate2 lacks."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from textaug_kit.models.decoding.jobs import TOP_K, Job, Reply, in_batches
from textaug_kit.models.loading import quiet
from textaug_kit.models.runtime.training import seeded

Steer = Callable[[Any, Any], Any]
"""Takes the ids written so far and the next token's scores, and gives new scores."""


def favour(tokens: Sequence[int], bonus: float) -> Steer:
    """Adds `bonus` to the score of each of these tokens, until an output has used it."""

    def steer(written: Any, scores: Any) -> Any:
        extra = scores.new_zeros(scores.shape)
        extra[:, list(tokens)] = bonus
        return scores + extra.scatter(1, written, 0.0)

    return steer


def generate(
    tokenizer: Any, model: Any, jobs: Sequence[Job], seed: int = 0, steer: Steer | None = None
) -> list[list[Reply]]:
    """What `decode` gives, from a loaded model in its own precision."""

    def step(batch: Sequence[Job], ends: list[int]) -> list[list[list[int]]]:
        # The decoder's forced tokens cannot be padded, so only equal numbers run together.
        runs = groupby(batch, key=lambda job: len(job.start))
        return [ids for _, run in runs for ids in _step(tokenizer, model, list(run), ends, steer)]

    with seeded(seed), quiet():
        return in_batches(step, tokenizer, jobs)


def _step(
    tokenizer: Any, model: Any, jobs: Sequence[Job], ends: list[int], steer: Steer | None
) -> list[list[list[int]]]:
    import torch

    search, two_sided = jobs[0].search, model.config.is_encoder_decoder
    filler = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    width = max(len(job.prompt) for job in jobs)

    def padded(values: Sequence[int], value: int) -> list[int]:
        padding = [value] * (width - len(values))
        return [*values, *padding] if two_sided else [*padding, *values]

    inputs = {
        "input_ids": [padded(job.prompt, filler) for job in jobs],
        "attention_mask": [padded([1] * len(job.prompt), 0) for job in jobs],
    }
    if two_sided:
        first = model.generation_config.decoder_start_token_id
        inputs["decoder_input_ids"] = [[first, *job.start] for job in jobs]
    choice = (
        {"do_sample": True, "temperature": float(search.temperature), "top_k": TOP_K}
        if search.temperature
        else {"do_sample": False}
    )
    given = 1 + len(jobs[0].start) if two_sided else width
    outputs = model.generate(
        **{key: torch.tensor(rows, device=model.device) for key, rows in inputs.items()},
        **choice,
        num_beams=1 if search.temperature else search.width,
        num_return_sequences=search.n,
        min_new_tokens=search.min_tokens,
        max_new_tokens=max(job.max_tokens for job in jobs),
        bad_words_ids=[list(run) for run in search.banned] or None,
        no_repeat_ngram_size=0,
        eos_token_id=ends,
        forced_eos_token_id=None,
        pad_token_id=filler,
        logits_processor=[lambda ids, scores: steer(ids[:, given:], scores)] if steer else None,
    )
    new = outputs[:, given:].tolist()
    return [new[index : index + search.n] for index in range(0, len(new), search.n)]
