"""From the user's tables to rows that can be compared fairly, with a note for each row dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from textaug_kit.datasets import as_table, match_labels, task_of
from textaug_kit.errors import InputError
from textaug_kit.experiment.learners import is_original
from textaug_kit.experiment.splits import FOLDS, MAX_TEST_ROWS, held_out_folds
from textaug_kit.experiment.tasks import TASKS, Task
from textaug_kit.methods.runner.rows import SOURCE_COLUMNS
from textaug_kit.models.pairs import either_way, join_pairs
from textaug_kit.words import text_key


@dataclass(frozen=True)
class Prepared:
    """The training rows, then the test file's. The rows of one unit are never parted."""

    task: str
    rows: pd.DataFrame
    training_rows: int
    units: np.ndarray
    classes: list[Any]
    unlabelled: list[str]

    def splits(self, repeats: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each repeat, the rows to sample from and the rows to test on."""
        if self.training_rows < len(self.rows):
            pool, test = np.split(np.arange(len(self.rows)), [self.training_rows])
            return [(pool, test)] * repeats
        strata = TASKS[self.task].strata(self.rows)
        return held_out_folds(self.units.tolist(), strata, repeats, seed)


def prepare(data: Any, test: Any, unlabelled: Sequence[str] | None, notes: list[str]) -> Prepared:
    """The rows that can be used, with no test text among the training or unlabelled ones."""
    train = as_table(data)
    name = task_of(train)
    task = TASKS[name]
    train = _usable(train, task, "training", notes)
    if name in ("classification", "pairs"):
        _check_classes(train)
    extra = [] if unlabelled is None else as_table(unlabelled)["text"].tolist()
    extra = [text for text in extra if text.strip()]
    rows = train
    if test is not None:
        test = _usable(as_table(test), task, "test", notes)
        if name in ("classification", "pairs"):
            test = _match_labels(test, train, notes)
        tested = set(test["text"].map(text_key))
        overlap = train["text"].map(text_key).isin(tested)
        if "text_pair" in train and "text_pair" in test:
            # A test pair may stand in the training rows the other way round.
            test_pairs = set(map(either_way, join_pairs(test)["text"]))
            overlap |= join_pairs(train)["text"].map(either_way).isin(test_pairs)
        _count(notes, overlap.sum(), "Training rows removed because the test file holds their text")
        unseen = [text for text in extra if text_key(text) not in tested]
        _count(notes, len(extra) - len(unseen), "Unlabelled texts removed as they are test texts")
        if overlap.all():
            raise InputError("Every training text is also in the test file: none is left to train.")
        if len(test) > MAX_TEST_ROWS:
            notes.append(f"Tested on a sample of {MAX_TEST_ROWS:,} of {len(test):,} test rows.")
        train, extra = train[~overlap], unseen
        rows = pd.concat([train, test])
    rows = rows.reset_index(drop=True)
    units = _units(rows)
    if test is None and (distinct := len(set(units))) < 2 * FOLDS:
        raise InputError(
            f"{distinct} distinct texts are too few to split; give {2 * FOLDS} or more."
        )
    return Prepared(name, rows, len(train), units, task.classes(rows), extra)


def _units(rows: pd.DataFrame) -> np.ndarray:
    """A number for each row, shared by rows with the same text and by a pair and its reverse."""
    texts, _ = pd.factorize(rows["text"].map(text_key))
    if "text_pair" not in rows:
        return texts
    groups, first_with = DisjointSet(texts.tolist()), dict[frozenset[str], int]()
    for text, pair in zip(texts.tolist(), join_pairs(rows)["text"], strict=True):
        groups.merge(text, first_with.setdefault(either_way(pair), text))
    return np.array([groups[text] for text in texts.tolist()])


def _count(notes: list[str], count: int, what: str) -> None:
    if count:
        notes.append(f"{what}: {count:,}.")


def _usable(table: pd.DataFrame, task: Task, role: str, notes: list[str]) -> pd.DataFrame:
    # Variants made before the split could land on the other side of it from their source.
    original = is_original(table) if "edits" in table else np.ones(len(table), dtype=bool)
    if len(table) and not original.any():
        raise InputError(f"The {role} table holds only augmented rows; pass their originals.")
    _count(notes, (~original).sum(), f"Augmented rows set aside from the {role} data")
    table = table[original]
    usable = task.is_labelled(table) & (table["text"].str.strip() != "")
    _count(notes, (~usable).sum(), f"Rows dropped from the {role} data for a blank text or label")
    if not usable.any():
        raise InputError(f"The {role} data has no row with both a text and a label.")
    table = table.loc[usable, [name for name in ("text", *SOURCE_COLUMNS) if name in table]]
    table.attrs = {}
    return table.astype({"label": object}) if "label" in table else table


def _match_labels(test: pd.DataFrame, train: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The test rows with their labels spelt as the training data spells them."""
    known = set(train["label"])
    labels = match_labels(test, train)["label"].tolist()
    if known.isdisjoint(labels):
        raise InputError(
            f"The test labels (such as {labels[0]!r}) match none of the training labels "
            f"(such as {train['label'].iloc[0]!r})."
        )
    unseen = sum(label not in known for label in labels)
    _count(notes, unseen, "Test rows of a class that the training data lacks, scored as errors")
    return test.assign(label=pd.Series(labels, index=test.index, dtype=object))


def _check_classes(train: pd.DataFrame) -> None:
    counts = train["label"].value_counts()
    if len(counts) < 2:
        raise InputError(f"The data has only one class, {counts.index[0]!r}; it needs two or more.")
    if len(train) >= 20 and len(counts) > 0.8 * len(train):
        raise InputError(
            f"The label column has {len(counts):,} different values in {len(train):,} rows, "
            "so it does not hold classes; name the column that does."
        )
