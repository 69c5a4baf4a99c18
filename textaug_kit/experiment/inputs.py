"""The files that a command reads, and how to read them."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets import load, load_descriptions, load_texts, match_labels
from textaug_kit.errors import InputError
from textaug_kit.experiment.settings import setting


@dataclass(frozen=True)
class LoadOptions:
    """The arguments of `load`."""

    text: str | int | None = setting(None, "the text column: a name, or a position from 0", "COL")
    label: str | int | None = setting(None, "the label column", "COL")
    format: str | None = setting(None, "the file's format, if its name does not tell", "NAME")
    task: str | None = setting(None, "the task, for data that could pose several", "NAME")
    encoding: str | None = setting(None, "the text's encoding, such as cp1250", "NAME")
    sheet: str | None = setting(None, "the workbook's sheet", "NAME")

    @property
    def given(self) -> dict[str, Any]:
        values = {one.name: getattr(self, one.name) for one in fields(LoadOptions)}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Inputs(LoadOptions):
    """Each file is read on first use."""

    data: str | None = setting(None, "a labelled file, or a set's name (the bundled sample)")
    test: Any = setting(None, "labelled rows to test on; several as NAME=FILE", "FILE")
    unlabelled: str | None = setting(None, "texts without labels, to learn from", "FILE")
    descriptions: str | None = setting(None, "a table of classes and a phrase for each", "FILE")
    ratings: str | None = setting(None, "people's ratings of the new rows", "FILE")

    def read(self, source: str | None) -> pd.DataFrame:
        options = self.given
        if source != self.data and Path(str(source)).suffix != Path(str(self.data)).suffix:
            options.pop("sheet", None)
        return load(source, **options)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.read(self.data)

    @cached_property
    def test_files(self) -> dict[str, str]:
        """Each test file by its name: the one given as NAME=FILE, or else the file's own."""
        if isinstance(self.test, dict):
            return {str(name): str(file) for name, file in self.test.items()}
        given = [*map(str, self.test if isinstance(self.test, list) else filter(None, [self.test]))]
        pairs = [
            one.split("=", 1) if "=" in one and not Path(one).exists() else (Path(one).stem, one)
            for one in given
        ]
        named = {pair[0]: pair[1] for pair in pairs}
        return named if len(named) == len(given) else {file: file for _, file in pairs}

    @cached_property
    def tests(self) -> dict[str, pd.DataFrame]:
        """The test tables. A lone one has the name ""."""
        files, several = self.test_files.items(), len(self.test_files) > 1
        return {name * several: match_labels(self.read(file), self.table) for name, file in files}

    @cached_property
    def extras(self) -> dict[str, Any]:
        """The unlabelled texts and the descriptions, as keyword arguments."""
        if self.ratings and not Path(self.ratings).exists():
            raise InputError(f"There is no ratings file {self.ratings}.")
        reading = {"encoding": self.encoding}
        return {
            "unlabelled": _unlabelled(self.unlabelled, self.text, **reading)
            if self.unlabelled
            else None,
            "descriptions": self.descriptions and load_descriptions(self.descriptions, **reading),
        }

    @property
    def paths(self) -> list[str]:
        others = filter(None, (self.data, self.unlabelled, self.descriptions, self.ratings))
        return [*map(str, others), *self.test_files.values()]

    @property
    def name(self) -> str:
        """The data's name, with its folder where the file's own, such as train.csv, says little."""
        path = Path(self.data or "the bundled sample")
        return str(Path(path.parent.name, path.name)) if "train" in path.stem else path.name

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading the files."""
        tables = [self.table, *self.tests.values()]
        return [*dict.fromkeys(note for table in tables for note in table.attrs.get("notes", ()))]


def _unlabelled(path: str, text: Any, **reading: Any) -> Any:
    """A table keeps its other columns, since one of them may name each text's group."""
    if Path(path).suffix.lower() in ("", ".txt"):
        return load_texts(path, **reading)
    try:
        return load(path, text=text, **reading)
    except InputError:  # It need not share the labelled file's columns.
        return load_texts(path, **reading)
