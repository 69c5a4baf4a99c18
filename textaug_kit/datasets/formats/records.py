"""JSON, JSON Lines and Parquet: formats that name each value and keep its type."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets.cells import NESTED, cell_text, is_missing, to_json
from textaug_kit.datasets.formats.source import Source
from textaug_kit.datasets.offsets import JSON_COLUMNS

_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def read_json(source: Source) -> pd.DataFrame:
    """Records one after another, in a list, or in a list under one key; or columns by name."""
    records = list(json_values(source))
    if len(records) == 1 and isinstance(only := records[0], dict):
        values = list(only.values())
        lists = [v for v in values if v and isinstance(v, list) and isinstance(v[0], dict)]
        if len(lists) == 1 and source.path.suffix.lower() == ".json" and "text" not in only:
            records = lists
        elif values and "tokens" not in only and all(isinstance(v, (list, dict)) for v in values):
            return pd.DataFrame({name: pd.Series(v, dtype=object) for name, v in only.items()})
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    for at, record in enumerate(records):
        if isinstance(record, str):
            records[at] = {"text": record}
        elif isinstance(record, list):
            records[at] = {f"column_{n}": value for n, value in enumerate(record)}
        elif not isinstance(record, dict):
            raise source.error(f'record {at + 1} is not an object such as {{"text": "…"}}.')
    return pd.DataFrame(records, dtype=object)


def json_values(source: Source) -> Iterator[Any]:
    """The file's JSON values, however they are spread over its lines."""
    content = source.decode()
    decoder = json.JSONDecoder()
    end = 0
    while start := _NOT_SPACE.search(content, end):
        try:
            value, end = decoder.raw_decode(content, start.start())
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON ({error.msg}, column {error.colno})."
            raise source.error(problem, error.lineno) from None
        yield value


def _json_records(table: pd.DataFrame) -> Iterator[str]:
    names = [str(name) for name in table.columns]
    for row in zip(*(column.tolist() for _, column in table.items()), strict=True):
        values = (None if is_missing(value) else value for value in row)
        yield to_json(dict(zip(names, values, strict=True)))


def write_json_lines(table: pd.DataFrame, path: Path) -> None:
    """One object a line."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{record}\n" for record in _json_records(table))


def write_json(table: pd.DataFrame, path: Path) -> None:
    """One list of objects."""
    path.write_text("[\n" + ",\n".join(_json_records(table)) + "\n]\n", encoding="utf-8")


def read_parquet(source: Source) -> pd.DataFrame:
    """A Parquet file. A named index becomes a column."""
    import pyarrow

    try:
        table = pd.read_parquet(source.path)
    except pyarrow.ArrowException:
        raise source.error("this is not a Parquet file, or it is damaged.") from None
    named = any(name and name not in table for name in table.index.names)
    return table.reset_index(drop=not named)


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    """A Parquet file. It needs one type a column, so mixed columns become text."""
    columns = {}
    for name, column in table.items():
        kinds = {type(v) for v in column if not is_missing(v)} if column.dtype == object else set()
        if kinds and (name in JSON_COLUMNS or (len(kinds) > 1 and kinds != {int, float})):
            column = column.map(_as_text, na_action="ignore")
        columns[str(name)] = column.array
    pd.DataFrame(columns).to_parquet(path, index=False)


def _as_text(value: Any) -> str:
    return to_json(value) if isinstance(value, NESTED) else cell_text(value)
