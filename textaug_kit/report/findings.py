"""Runs a report's comparisons, chooses what to recommend, and gathers all that the page shows."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import pandas as pd

from textaug_kit.datasets.splits import FOLDS
from textaug_kit.datasets.tasks import TASKS
from textaug_kit.experiment.comparison import run_plan
from textaug_kit.experiment.execution import Outcome, context_for, trial_data
from textaug_kit.experiment.plan import (
    CONTROLS,
    Arm,
    Design,
    Execution,
    Plan,
    arm_context,
    new_rows,
)
from textaug_kit.experiment.results import Comparison
from textaug_kit.experiment.scorecard import score
from textaug_kit.experiment.train import train
from textaug_kit.experiment.verdicts import (
    ALPHA,
    FAILED,
    HELPS,
    LEAST_CHANGES,
    Difference,
    differences,
    estimate_gain,
)
from textaug_kit.learners.catalogue import Learner, as_learner
from textaug_kit.learners.model import Model
from textaug_kit.methods.augmenting import augment, rebalance
from textaug_kit.models.loading import resolve
from textaug_kit.report.diagnostics import class_scores, doubtful_labels, harder_splits, tested_rows
from textaug_kit.report.study import FULL, MAJORITY, STRONG, TUNED, Study, sample_within, text_cost

DOUBTED_ROWS = 3_000
_SCORECARD_ROWS = 60
_SCORECARD_CHARACTERS = 8_000
_TIMED_CHARACTERS = 10_000

Runs = Sequence[Outcome]


class Score(NamedTuple):
    """A mean score, with the bounds of its confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Choice:
    """A way to train, with its runs on all the rows.

    `verdict` is its row in the comparison, if it adds a method or a way to balance to its learner.
    """

    arm: Arm
    comparison: Comparison
    runs: Runs
    verdict: Any = None

    @property
    def learner(self) -> str:
        return repr(self.arm.learner)

    @property
    def design(self) -> Design:
        return plan_of(self.comparison).design


@dataclass(frozen=True)
class Findings:
    """All that a report shows.

    :param study: The plans.
    :param choice: The recommended way to train.
    :param score: Its score, with an interval that allows for its having been picked.
    :param model: It, trained on all the rows.
    :param own_rows: The new rows that this model was trained on, if any.
    :param learners: A row for each learner and size, and one for the best method or balancing.
    :param comparisons: The comparisons of methods.
    :param balancing: The comparisons of ways to balance the classes.
    :param tested: The test rows, with the recommendation's predictions.
    :param classes: Its scores by class.
    :param doubtful: The training rows whose labels may be wrong, if that was checked.
    :param splits: The fast learner's scores on new ids and later dates.
    :param sample: A few training rows.
    :param examples: Each method's new rows from that sample.
    :param metrics: Their scorecard.
    """

    study: Study
    choice: Choice
    score: Score
    model: Model
    own_rows: pd.DataFrame | None
    learners: pd.DataFrame
    comparisons: list[Comparison]
    balancing: list[Comparison]
    tested: pd.DataFrame
    classes: pd.DataFrame
    doubtful: pd.DataFrame | None
    splits: pd.DataFrame
    sample: pd.DataFrame
    examples: pd.DataFrame
    metrics: pd.DataFrame

    @property
    def is_usable(self) -> bool:
        """Whether any model clearly beat the trivial one."""
        return self.choice.learner != MAJORITY

    @property
    def at_full_size(self) -> pd.DataFrame:
        """The rows of `learners` for all the training rows."""
        return self.learners[self.learners["size"] == self.study.size]

    @property
    def tuned_test_rows(self) -> int | None:
        """How many rows the tuned learner was tested on, if those are fewer than the others'."""
        study = self.study
        if study.tuned is None or study.data.tests:
            return None
        if len(study.tuned.trials) >= min(FOLDS, len(study.largest_trials)):
            return None
        return sum(len(trial.tests[""]) for trial in study.tuned.trials)

    @property
    def runs(self) -> pd.DataFrame:
        """The runs of the comparisons of methods, with a `learner` column."""
        return join_tables(self.comparisons, [result.runs for result in self.comparisons])

    @property
    def verdicts(self) -> pd.DataFrame:
        """The verdicts on the methods, with a `learner` column."""
        return join_tables(self.comparisons, [result.verdicts for result in self.comparisons])


def join_tables(results: Sequence[Comparison], tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A table of each comparison as one. A control that two of them share is given once."""
    named = [
        table.assign(learner=result.settings["learner"])
        for result, table in zip(results, tables, strict=True)
    ]
    joined = pd.concat(named, ignore_index=True)
    keys = joined.columns.intersection(["learner", "method", "size", "repeat", "test"])
    return joined.drop_duplicates(keys.tolist(), ignore_index=True)


def plan_of(result: Comparison) -> Plan:
    assert result.plan
    return result.plan


def run_study(study: Study, progress: bool = True) -> Findings:
    """Runs a study's comparisons, chooses what to recommend, and trains that on all the rows.

    :param study: A result of `plan_study`.
    :param progress: Show progress bars.
    :returns: The `Findings`, which the `show_` functions display.
    """
    execution = Execution(study.settings.jobs, study.settings.scheduler, progress=progress)
    models = run_plan(study.models, execution)
    candidates = {arm.name: _choice(models, arm, study.size) for arm in study.models.arms}
    if study.settings.learner:  # The user's learner stands, unless it has learnt nothing.
        own = repr(study.methods[0].arms[0].learner)
        candidates = {name: candidates[name] for name in (MAJORITY, own)}
    choice = _simplest_best(list(candidates.values()), study.headline)
    tried = max(1, len(candidates) - 1)

    comparisons = [run_plan(plan, execution) for plan in study.methods]
    plans = [study.balancing.get(choice.learner), study.levelling]
    balancing = [run_plan(plan, execution) for plan in plans if plan]
    own_results = [r for r in comparisons + balancing if r.settings["learner"] == choice.learner]
    tried += sum(len(_rivals(result, study.size)) for result in own_results)
    choice = _with_best_addition(choice, own_results, study)

    finalists = [choice] if choice.verdict else []
    if study.tuned:  # It is the slowest, so it must beat the best of the rest, methods included.
        tuned = _choice(run_plan(study.tuned, execution), study.tuned.arms[-1], study.size)
        finalists.append(tuned)
        choice = _simplest_best([choice, tuned], study.headline)
        tried += 1

    stated = score_of(choice.runs, study.headline, tried)
    model = _train(study, choice.arm, choice.design)
    model.card["scores"] = {
        "headline": study.headline,
        **stated._asdict(),
        "tested_on": models.settings["tested_on"],
        "training_rows": study.size,
    }
    tested = tested_rows(choice.comparison, choice.arm.name, study.size)
    sample, examples, metrics = _scorecard(study, own_first(comparisons, choice))
    return Findings(
        study=study,
        choice=choice,
        score=stated,
        model=model,
        own_rows=_own_rows(study, choice),
        learners=_learner_table(study, models, finalists, choice, model),
        comparisons=comparisons,
        balancing=balancing,
        tested=tested,
        classes=class_scores(tested, choice.comparison, study.size),
        doubtful=_doubtful(study, choice),
        splits=harder_splits(study),
        sample=sample,
        examples=examples,
        metrics=metrics,
    )


def score_of(runs: Runs, headline: str, candidates: int = 1) -> Score:
    """The mean score, with an interval that holds whichever of so many candidates was picked."""
    parts = [
        Difference(run.row[headline], run.units, run.influences, run.row.get("test_rows", 0))
        for run in runs
    ]
    estimate = estimate_gain(parts, LEAST_CHANGES)
    low, high = estimate.bounds(ALPHA / candidates)
    return Score(estimate.gain, max(low, 0.0), min(high, 1.0))


def clearly_beats(runs: Runs, rival: Runs, headline: str) -> bool:
    """Whether the whole interval of the lead is above zero, on the repeats that both have."""
    shared = min(len(runs), len(rival))
    gains = differences(runs[:shared], rival[:shared], headline)
    return estimate_gain(gains, LEAST_CHANGES).verdict() == HELPS


def own_first(results: Sequence[Comparison], choice: Choice) -> list[Comparison]:
    """The comparisons, with those of the recommended learner at the front."""
    return sorted(results, key=lambda result: result.settings["learner"] != choice.learner)


def label_checker(study: Study, choice: Choice) -> Learner:
    """The learner that looks for wrong labels: the recommended one, or its faster stand-in."""
    name = STRONG if choice.learner == TUNED else choice.arm.learner.checking_learner
    return as_learner(name, study.data.task, study.data.language)


def _choice(result: Comparison, arm: Arm, size: int, verdict: Any = None) -> Choice:
    outcomes = result.first_test.outcomes
    runs = [run for run in outcomes if (run.row["method"], run.row["size"]) == (arm.name, size)]
    return Choice(arm, result, runs, verdict)


def _simplest_best(candidates: Sequence[Choice], headline: str) -> Choice:
    """Takes the candidates from the simplest on. A later one wins only by a clear lead."""
    best, *others = candidates
    for candidate in others:
        if clearly_beats(candidate.runs, best.runs, headline):
            best = candidate
    return best


def _rivals(result: Comparison, size: int) -> pd.DataFrame:
    """The verdicts at one size, without those on plain copies."""
    copies = [arm.name for arm in plan_of(result).arms if arm.is_control]
    verdicts = result.first_test.verdicts
    return verdicts[(verdicts["size"] == size) & ~verdicts["method"].isin(copies)]


def _with_best_addition(alone: Choice, results: Sequence[Comparison], study: Study) -> Choice:
    """The learner by itself, unless something was shown to help it with all of the rows."""
    options = []
    for result in results:
        arms = {arm.name: arm for arm in plan_of(result).arms}
        verdicts = _rivals(result, study.size).sort_values("gain", ascending=False)
        helping = [
            _choice(result, arms[row.method], study.size, row)
            for row in verdicts[verdicts["verdict"] == HELPS].itertuples()
            if repr(arms[row.method].learner) == alone.learner
        ]
        if helping:  # A method that needs no model is the simpler.
            helping.sort(key=lambda one: bool(one.arm.method and one.arm.method.loads_model))
            options.append(_simplest_best(helping, study.headline))
    return max(options, key=lambda option: option.verdict.gain, default=alone)


def _shared_arguments(study: Study, design: Design) -> dict[str, Any]:
    """The arguments that `train`, `augment` and `rebalance` all take."""
    return {
        "seed": design.seed,
        "protect": design.protect,
        "language": design.language,
        "group": study.settings.group,
        **study.settings.extras,
    }


def _train(study: Study, arm: Arm, design: Design) -> Model:
    return train(
        study.table,
        repr(arm.learner),
        arm.method or "none",
        balance=arm.balance,
        n=design.n,
        rebalance=design.rebalance and arm.method is not None,
        headline=design.headline,
        **_shared_arguments(study, design),
    )


def _own_rows(study: Study, choice: Choice) -> pd.DataFrame | None:
    """The saved model's new rows, which the same seed makes again."""
    if not (choice.arm.method and choice.arm.adds_rows):
        return None
    arguments = _shared_arguments(study, choice.design)
    if choice.design.rebalance:
        return rebalance(study.table, choice.arm.method, quiet=True, **arguments)
    return augment(study.table, choice.arm.method, choice.design.n, quiet=True, **arguments)


def _doubtful(study: Study, choice: Choice) -> pd.DataFrame | None:
    if not TASKS[study.data.task].has_labels or choice.learner == MAJORITY:
        return None
    rows = sample_within(study.data.training, DOUBTED_ROWS, FULL.characters)
    return doubtful_labels(rows, label_checker(study, choice), study.design.seed)


def _learner_table(
    study: Study, models: Comparison, finalists: Sequence[Choice], choice: Choice, model: Model
) -> pd.DataFrame:
    sizes = sorted({trial.size for trial in study.models.trials})
    entries = [_choice(models, arm, size) for size in sizes for arm in study.models.arms]

    rows = []
    for entry in [*entries, *finalists]:
        runs = pd.DataFrame(run.row for run in entry.runs)
        size = int(runs["size"].iloc[0])
        is_recommended = entry.arm is choice.arm and size == study.size
        value, low, high = score_of(entry.runs, study.headline)
        row = {
            "learner": entry.learner,
            "method": entry.arm.name if entry.arm.method else "none",
            "balance": entry.arm.balance,
            "size": size,
            "repeats": len(runs),
            "headline": study.headline,
            "score": value,
            "low": low,
            "high": high,
            **runs.filter(["micro_f1", "macro_f1", "jaccard", "exact_match"]).mean(),
            "recommended": is_recommended,
        }
        if is_recommended:
            row |= _costs(model, entry.arm.learner, study.data.rows)
        elif size == study.size and entry.learner != TUNED:  # too slow to train only for this
            trained = _train(study, entry.arm, entry.design)
            row |= _costs(trained, entry.arm.learner, study.data.rows)
        rows.append(row)
    return pd.DataFrame(rows)


def _costs(model: Model, learner: Learner, rows: pd.DataFrame) -> Mapping[str, float]:
    """The megabytes of the saved folder and of the encoder beside it, and texts a second."""
    with TemporaryDirectory() as folder:
        model.save(folder)
        own_bytes = sum(file.stat().st_size for file in Path(folder).rglob("*"))
    encoder_bytes = 0
    if learner.model:
        weights = resolve(learner.model).folder.glob("*.safetensors")
        encoder_bytes = sum(file.stat().st_size for file in weights)

    timed = rows[: max(5, (rows["text"].str.len().cumsum() < _TIMED_CHARACTERS).sum())]
    # A suffix makes each text new, so that no cache answers for the encoder.
    timed = timed.assign(text=timed["text"] + f" {uuid4().int % 10**6}")
    model.answer(timed[:1])
    started = time.perf_counter()
    model.answer(timed[1:])
    seconds = time.perf_counter() - started
    return {
        "megabytes": own_bytes / 1e6,
        "encoder_megabytes": encoder_bytes / 1e6,
        "texts_per_second": (len(timed) - 1) / seconds,
    }


def _scorecard(
    study: Study, results: Sequence[Comparison]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """A small training sample, the new rows that each method makes of it, and their metrics.

    A method that several learners were compared with is run as for the first of them.
    """
    plan = study.methods[-1]
    trial = trial_data(plan.trials[0], plan.data)
    size = min(_SCORECARD_ROWS, max(20, int(_SCORECARD_CHARACTERS / text_cost(trial.sample))))
    sample = _at_most(trial.sample, size)
    test = _at_most(next(iter(trial.tests.values())), 3 * size)

    made: dict[str, pd.DataFrame] = {}
    for result in results:
        failed = set(result.verdicts.loc[result.verdicts["verdict"] == FAILED, "method"])
        for arm in plan_of(result).arms:
            if arm.method and arm.adds_rows and arm.name not in (*failed, *made):
                context = arm_context(arm, context_for(replace(trial, sample=sample), plan.design))
                rows = new_rows(arm.method, context, plan.design).rows
                made[arm.name] = _at_most(rows, 4 * size).assign(
                    origin=lambda rows: rows["method"], method=arm.name
                )
    examples = pd.concat(made.values(), ignore_index=True)
    without_controls = examples[~examples["method"].isin(CONTROLS)]
    metrics = score(
        examples if without_controls.empty else without_controls,
        sample,
        test=test,
        judge_data=sample_within(plan.data.training, 2_000, 15 * _SCORECARD_CHARACTERS),
        models=not study.settings.quick,
        ratings=study.settings.ratings,
        language=plan.data.language,
        seed=plan.design.seed,
    )
    return sample, without_controls.reset_index(drop=True), metrics


def _at_most(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    drawn = rows.sample(min(len(rows), count), random_state=0)
    return drawn.sort_index().reset_index(drop=True)
