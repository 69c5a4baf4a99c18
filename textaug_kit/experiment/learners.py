"""The classifiers that a comparison trains, each arm tuned in the same way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from textaug_kit.errors import InputError, unknown
from textaug_kit.experiment.scores import SCORES, tally_labels
from textaug_kit.experiment.splits import deal_folds
from textaug_kit.methods import Method, MethodLike, as_method
from textaug_kit.methods.augmenting import make_context
from textaug_kit.methods.hooks import TRANSFORMER, Fit, Hook, Probabilities, fit_hook
from textaug_kit.methods.tables import ORIGINAL
from textaug_kit.models.linear import (
    DEFAULT_C,
    Classifier,
    Targets,
    document_weights,
    embedding_features,
    fit_logistic,
    read_targets,
    tfidf_features,
)
from textaug_kit.models.pairs import for_pairs, join_pairs
from textaug_kit.words import text_key

C_GRID = (1.0, 10.0, 100.0)
TUNING_FOLDS = 3
ENOUGH_VALIDATION_ROWS = 300
TUNING_TOLERANCE = 1e-3
TOP_LAYERS = 2


@dataclass(frozen=True)
class Training:
    """How to train. Arms differ only in a method's `hook`, or where balancing is the question."""

    balanced: bool = True
    tune: bool = True
    headline: str = "micro_f1"
    seed: int = 0
    hook: Hook | None = None


Learner = Callable[[pd.DataFrame, Training], Any]


def validation_folds(table: pd.DataFrame, seed: int, count: int = TUNING_FOLDS) -> np.ndarray:
    """A fold for each row, a variant's being its source's. Rows of fold -1 are never held out.

    The folds depend on the originals alone, so every arm is tuned on the same ones.
    """
    originals = table[is_original(table)]
    keys = originals["text"].map(text_key)
    folds = deal_folds(keys.tolist(), originals["label"].tolist(), count, seed)
    # Holding out a class's only text would leave nothing to learn it from.
    folds[(keys.groupby(originals["label"]).transform("nunique") == 1).to_numpy()] = -1
    if "source_id" not in table or len(originals) == len(table):
        return folds
    fold_of = dict(zip(originals["source_id"], folds, strict=True))
    return np.array([fold_of.get(source, -1) for source in table["source_id"]])


def trains_without(table: pd.DataFrame, folds: np.ndarray, fold: int) -> np.ndarray:
    """Which rows hold no words of the fold's originals, whether as their source or their donor."""
    if "mixed_with" not in table or (original := is_original(table)).all():
        return folds != fold
    held_out = table["source_id"][original & (folds == fold)]
    return (folds != fold) & ~table["mixed_with"].isin(held_out).to_numpy(dtype=bool)


def is_original(table: pd.DataFrame) -> np.ndarray:
    if {"method", "source_id"} <= set(table.columns):
        return (table["method"] == ORIGINAL).to_numpy(dtype=bool)
    return np.ones(len(table), dtype=bool)


def _fit(
    vectors: Any, targets: Targets, training: Training, c: float, **options: Any
) -> Probabilities:
    fit: Fit = partial(fit_logistic, c=c, **options)
    targets = targets.balanced() if training.balanced else targets
    on_linear = training.hook and training.hook.on_linear
    return on_linear(fit, vectors, targets) if on_linear else fit(vectors, targets)


def _tune_c(table: pd.DataFrame, vectors: Any, targets: Targets, training: Training) -> float:
    folds, original = validation_folds(table, training.seed), is_original(table)
    labels = table["label"].to_numpy()
    gold: list[Any] = []
    predicted: dict[float, list[Any]] = {c: [] for c in C_GRID}
    for fold in range(TUNING_FOLDS):
        held_out = np.flatnonzero((folds == fold) & original)
        rest = targets.where(trains_without(table, folds, fold))
        if not (len(held_out) and len(rest.rows)) or len(gold) >= ENOUGH_VALIDATION_ROWS:
            continue
        gold += labels[held_out].tolist()
        for c in C_GRID:
            model = _fit(vectors, rest, training, c, tolerance=TUNING_TOLERANCE)
            predicted[c] += [targets.classes[at] for at in model(vectors[held_out]).argmax(axis=1)]
    if not gold:
        return DEFAULT_C
    tallies = {c: tally_labels(gold, predicted[c], targets.classes).sum(axis=0) for c in C_GRID}
    present = np.isin(
        np.arange(len(targets.classes)), [targets.classes.index(g) for g in set(gold)]
    )
    scores = {c: float(SCORES[training.headline](tallies[c], present)) for c in C_GRID}
    # A lead of less than a standard error is chance, so the usual value gets that head start.
    usual = scores[DEFAULT_C]
    scores[DEFAULT_C] += max(usual * (1 - usual) / len(gold), 1e-12) ** 0.5
    return max(C_GRID, key=scores.__getitem__)


def linear_learner(features: Callable[..., Any]) -> Learner:
    """Logistic regression on these features, its regularisation tuned inside the table."""

    def fit(table: pd.DataFrame, training: Training) -> Classifier:
        targets, more = read_targets(table), training.hook.texts if training.hook else ()
        # A hook's texts bring their words, but leave the rarity of the others as it was.
        weights = np.r_[document_weights(table), np.zeros(len(more))]
        encode, vectors = for_pairs(features)([*table["text"], *more], weights)
        c = _tune_c(table, vectors, targets, training) if training.tune else DEFAULT_C
        model = _fit(vectors, targets, training, c)
        return Classifier(targets.classes, lambda texts: model(encode(texts)), {"C": c})

    return fit


def _finetune(table: pd.DataFrame, training: Training, **options: Any) -> Classifier:
    from textaug_kit.experiment.finetune.classifier import finetune  # which builds on this module

    return finetune(table, training, **options)


LEARNERS: dict[str, Learner] = {
    "tfidf": linear_learner(tfidf_features),
    "embedding": linear_learner(embedding_features),
    "finetune": _finetune,
    "finetune_top": partial(_finetune, layers=TOP_LAYERS),
}


def is_network(learner: Any) -> bool:
    return isinstance(learner, str) and learner.startswith("finetune")


def nearest_name(learner: Any) -> str:
    """The learner for which methods choose. A user's pipeline cannot be copied cheaply."""
    return learner.replace("finetune_top", "finetune", 1) if isinstance(learner, str) else "tfidf"


def network_for(method: Method, learner: Any) -> str | None:
    """The network that a method trains in place of a learner on which it cannot act, if any."""
    if method.kind != "train" or is_network(learner):
        return None
    if TRANSFORMER in method.needs:
        _, colon, model = nearest_name(learner).partition(":")
        return f"finetune_top{colon}{model}"
    if not isinstance(learner, str):
        raise InputError(
            f"{method.name!r} acts on a learner's vectors, which a pipeline keeps to itself: "
            f"use {', '.join(LEARNERS)}."
        )
    return None


def weight_argument(estimator: Any) -> str | None:
    """The keyword that passes row weights to a pipeline's last step, if that takes them."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (argument := weight_argument(last)) and f"{name}__{argument}"
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return weight_argument(estimator.estimator)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _fit_pipeline(pipeline: Any, table: pd.DataFrame, training: Training) -> Classifier:
    if not weight_argument(pipeline):  # Unweighted, a tenth of a label would count as a whole one.
        table = table.drop(columns="soft_label", errors="ignore")
    model, targets = clone(pipeline), read_targets(table)
    parameters = model.get_params()
    unseeded = [
        key for key in parameters if key.endswith("random_state") and parameters[key] is None
    ]
    model.set_params(**dict.fromkeys(unseeded, training.seed % 2**32))
    # The kit's weights stand in for "balanced", which would count rows and so favour copying.
    own = [
        key for key in parameters if key.endswith("class_weight") and parameters[key] == "balanced"
    ]
    argument = weight_argument(model)
    if argument:
        model.set_params(**dict.fromkeys(own))
    weights = (targets.balanced() if training.balanced else targets).weights
    texts = table["text"].to_numpy(dtype=object)[targets.rows].tolist()
    model.fit(texts, targets.codes, **({argument: weights} if argument else {}))

    def probabilities(texts: list[str]) -> np.ndarray:
        if hasattr(model, "predict_proba"):
            return model.predict_proba(texts)
        return np.eye(len(targets.classes))[model.predict(texts)]

    return Classifier(targets.classes, probabilities, {})


def as_learner(learner: Any, learners: dict[str, Learner] = LEARNERS) -> Learner:
    """The learner of this name, or one that trains a copy of a scikit-learn pipeline.

    `embedding:MODEL`, `finetune:MODEL` and `finetune_top:MODEL` name another encoder.
    """
    if isinstance(learner, str):
        name, _, model = learner.partition(":")
        if name == "embedding" and model and learners is LEARNERS:
            return linear_learner(partial(embedding_features, model=model))
        if is_network(name) and name in learners and model:
            trainer: Callable[..., Any] = learners[name]
            return partial(trainer, model=model)
        if learner not in learners:
            raise unknown("learner", learner, learners)
        return learners[learner]
    if not (hasattr(learner, "fit") and hasattr(learner, "get_params")):
        raise InputError(f"A learner is a name or a scikit-learn pipeline, not {learner!r}.")
    return partial(_fit_pipeline, learner)


def fit_classifier(
    table: pd.DataFrame,
    learner: Any = "tfidf",
    *,
    method: MethodLike | None = None,
    unlabelled: Sequence[str] | None = None,
    balanced: bool = True,
    tune: bool = True,
    seed: int = 0,
) -> Classifier:
    """Trains as `compare` does, on a plain table or on one from `combine`.

    `method` names one that acts during training, such as `mixup`.

    >>> table = pd.DataFrame({"text": ["late parcel", "wrong bill"], "label": ["post", "money"]})
    >>> fit_classifier(table).predict(["my parcel"])
    ['post']
    """
    hook = None
    if method is not None:
        method = as_method(method)
        learner = network_for(method, learner) or learner
        hook = fit_hook(method, make_context(table, seed, unlabelled=unlabelled))
    return as_learner(learner)(join_pairs(table), Training(balanced, tune, seed=seed, hook=hook))
