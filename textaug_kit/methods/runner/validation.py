"""What the methods that choose have in common: a quick copy of the learner, and folds."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from textaug_kit.errors import InputError
from textaug_kit.methods.base import Context
from textaug_kit.models.linear import Classifier, embedding_features, fit_linear, tfidf_features
from textaug_kit.models.pairs import for_pairs, join_pairs
from textaug_kit.seeds import random_stream
from textaug_kit.words import text_key


def labelled_rows(context: Context, method: str) -> pd.DataFrame:
    """The training rows that have a text and a label, without the user's own columns."""
    table = context.training
    usable = [
        label is not None and bool(text.strip())
        for text, label in zip(table["text"], context.labels(method), strict=True)
    ]
    columns = [name for name in ("text", "text_pair", "label", "spans") if name in table]
    table = table.loc[usable, columns].astype({"label": object}).reset_index(drop=True)
    if table["label"].nunique() < 2:
        raise InputError(f"The method {method!r} needs labelled texts of two classes or more.")
    return table


def learner_name(context: Context, given: str | None) -> str:
    """The learner to choose for: the one given, or else the one that the comparison trains."""
    learner = context.learner if given is None else str(given)
    if learner != "tfidf" and learner.partition(":")[0] not in ("embedding", "finetune"):
        raise InputError(f"The learner is tfidf, embedding or finetune, not {learner!r}.")
    return learner


def student_features(learner: str) -> Callable[..., Any]:
    """The features of a linear learner. For `finetune`, its frozen encoder stands in."""
    name, _, model = learner.partition(":")
    if name == "tfidf":
        return for_pairs(tfidf_features)
    return for_pairs(partial(embedding_features, model=model) if model else embedding_features)


def fit_student(table: pd.DataFrame, learner: str) -> Classifier:
    """The learner at its usual regularisation, on a plain table or one from `combine`."""
    return fit_linear(join_pairs(table), student_features(learner))


def held_out_parts(
    table: pd.DataFrame, count: int, seed: int
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each fold, the rows to fit on and the rows held out.

    Rows with one text stay together, and a class's only text is never held out.
    """
    keys, rng = table["text"].map(text_key), random_stream(seed, "validation")
    fold_of: dict[str, int] = {}
    for _, members in keys.groupby(table["label"], sort=False):
        new = [key for key in dict.fromkeys(members) if key not in fold_of]
        for key in rng.sample(new, len(new)):
            fold_of[key] = len(fold_of) % count if len(new) > 1 else -1
    folds = keys.map(fold_of).to_numpy()
    for fold in range(count):
        if (held := folds == fold).any():
            yield table[~held].reset_index(drop=True), table[held].reset_index(drop=True)
