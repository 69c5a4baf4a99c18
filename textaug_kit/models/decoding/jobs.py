"""What a generator is asked and what it replies, whichever library decodes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from textaug_kit.models.runtime.batching import length_batches

TOP_K = 50  # a sample is drawn from this many of the likeliest tokens
# Tokens in a batch, counted over every beam and sample: this bounds the attention cache.
_TOKEN_BUDGET = 8192
_MAX_ROWS = 128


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
