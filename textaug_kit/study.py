"""A report's settings and the work that they ask for. Making a study checks all of it at once."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets import Audit, audit, load, load_texts, match_labels, task_of
from textaug_kit.datasets.auditing import IMBALANCED
from textaug_kit.errors import InputError
from textaug_kit.experiment.comparison import carry_out
from textaug_kit.experiment.grid import Execution
from textaug_kit.experiment.planning import Plan, lay_out, plan
from textaug_kit.experiment.results import CONTROLS, Comparison
from textaug_kit.experiment.runs import Split, new_rows, split_for
from textaug_kit.experiment.scorecard.score import score
from textaug_kit.experiment.splits import MAX_DEFAULT_SIZE
from textaug_kit.methods import Method, as_method
from textaug_kit.methods.runner.combining import with_strength

QUICK_METHODS = ("eda", "synonym", "aeda", "keyboard")
DEFAULT_METHODS = {
    "classification": (*QUICK_METHODS, "contextual"),
    "pairs": (*QUICK_METHODS, "contextual"),
    "entities": ("eda", "synonym", "mention_replacement", "contextual"),
    "questions": ("eda", "synonym"),
}
QUICK_MAX_SIZE = 1_000
REBALANCING_SIZE, QUICK_REBALANCING_SIZE = 500, 100
SCORECARD_ROWS, SCORECARD_TEST_ROWS = 300, 500


def as_list(value: Any) -> list[Any]:
    """A list, from one value or from the comma-separated text that a command line gives.

    >>> as_list("eda, swap"), as_list(100), as_list(None)
    (['eda', 'swap'], [100], [])
    """
    if isinstance(value, str):
        parts = (part.strip(" '\"") for part in value.strip("[]").split(","))
        return [int(part) if part.isdecimal() else part for part in parts if part]
    return list(value) if isinstance(value, Sequence) else [] if value is None else [value]


@dataclass(frozen=True)
class Study:
    """The fields are the parameters of the comparison notebook."""

    data: str | None = None
    test: str | None = None
    text: str | int | None = None
    label: str | int | None = None
    format: str | None = None
    task: str | None = None
    unlabelled: str | None = None
    ratings: str | None = None
    methods: Any = None
    strength: float | None = None
    n: int = 4
    sizes: Any = None
    repeats: int = 5
    learner: str = "tfidf"
    rebalance: bool = False
    seed: int = 0
    quick: bool = False
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for switch in ("rebalance", "quick"):
            # papermill's -p passes "false" on as a string, which would count as true.
            answer = str(getattr(self, switch)).lower()
            if answer not in ("true", "false", "1", "0"):
                raise InputError(f"{switch} is True or False, not {getattr(self, switch)!r}.")
            object.__setattr__(self, switch, answer in ("true", "1"))
        if self.ratings and not Path(self.ratings).exists():
            raise InputError(f"There is no ratings file {self.ratings}.")
        self.plan  # noqa: B018

    def _load(self, source: str | None) -> pd.DataFrame:
        return load(source, **self._reading)

    @property
    def _reading(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ("text", "label", "format", "task")}
        return {name: value for name, value in options.items() if value is not None}

    @property
    def is_sample(self) -> bool:
        return any("model-written" in note for note in self.table.attrs.get("notes", ()))

    @property
    def name(self) -> str:
        """The data's name, with its folder where the file's own, such as train.csv, says little."""
        path = Path(self.data or "the bundled sample")
        return str(Path(path.parent.name, path.name)) if "train" in path.stem else path.name

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._load(self.data)

    @cached_property
    def test_table(self) -> pd.DataFrame | None:
        return match_labels(self._load(self.test), self.table) if self.test else None

    @cached_property
    def audit(self) -> Audit:
        return audit(self.table, self.test_table)

    @cached_property
    def plan(self) -> Plan:
        return plan(
            self.table,
            self._methods,
            test=self.test_table,
            unlabelled=load_texts(self.unlabelled) if self.unlabelled else None,
            n=self.n,
            sizes=as_list(self.sizes) or None,
            repeats=self.repeats,
            learner=self.learner,
            rebalance=self.rebalance,
            seed=self.seed,
            max_size=QUICK_MAX_SIZE if self.quick else MAX_DEFAULT_SIZE,
        )

    @cached_property
    def _methods(self) -> list[Method]:
        names = as_list(self.methods)
        if not names:
            task = task_of(self.table)
            names = list(QUICK_METHODS if self.quick else DEFAULT_METHODS[task])
            if self.quick and task == "entities":
                names.append("mention_replacement")
            if self.unlabelled:
                names.append("pseudo_label")
        return [with_strength(name, self.strength) for name in names if name != "none"]

    def compare(self, progress: bool = True) -> Comparison:
        """The main comparison."""
        return carry_out(self.plan, self._execution(progress))

    def compare_rebalancing(self, progress: bool = True) -> Comparison | None:
        """For imbalanced classes, whether levelling them with new rows beats class weights."""
        balanced = self.plan.data.task != "classification" or self.audit.imbalance < IMBALANCED
        if self.rebalance or balanced:
            return None
        # Levelling can take many times the rows, so only the first rule-based methods do it.
        methods = [method for method in self._methods if "model" not in method.needs]
        methods = [method for method in methods if method.kind == "edit"][:2] or [as_method("eda")]
        size = QUICK_REBALANCING_SIZE if self.quick else REBALANCING_SIZE
        size = min(size, max(trial.size for trial in self.plan.trials))
        design = replace(self.plan.design, sizes=[size], rebalance=True)
        return carry_out(lay_out(self.plan.data, methods, design), self._execution(progress))

    def _execution(self, progress: bool) -> Execution:
        # A learner with a pretrained model spreads over the cores by itself.
        jobs = self.jobs or (-1 if self.learner == "tfidf" else 1)
        return Execution(jobs, self.scheduler, progress=progress)

    @cached_property
    def _specimen(self) -> Split:
        """The first trial that is small enough to measure closely."""
        trials = [trial for trial in self.plan.trials if trial.repeat == 0]
        small = [trial for trial in trials if trial.size <= SCORECARD_ROWS]
        trial = small[-1] if small else trials[0]
        split = split_for(trial, self.plan.data)
        sample, test = (
            rows.sample(min(len(rows), most), random_state=0).sort_index().reset_index(drop=True)
            for rows, most in ((split.sample, SCORECARD_ROWS), (split.test, SCORECARD_TEST_ROWS))
        )
        return replace(split, sample=sample, test=test)

    def examples(self, result: Comparison) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A small training sample, and the new rows that each method makes of it."""
        failed = set(result.verdicts.loc[result.verdicts["verdict"] == "failed", "method"])
        made = [
            new_rows(method, self._specimen, self.plan.protocol).rows.assign(method=name)
            for name, method in result.methods.items()
            if name not in failed and method.kind != "train"
        ]
        return self._specimen.sample, pd.concat(made, ignore_index=True)

    def scorecard(self, augmented: pd.DataFrame) -> pd.DataFrame:
        """Every metric for the new rows of `examples`."""
        others = augmented[~augmented["method"].isin(CONTROLS)]
        return score(
            others if len(others) else augmented,
            self._specimen.sample,
            test=self._specimen.test,
            judge_data=self.plan.data.rows[: self.plan.data.training_rows],
            models=not self.quick,
            ratings=self.ratings,
            seed=self.seed,
        )

    def augment_command(self, method: Method) -> str:
        """The command that writes the data with this method's rows, as they were tested."""
        options: dict[str, Any] = {f"--{name}": value for name, value in self._reading.items()}
        settings = dict(method.settings)
        strength = settings.pop(
            "strength", None if method.spelling else method.defaults.get("strength")
        )
        options |= {
            "--method": repr(replace(method, settings=settings)),
            "--strength": strength,
            "-n": None if self.rebalance else self.n,
            "--unlabelled": self.unlabelled,
            "--seed": self.seed,
            "--out": "augmented.csv",
        }
        words = [
            str(word) for option in options.items() if option[1] is not None for word in option
        ]
        source = str(self.data or "sample")
        source = f"./{source}" if source.startswith("-") else source
        return shlex.join(
            ["textaug-kit", "augment", source, *["--rebalance"] * self.rebalance, *words]
        )

    def training_code(self, method: Method) -> str:
        """The Python that trains a classifier with a method that acts during training."""
        reading = "".join(f", {name}={value!r}" for name, value in self._reading.items())
        options = f"method={repr(method)!r}, seed={self.seed}"
        lines = ["import textaug_kit as tk"]
        if "unlabelled" in method.needs:
            lines.append("from textaug_kit.datasets import load_texts")
            options += f", unlabelled=load_texts({str(self.unlabelled)!r})"
        lines += [
            "from textaug_kit.experiment.learners import fit_classifier\n",
            f"data = tk.load({str(self.data or 'sample')!r}{reading}).dropna(subset='label')",
            f"model = fit_classifier(data, {self.learner!r}, {options})",
        ]
        return "\n".join(lines)

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading the files."""
        tables = [self.table] if self.test_table is None else [self.table, self.test_table]
        return list(
            dict.fromkeys(note for table in tables for note in table.attrs.get("notes", ()))
        )
