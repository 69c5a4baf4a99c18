"""The scorecard's metrics that need a trained classifier. No model is asked about its own rows."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from textaug_kit import metrics
from textaug_kit.experiment.scorecard.folds import FOLDS, Bench
from textaug_kit.experiment.scorecard.rows import shuffled, spread
from textaug_kit.metrics.values import PredictProba, Undefined, mean

# A value for each name, with the number of texts behind it.
Found = dict[str, tuple[float, int]]
Parts = Iterable[tuple[PredictProba, pd.DataFrame]]

# How much of the way from chance to perfect a judge must have come: Cohen's kappa.
LEAST_KAPPA = 0.15
# The words that an attack tries, and those read around a word to weigh it. With no bound, time
# would go with the square of a text's length.
WORDS_AT_ONCE = 64


class Candidate:
    """The models trained on the originals and one method's rows, each fitted when first needed."""

    def __init__(
        self, bench: Bench, rows: pd.DataFrame, baseline: "Candidate | None" = None
    ) -> None:
        self.bench, self.rows, self.baseline = bench, rows, baseline or self
        self.training = bench.training_table(rows if baseline else rows.iloc[:0])
        self._importances: dict[int, np.ndarray] = {}

    @cached_property
    def fold_models(self) -> list[PredictProba]:
        return [self.bench.fit(self.bench.without_fold(self.training, n)) for n in range(FOLDS)]

    @cached_property
    def judges(self) -> list[PredictProba]:
        """For each fold, a model that has seen real rows alone, and none of that fold."""
        bench = self.bench
        if self.baseline is not self:
            return self.baseline.judges
        if bench.judge_rows.empty:
            return self.fold_models
        tables = ([bench.without_fold(self.training, n), bench.judge_rows] for n in range(FOLDS))
        return [bench.fit(pd.concat(parts, ignore_index=True)) for parts in tables]

    @cached_property
    def judge_at_chance(self) -> Undefined | None:
        """The reason not to trust the judges, if they do little better than guess."""
        parts = list(self.by_fold(_labelled(self.bench.originals), self.judges))
        labels = [label for _, rows in parts for label in rows["label"]]
        said = [one for judge, rows in parts for one in self.guess(judge(rows["text"].tolist()))]
        shares = metrics.confusion_matrix(labels, said).to_numpy() / len(labels)
        right, chance = shares.trace(), shares.sum(axis=0) @ shares.sum(axis=1)
        noise = 2 * (chance * (1 - chance) / len(labels)) ** 0.5
        if right - chance > max(noise, LEAST_KAPPA * (1 - chance)):
            return None
        return Undefined(
            "the judge is too near chance on held-out rows "
            f"({right:.0%} right, {chance:.0%} by chance)"
        )

    @cached_property
    def full_model(self) -> PredictProba:
        return self.bench.fit(self.training)

    def by_fold(self, rows: pd.DataFrame, models: list[PredictProba]) -> Parts:
        """The rows, in parts, each with the model that saw neither them nor their sources."""
        folds = self.bench.folds[rows["pair"].to_numpy()]
        return ((models[n], rows[folds == n]) for n in np.unique(folds))

    def trials(self, rows: pd.DataFrame) -> Parts:
        """Held-out rows with the models to test on them."""
        if self.bench.has_test:
            return [(self.full_model, rows)]
        return self.by_fold(rows, self.fold_models)

    def importances(self, rows: pd.DataFrame) -> dict[int, np.ndarray]:
        """The word importances of these rows' sources, by `pair`. Every method shares them."""
        known = self.baseline._importances
        new = rows[~rows["pair"].isin(known)].drop_duplicates("pair")
        for judge, part in self.by_fold(new, self.judges):
            found = metrics.word_importances(
                part["source"], part["source_label"], judge, self.bench.classes, WORDS_AT_ONCE
            )
            known.update(zip(part["pair"], found, strict=True))
        return known

    def guess(self, probabilities: Any) -> list[Any]:
        return [self.bench.classes[column] for column in probabilities.argmax(axis=1)]


def _prediction(candidate: Candidate) -> Found:
    parts = list(candidate.trials(candidate.bench.held_out))
    labels = [label for _, rows in parts for label in rows["label"]]
    scores = np.concatenate([model(rows["text"].tolist()) for model, rows in parts])
    predicted, present = candidate.guess(scores), sorted(set(labels), key=str)
    values = {name: getattr(metrics, name)(labels, predicted) for name in _OF_LABELS}
    values |= {name: getattr(metrics, name)(labels, predicted, present) for name in _OF_CLASSES}
    values |= {
        name: getattr(metrics, name)(labels, scores, candidate.bench.classes) for name in _OF_SCORES
    }
    return {name: (value, len(labels)) for name, value in values.items()}


def _f1_deviation(candidate: Candidate) -> Found:
    held_out, models = candidate.bench.held_out, candidate.fold_models
    parts = (
        [(m, held_out) for m in models]
        if candidate.bench.has_test
        else candidate.by_fold(held_out, models)
    )
    scores = []
    for model, rows in parts:
        predicted = candidate.guess(model(rows["text"].tolist()))
        scores.append(metrics.macro_f1(rows["label"], predicted, rows["label"].unique().tolist()))
    return {"f1_deviation": (metrics.f1_deviation(scores), len(held_out))}


def _ctf_gap(candidate: Candidate) -> Found:
    rows = candidate.bench.with_identity_terms
    if rows.empty:
        return {"ctf_gap": (Undefined("no held-out text has an identity term"), 0)}
    total = sum(
        len(part) * metrics.ctf_gap(part["text"], model, candidate.bench.classes)
        for model, part in candidate.trials(rows)
    )
    return {"ctf_gap": (total / len(rows), len(rows))}


def _attack(candidate: Candidate) -> Found:
    bench = candidate.bench
    attacks = [
        found
        for model, rows in candidate.trials(shuffled(bench.held_out, bench.seed).head(bench.sample))
        for found in metrics.attack(
            rows["text"], rows["label"], model, bench.classes, max_words=WORDS_AT_ONCE
        )
    ]
    attacked = [found for found in attacks if found.outcome != "skipped"]
    broken = sum(found.outcome == "broken" for found in attacks)
    if attacked and all(found.queries == 1 for found in attacked):
        return dict.fromkeys(
            OF_ATTACKS, (Undefined("the attack knows no synonym for these texts"), 0)
        )
    values = [
        (metrics.attack_accuracy(attacks), len(attacks)),
        (metrics.attack_success_rate(attacks), len(attacked)),
        (metrics.query_number(attacks), len(attacked)),
        (metrics.perturbation_ratio(attacks), len(attacked)),
        (metrics.perturbation_ratio(attacks, broken_only=True), broken),
    ]
    return dict(zip(OF_ATTACKS, values, strict=True))


def _judged(candidate: Candidate) -> Found:
    """Each row before the judge whose training left out its source."""
    if (reason := candidate.baseline.judge_at_chance) is not None:
        return dict.fromkeys(_OF_JUDGES, (reason, 0))
    after, before = [], []
    for judge, rows in candidate.by_fold(_labelled(candidate.rows), candidate.judges):
        after += list(rows["label"] == candidate.guess(judge(rows["text"].tolist())))
        before += list(rows["source_label"] == candidate.guess(judge(rows["source"].tolist())))
    known = [right for right, was_right in zip(after, before, strict=True) if was_right]
    return {
        "label_preservation": (mean(after, _UNLABELLED), len(after)),
        "label_preservation_known": (mean(known, "the judge got no source right"), len(known)),
        "affinity": (mean(np.subtract(after, before, dtype=float), _UNLABELLED), len(after)),
    }


def _diversity(candidate: Candidate) -> Found:
    table = candidate.training
    mixes = zip(table["soft_label"], table["label"], strict=True)
    targets = [mix if isinstance(mix, dict) else {label: 1.0} for mix, label in mixes]
    loss = metrics.diversity(
        table["text"], targets, candidate.full_model, candidate.bench.classes, table["weight"]
    )
    return {"diversity": (loss, len(table))}


def _edited_importance(candidate: Candidate) -> Found:
    bench = candidate.bench
    rows = _labelled(candidate.rows)
    rows = rows[rows["pair"].isin(spread(rows, bench.seed)["pair"].head(bench.sample))]
    importances = rows["pair"].map(candidate.importances(rows).__getitem__)
    shares = list(map(metrics.edited_importance, rows["source"], rows["edits"], importances))
    return {"edited_importance": (mean(shares, "no labelled source has words"), len(shares))}


def _labelled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["label"].notna() & rows["source_label"].notna()]


class Examination(NamedTuple):
    """Metrics that are computed together from one candidate's models."""

    names: tuple[str, ...]
    compute: Callable[[Candidate], Found]
    paired: bool = False


_UNLABELLED = "no new row has a label and a labelled source"
_OF_LABELS = ("accuracy", "error_rate", "micro_f1", "mcc")
_OF_CLASSES = ("precision", "recall", "macro_f1", "jaccard")
_OF_SCORES = ("auc", "auprc", "nll", "cross_entropy")
_OF_JUDGES = ("label_preservation", "label_preservation_known", "affinity")
OF_ATTACKS = (
    "attack_accuracy",
    "attack_success_rate",
    "query_number",
    "perturbation_ratio",
    "perturbation_ratio_broken",
)
EXAMINATIONS = (
    Examination((*_OF_LABELS, *_OF_CLASSES, *_OF_SCORES), _prediction),
    Examination(("f1_deviation",), _f1_deviation),
    Examination(("ctf_gap",), _ctf_gap),
    Examination(OF_ATTACKS, _attack),
    Examination(("diversity",), _diversity),
    Examination(_OF_JUDGES, _judged, True),
    Examination(("edited_importance",), _edited_importance, True),
)
