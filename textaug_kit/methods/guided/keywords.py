"""Replacement guided by how much each word matters in the training data."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import log
from random import Random
from typing import Any

from textaug_kit.datasets.tasks import ONE_LABEL
from textaug_kit.edits import Edit
from textaug_kit.methods.base import Context, Draw, Proposer, Source, row_by_row
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.replacing import draw_replacements, replace_words
from textaug_kit.methods.rules.thesaurus import relatives
from textaug_kit.protection import NEGATIONS, NUMBER_WORDS
from textaug_kit.words import word_list

FAMILY = "importance-guided editing"


def class_keywords(texts: Sequence[str], labels: Sequence[Any]) -> dict[Any, dict[str, float]]:
    """Each class's words, best first, scored by smoothed log-odds against the other classes.

    >>> keywords = class_keywords(["my parcel", "my bill"], ["delivery", "billing"])
    >>> next(iter(keywords["billing"]))
    'bill'
    """
    counts: dict[Any, Counter[str]] = defaultdict(Counter)
    overall: Counter[str] = Counter()
    for text, label in zip(texts, labels, strict=True):
        words = dict.fromkeys(word_list(text), 1)
        counts[label].update(words)
        overall.update(words)

    def log_odds(holding: int, rows: int) -> float:
        return log((holding + 0.5) / (rows - holding + 0.5))

    keywords = {}
    for label, rows in Counter(labels).items():
        scores = {
            word: log_odds(count, rows) - log_odds(overall[word] - count, len(texts) - rows)
            for word, count in counts[label].items()
        }
        keywords[label] = dict(sorted(scores.items(), key=lambda item: (-item[1], item[0])))
    return keywords


@register(
    family=FAMILY,
    paper="Xie et al. 2020 (UDA)",
    differs="Replaces a fixed share of words, and draws new ones by how many texts hold them.",
)
def tfidf_replacement(context: Context, strength: float = 0.1) -> Proposer:
    """Replaces words of low TF-IDF with other words that are common in the training data."""
    texts = context.training["text"]
    holding = Counter(word for text in texts for word in set(word_list(text)))
    plain = sorted(word for word in holding.keys() - NEGATIONS - NUMBER_WORDS if word.isalpha())
    # Squared, so that the long tail of rare, telling words is seldom drawn.
    cumulative = list(accumulate(holding[word] ** 2 for word in plain))

    def prepare(source: Source) -> Draw | None:
        words = [word.text.lower() for word in source.words]
        counts = Counter(words)
        scores = {
            at: counts[words[at]] * (1 + log((1 + len(texts)) / (1 + holding[words[at]])))
            for at in source.free
        }
        if not scores or not plain:
            return None
        highest = max(scores.values())

        def draw(rng: Random) -> list[Edit]:
            # A race in which a word's speed is its distance from the text's most telling word.
            race = sorted(scores, key=lambda at: rng.expovariate(highest - scores[at] + 0.01))
            chosen = race[: source.share(strength)]
            new = rng.choices(plain, cum_weights=cumulative, k=len(chosen))
            pairs = zip(chosen, new, strict=True)
            return replace_words(source, {at: word for at, word in pairs if word != words[at]})

        return draw

    return row_by_row(prepare)


@register(
    family=FAMILY,
    paper="our own",
    tasks=ONE_LABEL,
    needs=("English", "labels"),
)
def keyword_replacement(context: Context, strength: float = 0.1, keep: float = 0.25) -> Proposer:
    """Keeps the share of words that most mark the row's class, and gives the others synonyms."""
    keywords = class_keywords(
        context.training["text"].tolist(), context.labels("keyword_replacement")
    )

    def prepare(source: Source) -> Draw | None:
        scores = keywords.get(source.label, {})
        words = [word.text.lower() for word in source.words]
        ranked = sorted(set(words), key=lambda word: (-scores.get(word, 0.0), word))
        kept = set(ranked[: source.share(keep)] if keep else ())
        options = {at: found for at, found in relatives(source).items() if words[at] not in kept}
        return draw_replacements(source, options, strength)

    return row_by_row(prepare)
