"""The entity task: mentions marked as seqeval marks them, and the feature-based `crf` learner."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import regex

from textaug_kit.datasets.tags import OUTSIDE, Token, spans_to_tags, tags_to_spans
from textaug_kit.edits import Span
from textaug_kit.experiment.distinct import distinct_rows
from textaug_kit.experiment.learners import ENOUGH_VALIDATION_ROWS, TUNING_FOLDS, Training
from textaug_kit.experiment.scores import SCORES, classes_present
from textaug_kit.experiment.splits import deal_folds
from textaug_kit.models.spans.crf import Chains, best_paths, fit_field
from textaug_kit.models.spans.sparse_fit import indexer
from textaug_kit.models.spans.token_features import FINE, SPACED, tagging_features
from textaug_kit.words import text_key

C = 30.0
BOOSTS = (0.0, 1.0, 2.0, 3.0, 4.0, 5.0)
USUAL_BOOST = 2.0
# A boost is for opening mentions. Given in full to their later words, it would stretch them.
_BOOST_SHARES = {"O": 0.0, "B": 1.0, "I": 0.25}


@dataclass(frozen=True)
class Tagger:
    """A trained model. `find` gives each text's mentions."""

    find: Callable[[list[str]], list[list[Span]]]
    settings: dict[str, Any]

    def predict(self, texts: Iterable[str]) -> list[list[Span]]:
        return self.find(texts) if (texts := list(texts)) else []


def entity_types(table: pd.DataFrame) -> list[str]:
    """The types that the table's spans have, in order."""
    return sorted({span.type for spans in table["spans"] for span in spans})


def tally_spans(
    gold: Sequence[Sequence[Span]], predicted: Sequence[Sequence[Span]], types: Sequence[str]
) -> np.ndarray:
    """Each row's hits, false alarms and misses by type. A hit has both edges and the type right.

    >>> tally_spans([[Span(0, 10, "town")]], [[Span(5, 10, "town")]], ["town"]).tolist()
    [[[0, 1, 1]]]
    """
    code_of = {kind: code for code, kind in enumerate(types)}
    tallies = np.zeros((len(gold), len(types), 3), dtype=np.int32)
    for row, (truth, guess) in enumerate(zip(map(set, gold), map(set, predicted), strict=True)):
        for column, spans in enumerate((truth & guess, guess - truth, truth - guess)):
            for span in spans:
                tallies[row, code_of[span.type], column] += 1
    return tallies


def token_pattern(rows: pd.DataFrame) -> regex.Pattern[str]:
    """White space alone, if no real span cuts a token, as in CoNLL. Spans never shape tokens."""
    real = rows[rows["real"]]
    for text, spans in zip(real["text"], real["spans"], strict=True):
        if any(
            text[start - 1 : start].strip() or text[end : end + 1].strip()
            for start, end, _ in spans
        ):
            return FINE
    return SPACED


def tag_set(rows: pd.DataFrame) -> list[str]:
    """O, then the two tags of each type."""
    return [OUTSIDE, *(f"{place}-{kind}" for kind in entity_types(rows) for place in "BI")]


def tag_codes(tokens: Sequence[list[Token]], rows: pd.DataFrame) -> list[list[int]]:
    """Each row's tags, as positions in its `tag_set`."""
    code_of = {tag: code for code, tag in enumerate(tag_set(rows))}
    pairs = zip(tokens, rows["spans"], strict=True)
    return [[code_of[tag] for tag in spans_to_tags(found, spans)] for found, spans in pairs]


def decode(
    scores: np.ndarray,
    moves: np.ndarray,
    tokens: Sequence[list[Token]],
    tags: Sequence[str],
    boost: float,
) -> list[list[Span]]:
    """Each text's mentions on its best path, with `boost` added to the score of opening one."""
    lengths = [len(found) for found in tokens]
    boosts = boost * np.array([_BOOST_SHARES[tag[0]] for tag in tags])
    path = best_paths(scores + boosts, moves, Chains(lengths)).tolist()
    return [
        tags_to_spans(found, [tags[code] for code in path[start:end]])
        for found, (start, end) in zip(tokens, pairwise(np.cumsum([0, *lengths])), strict=True)
    ]


@lru_cache(maxsize=2)  # Every arm is tested on the same texts.
def _read(
    texts: tuple[str, ...], pattern: regex.Pattern[str]
) -> tuple[list[list[Token]], np.ndarray]:
    tokens = [[match.span() for match in pattern.finditer(text)] for text in texts]
    return tokens, tagging_features([pattern.findall(text) for text in texts])


def _fit(rows: pd.DataFrame, pattern: regex.Pattern[str]) -> Callable[..., list[list[Span]]]:
    tokens, buckets = _read.__wrapped__(tuple(rows["text"]), pattern)
    tags, matrix = tag_set(rows), indexer(buckets)
    codes = np.array([code for row in tag_codes(tokens, rows) for code in row], dtype=int)
    lengths = [len(found) for found in tokens]
    field = fit_field(matrix(buckets), codes, lengths, rows["weight"].to_numpy(), tags, C)

    def find(texts: Sequence[str], boost: float) -> list[list[Span]]:
        tokens, buckets = _read(tuple(texts), pattern)
        return decode(matrix(buckets) @ field.emissions, field.moves, tokens, tags, boost)

    return find


def _mentions(rows: pd.DataFrame) -> list[set[str]]:
    pairs = zip(rows["text"], rows["spans"], strict=True)
    return [{text_key(text[start:end]) for start, end, _ in spans} for text, spans in pairs]


def tuning_folds(rows: pd.DataFrame, seed: int) -> Iterable[tuple[pd.DataFrame, pd.DataFrame]]:
    """Rows to train on, and real rows to check on, which are the same in every arm.

    A variant that borrowed a mention from a held-out row would give it away, so it is left out
    and its weight goes to the rest of its source's rows.
    """
    real = rows[rows["real"]]
    folds = deal_folds(
        real["text"].map(text_key).tolist(), real["spans"].map(bool).tolist(), TUNING_FOLDS, seed
    )
    for fold in range(TUNING_FOLDS):
        held_out = real[folds == fold]
        rest = rows[~rows["source"].isin(held_out["source"])]
        secret = set().union(*_mentions(held_out)).difference(*_mentions(real[folds != fold]))
        kept = rest.loc[
            np.array([secret.isdisjoint(found) for found in _mentions(rest)], dtype=bool)
        ]
        before, after = (part.groupby("source")["weight"].transform("sum") for part in (rest, kept))
        if len(held_out) and len(kept):
            yield kept.assign(weight=kept["weight"] * before[kept.index] / after), held_out


def _tune_boost(rows: pd.DataFrame, pattern: regex.Pattern[str], training: Training) -> float:
    types, checked = entity_types(rows), 0
    totals = np.zeros((len(BOOSTS), len(types), 3), dtype=int)
    for rest, held_out in tuning_folds(rows, training.seed):
        find, gold = _fit(rest, pattern), held_out["spans"].tolist()
        for at, boost in enumerate(BOOSTS):
            totals[at] += tally_spans(gold, find(held_out["text"], boost), types).sum(axis=0)
        if (checked := checked + len(held_out)) >= ENOUGH_VALIDATION_ROWS:
            break
    if not totals[..., 0].any():
        return USUAL_BOOST
    scores = SCORES[training.headline](totals, classes_present(totals[0]))
    # Few rows give a ragged curve, whose neighbours are a better guide than its peak.
    smooth = np.convolve(np.pad(scores, 1, mode="edge"), [1, 2, 1], mode="valid")
    return BOOSTS[smooth.argmax()]


def crf(table: pd.DataFrame, training: Training) -> Tagger:
    """A conditional random field. Its readiness to mark a mention is tuned inside the table.

    >>> table = pd.DataFrame({"text": ["to Leeds", "to bed"], "spans": [[Span(3, 8, "town")], []]})
    >>> crf(table, Training()).predict(["back to Leeds"])
    [[Span(start=8, end=13, type='town')]]
    """
    rows = distinct_rows(table, "spans")
    pattern = token_pattern(rows)
    boost = _tune_boost(rows, pattern, training) if training.tune else USUAL_BOOST
    find = _fit(rows, pattern)
    return Tagger(lambda texts: find(texts, boost), {"boost": boost})
