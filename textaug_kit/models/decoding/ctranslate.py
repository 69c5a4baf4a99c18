"""Decode many prompts at once: in int8 through CTranslate2, or else through transformers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from textaug_kit.errors import ModelError
from textaug_kit.models.decoding.conversion import converted
from textaug_kit.models.loading import device, head_of, load, load_config, load_tokenizer
from textaug_kit.models.runtime.batching import length_batches
from textaug_kit.models.runtime.cache import cached, model_key
from textaug_kit.seeds import derive_seed

TOP_K = 50  # a sample is drawn from this many of the likeliest tokens
# Tokens in a batch, counted over every beam and sample: this bounds the attention cache.
_TOKEN_BUDGET = 8192
_MAX_ROWS = 128
_CHUNK = 128  # jobs between two writes to the cache
_UNSEEDED = 2**32 - 1  # CTranslate2's mark for "draw a seed from the system"
_SAMPLING = Lock()


@dataclass(frozen=True)
class Search:
    """How to choose tokens. At temperature 0 it gives the `n` best of `beams`, else `n` samples."""

    n: int = 1
    beams: int = 1
    temperature: float = 0.0
    min_tokens: int = 0
    banned: tuple[tuple[int, ...], ...] = ()
    one_line: bool = False  # whether a line break ends an output

    @property
    def width(self) -> int:
        """How many sequences are decoded for each prompt."""
        return self.n if self.temperature else max(self.n, self.beams)


class Job(NamedTuple):
    """A prompt's token ids. `start` is forced on a sequence-to-sequence model's decoder."""

    prompt: Sequence[int]
    max_tokens: int
    search: Search = Search()
    start: Sequence[int] = ()


class Reply(NamedTuple):
    """A model's text. It is not `finished` if the limit on its length cut it off."""

    text: str
    finished: bool = True


Step = Callable[[Sequence[Job], list[int]], list[list[list[int]]]]
"""Decodes jobs that share a search up to one of the end tokens, which it leaves in place."""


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
    name: str, jobs: Sequence[Job], seed: int = 0, weights: Path | None = None
) -> list[list[Reply]]:
    """What `decode` gives, with no output cache. `weights` holds a converted, fine-tuned copy."""
    tokenizer, folder = load_tokenizer(name), weights or converted(name)
    if folder is None:
        from textaug_kit.models.decoding.fallback import generate

        return generate(*load(name, head_of(name)), jobs, seed)
    sampled = any(job.search.temperature for job in jobs)
    with _engine(name, folder, seed if sampled else None) as engine:
        return in_batches(partial(_step, engine, tokenizer), tokenizer, jobs)


def in_batches(step: Step, tokenizer: Any, jobs: Sequence[Job]) -> list[list[Reply]]:
    """Run the jobs in batches of like search and length, and read their outputs as text."""
    groups: dict[tuple[Search, bool], list[int]] = defaultdict(list)
    for position, job in enumerate(jobs):
        # Beside a prompt of one token, CTranslate2 returns the other prompts as part of the output.
        groups[job.search, len(job.prompt) == 1].append(position)
    replies: list[list[Reply]] = [[] for _ in jobs]
    for (search, _), positions in groups.items():
        ends = end_tokens(tokenizer, search.one_line)
        lengths = [len(jobs[position].prompt) for position in positions]
        budget, rows = _TOKEN_BUDGET // search.width, max(1, _MAX_ROWS // search.width)
        for batch in length_batches(lengths, budget, rows):
            chosen = [positions[index] for index in batch]
            outputs = step([jobs[position] for position in chosen], sorted(ends))
            for position, options in zip(chosen, outputs, strict=True):
                replies[position] = [_read(tokenizer, jobs[position], ids, ends) for ids in options]
    return replies


@cache
def end_tokens(tokenizer: Any, one_line: bool) -> set[int]:
    """The tokens that end an output."""
    ends = {tokenizer.eos_token_id}
    if tokenizer.chat_template:  # Some end a turn with a control token of its own.
        ends |= {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
    if one_line:
        pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        ends |= {token for token, piece in enumerate(pieces) if "\n" in piece}
    return ends


def _read(tokenizer: Any, job: Job, ids: list[int], ends: set[int]) -> Reply:
    # A batch runs to its longest limit, so each job's own is applied here.
    ids = ids[: job.max_tokens]
    end = next((index for index, token in enumerate(ids) if token in ends), None)
    text = tokenizer.decode(
        [*job.start, *(ids if end is None else ids[: end + 1])],
        skip_special_tokens=True,
        clean_up_tokenization_spaces=False,
    )
    return Reply(text.partition("\n")[0] if job.search.one_line else text, end is not None)


@contextmanager
def _engine(name: str, folder: Path, seed: int | None) -> Iterator[Any]:
    import ctranslate2

    if seed is None:
        yield _shared_engine(name, folder)
        return
    # A worker thread reads the process's seed at its first draw and never again, so each seed
    # needs a new engine, and no other may start drawing meanwhile.
    with _SAMPLING:
        ctranslate2.set_random_seed(derive_seed(seed) % _UNSEEDED)
        try:
            yield _new_engine(name, folder)
        finally:
            ctranslate2.set_random_seed(_UNSEEDED)


def engine_device() -> str:
    """Where CTranslate2 runs. It opens libcublas.so.12, which only a CUDA 12 torch brings along."""
    import ctranslate2
    import torch

    has_cublas = (torch.version.cuda or "").startswith("12.")
    return device() if has_cublas and ctranslate2.get_cuda_device_count() else "cpu"


def _new_engine(name: str, folder: Path) -> Any:
    import ctranslate2
    import torch

    kind = ctranslate2.Translator if load_config(name).is_encoder_decoder else ctranslate2.Generator
    place = engine_device()
    try:
        # Activations stay in float32 where int8 is on offer: T5's overflow in float16.
        offered = ctranslate2.get_supported_compute_types(place)
        precision = "int8_float32" if "int8_float32" in offered else "float32"
        threads = torch.get_num_threads()
        return kind(str(folder), place, compute_type=precision, intra_threads=threads)
    except (RuntimeError, ValueError) as error:
        raise ModelError(
            f"Cannot load the model {name!r}: {error}. Delete {folder} to convert it again."
        ) from error


_shared_engine = cache(_new_engine)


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
