"""From a file, or whatever else the user holds, to a table."""

import re
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.datasets.cells import NESTED, cell_text, is_blank, with_types
from textaug_kit.datasets.columns import arrange, as_column
from textaug_kit.datasets.formats.layouts import from_records
from textaug_kit.datasets.formats.source import Column, Source
from textaug_kit.datasets.formats.table import FORMATS, Format, find_format, is_seq
from textaug_kit.datasets.labels import match_labels, merge_spellings
from textaug_kit.datasets.named import find_set, load_set, named_sets
from textaug_kit.datasets.offsets import (
    KINDS,
    check_offsets,
    is_augmented,
    restore_bookkeeping,
    restore_offsets,
)
from textaug_kit.datasets.tasks import for_task
from textaug_kit.errors import InputError

SAMPLE = Path(__file__).parent / "sample" / "messages.jsonl"
SAMPLES = {
    "sample": SAMPLE,
    "sample-entities": SAMPLE,
    "sample-questions": SAMPLE.with_name("questions.jsonl"),
}
SAMPLE_NOTE = "The bundled sample is model-written and model-labelled: base no claim on it."
_PROSE = ("text", "text_pair", "question")


def load(
    source: str | PathLike[str] | None = None,
    *,
    text: Column = None,
    label: Column = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    exact_labels: bool = False,
    task: str | None = None,
    split: str | None = None,
) -> pd.DataFrame:
    """A file or a named set as a table: `text`, `label` if there is one, then its other columns.

    With no source, this is the bundled sample, which is model-written and model-labelled, as are
    "sample-entities" and "sample-questions". `list_datasets` names the public sets, of which
    `split` picks a part. `text` and `label` are column names, or positions from 0. Labels are
    strings, and spellings that differ only in case or outer spaces are merged unless
    `exact_labels` is set. `task="entities"` asks for the spans of data that has labels too.
    `table.attrs["notes"]` says what was assumed on the way.

    >>> load("sample-questions").columns.tolist()
    ['text', 'question', 'answers']
    """

    def read(path: Path, format: str | None = format, label: Column = label) -> pd.DataFrame:
        file = Source(path, as_column(text), as_column(label), encoding, sheet)
        return _load(file, find_format(path, format, otherwise="csv"), exact_labels)

    name = "sample" if source is None else _as_name(source)
    if public := find_set(name):
        table = load_set(public, split, read)
    elif split is not None:
        raise InputError("split= picks a part of a named public set. For a file, give its path.")
    elif name in SAMPLES:
        table = read(SAMPLES[name])
        table.attrs["notes"].insert(0, SAMPLE_NOTE)
        if name == "sample-entities":
            table = table.drop(columns="label")
    elif name and (close := get_close_matches(name, [*SAMPLES, *named_sets()], 1, cutoff=0.8)):
        raise InputError(f"{name}: no such file or data set. Did you mean {close[0]!r}?")
    else:
        table = read(_as_path(source))
    return table if task is None else for_task(table, task)


def _as_name(source: Any) -> str:
    """The source if it may be a set's name, which a local file of that name overrules."""
    if not isinstance(source, str) or not re.fullmatch(r"[\w -]{1,40}", source):
        return ""
    return "" if Path(source).is_file() or is_seq(Path(source)) else source


def load_texts(
    path: str | PathLike[str], *, text: Column = None, format: str | None = None
) -> list[str]:
    """The texts of a table, or the lines of any other file, without the blank ones.

    >>> len(load_texts(SAMPLE))
    1000
    """
    file = Source(_as_path(path), as_column(text))
    kind = find_format(file.path, format, otherwise="lines" if text is None else "csv")
    return [cell for cell in _load(file, kind, True)["text"].tolist() if cell.strip()]


def as_table(data: Any) -> pd.DataFrame:
    """A DataFrame, a Dataset, a text or a sequence of texts as a table. Labels stay as they are.

    >>> as_table(["Hello", None])["text"].tolist()
    ['Hello', '']
    """
    if isinstance(data, str):
        data = [data]
    if hasattr(data, "features") and hasattr(data, "column_names"):  # a Hugging Face Dataset
        data = pd.DataFrame(data.with_format(None)[:])
    if isinstance(data, (list, tuple, np.ndarray, pd.Series, pd.Index)):
        if getattr(data, "ndim", 1) != 1:
            raise InputError("An array of texts must have one dimension. Pass a DataFrame instead.")
        data = pd.DataFrame({"text": pd.Series(list(data), dtype=object)})
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"Expected a DataFrame, a text or a list of texts, not {type(data).__name__}. "
            "Read a file with load()."
        )
    notes = list(data.attrs.get("notes", []))
    table = arrange(data, None, None, notes).reset_index(drop=True)
    if not isinstance(table["text"].dtype, pd.StringDtype) or table["text"].hasnans:
        table["text"] = pd.Series(_strings(table["text"]), dtype=str)
    restore_offsets(table, notes)
    check_offsets(table, ("spans", "answers"))
    if "soft_label" in table and is_augmented(table):  # A Dataset holds soft labels as JSON.
        restore_bookkeeping(table)
        table = match_labels(table, table)
    if notes:
        table.attrs["notes"] = list(dict.fromkeys(notes))
    return table


def _as_path(source: Any) -> Path:
    if not isinstance(source, (str, PathLike)):
        raise InputError(f"Expected the path of a file, not {type(source).__name__}.")
    return Path(source).expanduser()


def _load(file: Source, kind: Format, exact_labels: bool) -> pd.DataFrame:
    try:
        if file.path.is_dir() and kind is not FORMATS["seq"]:
            raise file.error("this is a folder. Name a file in it.")
        if file.path.stat().st_size > kind.max_megabytes * 10**6:
            raise file.error(f"the limit is {kind.max_megabytes} MB. Split it, or take a sample.")
        table = from_records(kind.read(file), file)
        if table.columns.empty:
            raise file.error("the file is empty.")
        try:
            return _finish(table, file, kind, exact_labels)
        except InputError as error:
            raise file.error(str(error)) from None
    except OSError as error:
        raise file.error(f"cannot be read ({error.strerror or error}). Check the path.") from None
    except UnicodeError as error:
        raise file.error(f"a cell holds a broken character ({error}). Remove it.") from None


def _finish(table: pd.DataFrame, file: Source, kind: Format, exact_labels: bool) -> pd.DataFrame:
    table = arrange(table, file.text, file.label, file.notes)
    rows = zip(*(column.tolist() for _, column in table.items()), strict=True)
    table = table.loc[[not all(map(is_blank, row)) for row in rows]].reset_index(drop=True)
    if table.empty:
        raise InputError("there are no rows under the header.")
    for name, column in list(table.items()):
        if name == "label":
            labels = _strings(column)
            labels = labels if exact_labels else merge_spellings(labels, file.notes)
            table[name] = pd.Series([label if label.strip() else None for label in labels])
        elif name in _PROSE:
            table[name] = pd.Series(_strings(column), dtype=str)
        elif kind.typed:
            table[name] = column.infer_objects()
        else:
            table[name] = with_types([cell or "" for cell in column.tolist()])
    restore_offsets(table, file.notes)
    check_offsets(table, tuple(KINDS))
    if is_augmented(table):
        restore_bookkeeping(table)
        table = match_labels(table, table)
    table.attrs = {"notes": file.notes}
    return table


def _strings(column: pd.Series) -> list[str]:
    cells = column.tolist()
    for row, cell in enumerate(cells, 1):
        if isinstance(cell, NESTED):
            raise InputError(
                f"The {column.name} of row {row} is a {type(cell).__name__}. "
                f"Each row must have a single {column.name}."
            )
    return [cell_text(cell) for cell in cells]
