"""Decode many prompts at once: in int8 through CTranslate2, or else through transformers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from threading import Lock
from typing import Any

from textaug_kit.models.decoding.conversion import Converted, converted
from textaug_kit.models.decoding.fallback import generate
from textaug_kit.models.decoding.jobs import TOP_K, Job, Reply, in_batches
from textaug_kit.models.loading import head_of, load, load_config, load_tokenizer
from textaug_kit.models.runtime.cache import cached, model_key
from textaug_kit.models.runtime.precision import device
from textaug_kit.seeds import derive_seed

_CHUNK = 128  # jobs between two writes to the cache
_UNSEEDED = 2**32 - 1  # CTranslate2's mark for "draw a seed from the system"
_SAMPLING = Lock()


def decode(name: str, jobs: Sequence[Job], seed: int = 0) -> list[list[Reply]]:
    """Each job's outputs, best first, kept on disk. The same seed and jobs give the same draws."""
    if not jobs:
        return []
    load_config(name)
    namespace = ["decode", model_key(name), device()]
    order = sorted(range(len(jobs)), key=lambda position: len(jobs[position].prompt))
    jobs = [jobs[position] for position in order]
    if any(job.search.temperature for job in jobs):
        # A draw depends on the jobs beside it, so a whole chunk is stored under one key.
        chunks = [jobs[start : start + _CHUNK] for start in range(0, len(jobs), _CHUNK)]
        keys = [[seed, index, chunk] for index, chunk in enumerate(chunks)]

        def sample(missing: list[int]) -> Iterator[list[list[Reply]]]:
            return (decode_afresh(name, chunks[at], derive_seed(seed, at)) for at in missing)

        found = [replies for chunk in cached(namespace, keys, sample, 1) for replies in chunk]
    else:
        found = cached(
            namespace, jobs, lambda new: decode_afresh(name, [jobs[at] for at in new]), _CHUNK
        )
    by_position = dict(zip(order, found, strict=True))
    return [[Reply(*reply) for reply in by_position[position]] for position in range(len(jobs))]


def decode_afresh(
    name: str, jobs: Sequence[Job], seed: int = 0, weights: Converted | None = None
) -> list[list[Reply]]:
    """What `decode` gives, with no output cache. `weights` holds a converted, fine-tuned copy."""
    tokenizer, weights = load_tokenizer(name), weights or converted(name)
    if weights is None:
        return generate(*load(name, head_of(name)), jobs, seed)
    sampled = any(job.search.temperature for job in jobs)
    with _engine(weights, seed if sampled else None) as engine:
        return in_batches(partial(_step, engine, tokenizer), tokenizer, jobs)


@contextmanager
def _engine(weights: Converted, seed: int | None) -> Iterator[Any]:
    import ctranslate2

    if seed is None:
        yield _shared_engine(weights)
        return
    # A worker thread reads the process's seed at its first draw and never again, so each seed
    # needs a new engine, and no other may start drawing meanwhile.
    with _SAMPLING:
        ctranslate2.set_random_seed(derive_seed(seed) % _UNSEEDED)
        try:
            yield weights.start()
        finally:
            ctranslate2.set_random_seed(_UNSEEDED)


_shared_engine = cache(Converted.start)


def _step(
    engine: Any, tokenizer: Any, jobs: Sequence[Job], ends: list[int]
) -> list[list[list[int]]]:
    search, tokens = jobs[0].search, tokenizer.convert_ids_to_tokens
    prompts = [tokens(list(job.prompt)) for job in jobs]
    options = {
        "num_hypotheses": search.n,
        "beam_size": 1 if search.temperature else search.width,
        "sampling_topk": TOP_K if search.temperature else 1,
        "sampling_temperature": search.temperature or 1,
        "suppress_sequences": [tokens(list(run)) for run in search.banned],
        "end_token": ends,
        "return_end_token": True,
    }
    if hasattr(engine, "generate_batch"):
        results = engine.generate_batch(
            prompts,
            min_length=search.min_tokens,
            max_length=max(job.max_tokens for job in jobs),
            include_prompt_in_result=False,
            **options,
        )
        return [result.sequences_ids for result in results]
    forced = max(len(job.start) for job in jobs)
    results = engine.translate_batch(
        prompts,
        [tokens(list(job.start)) for job in jobs] if forced else None,
        min_decoding_length=forced + search.min_tokens,
        max_decoding_length=forced + max(job.max_tokens for job in jobs),
        max_input_length=0,
        disable_unk=True,
        **options,
    )
    return [
        [tokenizer.convert_tokens_to_ids(output[len(job.start) :]) for output in result.hypotheses]
        for job, result in zip(jobs, results, strict=True)
    ]
