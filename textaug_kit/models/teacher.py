"""A teacher: ridge regression over a strong encoder and TF-IDF, refined on unlabelled texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textaug_kit.models.encoder import embed, unit_rows
from textaug_kit.models.linear import one_thread, tfidf_features
from textaug_kit.models.pairs import compare_sides, for_pairs, has_pairs, sides

TEACHER = "intfloat/e5-base-v2"
ENCODER_SHARE = 2 / 3  # of the likeness of two texts; their words in common make up the rest
GOLD_PENALTY, GUESS_PENALTY = 0.15, 0.5  # The larger, the less closely a row's label is followed.
NAME_WEIGHTS = (0.0, 0.25, 0.5, 1.0, 1.5)
MAX_SHIFT = 2.0  # in log-odds: how hard the guesses may be pushed towards the class shares
SHARE_DRIFT = 0.015  # how far a class's share is expected to differ among the unlabelled texts
_TEXTS_AT_ONCE = 4_096


@dataclass(frozen=True)
class Teacher:
    """A linear model. `directions` has a column for each class in the encoder's space."""

    classes: list[Any]
    logits: Callable[[list[str]], np.ndarray]
    directions: np.ndarray
    name_weight: float

    def predict_proba(self, texts: Any) -> np.ndarray:
        """A row for each text and a column for each class."""
        texts = list(texts)
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        parts = [self.logits(texts[at : at + _TEXTS_AT_ONCE]) for at in starts]
        return _softmax(np.vstack([np.zeros((0, len(self.classes))), *parts]))

    def predict(self, texts: Any) -> list[Any]:
        """The likeliest class of each text."""
        return [self.classes[best] for best in self.predict_proba(texts).argmax(axis=1)]


def fit_teacher(
    texts: Sequence[str],
    labels: Sequence[Any],
    unlabelled: Sequence[str] = (),
    *,
    model: str = TEACHER,
    rounds: int = 3,
    name_of: Callable[[Any], str] | None = None,
) -> Teacher:
    """Fits on the labelled texts, then relabels the others `rounds` times from all but themselves.

    `name_of` puts a class into words. A text's likeness to them counts as far as it helps to
    predict the labelled rows. Time goes with the cube of the texts: give a few thousand at most.
    """
    classes, gold = sorted(set(labels), key=str), len(texts)
    truth = np.eye(len(classes))[[classes.index(label) for label in labels]]
    shares, everything = truth.mean(axis=0), [*texts, *unlabelled]
    encode, dense = _encoder_view(everything, model)
    count, sparse = for_pairs(tfidf_features)(everything, np.ones(len(everything)))
    names = np.zeros((dense.shape[1], len(classes)))
    if name_of and not has_pairs(everything):
        spelt = embed([name_of(label) for label in classes], model)
        names = ENCODER_SHARE * unit_rows(spelt - spelt.mean(axis=0)).T
    # Scores run from 0 to 1, and with more classes the winner needs a longer lead.
    sharpness = 10 * max(1.0, np.log10(len(classes)))

    with one_thread():
        kernel = (
            ENCODER_SHARE * (dense @ dense.T) + (1 - ENCODER_SHARE) * (sparse @ sparse.T).toarray()
        )
        penalties = np.where(np.arange(len(kernel)) < gold, GOLD_PENALTY, GUESS_PENALTY)
        kernel[np.diag_indices_from(kernel)] += penalties
        duals, left_out = _ridge(kernel[:gold, :gold])(truth - shares)
        likeness, shift = dense @ names, np.log(shares)

        def fit_to_labels(weight: float) -> float:
            chances = _softmax(sharpness * (left_out + weight * likeness[:gold]) + shift)
            return -float(((chances - truth) ** 2).sum())

        name_weight = max(NAME_WEIGHTS, key=fit_to_labels)
        names = name_weight * names
        scores = kernel[gold:, :gold] @ duals + name_weight * likeness[gold:]
        if len(unlabelled):
            known = left_out + name_weight * likeness[:gold]
            expected = _pool_shares(truth, sharpness * known + shift, sharpness * scores + shift)
            shift = _shift_to(expected, sharpness * scores)
        if len(unlabelled) and rounds:
            solve, names = _ridge(kernel), np.zeros_like(names)  # The guesses now carry the names.
            for _ in range(rounds):
                guesses = _softmax(sharpness * scores + shift)
                duals, left_out = solve(np.vstack([truth, guesses]) - shares)
                scores = left_out[gold:]
                shift = _shift_to(expected, sharpness * scores)
        directions = ENCODER_SHARE * dense[: len(duals)].T @ duals + names
        by_word = (1 - ENCODER_SHARE) * (sparse[: len(duals)].T @ duals)

    def logits(texts: list[str]) -> np.ndarray:
        return sharpness * (encode(texts) @ directions + count(texts) @ by_word) + shift

    return Teacher(classes, logits, directions, name_weight)


def _encoder_view(texts: list[str], model: str) -> tuple[Callable[..., np.ndarray], np.ndarray]:
    """Vectors with what all the texts have in common taken out, which is most of an E5 vector."""
    paired = has_pairs(texts)
    centre = embed(sides(texts) if paired else texts, model).mean(axis=0)

    def encode(texts: list[str]) -> np.ndarray:
        vectors = unit_rows(embed(sides(texts) if paired else texts, model) - centre)
        if not paired:
            return vectors
        # Pairs are not centred, so their model needs an intercept.
        return np.hstack([compare_sides(vectors), np.ones((len(texts), 1), dtype=np.float32)])

    return encode, encode(texts)


def _ridge(kernel: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """For any targets: the dual weights, and each row's prediction by a model fitted without it."""
    from scipy.linalg import inv

    inverse = inv(kernel, check_finite=False)

    def solve(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        duals = inverse @ targets.astype(inverse.dtype)
        return duals, targets - duals / np.diag(inverse)[:, None]

    return solve


def _pool_shares(truth: np.ndarray, labelled: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """The pool's class shares: those of the labelled rows, moved as far as the logits warrant."""
    here, there = _softmax(labelled), _softmax(pool)
    confusion = here.T @ truth / truth.sum(axis=0)  # each class's mean guess, as a column
    noise = (here - truth @ confusion.T).var(axis=0).mean() / len(here)
    noise += there.var(axis=0).mean() / len(there) + 1e-9
    gap = there.mean(axis=0) - here.mean(axis=0)
    # A gap well beyond the noise shows that the pool is of another make-up, and is then believed.
    drift = SHARE_DRIFT**2 + 8 * max(0.0, (gap**2).mean() - 2 * noise)
    doubt = noise / drift * np.eye(len(confusion))
    move = np.linalg.solve(confusion.T @ confusion + doubt, confusion.T @ gap)
    shares = np.maximum(truth.mean(axis=0) + move, truth.mean(axis=0) / 100)
    return shares / shares.sum()


def _shift_to(shares: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """What to add to each class's logit for the texts to fall into classes by these shares."""
    usual = np.log(shares) - np.log(shares).mean()
    shift = usual
    for _ in range(20):
        shift = shift + np.log(shares / (_softmax(logits + shift).mean(axis=0) + 1e-9))
        shift = usual + np.clip(shift - usual - (shift - usual).mean(), -MAX_SHIFT, MAX_SHIFT)
    return shift


def _softmax(logits: np.ndarray) -> np.ndarray:
    from scipy.special import softmax

    return softmax(logits, axis=1) if len(logits) else logits
