"""One run: augment one training sample, train on it, and mark the test rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.experiment.learners import Training, as_learner, nearest_name
from textaug_kit.experiment.preparing import Prepared
from textaug_kit.experiment.scores import classes_present, f1, influences
from textaug_kit.experiment.splits import Trial
from textaug_kit.experiment.tasks import TASKS
from textaug_kit.methods import Method
from textaug_kit.methods.augmenting import add_variants, level_classes, make_context
from textaug_kit.methods.base import Context
from textaug_kit.methods.hooks import fit_hook
from textaug_kit.methods.tables import Augmented, combine
from textaug_kit.models.encoder import ENCODER
from textaug_kit.models.pairs import SEPARATOR, either_way, join_pairs
from textaug_kit.seeds import random_stream
from textaug_kit.words import text_key

clock = time.perf_counter  # what a run's `seconds` are read from


@dataclass(frozen=True)
class Arm:
    """One way to train, compared with the others on the same trials."""

    name: str
    method: Method | None = None
    balanced: bool = True
    undersample: bool = False
    network: str | None = None  # the learner that it trains in place of the protocol's


@dataclass(frozen=True)
class Protocol:
    """The settings that all arms share."""

    learner: Any
    n: int
    headline: str
    rebalance: bool
    protect: bool | Sequence[str]


@dataclass(frozen=True)
class Outcome:
    """A run's row in the table of runs, with each test unit's part in its headline score."""

    row: dict[str, Any]
    units: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=int))
    influences: np.ndarray = field(default_factory=lambda: np.zeros(0))
    notes: Sequence[str] = ()
    error: str = ""


@dataclass(frozen=True)
class Split:
    """A trial's own rows: all that a run needs to know of the data, wherever it runs."""

    task: str
    size: int
    repeat: int
    seed: int
    sample: pd.DataFrame
    test: pd.DataFrame
    units: np.ndarray
    classes: list[Any]
    absent: list[str]
    unlabelled: list[str]


def split_for(trial: Trial, data: Prepared) -> Split:
    sample, test = (data.rows.iloc[at].reset_index(drop=True) for at in (trial.train, trial.test))
    classes_of = TASKS[data.task].classes
    absent = set(classes_of(data.rows.iloc[: data.training_rows])) - set(classes_of(sample))
    return Split(
        data.task,
        trial.size,
        trial.repeat,
        trial.seed,
        sample,
        test,
        data.units[trial.test],
        data.classes,
        sorted(map(str, absent)),
        data.unlabelled,
    )


def run(arm: Arm, split: Split, protocol: Protocol) -> Outcome:
    """The run's outcome. A method's failure is recorded in it, so that the other runs go on."""
    row = {"method": arm.name, "size": split.size, "repeat": split.repeat}
    try:
        return _run(row, arm, split, protocol)
    except Exception as error:
        if arm.method is None and arm.network is None:
            raise
        return Outcome(row, error=f"{type(error).__name__}: {error}".partition("\n")[0])


def _run(row: dict[str, Any], arm: Arm, split: Split, protocol: Protocol) -> Outcome:
    task, started = TASKS[split.task], clock()
    sample, test = split.sample, join_pairs(split.test)
    if arm.undersample:
        sample = _undersample(sample, split.seed)
    table, summary, hook, teacher = sample, dict[str, Any](), None, None
    if arm.method:
        context = _context_for(split, protocol)
        if arm.method.kind == "train":
            hook, summary = fit_hook(arm.method, context), vars(context.log)
        else:
            more = _new_rows(arm.method, context, protocol)
            table, summary = combine(sample, more.rows), more.summary
            teacher = more.teacher
    training = Training(arm.balanced, headline=protocol.headline, seed=split.seed, hook=hook)
    learner = as_learner(arm.network or protocol.learner, task.learners)
    model = learner(join_pairs(table), training)
    encoder = [arm.network.partition(":")[2] or ENCODER] if arm.network else []

    units, tallies = _by_unit(task.mark(model, test, split.classes), split.units)
    total = tallies.sum(axis=0)
    present = classes_present(total)
    row |= {name: float(score(total, present)) for name, score in task.scores.items()}
    row |= {
        "real_rows": len(sample),
        "synthetic_rows": len(table) - len(sample),
        "shortfall": summary.get("shortfall", 0),
        "test_rows": len(test),
        "absent_classes": ", ".join(split.absent),
        "models": ", ".join([*summary.get("models", ()), *encoder]),
        **model.settings,
        "seconds": round(clock() - started, 2),
    }
    if teacher:
        marks = task.mark(teacher, test, split.classes).sum(axis=0)
        row["teacher_score"] = float(task.scores[protocol.headline](marks, classes_present(marks)))
    per_class = np.where(present, f1(total), np.nan)
    row |= {
        f"f1_{label}": float(score) for label, score in zip(split.classes, per_class, strict=False)
    }
    parts = influences(tallies, task.scores[protocol.headline])
    return Outcome(row, units, parts, summary.get("notes", ()))


def new_rows(method: Method, split: Split, protocol: Protocol) -> Augmented:
    """What the method makes of the training sample. No test text goes in or comes out."""
    return _new_rows(method, _context_for(split, protocol), protocol)


def _new_rows(method: Method, context: Context, protocol: Protocol) -> Augmented:
    if protocol.rebalance:
        return level_classes(method, context)
    return add_variants(method, context, protocol.n)


def _context_for(split: Split, protocol: Protocol) -> Context:
    tested = set(split.test["text"].map(text_key))
    pairs = {either_way(text) for text in join_pairs(split.test)["text"] if SEPARATOR in text}

    def veto(text: str) -> str | None:
        if pairs and either_way(text) in pairs:
            return "is a test pair"
        return "is a test text" if text_key(text.partition(SEPARATOR)[0]) in tested else None

    unlabelled = [text for text in split.unlabelled if not veto(text)]
    context = make_context(split.sample, split.seed, protocol.protect, unlabelled)
    return replace(context, learner=nearest_name(protocol.learner), veto=veto)


def _undersample(sample: pd.DataFrame, seed: int) -> pd.DataFrame:
    order = random_stream(seed, "undersample").sample(range(len(sample)), len(sample))
    kept = (
        sample.iloc[order].groupby("label", sort=False).head(sample["label"].value_counts().min())
    )
    return kept.sort_index().reset_index(drop=True)


def _by_unit(tallies: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows with the same text are no independent evidence, so their tallies are added up."""
    order = np.argsort(units, kind="stable")
    distinct, starts = np.unique(units[order], return_index=True)
    return distinct, np.add.reduceat(tallies[order], starts, axis=0, dtype=np.int32)
