"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets.cells import plain_cells, to_json
from textaug_kit.datasets.formats.source import SourceFile

_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def read_json(source: SourceFile) -> Iterator[pd.DataFrame]:
    """Records one after another, in a list, or in a list under one key; or columns by name."""
    values = json_values(source)
    first = list(islice(values, 2))
    records = _unwrapped(first[0], source) if len(first) == 1 else chain(first, values)
    for chunk in source.chunks(enumerate(records, 1)):
        yield pd.DataFrame([_record(value, at, source) for at, value in chunk], dtype=object)


def _unwrapped(only: Any, source: SourceFile) -> list[Any]:
    """The records of a file that is one JSON value."""
    if not isinstance(only, dict):
        return only if isinstance(only, list) else [only]
    if isinstance(rasa := only.get("rasa_nlu_data"), dict):
        return rasa.get("common_examples") or []
    if "text" in only and not isinstance(only["text"], (list, dict)) or "annotations" in only:
        return [only]
    values = list(only.values())
    lists = [v for v in values if v and isinstance(v, list) and isinstance(v[0], dict)]
    if len(lists) == 1 and source.extension == ".json" and "text" not in only:
        return lists[0]
    if values and "tokens" not in only and all(isinstance(v, (list, dict)) for v in values):
        columns = {name: pd.Series(v, dtype=object) for name, v in only.items()}
        return pd.DataFrame(columns).to_dict("records")
    return [only]


def _record(value: Any, number: int, source: SourceFile) -> dict[str, Any]:
    if isinstance(value, list):
        return {f"column_{at}": cell for at, cell in enumerate(value)}
    if not isinstance(value, (str, dict)):
        raise source.error(f'record {number} is not an object such as {{"text": "…"}}.')
    return {"text": value} if isinstance(value, str) else value


def json_values(source: SourceFile) -> Iterator[Any]:
    """The file's JSON values, however they are spread over its lines."""
    decoder, lines = json.JSONDecoder(), source.lines()
    for number, content in enumerate(lines, 1):
        end = 0
        while start := _NOT_SPACE.search(content, end):
            try:
                value, end = decoder.raw_decode(content, start.start())
            except json.JSONDecodeError as error:
                if rest := "".join(lines):  # The value may go on in the next lines.
                    content += rest
                    continue
                problem = f"this is not valid JSON ({error.msg}, column {error.colno})."
                raise source.error(problem, number + error.lineno - 1) from None
            except ValueError:
                raise source.error("a number has too many digits to read.", number) from None
            yield value


def _json_records(table: pd.DataFrame) -> Iterator[str]:
    names = [str(name) for name in table.columns]
    for row in zip(*(plain_cells(column) for _, column in table.items()), strict=True):
        yield to_json(dict(zip(names, row, strict=True)))


def write_json_lines(table: pd.DataFrame, path: Path) -> None:
    """One object a line."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{record}\n" for record in _json_records(table))


def write_json(table: pd.DataFrame, path: Path) -> None:
    """One list of objects."""
    path.write_text("[\n" + ",\n".join(_json_records(table)) + "\n]\n", encoding="utf-8")
