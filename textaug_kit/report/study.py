"""Plans a report: which comparisons to make, within a budget. Planning checks every setting."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.datasets import Audit, audit
from textaug_kit.datasets.auditing import IMBALANCED
from textaug_kit.datasets.preparation import ROW, Prepared, prepare
from textaug_kit.datasets.splits import FOLDS, stratified_sample
from textaug_kit.datasets.tasks import TASKS, task_of
from textaug_kit.errors import InputError, unknown
from textaug_kit.experiment.inputs import Inputs, repeated
from textaug_kit.experiment.plan import (
    THRESHOLD,
    Arm,
    Design,
    Plan,
    Trial,
    as_list,
    choose_sizes,
    complete,
    plan_comparison,
)
from textaug_kit.learners.catalogue import Learner, as_learner
from textaug_kit.methods import Method, as_methods, load_methods, split_methods
from textaug_kit.methods.augmenting import add_variants, make_context

logger = logging.getLogger("textaug_kit")

MAJORITY = "majority"
FAST = "tfidf"  # For any task, this name gives its fast learner.
STRONG = "strong"
TUNED = "tuned"
TUNED_TASK = "classification"  # On any other, the tuned learner is the strong one or is absent.

# The default methods that need no model. An encoder is tried with the first only. TF-IDF does not
# read the marks that aeda inserts.
REWORDING = {
    "classification": ("eda", "synonym", "keyboard"),
    "pairs": ("eda", "synonym", "keyboard"),
    "multilabel": ("eda", "synonym", "keyboard"),
    "entities": ("mention_replacement", "eda", "synonym", "aeda", "keyboard"),
    "questions": ("eda", "synonym", "aeda", "keyboard"),
}
# The default methods that bring in what a pretrained model or unlabelled texts know.
INFORMING = {
    "classification": ("auto",),
    "pairs": ("auto",),
    "multilabel": ("auto",),
    "entities": ("pseudo_mentions",),
    "questions": (),
}

ENOUGH_TEST_ROWS = 2_000
_TEXT_OVERHEAD = 25  # what a text costs an encoder beyond its length, in characters
_TRIAL_ROWS = 100  # on which a default method must make some variant


@dataclass(frozen=True)
class Settings(Inputs):
    """The parameters of the report's notebook. `write_report` documents each of them."""

    group: str | bool | None = None
    language: str | None = None
    methods: Any = None
    plugin: Any = None
    strength: float | None = None
    n: int | None = None
    protect: Any = None
    sizes: Any = None
    repeats: int | None = None
    learner: str | None = None
    tuned: bool = False
    headline: str | None = None
    rebalance: bool = False
    seed: int = 0
    quick: bool = False
    jobs: int = -1
    scheduler: str | None = None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}


PARAMETERS = [field.name for field in fields(Settings)]


@dataclass(frozen=True)
class Budget:
    """Limits on a report's work. They depend on the data alone, and never on elapsed time."""

    rows: int  # the most labelled rows that are used at all
    test_rows: int
    characters: int  # of real texts, in all
    work: int  # of a comparison of methods: its rows, times their length, times the classes
    repeated_rows: int  # the largest size times its repeats
    side_repeats: int  # at the sizes that decide nothing
    tuned_characters: int = 0  # that the tuned learner trains on, over all its repeats
    variant_characters: int = 600_000  # that an encoder reads for a rewording method

    def largest_size(self, data: Prepared) -> int:
        """The most rows on which methods are compared."""
        work_per_row = (20 + len(data.classes)) * max(1, text_cost(data.training) / 100)
        if not TASKS[data.task].one_label:
            work_per_row *= 4
        size = self.work / work_per_row
        return 100 if size < 300 else int(round(size, -2))

    def repeats(self, size: int) -> int:
        """More repeats where runs are cheap, in whole rounds of the folds."""
        return FOLDS * min(4, max(1, round(self.repeated_rows / size / FOLDS)))


FULL = Budget(
    rows=12_000,
    test_rows=3_500,
    characters=2_100_000,
    work=50_000,
    repeated_rows=3_000,
    side_repeats=5,
    tuned_characters=120_000,
)
QUICK = Budget(
    rows=2_000,
    test_rows=1_000,
    characters=400_000,
    work=10_000,
    repeated_rows=1_000,
    side_repeats=3,
)


@dataclass(frozen=True)
class Study:
    """A report's comparisons, planned and not yet run.

    :param settings: What the user asked for.
    :param table: The labelled rows, or the sample of them that is within the budget.
    :param models: An arm for each learner, the simplest first, at sizes up to all the rows.
    :param tuned: The tuned learner on all the rows, if there is time for it.
    :param methods: The comparisons of methods, the stronger learner's first.
    :param balancing: For imbalanced data, the ways to balance each learner. Only the chosen
        learner's is run.
    :param levelling: For imbalanced data, new rows for the fast learner's rare classes.
    :param left_out: Why each default method that cannot change these texts was not compared.
    :param notes: Sentences on what else was left out or sampled.
    """

    settings: Settings
    table: pd.DataFrame
    models: Plan
    tuned: Plan | None
    methods: list[Plan]
    balancing: dict[str, Plan]
    levelling: Plan | None
    left_out: dict[str, str]
    notes: list[str]

    @cached_property
    def audit(self) -> Audit:
        """What is wrong with the whole file."""
        return audit(self.settings.table, next(iter(self.settings.tests.values()), None))

    @property
    def data(self) -> Prepared:
        """The prepared training and test rows, which all the comparisons share."""
        return self.models.data

    @property
    def design(self) -> Design:
        """The settings that the comparisons share, with the defaults filled in."""
        return self.models.design

    @property
    def headline(self) -> str:
        """The score that decides."""
        return str(self.design.headline)

    @property
    def size(self) -> int:
        """The most rows that a model can be trained on and still be tested."""
        return self.models.trials[-1].size

    @property
    def largest_trials(self) -> list[Trial]:
        """The splits on which the learners are compared at that size."""
        return [trial for trial in self.models.trials if trial.size == self.size]


def plan_study(**parameters: Any) -> Study:
    """Reads the files, checks the settings and plans a report's runs.

    >>> study = plan_study(quick=True, methods="swap")
    >>> [arm.name for arm in study.methods[0].arms]
    ['none', 'duplicate', 'swap']

    :param parameters: The keyword arguments of `write_report`. `None` means the default.
    :returns: A `Study`, for `run_study`.
    """
    settings = read_settings(parameters)
    for file in repeated(settings.plugin):
        load_methods(file)
    budget = QUICK if settings.quick else FULL
    notes: list[str] = []
    table, data = _prepare_within(budget, settings, notes)
    design = _design(settings, data)
    available = min(len(split.train) for split in data.splits(FOLDS, design.seed))

    # Which augmentation? Each learner but the trivial one is compared with and without the methods.
    learners = _learners(settings, data)
    compared = learners[:0:-1]
    if settings.learner:
        compared = [as_learner(settings.learner, data.task, data.language)]
    rewording, others, left_out = _methods(settings, data, notes)
    others += settings.ready_rows
    repeats_at = _method_repeats(settings, data, design, budget, available, notes)
    methods = []
    for learner in compared:
        own_design = replace(design, learner=repr(learner))
        if learner.model and rewording:
            methods += _plan_encoder(
                data, own_design, rewording[0], others, repeats_at, budget, notes
            )
        else:
            methods.append(plan_comparison(data, [*rewording, *others], own_design, repeats_at))

    # Which model, and what would more labels buy? The learners share the methods' largest runs.
    curve = _curve_repeats(data, available, as_list(design.sizes))
    for plan in methods:
        if shared := sum(trial.size == available for trial in plan.trials):
            curve[available] = shared
            break
    models = _plan_learners(data, design, learners, curve)
    tuned = _plan_tuned(settings, models, budget)

    # On imbalanced data, is anything better than class weights?
    balancing = {}
    levelling = None
    if _is_imbalanced(data) and not design.rebalance:
        size = min(available, 2 * budget.largest_size(data))
        for learner in compared:
            if learner.linear:
                repeats = max(FOLDS, curve[available])
                balancing[repr(learner)] = _plan_balancing(data, design, learner, size, repeats)
        levelling = _plan_levelling(methods[-1], min(available, 100), budget.side_repeats)

    for note in [*settings.notes, *data.notes, *notes]:
        logger.info(note)
    return Study(settings, table, models, tuned, methods, balancing, levelling, left_out, notes)


def read_settings(parameters: Mapping[str, Any]) -> Settings:
    """The settings from a notebook's parameters, where `None` means the default."""
    given = {}
    for name, value in parameters.items():
        if name not in PARAMETERS:
            raise unknown("setting", name, PARAMETERS)
        if value is not None:
            given[name] = value
    for name in given.keys() & {"rebalance", "quick", "tuned"}:
        # papermill's -p passes "false" on as a string, which would count as true.
        word = str(given[name]).lower()
        if word not in ("true", "false", "1", "0"):
            raise InputError(f"{name} is True or False, not {given[name]!r}.")
        given[name] = word in ("true", "1")
    settings = Settings(**given)
    if settings.rebalance and settings.n is not None:
        raise InputError("n does not apply with rebalance, where the classes' sizes decide.")
    if isinstance(settings.protect, bool):
        raise InputError("protect lists phrases. To lift the guards, write eda:protect=false.")
    return settings


def text_cost(table: pd.DataFrame) -> float:
    """What the mean row costs an encoder, in characters."""
    if table.empty:
        return _TEXT_OVERHEAD
    columns = [name for name in ("text", "text_pair") if name in table]
    cost = sum(table[name].str.len().mean() + _TEXT_OVERHEAD for name in columns)
    if TASKS[task_of(table)].has_labels:
        return cost
    return 2 * cost  # Word vectors are computed in float32.


def sample_within(table: pd.DataFrame, most_rows: int, characters: float) -> pd.DataFrame:
    """The table, or as much of it as is within both limits, with each class's share kept."""
    size = min(most_rows, max(200, int(characters / text_cost(table))))
    if size >= len(table):
        return table
    task = TASKS[task_of(table)]
    if task.target in table and table[task.target].notna().all():
        strata = task.strata(table)
    else:
        strata = list(table.get("label", [0] * len(table)))
    return table.iloc[stratified_sample([str(stratum) for stratum in strata], size)]


def _prepare_within(
    budget: Budget, settings: Settings, notes: list[str]
) -> tuple[pd.DataFrame, Prepared]:
    """The labelled table, sampled if it is too large, and its rows prepared with the tests'."""

    def sample(whole: pd.DataFrame, most_rows: int, characters: float, kind: str) -> pd.DataFrame:
        # Numbered first, so that every row can be found in the user's file.
        numbered = whole.assign(**{ROW: np.arange(len(whole))})
        part = sample_within(numbered, most_rows, characters)
        if len(part) < len(whole):
            notes.append(
                f"To save time, the report used a random {len(part):,} of the {len(whole):,} "
                f"{kind} rows."
            )
        return part

    tests = {}
    for name, test in settings.tests.items():
        characters = budget.characters / 3 / len(settings.tests)
        tests[name] = sample(test, budget.test_rows, characters, "test")
    left = budget.characters - sum(len(test) * text_cost(test) for test in tests.values())
    table = sample(settings.table, budget.rows, left, "labelled")
    data = prepare(
        table,
        test=tests or None,
        group=settings.group,
        language=settings.language,
        **settings.extras,
    )
    return table, data


def _is_imbalanced(data: Prepared) -> bool:
    if not TASKS[data.task].one_label:
        return False
    counts = data.training["label"].value_counts()
    return bool(counts.max() >= IMBALANCED * counts.min())


def _design(settings: Settings, data: Prepared) -> Design:
    names = ("n", "sizes", "repeats", "rebalance", "headline", "seed")
    design = Design(**{name: value for name, value in settings.given.items() if name in names})
    if settings.protect:
        design = replace(design, protect=repeated(settings.protect))
    if _is_imbalanced(data) and not design.headline:
        design = replace(design, headline="macro_f1")
    return complete(design, data.task, data.language)


def _learners(settings: Settings, data: Prepared) -> list[Learner]:
    """The learners to compare, from the simplest to the largest."""
    names = [MAJORITY, FAST]
    if settings.learner:
        names.append(settings.learner)
    elif not settings.quick:
        names.append(STRONG)
    learners = [as_learner(name, data.task, data.language) for name in names]
    return list({repr(learner): learner for learner in learners}.values())


def _methods(
    settings: Settings, data: Prepared, notes: list[str]
) -> tuple[list[Method], list[Method], dict[str, str]]:
    """The default rewording methods, those that every learner gets, and any that are left out."""
    if settings.methods:
        named = [spec for spec in split_methods(settings.methods) if spec != "none"]
        return [], as_methods(named, settings.strength), {}

    rows = sample_within(data.training, _TRIAL_ROWS, FULL.characters).reset_index(drop=True)
    rewording = []
    left_out = {}
    for method in as_methods(REWORDING[data.task], settings.strength):
        made = add_variants(method, make_context(rows, settings.seed, language=data.language), 1)
        if len(made.rows):
            rewording.append(method)
        else:
            left_out[method.name] = " ".join(made.summary["notes"]) or "It changes no text here."
    if settings.quick:
        if settings.unlabelled or settings.descriptions:
            notes.append("A quick report's methods use no unlabelled texts or descriptions.")
        return rewording, [], left_out
    informing = [
        method
        for method in as_methods(INFORMING[data.task])
        if data.unlabelled or "unlabelled" not in method.needs
    ]
    return rewording, informing, left_out


def _method_repeats(
    settings: Settings,
    data: Prepared,
    design: Design,
    budget: Budget,
    available: int,
    notes: list[str],
) -> dict[int, int]:
    """The sizes at which methods are compared, and the number of repeats at each."""
    capped = replace(design, max_size=budget.largest_size(data))
    sizes = list(choose_sizes(capped, available, notes))
    if not design.sizes:
        sizes = sorted({sizes[0], sizes[-1]})
    if settings.repeats is not None:
        return dict.fromkeys(sizes, settings.repeats)
    if settings.learner == TUNED:
        return dict.fromkeys(sizes, FOLDS)
    effort = 4
    if TASKS[data.task].one_label:
        effort = max(1, round(text_cost(data.training) / 150))
    repeats_at = dict.fromkeys(sizes, budget.side_repeats)
    repeats_at[sizes[-1]] = budget.repeats(sizes[-1] * effort)
    if data.tests and sizes[-1] == available:  # Every repeat has the same rows on both sides.
        repeats_at[available] = FOLDS
    return repeats_at


def _plan_encoder(
    data: Prepared,
    design: Design,
    rewording: Method,
    others: Sequence[Method],
    repeats_at: Mapping[int, int],
    budget: Budget,
    notes: list[str],
) -> list[Plan]:
    """An encoder must read every variant, so one rewording method runs, on as many rows as fit."""
    rows = budget.variant_characters / design.n / text_cost(data.training)
    if not as_learner(design.learner, data.task, data.language).linear:
        rows = min(rows, 100 * FOLDS)
    fitting = [size for size, count in repeats_at.items() if size * min(count, FOLDS) <= rows]
    largest = max(repeats_at)
    if largest in fitting:
        whole_rounds = int(rows / largest) // FOLDS * FOLDS
        repeats = min(repeats_at[largest], max(whole_rounds, FOLDS))
        together = [*others, rewording]
        return [plan_comparison(data, together, design, {**repeats_at, largest: repeats})]

    plans = []
    if others:
        plans.append(plan_comparison(data, others, design, repeats_at))
    if others and not fitting:
        notes.append(
            f"To save time, {design.learner} was not tried with rewording; name it with --methods."
        )
        return plans
    size = max(fitting, default=min(*repeats_at, max(20, int(rows / FOLDS))))
    plans.append(plan_comparison(data, [rewording], design, {size: repeats_at.get(size, FOLDS)}))
    return plans


def _curve_repeats(data: Prepared, available: int, sizes: Sequence[int]) -> dict[int, int]:
    """The sizes of the learning curves, up to all the rows, and the number of repeats at each."""
    usual_sizes: tuple[int, ...] = (100, 500, 2_000)
    enough_test_rows: float = ENOUGH_TEST_ROWS
    if not TASKS[data.task].one_label:  # These tasks' learners take longer.
        usual_sizes = (100, 500)
        enough_test_rows = ENOUGH_TEST_ROWS / 3

    smaller = [size for size in sizes if size < available]
    if not smaller:
        smaller = [size for size in usual_sizes if 1.5 * size <= available]
    while not sizes and len(smaller) < 2 and min([available, *smaller]) >= 20:
        smaller.append(min([available, *smaller]) // 2)
    # With two repeats, an interval can span every possible score.
    repeats_at = {size: FOLDS if size <= usual_sizes[-2] else 3 for size in sorted(smaller)}

    repeats_at[available] = 1
    if not data.tests:
        fold_rows = available / (FOLDS - 1)
        repeats_at[available] = min(FOLDS, max(1, round(enough_test_rows / fold_rows)))
    return repeats_at


def _plan_learners(
    data: Prepared, design: Design, learners: Sequence[Learner], repeats_at: Mapping[int, int]
) -> Plan:
    """A comparison whose arms are learners, with the first as the baseline."""
    plan = plan_comparison(data, [], replace(design, baseline=None, rebalance=False), repeats_at)
    arms = [Arm(repr(learner), learner) for learner in learners]
    return replace(plan, arms=arms, design=replace(design, baseline=arms[0].name))


def _plan_tuned(settings: Settings, models: Plan, budget: Budget) -> Plan | None:
    """The tuned learner on the others' largest trials: a round of the folds, or as many as fit."""
    data = models.data
    if data.task != TUNED_TASK or settings.learner or settings.quick:
        if settings.tuned:
            raise InputError(
                "tuned applies to texts with one label each, and not with quick or learner."
            )
        return None
    size = models.trials[-1].size
    repeats = 3 if data.tests else FOLDS
    if not settings.tuned:
        # Reading a test row takes about a quarter of the time of training on a row.
        rows = size + sum(map(len, data.tests.values())) / 4
        repeats = min(repeats, int(budget.tuned_characters / rows / text_cost(data.training)))
    trials = [trial for trial in models.trials if trial.size == size][:repeats]
    if not trials:
        return None
    tuned = Arm(TUNED, as_learner(TUNED, data.task, data.language))
    return replace(models, arms=[models.arms[0], tuned], trials=trials)


def _plan_balancing(
    data: Prepared, design: Design, learner: Learner, size: int, repeats: int
) -> Plan:
    """Class weights against no balancing and a tuned threshold, none of which adds a row."""
    design = replace(design, learner=repr(learner), rebalance=True, baseline=None)
    plan = plan_comparison(data, [THRESHOLD], design, {size: repeats})
    kept = [arm for arm in plan.arms if arm.name in ("none", "class_weights", THRESHOLD)]
    return replace(plan, arms=kept)


def _plan_levelling(methods: Plan, size: int, repeats: int) -> Plan:
    """Levelling can take many times the rows, so only the first two rule-based methods do it."""
    compared = [arm.method for arm in methods.arms if arm.method and not arm.method.copies]
    rules = [method for method in compared if method.kind == "edit" and not method.loads_model]
    design = replace(methods.design, learner=FAST, rebalance=True, baseline=None)
    repeats_at = {size: min(repeats, design.repeats)}
    return plan_comparison(methods.data, rules[:2] or "eda", design, repeats_at)
