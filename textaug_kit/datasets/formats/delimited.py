"""CSV, TSV and files of one text a line."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from textaug_kit.datasets.cells import written
from textaug_kit.datasets.columns import HEADER_ROWS, find_header, from_rows
from textaug_kit.datasets.formats.dialects import (
    ESCAPED,
    UNQUOTED,
    Dialect,
    find_dialect,
    split_rows,
    ways_to_quote,
)
from textaug_kit.datasets.formats.source import SourceFile
from textaug_kit.errors import InputError

Rows = Iterable[list[str]]


def read_delimited(source: SourceFile, usual: str) -> Iterator[pd.DataFrame]:
    """A table, by the first way of quoting under which every row fits the header."""
    # The csv module has one limit for the whole process, which long documents exceed.
    csv.field_size_limit(2**31 - 1)
    dialect = find_dialect(usual, source)
    if dialect is None:
        try:
            rows = _proven(partial(_fitting_rows, {"delimiter": usual}, source, width=1), source)
        except InputError:  # The one column is not quoted, so each line is a cell.
            rows = ([line] for line in filled_lines(source))
        return from_rows(rows, source)
    errors = []
    for quoting in ways_to_quote(dialect, source):
        try:
            rows = _proven(partial(_fitting_rows, dialect | quoting, source), source)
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
        return from_rows(rows, source)
    raise errors[0]


def _proven(read: Callable[[], Rows], source: SourceFile) -> Rows:
    """The rows, once all have been read without error. A streamed file is read twice for that."""
    if source.chunk_rows is None:
        return list(read())
    deque(read(), maxlen=0)
    return read()


def _fitting_rows(dialect: Dialect, source: SourceFile, width: int | None = None) -> Rows:
    top = [row for _, row in islice(split_rows(dialect, source), HEADER_ROWS)]
    if not top:
        return
    header = find_header(top, source)
    head = top[header or 0]
    # Separators at the end of a header do not add columns that every row must have.
    needed = max(at for at, cell in enumerate(head) if cell.strip() or header is None) + 1
    for at, (line, row) in enumerate(split_rows(dialect, source)):
        unfit = at > (header or 0) and (len(row) < needed or any(row[len(head) :]))
        if unfit or width not in (None, len(row)):
            raise source.error(
                f"expected {needed} cells but found {len(row)}. Add any that is missing, and put "
                f'"quotes" round a cell that holds {dialect["delimiter"]!r} or a line break.',
                line,
            )
        yield row if len(row) <= len(head) else row[: len(head)]


def filled_lines(source: SourceFile) -> Iterator[str]:
    """The lines that are not blank, without their ends."""
    return (line.rstrip("\r\n") for line in source.lines() if line.strip())


def read_lines(source: SourceFile) -> Iterator[pd.DataFrame]:
    """One text a line, with no header."""
    return (pd.DataFrame({"text": lines}) for lines in source.chunks(filled_lines(source)))


def read_label_first(source: SourceFile) -> pd.DataFrame:
    """Lines of a label, a space or tab, and a text."""
    rows = [
        [*re.split("[ \t]", line.lstrip(), maxsplit=1), ""][:2] for line in filled_lines(source)
    ]
    return pd.DataFrame(rows, columns=["label", "text"])


def write_delimited(table: pd.DataFrame, path: Path, delimiter: str) -> None:
    """UTF-8 with a header, quoted as RFC 4180 says."""
    columns = [list(map(written, column.tolist())) for _, column in table.items()]
    # Quoting every cell tells a reader that a tab inside quotes is meant.
    tabs = delimiter == "\t" and any("\t" in cell for column in columns for cell in column)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(
            file, delimiter=delimiter, quoting=csv.QUOTE_ALL if tabs else csv.QUOTE_MINIMAL
        )
        writer.writerow(table.columns)
        writer.writerows(zip(*columns, strict=True))
