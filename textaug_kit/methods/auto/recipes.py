"""Recipes that `auto` chooses among, and their scores on rows held out of the training sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.methods.augmenting import add_variants, level_classes
from textaug_kit.methods.auto.class_words import usual_words
from textaug_kit.methods.auto.teacher_rows import teacher_for
from textaug_kit.methods.base import Context, Log, NewRow
from textaug_kit.methods.catalogue import Method, method
from textaug_kit.methods.runner.rows import make_rows
from textaug_kit.methods.runner.validation import (
    fit_student,
    held_out_parts,
    labelled_rows,
    student_for,
)
from textaug_kit.methods.tables import combine
from textaug_kit.models.pairs import join_pairs
from textaug_kit.seeds import random_stream

ENOUGH_VALIDATION_ROWS = 600


@dataclass(frozen=True, eq=False)
class Step:
    """A method, and its share of the variants that each row asks for."""

    method: Method
    amount: float = 1.0

    def rows(self, context: Context, wanted: Sequence[int]) -> list[NewRow]:
        """Fits the method on the context alone."""
        counts = [ceil(self.amount * count) for count in wanted]
        return list(make_rows(self.method, self.method.fit(context), context, counts))

    def __repr__(self) -> str:
        return f"{self.method!r}" + f" (at {self.amount:.0%} of n)" * (self.amount < 1)


Recipe = tuple[Step | None, ...]
"""One choice from each part of the menu."""


def menu(context: Context, teacher: dict[str, str]) -> list[list[Step | None]]:
    """The options for each part of a recipe, the usual one first. None leaves the part out."""

    def taught(name: str, *variations: dict[str, Any]) -> list[Step | None]:
        return [*(Step(method(name, **teacher, **settings)) for settings in variations), None]

    # EPiDA with no regard for diversity is a filter: it keeps what the learner is surest of.
    filtered = method("epida", strength=0.1, diversity=0)
    edits = [None, Step(method("synonym", strength=0.3)), Step(filtered, amount=0.5)]
    if "text_pair" in context.training:
        return [taught("silver_pairs", {}, {"keep": 0.5, "weight": 0.3}), edits]
    many = usual_words(student_for(context, None))
    words = taught("class_words", {"words": many}, {"words": many // 4, "weight": 0.03})
    guesses = taught("pseudo_label", {}, {"keep": 0.6, "weight": 0.15})
    return [guesses, words, edits] if context.unlabelled else [words, edits]


def describe(recipe: Recipe) -> str:
    """A recipe in words."""
    return " and ".join(repr(step) for step in recipe if step) or "nothing"


@dataclass(frozen=True)
class Fold:
    """A context that lacks the held-out rows, so that whatever is fitted on it is blind to them."""

    context: Context
    held_out: pd.DataFrame
    made: dict[Any, list[NewRow]] = field(default_factory=dict)

    def predict(self, recipe: Recipe, n: int) -> list[Any]:
        """What the learner, trained on this fold and the recipe's rows, says of the others."""

        def make(wanted: Sequence[int]) -> Iterator[NewRow]:
            for step in filter(None, recipe):
                if step not in self.made:
                    self.made[step] = step.rows(self.context, wanted)
                yield from self.made[step]

        whole = Method("auto", lambda _: make, kind="generate")
        if self.context.rebalancing:
            more = level_classes(whole, self.context)
        else:
            more = add_variants(whole, self.context, n)
        student = fit_student(
            combine(self.context.training, more.rows), student_for(self.context, None)
        )
        return student.predict(self.held_out["text"])


class Validation:
    """Predictions for the same held-out rows, from any recipe or from the teacher."""

    def __init__(self, context: Context, n: int) -> None:
        table = labelled_rows(context, "auto")
        self.n, self.macro, self.folds = n, context.rebalancing, list[Fold]()
        rng, room = random_stream(context.seed, "auto"), ENOUGH_VALIDATION_ROWS
        for rest, held_out in held_out_parts(table, context.seed):
            if room > 0 and rest["label"].nunique() > 1:
                kept = sorted(rng.sample(range(len(held_out)), min(len(held_out), room)))
                blind = replace(context, training=rest, log=Log())
                self.folds.append(Fold(blind, join_pairs(held_out.iloc[kept])))
                room -= len(kept)
        self.gold = _array([label for fold in self.folds for label in fold.held_out["label"]])

    def of_recipe(self, recipe: Recipe, rival: np.ndarray | None = None) -> np.ndarray:
        """The learner's predictions after this recipe, fold by fold.

        They stop short once it is no better than the `rival` predictions, which halves the work.
        """
        said = _array([])
        for fold in self.folds:
            said = np.concatenate([said, _array(fold.predict(recipe, self.n))])
            if rival is not None and self.score(said) <= self.score(rival[: len(said)]):
                break
        return said

    def of_teacher(self, model: str) -> np.ndarray:
        """The teacher's own predictions."""
        return _array(
            [
                label
                for fold in self.folds
                for label in teacher_for(fold.context, "auto", model).predict(fold.held_out["text"])
            ]
        )

    def of_guessing(self) -> np.ndarray:
        """The commonest class throughout."""
        return _array([pd.Series(self.gold).value_counts().index[0]] * len(self.gold))

    def score(self, predicted: np.ndarray) -> float:
        """Micro-F1, or macro-F1 when the question is rebalancing."""
        gold = self.gold[: len(predicted)]
        if not self.macro:
            return float((predicted == gold).mean())
        from textaug_kit.metrics import macro_f1

        return macro_f1(gold, predicted, list(dict.fromkeys(gold)))

    def lead(self, challenger: np.ndarray, holder: np.ndarray) -> float:
        """The gain in standard errors, which the rows that just one of them gets right decide."""
        if len(challenger) < len(self.gold):
            return 0.0
        disputed = ((challenger == self.gold) != (holder == self.gold)).sum()
        gain = self.score(challenger) - self.score(holder)
        return gain * len(self.gold) / max(1, disputed) ** 0.5


def _array(labels: list[Any]) -> np.ndarray:
    return np.array(labels, dtype=object)
