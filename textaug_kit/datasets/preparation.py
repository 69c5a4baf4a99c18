"""The one preparation: from a user's tables to rows that are fit to train and test on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from textaug_kit.datasets import as_table, match_labels
from textaug_kit.datasets.cells import cell_text, is_blank
from textaug_kit.datasets.columns import name_key
from textaug_kit.datasets.groups import (
    UNIT,
    Group,
    Links,
    copy_key,
    find_links,
    group_column,
    group_names,
)
from textaug_kit.datasets.provenance import PROVENANCE_COLUMNS, is_combined, is_original
from textaug_kit.datasets.splits import FOLDS, assign_folds, split_parts
from textaug_kit.datasets.tasks import TASK_COLUMNS, TASKS, Task, looks_like_scores, task_of
from textaug_kit.errors import InputError
from textaug_kit.languages import as_language, detect_language
from textaug_kit.seeds import derive_seed

ROW = "_row"  # the column that holds each row's position in the user's own table
LEAST_TEXTS = 10
_GROUP = "_group"
_NO_GROUPS = "pass group=False (--group none)"


class Split(NamedTuple):
    """Positions in the prepared rows: those that may be trained on, and those of each test."""

    train: np.ndarray
    tests: dict[str, np.ndarray]


@dataclass(frozen=True)
class Prepared:
    """The training rows, followed by those of the test tables, without the user's other columns."""

    task: str
    rows: pd.DataFrame
    training_rows: int
    tests: dict[str, np.ndarray]  # each test table's positions; a lone table has the name ""
    classes: list[Any]
    unlabelled: list[str]
    descriptions: dict[Any, str]  # for every known class, and "" where the user gave none
    links: Links  # among the rows, followed by the unlabelled texts
    group: str | None
    unseen_groups: bool  # whether every test row is known to be of a group that is not trained on
    language: str
    notes: list[str]

    @property
    def training(self) -> pd.DataFrame:
        return self.rows[: self.training_rows]

    def splits(self, repeats: int, seed: int, folds: int = FOLDS) -> list[Split]:
        """A split for each repeat: the test tables, or else the next fold of a cross-validation.

        When every fold has been held out, the rows are assigned to new ones.
        """
        if self.tests:
            return [Split(np.arange(self.training_rows), self.tests)] * repeats
        self._check_can_split()
        units = self.rows[UNIT].tolist()
        strata = TASKS[self.task].strata(self.rows)
        count = min(folds, len(set(units)))
        splits = []
        for repeat in range(repeats):
            if repeat % count == 0:
                fold_of = assign_folds(units, strata, count, derive_seed(seed, repeat))
            held_out = np.flatnonzero(fold_of == repeat % count)
            # A unit is of bounded size, so a few links may still cross the folds.
            train = np.flatnonzero(~self.links.linked_to(held_out)[: len(units)])
            if len(train) < 2:
                raise InputError("The rows are near copies of each other, so none can be held out.")
            splits.append(Split(train, {"": held_out}))
        return splits

    def unlabelled_apart_from(self, rows: np.ndarray) -> list[str]:
        """The unlabelled texts that may be used while these rows are tested."""
        linked = self.links.linked_to(rows)[len(self.rows) :]
        return [text for text, drop in zip(self.unlabelled, linked, strict=True) if not drop]

    def _check_can_split(self) -> None:
        distinct = len(set(self.links.texts[: self.training_rows]))
        if distinct < LEAST_TEXTS:
            raise InputError(
                f"{distinct} distinct texts are too few to split; give {LEAST_TEXTS} or more. "
                "Texts that differ only in case, punctuation or numbers count as one."
            )
        cause = f"one {self.group}" if self.group else "near copies of one text"
        advice = f" To test on known groups, {_NO_GROUPS}." if self.group else ""
        if self.rows[UNIT].nunique() < 2:
            raise InputError(f"All the rows are {cause}, so none can be held out.{advice}")
        if TASKS[self.task].one_label:
            units_by_class = self.rows.groupby("label", sort=False)[UNIT].nunique()
            if units_by_class.max() == 1:
                raise InputError(
                    f"The rows of each class are {cause}, so a held-out class would have no "
                    f"training rows.{advice}"
                )


def prepare(
    data: Any,
    *,
    test: Any = None,
    unlabelled: Any = None,
    descriptions: Mapping[Any, str] | None = None,
    group: Group = None,
    language: str | None = None,
    evaluate: bool = True,
    keep_variants: bool = False,
) -> Prepared:
    """The rows that can be used, with a note for each kind that is dropped.

    Nothing that is linked to a test row is left to train on.

    :param evaluate: Whether a model will be tested. If not, a split column's held-out rows are
        only set aside, and descriptions may take the place of labelled rows.
    :param keep_variants: Keep the new rows of a table from `combine`, with their weights.
    """
    notes: list[str] = []
    table = _numbered(data)
    column = group_column(table, group)
    table, tests = _test_tables(table, test, evaluate, notes)
    pool = _with_group(as_table([] if unlabelled is None else unlabelled), column)
    has_labels = "label" in table and table["label"].notna().any()
    if descriptions and not has_labels and not evaluate:
        pool = pd.concat([_with_group(table, column), pool])
        table = table[:0].assign(label=pd.Series(dtype=object))
    pool = pool.loc[pool["text"].str.strip() != "", ["text", _GROUP]]

    task = TASKS[task_of(table)]
    train = _usable_rows(table, task, "training", column, notes, keep_variants)
    if train.empty and (evaluate or not descriptions):
        raise InputError("The training data has no row with both a text and a label.")
    described = _match_descriptions(descriptions, train)
    if task.one_label:
        _check_classes(table["label"].loc[train.index[is_original(train)]], described)
    tested = [_test_rows(part, train, task, column, described, notes) for part in tests.values()]

    everything = pd.concat([train, *tested, pool], ignore_index=True)
    if tested:  # Units that were found in one table say nothing about another.
        everything = everything.drop(columns=UNIT, errors="ignore")
    links = find_links(everything, _GROUP)
    if tested:
        test_rows = len(train) + np.arange(sum(map(len, tested)))
        keep = _apart_from_tests(everything["text"], links, test_rows, column, notes)
        train = train[keep[: len(train)]]
        pool = pool[keep[test_rows[-1] + 1 :]]
        links = links.among(keep)
    trained = task.classes(train)  # only now, since a class may just have lost its last rows
    if task.has_labels:
        for part in tested:
            _note_absent_classes({*trained, *described}, part, task, notes)
    rows = pd.concat([train, *tested], ignore_index=True).drop(columns=_GROUP)
    rows[UNIT] = links.among(np.arange(len(links.texts)) < len(rows)).units()

    unseen_groups = bool(column) and all(group_names(part[_GROUP]).notna().all() for part in tested)
    if evaluate:
        _note_near_copies(links, len(train), notes)
    if evaluate and column:
        notes.append(_group_note(column, rows[: len(train)], unseen_groups, group is None))
    ends = np.cumsum([len(train), *map(len, tested)])
    texts = train["text"].tolist() or [*pool["text"], *described.values()]
    return Prepared(
        task=task.name,
        rows=rows,
        training_rows=len(train),
        tests={name: np.arange(ends[at], ends[at + 1]) for at, name in enumerate(tests)},
        classes=sorted({*task.classes(rows), *described}, key=str),
        unlabelled=pool["text"].tolist(),
        descriptions=dict.fromkeys(trained, "") | described,
        links=links,
        group=column,
        unseen_groups=unseen_groups,
        language=as_language(language) if language else detect_language(texts),
        notes=notes,
    )


def _note_count(notes: list[str], count: Any, what: str) -> None:
    if count:
        notes.append(f"{what}: {count:,}.")


def _numbered(data: Any) -> pd.DataFrame:
    table = as_table([] if data is None else data)
    if ROW in table:
        return table
    return table.assign(**{ROW: np.arange(len(table))})


def _with_group(table: pd.DataFrame, group: str | None) -> pd.DataFrame:
    """The table with its own spelling of the group column copied to a fixed name."""
    for name in table:
        if group and name_key(name) == name_key(group):
            return table.assign(**{_GROUP: table[name].astype(object)})
    return table.assign(**{_GROUP: None})


def _test_tables(
    table: pd.DataFrame, test: Any, evaluate: bool, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The rows that a split column leaves for training, and the test tables by name."""
    parts = split_parts(table)
    unused = parts != "train"
    tests = {}
    if isinstance(test, Mapping):
        tests = {str(name): _numbered(part) for name, part in test.items()}
    elif test is not None:
        tests = {"": _numbered(test)}
    held_out = parts == ("test" if "test" in parts else "validation")
    if evaluate and not tests and held_out.any():
        tests = {"": table[held_out]}
        unused &= ~held_out
        what = "Rows that the split column holds out, used as the test set"
        _note_count(notes, held_out.sum(), what)
    _note_count(notes, unused.sum(), "Rows that the split column holds out, not used")
    return table[parts == "train"], tests


def _usable_rows(
    table: pd.DataFrame,
    task: Task,
    role: str,
    group: str | None,
    notes: list[str],
    keep_variants: bool = False,
) -> pd.DataFrame:
    """The rows that have an input and a target."""
    for name in task.columns:
        if name not in table:
            columns = ", ".join(str(column) for column in table if column not in (ROW, "text"))
            offer = f"; name one of: {columns}" if columns else ""
            raise InputError(f"The {role} data needs a {name} column{offer}.")
    original = is_original(table)
    if len(table) and not original.any():
        raise InputError(f"The {role} table holds only augmented rows; pass their originals.")
    kept = [*TASK_COLUMNS, ROW, UNIT, _GROUP]
    if keep_variants and is_combined(table):
        kept += PROVENANCE_COLUMNS
    else:  # Variants made before a split could land on the other side of it from their source.
        _note_count(notes, (~original).sum(), f"Augmented rows set aside from the {role} data")
        table = table[original]

    usable = np.ones(len(table), dtype=bool)
    for name in {"text", "question", "label"}.intersection(task.columns):
        usable &= np.array([isinstance(c, tuple) or not is_blank(c) for c in table[name]], bool)
    dropped = f"Rows dropped from the {role} data for a blank text or label"
    _note_count(notes, (~usable).sum(), dropped)
    if usable.any() and not task.one_label and not any(table[task.target]):
        raise InputError(f"The {role} data needs labelled {task.target}, and no row has any.")
    table = _with_group(table[usable], group)
    table = table[[name for name in kept if name in table]]
    table.attrs = {}
    if "label" in table:
        return table.astype({"label": object})
    return table


def _match_descriptions(descriptions: Any, train: pd.DataFrame) -> dict[Any, str]:
    """The descriptions under the training data's own spelling of each class."""
    if not isinstance(descriptions, Mapping | None):
        raise InputError("descriptions maps each class to a phrase, such as {'COD': 'cash'}.")
    if not descriptions:
        return {}
    known = train[["label"]].explode("label") if "label" in train else train
    names = match_labels(pd.DataFrame({"label": list(descriptions)}, dtype=object), known)["label"]
    return dict(zip(names, map(cell_text, descriptions.values()), strict=True))


def _check_classes(labels: pd.Series, described: Mapping[Any, str]) -> None:
    """Refuses labels that are not classes. A categorical column is trusted to hold classes."""
    values = list(dict.fromkeys([*labels, *described]))
    if len(values) < 2:
        raise InputError(f"The data has only one class, {values[0]!r}; it needs two or more.")
    if isinstance(labels.dtype, pd.CategoricalDtype):
        return
    if looks_like_scores(labels):
        raise InputError(
            f"The labels are continuous scores ({len(values):,} different values), and the kit "
            "predicts classes. Bin them first, as with pandas.cut. If each value is a class, "
            "load the file with task='classification' (--task classification)."
        )
    if len(labels) >= 20 and labels.nunique() > 0.8 * len(labels):
        raise InputError(
            f"The label column has {labels.nunique():,} different values in {len(labels):,} rows, "
            "so it does not hold classes; name the column that does."
        )


def _test_rows(
    table: pd.DataFrame,
    train: pd.DataFrame,
    task: Task,
    group: str | None,
    described: Mapping[Any, str],
    notes: list[str],
) -> pd.DataFrame:
    """A test table's usable rows, with their labels spelt as the training data spells them."""
    test = _usable_rows(table, task, "test", group, notes)
    if test.empty:
        raise InputError("The test data has no row with both a text and a label.")
    if not task.has_labels:
        return test
    has_one_label = TASKS[task_of(test)].one_label
    if task.one_label and not has_one_label:
        raise InputError("The test rows have several labels each, but the training rows have one.")
    if has_one_label and not task.one_label:
        test = test.assign(label=[(label,) for label in test["label"]])
    more = [label if task.one_label else (label,) for label in described]
    reference = pd.DataFrame({"label": [*train["label"], *more]}, dtype=object)
    known = set(task.classes(reference))
    test = test.assign(label=match_labels(test, reference)["label"].astype(object))
    if known.isdisjoint(task.classes(test)):
        raise InputError(
            f"The test labels (such as {test['label'].iloc[0]!r}) match none of the training "
            f"labels (such as {train['label'].iloc[0]!r})."
        )
    return test


def _note_absent_classes(known: set[Any], test: pd.DataFrame, task: Task, notes: list[str]) -> None:
    absent = sum(not known.issuperset(task.classes_of(label)) for label in test["label"])
    what = "Test rows of a class that the training data lacks, scored as errors"
    _note_count(notes, absent, what)


def _apart_from_tests(
    texts: pd.Series, links: Links, test_rows: np.ndarray, group: str | None, notes: list[str]
) -> np.ndarray:
    """Which of the training, test and unlabelled rows to keep, in that order."""
    training = slice(test_rows[0])
    unlabelled = slice(test_rows[-1] + 1, None)
    copied = links.copies_of(test_rows)
    linked = links.linked_to(test_rows)
    keys = texts[copied].map(copy_key)
    same = keys.isin(keys.loc[test_rows]).reindex(texts.index, fill_value=False).to_numpy()
    for found, why in (
        (same, "because the test file holds their text"),
        (copied & ~same, "as near copies of a test text"),
        (linked & ~copied, f"because their {group} has test rows"),
    ):
        _note_count(notes, found[training].sum(), f"Training rows removed {why}")
        _note_count(notes, found[unlabelled].sum(), f"Unlabelled texts removed {why}")
    if copied[training].all():
        raise InputError(
            "Every training text is also in the test file, or nearly so: none is left to train."
        )
    if linked[training].all():
        raise InputError(
            f"Every {group} in the training data has test rows too, so none is left to train. "
            f"To test on known groups, {_NO_GROUPS}."
        )
    keep = ~linked
    keep[test_rows] = True
    return keep


def _note_near_copies(links: Links, training_rows: int, notes: list[str]) -> None:
    texts = links.texts[:training_rows]
    with_partner = links.near[np.isin(links.near, texts).all(axis=1)]
    repeated = pd.Series(texts).duplicated(keep=False)
    count = (np.isin(texts, with_partner) | repeated).sum()
    what = "Training rows that repeat or nearly repeat another, and stay on its side of a split"
    _note_count(notes, count, what)


def _group_note(group: str, train: pd.DataFrame, unseen_groups: bool, guessed: bool) -> str:
    if not unseen_groups:
        return (
            f"The test data does not give every row's {group}, so it may share values of {group} "
            "with the training rows. If it does, the scores are too high for new ones."
        )
    note = (
        f"Rows with the same {group} stay on one side of every split, so the scores are for "
        f"new values of {group}. The training rows form {train[UNIT].nunique():,} such groups."
    )
    if guessed:
        note += f" To turn this off, {_NO_GROUPS}."
    return note
