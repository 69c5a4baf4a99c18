"""What differs between kinds of data: the learners, the strata and how a prediction is marked."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.errors import InputError
from textaug_kit.experiment.entities import crf, entity_types, tally_spans
from textaug_kit.experiment.finetune.spans import finetune_reader, finetune_tagger
from textaug_kit.experiment.learners import LEARNERS, Learner, as_learner
from textaug_kit.experiment.questions import ANSWER_SCORES, mark_answers, overlap
from textaug_kit.experiment.scores import SCORES, Score, tally_labels

DEFAULT_LEARNER = "tfidf"


@dataclass(frozen=True)
class Task:
    """`mark(model, test, classes)` gives one tally for each test row."""

    learners: dict[str, Learner]
    scores: Mapping[str, Score]
    is_labelled: Callable[[pd.DataFrame], pd.Series]
    strata: Callable[[pd.DataFrame], list[Any]]
    classes: Callable[[pd.DataFrame], list[Any]]
    mark: Callable[[Any, pd.DataFrame, Sequence[Any]], np.ndarray]
    default_learner: str = DEFAULT_LEARNER

    def choose(self, learner: Any) -> Any:
        """The learner that will really run: the default stands for the task's own fast one."""
        if not isinstance(learner, str) and self.learners is not LEARNERS:
            names = " or ".join(self.learners)
            raise InputError(
                f"A pipeline can only classify whole texts. For this data use {names}."
            )
        if isinstance(learner, str) and learner == DEFAULT_LEARNER:
            learner = self.default_learner
        as_learner(learner, self.learners)
        return learner


def _has_label(table: pd.DataFrame) -> pd.Series:
    if "label" not in table:
        columns = ", ".join(map(str, table.columns))
        raise InputError(f"A comparison needs a label column; name one of: {columns}.")
    return table["label"].notna() & (table["label"].astype(str).str.strip() != "")


def _has_mentions(table: pd.DataFrame) -> pd.Series:
    """Every row counts, since a sentence without a mention is a lesson too."""
    if "spans" not in table or not any(table["spans"]):
        raise InputError("Entity data needs labelled spans, in the training and the test rows.")
    return pd.Series(True, index=table.index)


def _rarest_types(table: pd.DataFrame) -> list[Any]:
    counts = Counter(span.type for spans in table["spans"] for span in spans)
    rank = {kind: (count, kind) for kind, count in counts.items()}
    return [
        min((span.type for span in spans), key=rank.__getitem__, default="")
        for spans in table["spans"]
    ]


def _has_question(table: pd.DataFrame) -> pd.Series:
    if "question" not in table or "answers" not in table or not any(table["answers"]):
        raise InputError("Question data needs questions with answers, in training and test rows.")
    return (
        table["question"]
        .map(lambda cell: isinstance(cell, str) and bool(cell.strip()))
        .astype(bool)
    )


TASKS = {
    "classification": Task(
        LEARNERS,
        SCORES,
        is_labelled=_has_label,
        strata=lambda table: table["label"].tolist(),
        classes=lambda table: sorted(set(table["label"]), key=str),
        mark=lambda model, test, classes: tally_labels(
            test["label"].tolist(), model.predict(test["text"]), classes
        ),
    ),
    "entities": Task(
        {"crf": crf, "finetune": finetune_tagger},
        SCORES,
        is_labelled=_has_mentions,
        strata=_rarest_types,
        classes=entity_types,
        mark=lambda model, test, classes: tally_spans(
            test["spans"].tolist(), model.predict(test["text"]), classes
        ),
        default_learner="crf",
    ),
    "questions": Task(
        {"overlap": overlap, "finetune": finetune_reader},
        ANSWER_SCORES,
        is_labelled=_has_question,
        strata=lambda table: [bool(answers) for answers in table["answers"]],
        classes=lambda table: [],
        mark=mark_answers,
        default_learner="overlap",
    ),
}
TASKS["pairs"] = TASKS["classification"]
