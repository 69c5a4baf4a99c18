"""A log-linear choice among the spans of a question's windows.

It is written here since python-crfsuite, the library for such features, cannot weigh a question.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textaug_kit.edits import Answer
from textaug_kit.models.spans.passages import Passage, reading_features, vector_features
from textaug_kit.models.spans.sparse_fit import Features, indexer, minimise
from textaug_kit.models.spans.word_encoder import WordVectors, standardised
from textaug_kit.models.stored import Stored

LONGEST = 12  # tokens; a longer answer is learnt by its opening
_OVERLAP_LEVELS = 7
# Beside hashed features that are 0 or 1. A larger scale means a weaker penalty.
_SIMILARITY_SCALE, _VECTOR_LENGTH = 10.0, 4.0


class Layout:
    """The candidates of some questions, as `[token, length - 1]` over all their windows' tokens."""

    def __init__(self, readings: Sequence[Passage]) -> None:
        every = [window for reading in readings for window in reading.windows]
        self.tokens = np.array([token for window in every for token in window.tokens])
        self.sizes = np.array([sum(len(w.tokens) for w in reading.windows) for reading in readings])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.room = np.concatenate([np.arange(len(window.tokens), 0, -1) for window in every])
        self.invalid = np.where(np.arange(LONGEST) < self.room[:, None], 0, -np.inf).astype(
            np.float32
        )
        # "No answer" is one more candidate, judged by how well the best window fits the question.
        self.fits = np.array([round((_OVERLAP_LEVELS - 1) * r.overlaps[0]) for r in readings])

    def rows(self, question: int) -> slice:
        """A question's tokens."""
        return slice(self.starts[question], self.starts[question] + self.sizes[question])

    def target(self, question: int, answer: Answer) -> tuple[int, int] | None:
        """The candidate that stands for an answer, counted within its question's tokens."""
        rows = self.rows(question)
        starts, ends = self.tokens[rows].T
        inside = np.flatnonzero((starts < answer.end) & (ends > answer.start))
        if not len(inside):
            return None
        first = inside[starts[inside].argmin()]
        return int(first), int(min(len(inside), LONGEST, self.room[rows][first])) - 1

    def best(self, question: int, scores: np.ndarray, no_answer: float) -> tuple[Any, float]:
        """The answer, or None, that a question's own scores point to, and its probability."""
        first, extra = divmod(int(scores.argmax()), LONGEST)
        tokens, top = self.tokens[self.rows(question)], max(no_answer, scores[first, extra])
        chance = float(1 / (np.exp(scores - top).sum() + np.exp(no_answer - top)))
        if no_answer > scores[first, extra]:
            return None, chance
        return Answer(int(tokens[first, 0]), int(tokens[first + extra, 1])), chance


def _ahead(values: np.ndarray) -> np.ndarray:
    """For each token, its own value and those of the tokens after it."""
    padded = np.pad(values.astype(np.float32), (0, LONGEST - 1))
    return np.lib.stride_tricks.sliding_window_view(padded, LONGEST)


def _features(hashed: Any, readings: Sequence[Passage], encode: WordVectors | None) -> Features:
    from scipy import sparse

    if not encode:
        return Features(hashed)
    similarities, vectors, places = vector_features(readings, encode)
    both = sparse.hstack([hashed, sparse.csr_array(_SIMILARITY_SCALE * similarities)], format="csr")
    return Features(both, _VECTOR_LENGTH * vectors, places)


@dataclass(frozen=True, eq=False)
class Ranker(Stored, kind="ranker"):
    """A span scores by its first token, its last, those within it, and its length."""

    matrix: Any
    weights: np.ndarray
    abstains: bool
    encode: WordVectors | None = None

    def scores(self, features: Features, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
        """The score of every span, and of leaving each question unanswered."""
        lengths, levels, rest = np.split(self.weights, [LONGEST, LONGEST + _OVERLAP_LEVELS])
        first, last, within = features.scores(rest.reshape(-1, 3)).T
        spans = _ahead(within) @ np.tri(LONGEST, dtype=np.float32).T
        for part in (
            _ahead(last),
            first[:, None].astype(np.float32),
            lengths.astype(np.float32),
            layout.invalid,
        ):
            spans += part
        return spans, levels[layout.fits] if self.abstains else np.full(len(layout.fits), -np.inf)

    def score(self, readings: Sequence[Passage], layout: Layout) -> tuple[np.ndarray, np.ndarray]:
        """The same, from the questions' windows."""
        hashed = self.matrix(reading_features(readings))
        return self.scores(_features(hashed, readings, self.encode), layout)


def fit_ranker(
    readings: Sequence[Passage],
    layout: Layout,
    targets: Sequence[tuple[int, int] | None],
    weights: np.ndarray,
    c: float,
    model: str,
) -> Ranker:
    """Maximises the weighted likelihood of the targets; None stands for no answer.

    With a `model`, the ranker also sees that frozen encoder's word vectors.
    """
    buckets = reading_features(readings)
    matrix = indexer(buckets)
    distinct = {tuple(window.words): None for reading in readings for window in reading.windows}
    encode = standardised(model, list(distinct))
    features, count = _features(matrix(buckets), readings, encode), len(buckets)
    answered = np.array([target is not None for target in targets])
    first, extra = np.array([target for target in targets if target], dtype=int).reshape(-1, 2).T
    gold = layout.starts[answered] + first, extra

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        spans, nulls = Ranker(matrix, values, not answered.all()).scores(features, layout)
        reached = weights[answered] @ spans[gold] + weights[~answered] @ nulls[~answered]
        peak = np.maximum(np.maximum.reduceat(spans.ravel(), layout.starts * LONGEST), nulls)
        spans -= np.repeat(peak.astype(np.float32), layout.sizes)[:, None]
        chances, null_chances = np.exp(spans, out=spans), np.exp(nulls - peak)
        totals = np.add.reduceat(chances.ravel(), layout.starts * LONGEST) + null_chances
        chances *= np.repeat((weights / totals).astype(np.float32), layout.sizes)[:, None]
        chances[gold] -= weights[answered]
        starting = chances @ np.ones(LONGEST, dtype=np.float32)
        ending = np.zeros(count + LONGEST)
        for extra in range(LONGEST):
            ending[extra : extra + count] += chances[:, extra]
        ending = ending[:count]
        within = np.cumsum(starting - ending) + ending
        by_level = np.bincount(
            layout.fits, weights * (null_chances / totals - ~answered), _OVERLAP_LEVELS
        )
        by_feature = features.totals(np.stack([starting, ending, within], axis=1))
        gradient = np.concatenate([chances.sum(axis=0), by_level, by_feature.ravel()])
        return weights @ (np.log(totals) + peak) - reached, gradient

    mass = np.outer(features.squares(np.repeat(weights / layout.sizes, layout.sizes)), [5, 5, 30])
    counts = np.concatenate([np.full(LONGEST + _OVERLAP_LEVELS, weights.sum()), mass.ravel()])
    return Ranker(matrix, minimise(loss, counts, c), not answered.all(), encode)
