"""What a benchmark found, and the table, figure and record that a paper needs."""

import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from ruamel.yaml import YAML

from textaug_kit.benchmarking import across
from textaug_kit.benchmarking.across import ALL_SETS
from textaug_kit.benchmarking.suite import MAIN_TEST, SUITES, DataSet, Suite, read_suite
from textaug_kit.datasets import save
from textaug_kit.datasets.named import find_set
from textaug_kit.display.plots import plot_forest
from textaug_kit.display.verdicts import baseline_name, score_name
from textaug_kit.errors import InputError, unknown
from textaug_kit.experiment.execution import LIBRARIES
from textaug_kit.experiment.plan import CONTROL, MAX_TEST_ROWS, Arm, Plan
from textaug_kit.experiment.results import Comparison, to_latex, to_markdown
from textaug_kit.experiment.verdicts import JUDGED, NO_EFFECT, judge
from textaug_kit.methods import as_method
from textaug_kit.methods.ready_rows import ReadyRows
from textaug_kit.system import check_writable_folder, drafted, installed_versions

RECORD = "benchmark.yaml"
FILES = (
    RECORD,
    *"runs.csv verdicts.csv overall.csv predictions.csv metrics.csv correlations.csv".split(),
    *"table.md table.tex notes.txt forest.png forest.pdf".split(),
)
METRIC_COLUMNS = "set learner method size repeat category metric value uses_test_rows".split()
# Stored results can stand beside new ones only if these settings are the suite's own.
_PROTOCOL = (
    "per_class repeats n rebalance headline baseline alpha protect unlabelled_rows seed"
).split()


@dataclass(frozen=True, repr=False)
class Benchmark:
    """The result of `benchmark`. Scores and gains run from 0 to 1, and are printed in points.

    :param comparisons: The `Comparison` of each set and learner, by `(set, learner)`. It gives a
        run's `sample` and `variants`.
    :param suite: The settings that were used.
    :param metrics: The metrics that were asked for, on each run's own variants.
    """

    comparisons: Mapping[tuple[str, str], Comparison]
    suite: Suite
    metrics: pd.DataFrame

    def _joined(self, name: str) -> pd.DataFrame:
        tables = []
        for (set_name, learner), result in self.comparisons.items():
            table = getattr(result, name).copy()
            table.insert(0, "set", set_name)
            table.insert(1, "learner", learner)
            tables.append(table)
        if name == "predictions":  # A run's number is its index in the joined table of runs.
            runs = 0
            for table, result in zip(tables, self.comparisons.values(), strict=True):
                table["run"] += runs
                runs += len(result.runs)
        joined = pd.concat(tables, ignore_index=True)
        return joined.fillna({"test": MAIN_TEST})

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each trained model and test table, as in `compare`."""
        return self._joined("runs")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """The verdicts of `compare` for each `set` and `learner`."""
        return self._joined("verdicts")

    @property
    def predictions(self) -> pd.DataFrame:
        """Every run's prediction for each test row, as in `compare`."""
        return self._joined("predictions")

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Each method's mean gain across the sets, with its confidence interval and verdict.

        The interval treats the sets as a sample. `low` and `high` are corrected for the number of
        methods and sizes, and `plain_low` and `plain_high` are not.
        """
        return across.overall_verdicts(self.verdicts, self._controls, self.suite.alpha)

    def over(self, learner: str) -> "Benchmark":
        """The same runs, with the other learners' gains measured from this learner's baseline.

        The learners share their samples and test rows, so these gains are paired too. The method
        "none" then gives the gain of changing the learner alone.

        :param learner: A value in the `learner` column of `verdicts`.
        :returns: A `Benchmark` of the other learners.
        """
        learners = self.runs["learner"].unique().tolist()
        if learner not in learners:
            raise unknown("learner of this benchmark:", learner, learners)
        if len(learners) == 1:
            raise InputError(f"The benchmark has no other learner to set beside {learner}.")
        comparisons = {
            (name, own): _judged_over(result, self.comparisons[name, learner], learner)
            for (name, own), result in self.comparisons.items()
            if own != learner
        }
        return replace(self, comparisons=comparisons)

    @property
    def _plans(self) -> list[Plan]:
        return [result.plan for result in self.comparisons.values() if result.plan]

    @property
    def _controls(self) -> set[str]:
        return {arm.name for plan in self._plans for arm in plan.arms if arm.is_control}

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Each metric's rank correlation with the methods' gains, with an interval over the sets.

        Metrics with `uses_test_rows` measure the gain more than they predict it, so they are
        corrected as a family of their own.
        """
        if self.metrics.empty:
            raise InputError("No variants were scored: pass metrics=[...] to benchmark.")
        return across.metric_correlations(self.metrics, self.verdicts, self.suite.alpha)

    @cached_property
    def stored(self) -> pd.DataFrame:
        """The kit's own verdicts on a named suite, for methods that this benchmark did not run.

        They are given only where the data and the settings are the suite's.
        """
        none = self.verdicts[:0]
        file = SUITES / f"{self.suite.suite}.csv"
        if self.suite.suite is None or not file.exists():
            return none
        own = read_suite(self.suite.suite, Suite())
        if any(getattr(own, name) != getattr(self.suite, name) for name in _PROTOCOL):
            return none
        stored = pd.read_csv(file)
        stored = stored[stored["data_hash"] == stored["set"].map(self._hashes)]
        stored = stored.merge(self.verdicts[["set", "learner", "size"]].drop_duplicates())
        return stored[~stored["method"].isin(self.verdicts["method"])].drop(columns="data_hash")

    @property
    def _hashes(self) -> dict[str, str]:
        return {key[0]: result.settings["data_hash"] for key, result in self.comparisons.items()}

    @property
    def notes(self) -> list[str]:
        """What each comparison noted, and how this run differs from a record that it follows."""
        notes = []
        recorded = self.suite.record
        for name, value in self._hashes.items():
            if recorded.get("data_hashes", {}).get(name, value) != value:
                notes.append(f"{name}: The data differs from that of the record.")
        for name, value in _versions().items():
            if recorded.get("versions", {}).get(name, value) != value:
                notes.append(f"The record has {name} {recorded['versions'][name]}, not {value}.")
        for (name, _), result in self.comparisons.items():
            notes += [f"{name}: {note}" for note in result.notes]
        return list(dict.fromkeys(notes))

    @property
    def record(self) -> dict[str, Any]:
        """The settings, seeds, versions and data hashes, as `save` writes them."""
        record = {one.name: _plain(getattr(self.suite, one.name)) for one in fields(self.suite)}
        record["sets"] = {name: _set_record(one) for name, one in self.suite.sets.items()}
        record["methods"] = [_method_record(method) for method in self.suite.methods]
        record["learners"] = list(dict.fromkeys(learner for _, learner in self.comparisons))
        models = self.runs["models"].str.split(", ").explode()
        record["record"] = {
            "versions": _versions(),
            "models": sorted(set(models) - {""}),
            "seeds_by_repeat": list(dict.fromkeys(trial.seed for trial in self._plans[0].trials)),
            "data_hashes": self._hashes,
        }
        return record

    def table(self) -> pd.DataFrame:
        """One wide table in points: a column for each set, and each baseline above its methods."""
        stored = self.stored.assign(method=self.stored["method"] + " (stored)")
        overall = across.overall_verdicts(stored, set(), self.suite.alpha)
        return _wide_table(
            pd.concat([self.verdicts, stored]) if len(stored) else self.verdicts,
            pd.concat([self.overall, overall]) if len(stored) else self.overall,
        )

    @property
    def caption(self) -> list[str]:
        """The sentences that explain the wide table."""
        notes = _table_notes(self.suite, self._headline, self.verdicts, not self.stored.empty)
        limit = min(self.suite.test_rows or MAX_TEST_ROWS, MAX_TEST_ROWS)
        tests = [rows for plan in self._plans for rows in plan.data.tests.values()]
        if self.suite.test_rows or any(len(rows) > limit for rows in tests):
            notes.append(f"A set's own test table is limited to {limit:,} rows.")
        return notes

    @property
    def _headline(self) -> str:
        return next(iter(self.comparisons.values())).headline

    def to_markdown(self) -> str:
        """The wide table and its notes, as Markdown."""
        return to_markdown(self.table(), notes=self.caption)

    def to_latex(self) -> str:
        """The wide table as a LaTeX `table`, with its notes as the caption."""
        table = self.table()
        names = table.columns.tolist().index("method") + 1
        return to_latex(table, notes=self.caption, figures=len(table.columns) - names)

    def plot(self, test: str | None = None) -> Any:
        """Draws a forest plot: each method's gain on each set and across them.

        :param test: Which test to draw, if there are several. The default is the first.
        :returns: The matplotlib figure, which has a panel for each learner and size.
        """
        verdicts, overall = (_on_test(table, test) for table in (self.verdicts, self.overall))
        unmoved = verdicts.groupby("method")["gain"].agg(lambda gains: (gains == 0).all())
        idle = [name for name in self._controls if unmoved.get(name) and len(unmoved) > 1]
        shown = verdicts[~verdicts["method"].isin(idle)]
        return plot_forest(shown, overall, self._headline, self.suite.alpha)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the tables, the forest plot and `benchmark.yaml`, which runs it again.

        No text of the data is written. Without metrics, their two tables have only a header.

        :param folder: The folder to write. An earlier benchmark's files in it are replaced.
        """
        folder = Path(folder).expanduser()
        check_folder(folder, self.suite)
        names = ("runs", "verdicts", "overall", "predictions", "metrics")
        tables = {name: getattr(self, name) for name in names}
        if self.metrics.empty:
            tables["correlations"] = pd.DataFrame(columns=["metric", *across.CORRELATION_COLUMNS])
        else:
            tables["correlations"] = self.correlations
        with drafted(folder / RECORD) as draft:
            YAML(typ="rt").dump(self.record, draft)
            for name, table in tables.items():
                save(table, draft.with_name(f"{name}.csv"), for_spreadsheet=True)
            draft.with_name("table.md").write_text(self.to_markdown() + "\n", encoding="utf-8")
            draft.with_name("table.tex").write_text(self.to_latex() + "\n", encoding="utf-8")
            draft.with_name("notes.txt").write_text("\n".join(self.notes) + "\n", encoding="utf-8")
            figure = self.plot()
            figure.savefig(draft.with_name("forest.png"), dpi=150)
            figure.savefig(draft.with_name("forest.pdf"))
            plt.close(figure)

    def __repr__(self) -> str:
        lines = [self.table().to_string(index=False), *self.caption]
        overall = self.overall[~self.overall["method"].isin(self._controls)]
        if self.verdicts["set"].nunique() > 1 and len(overall):
            lines += ["", "Across the sets:", *map(_in_words, overall.itertuples())]
        return "\n".join(lines)


def _judged_over(result: Comparison, reference: Comparison, name: str) -> Comparison:
    """A comparison's verdicts over the baseline of another, which goes by this name."""
    assert result.plan and reference.plan
    baselines = [
        replace(outcome, row=outcome.row | {"method": name})
        for outcome in reference.outcomes
        if outcome.row["method"] == reference.baseline
    ]
    arms = [replace(arm, baseline=None, copies=None) for arm in result.plan.arms]
    arms.append(Arm(name, reference.plan.arms[0].learner))
    outcomes = [*baselines, *result.outcomes]
    verdicts = judge(outcomes, arms, name, result.headline, result.plan.design.alpha)
    return replace(result, verdicts=verdicts, baseline=name)


def check_folder(folder: Path, suite: Suite, files: Sequence[str] = FILES) -> None:
    """Refuses a folder in which saving would replace an input, or any file of no benchmark's."""
    check_writable_folder(folder)
    record = folder / RECORD
    is_earlier = record.is_file() and b"\nrecord:" in record.read_bytes()
    inputs = [Path(path).expanduser().resolve() for path in suite.paths]
    for file in (folder / name for name in files):
        if file.resolve() in inputs or (file.exists() and not is_earlier):
            raise InputError(f"Saving would replace {file}; name a new folder.")


def _on_test(table: pd.DataFrame, test: str | None) -> pd.DataFrame:
    names = table["test"].unique().tolist() if "test" in table else []
    if test is not None and test not in names:
        raise InputError(f"No test is named {test!r}. The tests are: {', '.join(names) or 'one'}.")
    return table[table["test"] == (test or names[0])] if names else table


def _versions() -> dict[str, str]:
    names = ("textaug-kit", "pandas", *LIBRARIES)
    return {"python": platform.python_version()} | installed_versions(names)


def _plain(value: Any) -> Any:
    """A setting as YAML can hold it."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return value if isinstance(value, str | int | float | None) else repr(value)


def _paths(source: Any) -> Any:
    """Files as absolute paths. A table that came from memory is recorded only by its hash."""
    if isinstance(source, Mapping):
        return {str(name): _paths(one) for name, one in source.items()}
    if not isinstance(source, str | Path):
        return None
    path = Path(source).expanduser()
    return str(source) if find_set(str(source)) or not path.exists() else str(path.resolve())


def _set_record(data_set: DataSet) -> dict[str, Any]:
    tables = {name: getattr(data_set, name) for name in ("data", "test", "unlabelled", "rows")}
    paths = {name: _paths(table) for name, table in tables.items() if table is not None}
    from_memory = any(None in _as_values(path) for path in paths.values())
    others = {name: value for name, value in vars(data_set).items() if name not in tables}
    if isinstance(data_set.descriptions, str | Path):
        others["descriptions"] = _paths(data_set.descriptions)
    record = {"data": None} if from_memory else paths
    return record | {name: _plain(value) for name, value in others.items() if value is not None}


def _as_values(paths: Any) -> list[Any]:
    return list(paths.values()) if isinstance(paths, dict) else [paths]


def _method_record(spec: Any) -> Any:
    if isinstance(spec, str):
        return spec
    method = as_method(spec)
    if isinstance(method.build, ReadyRows) and method.build.path:
        return {"name": method.name, "rows": _paths(method.build.path)} | method.build.named_columns
    return repr(method)


def _wide_table(verdicts: pd.DataFrame, overall: pd.DataFrame) -> pd.DataFrame:
    """A block of rows for each test, learner and size: the baseline's scores, then the gains."""
    keys = verdicts.filter(["test", "learner", "size"]).columns.tolist()
    sets = verdicts["set"].unique().tolist()
    several = len(sets) > 1
    across_sets = overall.set_index([*keys, "method"]).sort_index()
    rows = []
    for values, block in verdicts.groupby(keys, sort=False):
        # A set may have any name, such as "size", so rows are lists and not dicts.
        for baseline, judged in block.groupby("baseline", sort=False):
            scores = 100 * judged.groupby("set")["baseline_score"].first().reindex(sets)
            cells = [*scores, scores.mean()] if several else list(scores)
            rows.append([*values, f"{baseline_name(baseline)} (score)", *map(_score, cells)])
        first_baseline = block["baseline"].iloc[0]
        for method, judged in block.groupby("method", sort=False):
            by_set = {row.set: row for row in judged.itertuples()}
            cells = [_marked(by_set.get(name), first_baseline) for name in sets]
            if several:
                cells.append(_gain(across_sets.loc[(*values, method)]))
            rows.append([*values, method, *cells])
    columns = [*keys, "method", *sets]
    if several:
        columns.append(ALL_SETS)
    return pd.DataFrame(rows, columns=columns)


def _score(points: float) -> str:
    return "" if pd.isna(points) else f"{points:.1f}"


def _signed(share: float) -> str:
    return f"{round(100 * share, 1) + 0:+.1f}"  # Adding 0 turns -0.0 into 0.0.


def _in_words(row: Any) -> str:
    """A verdict across the sets, as a sentence."""
    test = f", on {row.test}" if hasattr(row, "test") else ""
    sentence = f"{row.method}, with {row.learner} at size {row.size:,}{test}: {row.verdict}"
    if pd.isna(row.low):
        return f"{sentence}."
    interval = f"between {_signed(row.low)} and {_signed(row.high)}"
    return f"{sentence} ({_signed(row.gain)} points, {interval})."


def _marked(row: Any, first_baseline: str) -> str:
    if row is None:
        return ""
    return _gain(row) if row.baseline == first_baseline else f"{_gain(row)} †"


def _gain(row: Any) -> str:
    if pd.isna(row.gain):
        return row.verdict
    gain = _signed(row.gain)
    if row.verdict not in JUDGED:
        return f"{gain} ({row.verdict.removesuffix(' to tell')})"
    margin = max(row.high - row.gain, row.gain - row.low)
    cell = f"{gain} ± {100 * margin:.1f}"
    return cell if row.verdict == NO_EFFECT else f"{cell} *"


def _table_notes(
    suite: Suite, headline: str, verdicts: pd.DataFrame, has_stored: bool
) -> list[str]:
    """What a reader needs to know to read the table."""
    unit = "rows a class" if suite.per_class else "rows"
    variants = "1 variant" if suite.n == 1 else f"{suite.n} variants"
    samples = f"as means of {suite.repeats} training samples"
    if suite.repeats == 1:
        samples = "from 1 training sample"
    notes = [
        f"Baseline scores and gains in {score_name(headline)}, in points, {samples}. Sizes are in "
        f"{unit}. Methods make up to {variants} a row, unless their name gives another n.",
        f"± is the margin of the {100 * (1 - suite.alpha):g}% confidence interval, corrected by "
        "Holm's procedure for the other methods and sizes of that set and learner. * marks an "
        "interval that excludes zero.",
    ]
    if (verdicts["method"] == CONTROL).any():
        notes.append(f"{CONTROL} is a control that adds plain copies of the rows.")
    if verdicts["set"].nunique() > 1:
        notes.append(f"The interval for {ALL_SETS} treats the sets as a random sample.")
    if verdicts["baseline"].nunique() > 1:
        notes.append("† marks a gain that is measured from a later baseline row, not the first.")
    if has_stored:
        notes.append("Stored rows are the kit's own results on the same samples and test rows.")
    return notes
