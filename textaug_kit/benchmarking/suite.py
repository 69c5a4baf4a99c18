"""What a benchmark runs, as given in Python or in a YAML file, and the tables that it names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML, YAMLError

from textaug_kit.datasets import as_table, load, load_descriptions, load_texts
from textaug_kit.datasets.named import find_set, named_sets
from textaug_kit.datasets.preparation import ROW, Prepared, prepare
from textaug_kit.datasets.splits import is_held_out, stratified_sample
from textaug_kit.datasets.tasks import TASKS, task_of
from textaug_kit.errors import InputError, check_count, unknown
from textaug_kit.experiment.inputs import LOAD_OPTIONS
from textaug_kit.experiment.scorecard import choose_metrics
from textaug_kit.methods import Method, as_method, load_methods, split_methods
from textaug_kit.methods.augmenting import augment
from textaug_kit.methods.ready_rows import ReadyRows, from_rows

SUITES = Path(__file__).with_name("suites")
MAIN_TEST = "test"  # what a set's only test table is called, if other sets have several
_FILE_OPTIONS = ("data", "test", "unlabelled", "descriptions", "rows")
# In a YAML file a slip of the pen changes a value's type: `per_class: no` is text, and so true.
_TYPES = {
    "per_class": (bool, "true or false"),
    "rebalance": (bool, "true or false"),
    "alpha": (Real, "a probability"),
    "seed": (Integral, "a whole number"),
    "headline": (str, "a score's name"),
    "baseline": (str, "a method's name"),
    "noise": (Mapping, "a method for each name, such as {typos: keyboard}"),
    "record": (Mapping, "the versions and hashes that a benchmark saved"),
}


@dataclass(frozen=True)
class DataSet:
    """One set of a benchmark. Each table may be a DataFrame, a path or a public set's name."""

    data: Any = None
    test: Any = None
    unlabelled: Any = None
    descriptions: Any = None
    rows: Any = None  # ready-made rows: one file, or several by their arms' names
    text: Any = None
    label: Any = None
    task: str | None = None
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    group: Any = None
    language: str | None = None

    def read(self, source: Any, split: str | None = None) -> pd.DataFrame:
        if not isinstance(source, str | Path):
            return as_table(source)
        return load(source, split=split, **{name: getattr(self, name) for name in LOAD_OPTIONS})

    def tests(self) -> dict[str, pd.DataFrame]:
        """The test tables by name. A public set brings its own."""
        if isinstance(self.test, Mapping):
            return {str(name): self.read(table) for name, table in self.test.items()}
        if self.test is not None:
            return {MAIN_TEST: self.read(self.test)}
        if _has_public_split(self.data, "test"):
            return {MAIN_TEST: self.read(self.data, "test")}
        return {}

    def ready_rows(self) -> list[Method]:
        if isinstance(self.rows, Mapping):
            return [from_rows(rows, str(name)) for name, rows in self.rows.items()]
        return [] if self.rows is None else [from_rows(self.rows)]


def _has_public_split(source: Any, split: str) -> bool:
    name = find_set(source) if isinstance(source, str) else None
    return name is not None and split in named_sets()[name]["splits"]


@dataclass(frozen=True)
class Suite:
    """The arguments of `benchmark`, with their defaults. A YAML file has the same keys."""

    sets: Mapping[str, DataSet] = field(default_factory=dict)
    methods: Sequence[Any] = ("eda",)
    learners: Sequence[Any] = ("tfidf",)
    sizes: Any = (100,)
    per_class: bool = False
    repeats: int = 5
    n: int = 4
    rebalance: bool = False
    headline: str | None = None
    baseline: str | None = None
    alpha: float = 0.05
    protect: Any = True
    test_rows: int | None = None
    unlabelled_rows: int = 0
    noise: Mapping[str, Any] = field(default_factory=dict)
    metrics: Sequence[str] = ()
    scored_repeats: int | None = None
    seed: int = 0
    plugins: Sequence[str] = ()  # Python files that register methods or learners
    suite: str | None = None  # the kit's own suite that these settings build on, if any
    record: Mapping[str, Any] = field(default_factory=dict)  # versions and hashes of an earlier run

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Suite":
        """The suite with each argument that is not None in place of its own."""
        given = {name: value for name, value in arguments.items() if value is not None}
        _refuse_unknown("setting", given, Suite)
        for name, (kind, described) in _TYPES.items():
            if name in given and not isinstance(given[name], kind):
                raise InputError(f"{name} must be {described}, not {given[name]!r}.")
        plugins = list(self.plugins)
        for plugin in _as_list(given.get("plugins", ())):
            path = str(Path(str(plugin)).expanduser().resolve())
            if path not in plugins:
                load_methods(path)
                plugins.append(path)
        given["plugins"] = plugins
        if "sets" in given:
            given["sets"] = _as_sets(given["sets"])
        if "methods" in given:
            given["methods"] = _as_methods(given["methods"])
        for name in given.keys() & {"learners", "metrics"}:
            given[name] = _as_names(given[name])
        if given.get("metrics") == ["all"]:
            given["metrics"] = [metric.name for metric in choose_metrics(None)]
        return replace(self, **given)

    @property
    def paths(self) -> list[str | Path]:
        """The files that the sets and any ready-made rows are read from."""
        sources = [one.descriptions for one in self.sets.values()]
        for one in self.sets.values():
            for source in (one.data, one.test, one.unlabelled, one.rows):
                sources += source.values() if isinstance(source, Mapping) else [source]
        for method in self.methods:
            if isinstance(method, Method) and isinstance(method.build, ReadyRows):
                sources.append(method.build.path)
        return [source for source in sources if isinstance(source, str | Path)]

    def prepared(self, name: str) -> Prepared:
        """One set's rows, with the test tables sampled and the noisy ones made."""
        chosen = self.sets[name]
        if chosen.data is None:
            raise InputError("it has no file, so pass the tables again as sets=.")
        data = _numbered(chosen.read(chosen.data, _training_split(chosen.data)))
        tests = {name: self._sampled(_numbered(table)) for name, table in chosen.tests().items()}
        if self.noise and not tests:
            raise InputError("noise needs a test table to add it to.")
        for kind, method in self.noise.items():
            if kind in tests:
                raise InputError(f"it has a test named {kind!r}, so name that noise differently.")
            tests[str(kind)] = _with_noise(next(iter(tests.values())), method, self.seed)
        unlabelled = chosen.unlabelled
        if isinstance(unlabelled, str | Path):
            unlabelled = load_texts(unlabelled)
        if unlabelled is None and self.unlabelled_rows:
            data, unlabelled = self._without_labels(data)
        descriptions = chosen.descriptions
        if isinstance(descriptions, str | Path):
            descriptions = load_descriptions(
                descriptions, classes=TASKS[task_of(data)].classes(data)
            )
        prepared = prepare(
            data,
            test=tests.get(MAIN_TEST) if set(tests) <= {MAIN_TEST} else tests,
            unlabelled=unlabelled,
            descriptions=descriptions,
            group=chosen.group,
            language=chosen.language,
        )
        return replace(prepared, notes=[*data.attrs.get("notes", ()), *prepared.notes])

    def _sampled(self, test: pd.DataFrame) -> pd.DataFrame:
        if self.test_rows is None:
            return test
        check_count("test_rows", self.test_rows, least=2)
        return test.iloc[stratified_sample(_strata(test), self.test_rows, self.seed)]

    def _without_labels(self, data: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Up to half of the training rows become unlabelled texts, and are never sampled."""
        check_count("unlabelled_rows", self.unlabelled_rows)
        training = data[~is_held_out(data)]
        count = min(self.unlabelled_rows, len(training) // 2)
        pool = training.iloc[stratified_sample(_strata(training), count, self.seed)]
        return data.drop(index=pool.index), pool


def _training_split(source: Any) -> str | None:
    return "train" if _has_public_split(source, "train") else None


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=True).assign(**{ROW: np.arange(len(table))})


def _strata(table: pd.DataFrame) -> list[str]:
    task = TASKS[task_of(table)]
    if task.target not in table:
        raise InputError(f"the data needs a {task.target} column.")
    return [str(stratum) for stratum in task.strata(table)]


def _with_noise(test: pd.DataFrame, method: Any, seed: int) -> pd.DataFrame:
    """The test table with each row replaced by one variant, where the method has one."""
    test = test.reset_index(drop=True)
    variants = augment(test, method, n=1, seed=seed, quiet=True).dropna(subset="source_id")
    variants = variants.drop_duplicates("source_id").set_index("source_id")[test.columns]
    return pd.concat([variants, test.drop(index=variants.index)]).sort_values(ROW)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_names(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    return _as_list(value)


def _refuse_unknown(kind: str, given: Iterable[str], record: Any) -> None:
    names = [one.name for one in fields(record)]
    for name in given:
        if name not in names:
            raise unknown(kind, name, names)


def _as_sets(sets: Any) -> dict[str, DataSet]:
    if isinstance(sets, Mapping):
        return {str(name): _as_set(name, spec) for name, spec in sets.items()}
    sources = _as_list(sets)
    if not all(isinstance(source, str | Path) for source in sources):
        raise InputError("Give each table a name, as in {'mine': data} or {'mine': (train, test)}.")
    names = [Path(source).stem for source in sources]
    if len(set(names)) < len(names):
        names = [str(source) for source in sources]
    return {name: DataSet(source) for name, source in zip(names, sources, strict=True)}


def _as_set(name: Any, spec: Any) -> DataSet:
    if spec is None:
        return DataSet(str(name))
    if isinstance(spec, Mapping):
        _refuse_unknown(f"setting of the set {name}:", spec, DataSet)
        return DataSet(**spec)
    if isinstance(spec, tuple | list) and len(spec) == 2:
        return DataSet(*spec)
    return DataSet(spec)


def _as_methods(methods: Any) -> list[Any]:
    """A flat list. A dict is a grid, as in `{"name": "eda", "strength": [0.1, 0.2]}`."""
    if isinstance(methods, str):
        return split_methods(methods)
    if isinstance(methods, list | tuple):
        return [method for entry in methods for method in _as_methods(entry)]
    if not isinstance(methods, Mapping):
        return [methods]
    settings = dict(methods)
    if "rows" in settings:
        known = ("rows", "name", "text", "label")
        for name in settings:
            if name not in known:
                raise unknown("setting of ready-made rows:", name, known)
        return [from_rows(**settings)]
    if "name" not in settings:
        raise InputError(f"A grid of settings needs the method's `name`: {settings}.")
    return grid(settings.pop("name"), **settings)


def grid(method: Any, /, **settings: Any) -> list[Method]:
    """One method with every combination of some settings, for an ablation.

    >>> grid("eda", strength=[0.1, 0.2], n=8)
    [eda:strength=0.1:n=8, eda:strength=0.2:n=8]

    :param method: A method, in any form that `augment` takes.
    :param settings: For each setting, a list of the values to try, or one value.
    :returns: A list of methods, for `compare` or `benchmark`.
    """
    combinations = product(*map(_as_list, settings.values()))
    base = as_method(method)
    return [base.with_settings(**dict(zip(settings, one, strict=True))) for one in combinations]


def suite_file(name: Any) -> Path | None:
    """The file that a suite's name or a path to a YAML file stands for."""
    if not isinstance(name, str | Path):
        return None
    path = Path(name).expanduser()
    if path.suffix.lower() in (".yaml", ".yml"):
        return path
    return _named_suites().get(str(name))


def _named_suites() -> dict[str, Path]:
    return {file.stem: file for file in sorted(SUITES.glob("*.yaml"))}


def read_suite(name: Any, defaults: Suite, followers: Sequence[Path] = ()) -> Suite:
    """A named suite, or a YAML file whose paths count from its own folder.

    Its key `suite` may name another, from which it takes any setting that it leaves out.
    `followers` are the files that led here in that way.
    """
    file = suite_file(name)
    if file is None:
        raise unknown("suite or YAML file", str(name), _named_suites())
    if file.resolve() in followers:
        raise InputError(f"{file} builds on itself, through the setting `suite`.")
    content = read_yaml(file)
    base = content.pop("suite", None)
    if base is not None:
        if str(base) not in _named_suites():
            base = beside(file, base)
        defaults = read_suite(base, defaults, [*followers, file.resolve()])
    if file.parent == SUITES:
        content["suite"] = file.stem

    sets = content.get("sets")
    if isinstance(sets, dict):
        content["sets"] = {name: _set_beside(file, spec) for name, spec in sets.items()}
    else:
        content["sets"] = beside(file, sets)
    content["plugins"] = beside(file, content.get("plugins"))
    for method in _as_list(content.get("methods")):
        if isinstance(method, dict) and "rows" in method:
            method["rows"] = beside(file, method["rows"])
    try:
        return defaults.with_arguments(content)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _set_beside(file: Path, spec: Any) -> Any:
    if not isinstance(spec, dict):
        return beside(file, spec)
    paths = {key: beside(file, spec[key]) for key in _FILE_OPTIONS if key in spec}
    if isinstance(spec.get("descriptions"), dict):
        del paths["descriptions"]
    return spec | paths


def read_yaml(file: Path) -> dict[str, Any]:
    """A YAML file of settings. A repeated key is refused."""
    try:
        content = YAML(typ="safe").load(file.read_bytes())
    except (OSError, YAMLError) as error:
        raise InputError(f"Cannot read {file}: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} must hold settings, each on a line such as `repeats: 5`.")
    return content


def beside(file: Path, source: Any) -> Any:
    """A path, or a list or dict of paths, counted from this file's folder. `$NAME` is expanded."""
    if isinstance(source, dict):
        return {name: beside(file, one) for name, one in source.items()}
    if isinstance(source, list):
        return [beside(file, one) for one in source]
    if source is None:
        return None
    path = file.parent / Path(os.path.expandvars(str(source))).expanduser()
    # What is neither there nor like a path may be the name of a public set.
    return str(path) if path.exists() or path.suffix else source
