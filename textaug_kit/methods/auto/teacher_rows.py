"""What the methods with a teacher share: fitting it, and turning its guesses into rows."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np

from textaug_kit.errors import check_count
from textaug_kit.methods.base import Context, NewRow
from textaug_kit.methods.labels import label_name
from textaug_kit.methods.runner.validation import labelled_rows
from textaug_kit.models.pairs import join_pairs
from textaug_kit.models.teacher import Teacher, fit_teacher
from textaug_kit.seeds import random_stream
from textaug_kit.words import text_key

MAX_LABELLED, MAX_UNLABELLED = 3_000, 2_000  # that a teacher is fitted on; it labels any number
MAX_ROUNDS = 100


def fresh_texts(context: Context) -> list[str]:
    """The unlabelled texts, less the blank, the repeated and those that have a label already."""
    seen, texts = {"", *context.training["text"].map(text_key)}, []
    for text in context.unlabelled:
        if (key := text_key(text)) not in seen:
            seen.add(key)
            texts.append(text)
    if stale := len(context.unlabelled) - len(texts):
        context.log.note(f"Unlabelled texts that are blank, repeated or labelled: {stale:,}.")
    return texts


def teacher_for(context: Context, method: str, model: str, rounds: int = 3) -> Teacher:
    """The teacher of this training sample."""
    check_count("rounds", rounds, least=0, most=MAX_ROUNDS)
    context.log.ran(str(model))
    table, texts = join_pairs(labelled_rows(context, method)), fresh_texts(context)
    rng = random_stream(context.seed, "teacher")
    if len(table) > MAX_LABELLED:
        context.log.note(f"The teacher saw {MAX_LABELLED:,} of {len(table):,} labelled rows.")
        table = table.iloc[rng.sample(range(len(table)), len(table))]
        # Each class's first row goes first, so that none is lost.
        table = table.iloc[np.argsort(table["label"].duplicated(), kind="stable")[:MAX_LABELLED]]
    if "text_pair" in context.training:
        texts = []
    texts = texts if len(texts) <= MAX_UNLABELLED else rng.sample(texts, MAX_UNLABELLED)
    context.log.teacher = fit_once(
        tuple(table["text"]), tuple(table["label"]), tuple(texts), model=str(model), rounds=rounds
    )
    return context.log.teacher


# `auto` asks for the teacher of each of its folds once for every recipe.
@lru_cache(maxsize=8)
def fit_once(*data: Any, **options: Any) -> Teacher:
    return fit_teacher(*data, **options, name_of=label_name)


def wanted_classes(context: Context, wanted: Sequence[int]) -> set[Any]:
    """The classes that ask for rows: all of them, or under rebalancing those that are short."""
    labels = context.labels("a teacher")
    return {label for label, count in zip(labels, wanted, strict=True) if count} - {None}


def surest_rows(
    context: Context,
    teacher: Teacher,
    drafts: Sequence[Mapping[str, str]],
    chances: np.ndarray,
    classes: set[Any],
    keep: float,
    weight: float,
) -> Iterator[NewRow]:
    """The surest share of each class's drafts, surest first, each weighted by its probability.

    A threshold on the probability would starve the classes of which the teacher is less sure.
    """
    guesses, sureness = chances.argmax(axis=1), chances.max(axis=1)
    room = [ceil(keep * count) for count in np.bincount(guesses, minlength=len(teacher.classes))]
    for at in np.argsort(-sureness, kind="stable"):
        label, room[guesses[at]] = teacher.classes[guesses[at]], room[guesses[at]] - 1
        if label not in classes:
            context.log.rejected["its class has enough rows"] += 1
        elif room[guesses[at]] < 0:
            context.log.rejected["the teacher was unsure"] += 1
        else:
            others = {name: cell for name, cell in drafts[at].items() if name != "text"}
            changes = {**others, "label": label}
            yield NewRow(drafts[at]["text"], changes=changes, weight=weight * float(sureness[at]))
