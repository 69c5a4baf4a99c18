"""CSV, TSV and files of one text a line."""

import csv
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets.cells import NESTED, is_missing, to_json
from textaug_kit.datasets.columns import HEADER_ROWS, find_header, from_rows
from textaug_kit.datasets.formats.dialects import (
    ESCAPED,
    UNQUOTED,
    Dialect,
    find_dialect,
    split_lines,
    split_rows,
    ways_to_quote,
)
from textaug_kit.datasets.formats.source import Source
from textaug_kit.errors import InputError


def read_delimited(source: Source, usual: str) -> pd.DataFrame:
    """A table, by the first way of quoting under which every row fits the header."""
    content = source.decode()
    if not content.strip():
        return pd.DataFrame()
    # The csv module has one limit for the whole process, which long documents exceed.
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    dialect = find_dialect(content, usual, source)
    if dialect is None:
        return _one_column(content, usual, source)
    errors = []
    for quoting in ways_to_quote(content, dialect, source):
        try:
            rows, header = _fitting_rows(content, dialect | quoting, source)
        except InputError as error:
            errors.append(error)
            continue
        if quoting is UNQUOTED:
            source.notes.append(
                f"Quotation marks in {source.path.name} do not enclose whole cells, "
                "so they were kept as text and each line is a row."
            )
        if quoting is ESCAPED:
            source.notes.append(f"Backslashes in {source.path.name} were read as escapes.")
        return from_rows(rows, header, source)
    raise errors[0]


def _fitting_rows(
    content: str, dialect: Dialect, source: Source
) -> tuple[list[list[str]], int | None]:
    top = [row for _, row in islice(split_rows(content, dialect, source), HEADER_ROWS)]
    if not top:
        raise source.error("the file has no rows.")
    header = find_header(top, source)
    head = top[header or 0]
    # Separators at the end of a header do not add columns that every row must have.
    needed = max(at for at, cell in enumerate(head) if cell.strip() or header is None) + 1
    rows: list[list[str]] = []
    for line, row in split_rows(content, dialect, source):
        if len(rows) > (header or 0) and (len(row) < needed or any(row[len(head) :])):
            raise source.error(
                f"expected {needed} cells but found {len(row)}. Add any that is missing, and put "
                f'"quotes" round a cell that holds {dialect["delimiter"]!r} or a line break.',
                line,
            )
        rows.append(row if len(row) <= len(head) else row[: len(head)])
    return rows, header


def _one_column(content: str, usual: str, source: Source) -> pd.DataFrame:
    """Quoted cells if the file is written that way, and otherwise whole lines."""
    rows = [[line.rstrip("\r\n")] for line in split_lines(content) if line.strip()]
    with suppress(InputError):
        cells = [row for _, row in split_rows(content, {"delimiter": usual}, source)]
        if cells and all(len(row) == 1 for row in cells):
            rows = cells
    return from_rows(rows, find_header(rows, source), source)


def read_lines(source: Source) -> pd.DataFrame:
    """One text a line, with no header."""
    return pd.DataFrame({"text": [line.rstrip("\r\n") for line in split_lines(source.decode())]})


def read_label_first(source: Source) -> pd.DataFrame:
    """Lines of a label, a space or tab, and a text."""
    lines = (line.lstrip().rstrip("\r\n") for line in split_lines(source.decode()))
    rows = [[*re.split("[ \t]", line, maxsplit=1), ""][:2] for line in lines]
    return pd.DataFrame(rows, columns=["label", "text"])


def write_delimited(table: pd.DataFrame, path: Path, delimiter: str) -> None:
    """UTF-8 with a header, quoted as RFC 4180 says."""
    columns = [[_cell(value) for value in column.tolist()] for _, column in table.items()]
    # Quoting every cell tells a reader that a tab inside quotes is meant.
    tabs = delimiter == "\t" and any("\t" in cell for column in columns for cell in column)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(
            file, delimiter=delimiter, quoting=csv.QUOTE_ALL if tabs else csv.QUOTE_MINIMAL
        )
        writer.writerow(table.columns)
        writer.writerows(zip(*columns, strict=True))


def _cell(value: Any) -> str:
    if isinstance(value, NESTED):
        return to_json(value)
    return "" if is_missing(value) else str(value)
