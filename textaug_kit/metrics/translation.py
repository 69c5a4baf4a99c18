"""Translation quality (survey 3.2): BLEU of each text against its source. A copy scores 1."""

from collections.abc import Hashable, Iterable

import numpy as np

from textaug_kit.metrics.values import (
    Texts,
    Tokenize,
    Undefined,
    as_pairs,
    check_order,
    group_by,
    mean,
    split_tokens,
)


def bleu_scores(
    texts: Texts, sources: Texts, order: int = 4, tokenize: Tokenize = split_tokens
) -> np.ndarray:
    """NLTK's sentence BLEU with method1 smoothing: a row a text, columns BLEU-1 to BLEU-`order`.

    >>> bleu_scores("the cat sat", "the cat slept", order=2).round(3).tolist()
    [[0.667, 0.577]]
    """
    from nltk.translate import bleu_score

    check_order(order)
    weights = [(1 / n,) * n for n in range(1, order + 1)]
    smooth = bleu_score.SmoothingFunction().method1
    scores = [
        bleu_score.sentence_bleu([tokenize(source)], tokenize(text), weights, smooth)
        for text, source in zip(*as_pairs(texts, sources), strict=True)
    ]
    return np.array(scores, dtype=float).reshape(-1, order)


def sentence_bleu(
    texts: Texts, sources: Texts, order: int = 4, tokenize: Tokenize = split_tokens
) -> float:
    """The mean of each text's BLEU-`order`, from 0 to 1. An empty text scores 0.

    >>> round(sentence_bleu("the cat sat on the mat", "the cat is on the mat"), 4)
    0.2541
    """
    return mean(bleu_scores(texts, sources, order, tokenize)[:, -1])


def corpus_bleu_scores(
    texts: Texts, sources: Texts, order: int = 4, tokenize: Tokenize = split_tokens
) -> list[float]:
    """sacrebleu's unsmoothed corpus BLEU-1 to BLEU-`order`, from one count of the n-grams.

    >>> [round(score, 3) for score in corpus_bleu_scores("the cat sat", "the cat slept", 2)]
    [0.667, 0.577]
    """
    from sacrebleu.metrics import BLEU

    check_order(order)
    texts, sources = (
        [" ".join(tokenize(text)) for text in column] for column in as_pairs(texts, sources)
    )
    if not texts:
        return [Undefined("there are no texts")] * order
    counter = BLEU(tokenize="none", max_ngram_order=order, force=True)
    found = counter.corpus_score(texts, [sources])
    lengths = found.sys_len, found.ref_len
    scores = (
        BLEU.compute_bleu(found.counts[:n], found.totals[:n], *lengths, max_ngram_order=n).score
        for n in range(1, order + 1)
    )
    return [
        Undefined(f"no text has {n} tokens") if found.sys_len and not total else min(score / 100, 1)
        for n, (score, total) in enumerate(zip(scores, found.totals, strict=True), start=1)
    ]


def corpus_bleu(
    texts: Texts, sources: Texts, order: int = 4, tokenize: Tokenize = split_tokens
) -> float:
    """BLEU-`order` of the counts pooled over all texts, from 0 to 1.

    >>> round(corpus_bleu(["the cat sat", "no"], ["the cat slept", "no"], order=1), 3)
    0.75
    """
    return corpus_bleu_scores(texts, sources, order, tokenize)[-1]


def macro_bleu_2(texts: Texts, sources: Texts, labels: Iterable[Hashable] | None = None) -> float:
    """Sentence BLEU-2, averaged within each class and then over classes. The definition is ours.

    >>> round(macro_bleu_2("the cat sat on the mat", "the cat is on the mat"), 4)
    0.7071
    """
    scores = bleu_scores(texts, sources, order=2)[:, -1]
    return mean(scores if labels is None else map(mean, group_by(scores, labels)))
