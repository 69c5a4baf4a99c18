"""Excel workbooks."""

import re
from contextlib import closing
from datetime import date
from math import inf
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from textaug_kit.datasets.cells import NESTED, is_blank, is_missing, listing, to_json
from textaug_kit.datasets.columns import HEADER_ROWS, find_header, from_rows, header_score
from textaug_kit.datasets.formats.source import Source
from textaug_kit.errors import InputError, unknown

MAX_ROWS = 1_048_575
MAX_CHARACTERS = 32_767
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# A workbook spells a carriage return _x000D_, so text that looks like that is escaped too.
_TO_ESCAPE = re.compile("\r|_(?=x[0-9A-Fa-f]{4})")


def read_workbook(source: Source) -> pd.DataFrame:
    """The named sheet, or else the first of those whose header fits best."""
    sheets = read_sheets(source, results=False)
    if any(_looks_like_formula(cell) for rows in sheets.values() for row in rows for cell in row):
        _fill_in_results(sheets, read_sheets(source, results=True))
    if source.sheet is not None and source.sheet not in sheets:
        raise unknown("sheet", source.sheet, sheets)
    filled = {
        name: kept
        for name, rows in sheets.items()
        if source.sheet in (None, name) and (kept := [r for r in rows if not all(map(is_blank, r))])
    }
    if not filled:
        return pd.DataFrame()
    name = max(filled, key=lambda n: max(header_score(r, source) for r in filled[n][:HEADER_ROWS]))
    if len(filled) > 1:
        others = listing(other for other in filled if other != name)
        source.notes.append(f"The sheet {name!r} of {source.path.name} was read, not {others}.")
    return from_rows(filled[name], find_header(filled[name], source), source)


def read_sheets(source: Source, results: bool) -> dict[str, list[list[Any]]]:
    """Every sheet's cells, with each formula as its stored result or as it was typed."""
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    sheets = {}
    try:
        # Given an open file, openpyxl does not insist on the extension.
        with (
            source.path.open("rb") as file,
            closing(load_workbook(file, read_only=True, data_only=results)) as book,
        ):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record too small a size
                sheets[sheet.title] = [
                    [unescape(cell) if isinstance(cell, str) else cell for cell in row]
                    for row in sheet.iter_rows(values_only=True)
                ]
    except (BadZipFile, KeyError, SyntaxError):
        raise source.error(
            "this is not an xlsx workbook, or it is damaged or has a password. Save it again."
        ) from None
    return sheets


def _looks_like_formula(cell: Any) -> bool:
    # An array formula comes as an object with a range.
    return cell.startswith("=") if isinstance(cell, str) else hasattr(cell, "ref")


def _fill_in_results(
    sheets: dict[str, list[list[Any]]], results: dict[str, list[list[Any]]]
) -> None:
    """A formula gives its stored result. With none, it is a text that starts with "="."""
    for name, rows in sheets.items():
        for row, computed in zip(rows, results[name], strict=True):
            for at, result in enumerate(computed):
                if result not in (None, "#NAME?") or not isinstance(row[at], str):
                    row[at] = result


def write_workbook(table: pd.DataFrame, path: Path) -> None:
    """One sheet, in which no text becomes a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(table) > MAX_ROWS:
        raise InputError(f"A workbook holds at most {MAX_ROWS:,} rows. Save as .csv or .parquet.")
    # Every value is checked first, since a workbook abandoned midway leaves files behind.
    columns = [
        [_value(value, name, row) for row, value in enumerate([str(name), *column.tolist()])]
        for name, column in table.items()
    ]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")
    for values in zip(*columns, strict=True):
        cells = [WriteOnlyCell(sheet, value) for value in values]
        for cell, value in zip(cells, values, strict=True):
            if isinstance(value, str):
                cell.data_type = "s"
            elif isinstance(value, float):  # openpyxl would drop the 17th digit
                cell.value = repr(float(value))
                cell.data_type = "n"
        sheet.append(cells)
    book.save(path)


def _value(value: Any, column: Any, row: int) -> Any:
    if is_missing(value):
        return None
    # Spreadsheets round whole numbers past 15 digits, and have no infinity or time zones.
    if isinstance(value, (int, float)) and abs(value) < (1e15 if isinstance(value, int) else inf):
        return value
    if isinstance(value, date) and getattr(value, "tzinfo", None) is None:
        return value
    text = to_json(value) if isinstance(value, NESTED) else str(value)
    text = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    if found := _FORBIDDEN.search(text):
        problem = f"the control character U+{ord(found[0]):04X}"
    elif len(text) > MAX_CHARACTERS:
        problem = f"more than {MAX_CHARACTERS:,} characters"
    else:
        return text
    raise InputError(
        f"Row {row} of the column {column!r} has {problem}, which a workbook cannot hold. "
        "Save as .csv, .jsonl or .parquet."
    )
