"""A text's tokens, and what a tagger may know of each without a pretrained model."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from textaug_kit.models.lexicon.relations import is_word, word_classes
from textaug_kit.models.spans.sparse_fit import code, hashed
from textaug_kit.words import STOP_WORDS

SPACED = regex.compile(r"\S+")
# Scripts that are written without spaces are read a character at a time.
FINE = regex.compile(r"(?V1)\d+(?:[.,:]\d+)+|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|\S")


class Traits(NamedTuple):
    """Codes for what a word looks like. `kind` is a stop word itself, or else its classes."""

    lower: int
    shape: int
    long_shape: int
    kind: int
    prefix2: int
    prefix3: int
    prefix4: int
    suffix1: int
    suffix2: int
    suffix3: int
    suffix4: int


@lru_cache(maxsize=200_000)
def traits(word: str) -> Traits:
    """What a word looks like."""
    lower = word.lower()
    long = "".join(
        "X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in word[:12]
    )
    shape = "".join(c for at, c in enumerate(long) if long[at - 1 : at] != c)[:5]
    if lower in STOP_WORDS or not any(map(str.isalnum, word)):
        kind = lower
    else:
        kind = f"{is_word(lower)} {sorted(word_classes(lower))}"
    affixes = [lower[:2], lower[:3], lower[:4], lower[-1:], lower[-2:], lower[-3:], lower[-4:]]
    return Traits(*map(code, [lower, shape, long[:6], kind, *affixes]))


def trait_columns(words: Sequence[str]) -> Traits:
    """The words' traits, each as an array."""
    places: dict[str, int] = {}
    rows = [places.setdefault(word, len(places)) for word in words]
    table = np.array([traits(word) for word in places], dtype=np.uint32)
    return Traits(*table.reshape(-1, len(Traits._fields))[rows].T)


def neighbours(values: np.ndarray, groups: np.ndarray, offset: int) -> np.ndarray:
    """For each token, the value `offset` places on, or 0 if that lies outside its group."""
    at = np.arange(len(values)) + offset
    inside = at.clip(0, max(len(values) - 1, 0))
    return np.where((at == inside) & (groups[inside] == groups), values[inside], 0)


def tagging_features(sentences: Sequence[Sequence[str]]) -> np.ndarray:
    """Hashed features of each token: its word, shape, affixes and classes, and its neighbours'."""
    own = trait_columns([word for words in sentences for word in words])
    groups = np.repeat(np.arange(len(sentences)), [len(words) for words in sentences])
    lower, shape, kind, suffix = (
        {offset: neighbours(np.asarray(values), groups, offset) for offset in range(-2, 3)}
        for values in (own.lower, own.shape, own.kind, own.suffix3)
    )
    return hashed(
        [
            [np.zeros(len(groups))],
            *([values] for values in own),
            *([lower[offset]] for offset in (-2, -1, 1, 2)),
            *([values[offset]] for values in (shape, kind, suffix) for offset in (-1, 1)),
            [shape[0], kind[0]],
            [shape[-1], shape[0]],
            [shape[0], shape[1]],
            [lower[-1], shape[0]],
            [lower[-1], lower[0]],
            [lower[0], lower[1]],
        ]
    )
