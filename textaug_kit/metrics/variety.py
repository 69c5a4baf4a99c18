"""Generation quality (survey 3.3), diversity: how varied the words and meanings of a set are."""

import math
from collections import Counter
from typing import Any

import numpy as np

from textaug_kit.metrics.values import (
    Texts,
    Tokenize,
    Undefined,
    as_texts,
    check_order,
    mean,
    split_tokens,
    unless_english,
)
from textaug_kit.models.lexicon.frequencies import english_counts
from textaug_kit.words import word_list

# GenAug's log-probability for a word that the corpus lacks.
_UNSEEN = -20.0


def distinct_n(texts: Texts, n: int = 2, tokenize: Tokenize = split_tokens) -> float:
    """Distinct n-grams over all n-grams of the set. None crosses from one text to the next.

    >>> distinct_n(["a b c", "a b d"])
    0.75
    """
    check_order(n)
    counts: Counter[tuple[str, ...]] = Counter()
    for tokens in map(tokenize, as_texts(texts)):
        counts.update(zip(*(tokens[shift:] for shift in range(n)), strict=False))
    return len(counts) / counts.total() if counts else Undefined(f"no text has {n} tokens")


def utr(texts: Texts, tokenize: Tokenize = split_tokens) -> float:
    """Unique trigram ratio: distinct-3.

    >>> utr(["a b c d", "a b c e"])
    0.75
    """
    return distinct_n(texts, 3, tokenize)


def ttr(texts: Texts, tokenize: Tokenize = split_tokens) -> float:
    """Type-token ratio: distinct tokens over tokens within each text, averaged. Blanks are skipped.

    >>> ttr(["to be or not to be", ""])
    0.6666666666666666
    """
    tokenised = map(tokenize, as_texts(texts))
    return mean((len(set(words)) / len(words) for words in tokenised if words), "no text has words")


def rwords(texts: Texts, corpus: Texts | None = None) -> float:
    """The mean log frequency of the words in a corpus, general English by default. Lower is rarer.

    Case is ignored, and a word that the corpus lacks scores -20.

    >>> round(rwords("A b", corpus=["a a a b"]), 3)
    -0.837
    """
    texts = as_texts(texts)
    if corpus is None and (undefined := unless_english(texts)):
        return undefined
    counts = english_counts() if corpus is None else count_words(corpus)
    if not (total := counts.total()):
        return Undefined("the corpus has no words")
    words = (word for text in texts for word in word_list(text))
    scores = (math.log(counts[word] / total) if word in counts else _UNSEEN for word in words)
    return mean(scores, "no text has words")


def count_words(texts: Texts) -> Counter[str]:
    """How often each word occurs, in lower case."""
    return Counter(word for text in as_texts(texts) for word in word_list(text))


def vendi(vectors: Any) -> float:
    """The effective number of different rows under cosine similarity, from 1 to their number.

    >>> round(vendi([[1, 0], [2, 0], [0, 1], [0, 3]]), 6)
    2.0
    """
    rows = np.asarray(vectors, dtype=float)
    if not len(rows):
        return Undefined("there are no texts")
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    if not norms.all():
        return Undefined("a vector is zero")
    # The squared singular values are the eigenvalues of the similarity matrix, which is not built.
    shares = np.linalg.svd(rows / norms, compute_uv=False) ** 2 / len(rows)
    shares = shares[shares > 0]
    return math.exp(-np.sum(shares * np.log(shares)))
