"""Checks a comparison's settings and lays out its runs, before any long work."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textaug_kit.errors import InputError, check_count, unknown
from textaug_kit.experiment.learners import nearest_name, network_for, weight_argument
from textaug_kit.experiment.preparing import Prepared, prepare
from textaug_kit.experiment.results import CONTROL, NETWORK_CONTROL
from textaug_kit.experiment.runs import Arm, Protocol
from textaug_kit.experiment.splits import MAX_DEFAULT_SIZE, Trial, choose_sizes, draw_trials
from textaug_kit.experiment.tasks import TASKS
from textaug_kit.methods import MethodLike, as_method, method
from textaug_kit.methods.augmenting import MAX_VARIANTS, Protect, make_context
from textaug_kit.methods.runner.rows import check_method

MAX_REPEATS = 1_000


@dataclass(frozen=True)
class Design:
    """A comparison's settings, which `compare` explains, and their defaults."""

    n: int = 4
    sizes: int | Sequence[int] | None = None
    repeats: int = 5
    learner: Any = "tfidf"
    rebalance: bool = False
    seed: int = 0
    headline: str | None = None
    baseline: str | None = None
    protect: Protect = True
    max_size: int = MAX_DEFAULT_SIZE


@dataclass(frozen=True)
class Plan:
    """Every arm runs on every trial."""

    data: Prepared
    arms: list[Arm]
    trials: list[Trial]
    protocol: Protocol
    baseline: str
    design: Design
    notes: list[str]


def plan(
    data: Any,
    methods: MethodLike | Iterable[MethodLike],
    *,
    test: Any = None,
    unlabelled: Sequence[str] | None = None,
    **settings: Any,
) -> Plan:
    """The plan for this data, with the `settings` of a `Design`."""
    notes: list[str] = []
    return lay_out(prepare(data, test, unlabelled, notes), methods, Design(**settings), notes)


def lay_out(
    prepared: Prepared,
    methods: MethodLike | Iterable[MethodLike],
    design: Design,
    notes: Sequence[str] = (),
) -> Plan:
    """The plan for rows that have been prepared already, with these notes."""
    notes, repeats, rebalance, seed = list(notes), design.repeats, design.rebalance, design.seed
    check_count("n", design.n, most=MAX_VARIANTS)
    check_count("repeats", repeats, most=MAX_REPEATS)
    sizes = None if design.sizes is None else np.atleast_1d(design.sizes).tolist()
    for size in sizes or ():
        check_count("A size", size, least=2)
    arms = _arms(
        [*methods] if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods],
        rebalance,
    )

    task = TASKS[prepared.task]
    if rebalance and prepared.task not in ("classification", "pairs"):
        raise InputError(f"Rebalancing needs class labels, which {prepared.task} data lacks.")
    context = make_context(prepared.rows, seed, design.protect, prepared.unlabelled)
    for arm in arms:
        if arm.method:
            check_method(arm.method, context)
    learner = task.choose(design.learner)
    if not isinstance(learner, str) and not weight_argument(learner):
        notes.append(f"The learner takes no row weights: judge each method against {CONTROL}.")
    arms = [_for_learner(arm, learner) for arm in arms]
    if apart := [arm for arm in arms if arm.network]:
        arms.insert(arms.index(apart[0]), Arm(NETWORK_CONTROL, network=apart[0].network))
        notes.append(
            f"Trained on {apart[0].network} in place of the learner, and judged against "
            f"{NETWORK_CONTROL}, which is that network with no method: "
            f"{', '.join(arm.name for arm in apart)}."
        )
    headline = design.headline or ("macro_f1" if rebalance else "micro_f1")
    if headline not in task.scores:
        raise unknown("headline score", headline, task.scores)
    baseline = design.baseline or ("class_weights" if rebalance else "none")
    if baseline not in (names := [arm.name for arm in arms]):
        raise unknown("baseline", baseline, names)
    if network := arms[names.index(baseline)].network:
        raise InputError(f"{baseline} is a baseline only for its own model: use learner={network}.")

    splits = prepared.splits(repeats, seed)
    available = min(len(pool) for pool, _ in splits)
    samples_at = choose_sizes(sizes or None, available, repeats, design.max_size, notes)
    strata = np.array(task.strata(prepared.rows), dtype=object)
    trials = draw_trials(splits, strata, samples_at, seed)
    for size, count in Counter(trial.size for trial in trials).items():
        if count == 1:
            notes.append(
                f"At {size:,} rows there is one training sample, so the interval there "
                "is widened to allow for chance that repeats would have shown."
            )
    protocol = Protocol(learner, design.n, headline, rebalance, context.protect)
    return Plan(prepared, arms, trials, protocol, baseline, design, notes)


def _for_learner(arm: Arm, learner: Any) -> Arm:
    if not (chosen := arm.method):
        return arm
    # A method that chooses for a learner names it, so that `augment` can write the same rows.
    name = nearest_name(learner)
    if "learner" in chosen.defaults and "learner" not in chosen.settings and name != "tfidf":
        chosen = chosen.with_settings(learner=name)
    return replace(arm, method=chosen, network=network_for(chosen, learner))


def _arms(specs: Sequence[MethodLike], rebalance: bool) -> list[Arm]:
    arms = [Arm("none"), Arm(CONTROL, method(CONTROL))]
    if rebalance:
        arms = [
            Arm("none", balanced=False),
            Arm("class_weights"),
            Arm("oversampling", method(CONTROL)),
            Arm("undersampling", undersample=True),
        ]
    asked: list[Any] = []
    for spec in specs:
        already_there = isinstance(spec, str) and spec in [arm.name for arm in arms]
        if not already_there and (chosen := as_method(spec)) not in asked:
            asked.append(chosen)
    shared_names = Counter(chosen.name for chosen in asked)
    for chosen in asked:
        if rebalance and chosen.kind == "train":
            raise InputError(
                f"{chosen.name!r} makes no rows to rebalance with: compare it without."
            )
        name = spelt = chosen.name if shared_names[chosen.name] == 1 else repr(chosen)
        for number in range(2, len(arms) + 2):  # Two functions may have one name.
            if name in [NETWORK_CONTROL, *(arm.name for arm in arms)]:
                name = f"{spelt} {number}"
        arms.append(Arm(name, chosen))
    return arms
