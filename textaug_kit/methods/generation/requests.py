"""Shares out the texts that each label needs among prompts, each with examples of its own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import ceil
from random import Random
from typing import Any, TypeVar

from textaug_kit.methods.catalogue import register
from textaug_kit.methods.generation.accept import Write
from textaug_kit.models.decoding.ctranslate import Reply

_PER_PROMPT = 4  # samples that share a prompt, and so the cost of reading it
_SHOWN_CHARACTERS = 600  # Longer examples are shown only where a class has no others.
_MAX_REPLY_TOKENS = 512

Request = TypeVar("Request")
generator = partial(
    register, family="label-conditioned generation", kind="generate", tasks=("classification",)
)


def writer(
    request: Callable[[Any, int, Random], Request],
    run: Callable[[list[Request], int], list[list[Reply]]],
) -> Write:
    """`request(label, n, rng)` asks for `n` texts, and `run(requests, seed)` answers them all."""

    def write(counts: Mapping[Any, int], seed: int) -> dict[Any, list[Reply]]:
        rng = Random(seed)
        labels = [label for label, n in counts.items() for _ in range(ceil(n / _PER_PROMPT))]
        requests = [request(label, _PER_PROMPT, rng) for label in labels]
        found: dict[Any, list[Reply]] = {label: [] for label in counts}
        for label, replies in zip(labels, run(requests, seed), strict=True):
            # No reply at all means that the prompt was too long, which must be counted too.
            found[label] += replies or [Reply("", False)]
        return found

    return write


def pick_examples(texts: Sequence[str], count: int, rng: Random) -> list[str]:
    """Up to `count` of the texts, each on one line, leaving out long ones where it can."""
    drawn = rng.sample(texts, min(len(texts), 4 * ceil(count)))
    short = [text for text in drawn if len(text) <= _SHOWN_CHARACTERS] or [min(drawn, key=len)]
    return [" ".join(text.split()) for text in short[: ceil(count)]]


def room_for(texts: Sequence[str]) -> int:
    """Enough tokens for a reply somewhat longer than these texts, at about 3 bytes a token."""
    longest = max(len(text.encode(errors="replace")) for text in texts)
    return min(_MAX_REPLY_TOKENS, longest // 3 + 8)
