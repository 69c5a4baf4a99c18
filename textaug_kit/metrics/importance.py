"""Importance of manipulated words (survey 3.10). The survey gives no formula: these are ours."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

import numpy as np

from textaug_kit.edits import Edit
from textaug_kit.errors import InputError
from textaug_kit.metrics.queries import ask, without
from textaug_kit.metrics.values import (
    PredictProba,
    Texts,
    Undefined,
    as_texts,
    check_lengths,
    class_positions,
)
from textaug_kit.models.runtime.batching import windows
from textaug_kit.words import find_words


def word_importance(
    text: str, label: Hashable, predict_proba: PredictProba, classes: Sequence[Hashable]
) -> np.ndarray:
    """For each word of `find_words(text)`, how far p(label) falls without it, scaled to sum to 1.

    A word whose removal helps scores 0. If no word matters, all share alike.

    >>> model = lambda texts: [[0.1, 0.9] if "good" in text else [0.5, 0.5] for text in texts]
    >>> word_importance("a good film", "pos", model, ["neg", "pos"]).tolist()
    [0.0, 1.0, 0.0]
    """
    return word_importances([text], [label], predict_proba, classes)[0]


def word_importances(
    texts: Texts,
    labels: Iterable[Hashable],
    predict_proba: PredictProba,
    classes: Sequence[Hashable],
    window: int | None = None,
) -> list[np.ndarray]:
    """`word_importance` of many texts, in few calls of the model.

    Time goes with the square of a text's length. With `window`, a longer text is read in parts of
    at most that many words, each word in its own part, and time goes with the length.

    >>> model = lambda texts: [[0.1, 0.9] if "good" in text else [0.6, 0.4] for text in texts]
    >>> found = word_importances(["good tea", "so good"], ["pos", "pos"], model, ["neg", "pos"])
    >>> [shares.tolist() for shares in found]
    [[1.0, 0.0], [0.0, 1.0]]
    """
    texts, columns = as_texts(texts), class_positions(labels, classes)
    check_lengths(texts=texts, labels=columns)
    parts = [_parts(text, window) for text in texts]
    answers = iter(ask(predict_proba, classes, map(_with_deletions, chain(*parts))))
    importances = []
    for own, column in zip(parts, columns, strict=True):
        falls = [rows[0, column] - rows[1:, column] for rows in islice(answers, len(own))]
        drops = np.maximum(np.concatenate(falls), 0)
        drops = drops if drops.sum() > 1e-12 else np.ones(len(drops))
        importances.append(drops / drops.sum())
    return importances


def edited_words(source: str, edits: Sequence[Edit]) -> np.ndarray:
    """For each word of the source, whether an edit alters it. Inserting a word alters none.

    >>> edited_words("a big dog", [Edit(2, 2, "very "), Edit(9, 9, "g")]).tolist()
    [False, False, True]
    """
    words = find_words(source)
    starts, ends = [word.start for word in words], [word.end for word in words]
    altered = np.zeros(len(words), dtype=bool)
    for start, end, new in edits:
        if source[start:end] == new:
            continue
        # Letters put at a word's edge with no space between become part of that word.
        joins_left = new[:1].isalnum() and not source[end : end + 1].isalnum()
        joins_right = new[-1:].isalnum() and not source[start - 1 : start].isalnum()
        first = (bisect_left if joins_left else bisect_right)(ends, start)
        altered[first : (bisect_right if joins_right else bisect_left)(starts, end)] = True
    return altered


def edited_importance(source: str, edits: Sequence[Edit], importance: Sequence[float]) -> float:
    """The summed importance of the words that the edits alter. High values put the label at risk.

    >>> edited_importance("a good film", [Edit(2, 6, "fine")], [0.0, 0.9, 0.1])
    0.9
    """
    altered = edited_words(source, edits)
    check_lengths(words=altered, importances=importance)
    if not len(altered):
        return Undefined("the source has no words")
    return float(np.asarray(importance)[altered].sum())


def edited_share(source: str, edits: Sequence[Edit]) -> float:
    """The share of words that the edits alter: the edited importance to expect from chance.

    >>> edited_share("a good long film", [Edit(2, 6, "fine")])
    0.25
    """
    altered = edited_words(source, edits)
    return float(altered.mean()) if len(altered) else Undefined("the source has no words")


def soft_label(
    label: Hashable, kept: Sequence[float], other_label: Hashable, inserted: Sequence[float]
) -> dict[Hashable, float]:
    """The label of a mixed text, from the importances of the words kept and the words inserted.

    If none of those words matters, their numbers decide.

    >>> soft_label("pos", [0.5, 0.25], "neg", [0.25])
    {'pos': 0.75, 'neg': 0.25}
    """
    if not len(kept) + len(inserted) or min([*kept, *inserted]) < 0:
        raise InputError("A soft label needs at least one word, and no importance below 0.")
    ours, theirs = float(sum(kept)), float(sum(inserted))
    if not ours + theirs:
        ours, theirs = len(kept), len(inserted)
    if label == other_label or not theirs:
        return {label: 1.0}
    return {label: ours / (ours + theirs), other_label: theirs / (ours + theirs)}


def _parts(text: str, window: int | None) -> list[tuple[str, list[tuple[int, int]]]]:
    """The text in parts of at most `window` words, each with the places of its words."""
    words = find_words(text)
    groups = [words[start:end] for start, end in windows(len(words), window or len(words) or 1)]
    cuts = [0, *(group[0].start for group in groups[1:]), len(text)]
    return [
        (text[start:end], [(word.start - start, word.end - start) for word in group])
        for group, (start, end) in zip(groups, pairwise(cuts), strict=True)
    ]


def _with_deletions(part: tuple[str, list[tuple[int, int]]]) -> Iterator[str]:
    text, places = part
    yield text
    yield from (without(text, *place) for place in places)
