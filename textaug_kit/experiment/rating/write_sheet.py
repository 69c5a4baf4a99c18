"""A blind sheet for raters who have a spreadsheet program and no Jupyter."""

import csv
import re
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets import check_writable
from textaug_kit.datasets.cells import as_no_formula
from textaug_kit.datasets.formats.workbooks import MAX_CHARACTERS
from textaug_kit.drafts import drafted
from textaug_kit.errors import InputError
from textaug_kit.experiment.rating.items import FLAGS, PROMPTS, blind, check_items, label_choices
from textaug_kit.experiment.rating.store import FilePath

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDTHS = {"item": 19, "text": 55, "source": 55}


def export_sheet(items: pd.DataFrame, path: FilePath) -> None:
    """Writes an .xlsx or .csv sheet to fill in. The file's name decides the order of its rows."""
    items, target = check_items(items), sheet_path(path)
    check_writable(target)
    if target.exists():
        raise InputError(f"{target} exists and may hold ratings. Name another file, or delete it.")
    choices = label_choices(items)
    # The source comes after the questions that should be answered without it.
    names = ["item", "text", "fluency", *["rated_label"] * bool(choices), "source", *FLAGS]
    hints = dict.fromkeys(FLAGS, " (yes or no)") | {"rated_label": f" ({' | '.join(choices)})"}
    header = [f"{n}: {PROMPTS[n]}{hints.get(n, '')}" if n in PROMPTS else n for n in names]
    body = blind(items, target.name).reindex(columns=names, fill_value="")
    rows = [[printable(cell) for cell in row] for row in [header, *body.to_numpy()]]
    with drafted(target) as draft:
        if target.suffix.lower() == ".csv":
            _write_csv(rows, draft)
        else:
            _write_workbook(rows, names, choices, draft)


def sheet_path(path: FilePath) -> Path:
    """The path, if it names a kind of file that a sheet can be."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"A rating sheet is an .xlsx or a .csv file, and {target} is neither.")
    return target


def printable(text: str) -> str:
    """The text with a space for each character that a spreadsheet cannot hold."""
    return _UNPRINTABLE.sub(" ", text)


def _write_csv(rows: list[list[str]], path: Path) -> None:
    # Excel needs the byte-order mark to read UTF-8, and the apostrophe to see no formula.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(map(as_no_formula, row) for row in rows)


def _write_workbook(
    rows: list[list[str]], names: list[str], choices: list[str], path: Path
) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    if any(len(cell) > MAX_CHARACTERS for row in rows for cell in row):
        raise InputError(f"A cell holds at most {MAX_CHARACTERS:,} characters. Use the form.")
    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "ratings", "A2"
    _fill(sheet, rows)
    if choices:
        _fill(book.create_sheet("labels"), [[printable(choice)] for choice in choices])
    lists = dict.fromkeys(FLAGS, '"yes,no"') | {"fluency": '"0,1,2,3,4,5"'}
    lists["rated_label"] = f"labels!$A$1:$A${len(choices)}"
    for name, head in zip(names, sheet[1], strict=True):
        head.font, column = Font(bold=True), head.column_letter
        sheet.column_dimensions[column].width = _WIDTHS.get(name, 26)
        if name in lists:
            dropdown = DataValidation(type="list", formula1=lists[name], allow_blank=True)
            dropdown.add(f"{column}2:{column}{len(rows)}")
            sheet.add_data_validation(dropdown)
    book.save(path)


def _fill(sheet: Any, rows: list[list[str]]) -> None:
    from openpyxl.styles import Alignment

    wrapped = Alignment(wrap_text=True, vertical="top")
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, text or None)
            # Stored as a string, and formatted as text so that editing it makes no formula either.
            cell.alignment, cell.number_format = wrapped, "@"
            if text:
                cell.data_type = "s"
