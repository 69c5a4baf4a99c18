"""The filters that need a model: similarity, label agreement and fluency."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from textaug_kit.methods.base import Context
from textaug_kit.models.encoder import ENCODER, embed
from textaug_kit.models.language_model import LANGUAGE_MODEL, token_log_probabilities
from textaug_kit.models.linear import embedding_features, fit_linear


class Draft(NamedTuple):
    """A new text to judge. A generated one has no source."""

    text: str
    source: str | None
    label: Any


Check = Callable[[Sequence[Draft]], Iterable[bool]]
"""Says of each draft whether it passes."""


def _similar(context: Context, least: float) -> Check:
    context.log.ran(ENCODER)

    def check(drafts: Sequence[Draft]) -> Iterable[bool]:
        new = embed(draft.text for draft in drafts)
        cosines = (new * embed(draft.source or draft.text for draft in drafts)).sum(axis=1)
        if lone := [at for at, draft in enumerate(drafts) if draft.source is None]:
            cosines[lone] = (new[lone] @ embed(context.training["text"]).T).max(axis=1)
        return cosines >= least

    return check


def _agreeing(context: Context, least: bool | float) -> Check:
    labelled = [label is not None for label in context.labels("label_agreement")]
    judge = fit_linear(context.training.loc[labelled, ["text", "label"]], embedding_features)
    columns = {label: column for column, label in enumerate(judge.classes)}
    context.log.ran(ENCODER)

    def check(drafts: Sequence[Draft]) -> Iterator[bool]:
        for draft, row in zip(drafts, judge.predict_proba(d.text for d in drafts), strict=True):
            own = row[columns[draft.label]] if draft.label in columns else 0.0
            yield draft.label is None or own >= (row.max() if least is True else least)

    return check


def _fluent(context: Context, most: float) -> Check:
    context.log.ran(LANGUAGE_MODEL)

    def perplexities(texts: list[str]) -> np.ndarray:
        logs = (scored.log_probabilities for scored in token_log_probabilities(texts))
        return np.exp([-row.mean() if len(row) else inf for row in logs])

    def check(drafts: Sequence[Draft]) -> Iterable[bool]:
        usual = perplexities([draft.source or draft.text for draft in drafts])
        if lone := [at for at, draft in enumerate(drafts) if draft.source is None]:
            usual[lone] = np.median(perplexities(context.training["text"].tolist()))
        return perplexities([draft.text for draft in drafts]) <= most * usual

    return check


# The cheapest first, since a draft that fails one is spared the rest.
CHECKS: list[tuple[str, str, Callable[..., Check]]] = [
    ("similarity", "not similar enough", _similar),
    ("label_agreement", "the judge doubts its label", _agreeing),
    ("fluency", "not fluent enough", _fluent),
]
