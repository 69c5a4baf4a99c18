"""Rows that were made elsewhere, such as by a large language model, as a method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.datasets import as_table, load, match_labels
from textaug_kit.datasets.cells import is_blank
from textaug_kit.datasets.preparation import ROW
from textaug_kit.datasets.provenance import is_combined, is_original, stated_sources
from textaug_kit.datasets.tasks import TASK_COLUMNS, TASKS, task_of
from textaug_kit.edits import diff_edits
from textaug_kit.errors import InputError
from textaug_kit.methods.base import Context, Maker, NewRow
from textaug_kit.methods.catalogue import Method


def from_rows(rows: Any, name: str | None = None, *, text: Any = None, label: Any = None) -> Method:
    """Makes ready-made rows a method, for `compare`, `benchmark` or `train`.

    A row with a `source_id` (its source's position in the data, from 0) is used only when that
    source is in the training sample, and shares its weight. Any other row is compared with all the
    real ones, and is left out wherever it resembles a test row. That check cannot find a rewording
    that keeps little of its source, or a test row that the rows' author had seen.

    >>> import pandas as pd, textaug_kit as tk
    >>> rows = pd.DataFrame({"text": ["has my box been sent"], "label": ["delivery"]})
    >>> tk.train(tk.load(), "tfidf", tk.from_rows(rows)).card["data"]["new_rows"]
    1

    :param rows: A file or a table with `text`, and with `label`, `source_id` or both.
    :param name: The arm's name. The default is the file's, without its extension.
    :param text: The file's text column, as in `load`.
    :param label: The file's label column, as in `load`.
    :returns: A method.
    """
    path = rows if isinstance(rows, str | Path) else None
    table = as_table(rows) if path is None else load(path, text=text, label=label)
    if is_combined(table):
        table = table[~is_original(table)]
    table = table[table["text"].str.strip() != ""].reset_index(drop=True)
    if table.empty:
        raise InputError(f"{path or 'The table'} holds no new rows.")
    columns = table[[column for column in (*TASK_COLUMNS, "soft_label") if column in table]]
    named = {role: column for role, column in {"text": text, "label": label}.items() if column}
    ready = ReadyRows(columns, stated_sources(table), None if path is None else str(path), named)
    name = name or (Path(path).stem if path else "rows")
    return Method(name, ready, kind="generate", summary="Rows made elsewhere.", decides_amount=True)


@dataclass(frozen=True, eq=False)
class ReadyRows:
    """The rows, with each one's source (or -1) and the real texts that it may reword."""

    table: pd.DataFrame
    sources: np.ndarray
    path: str | None
    named_columns: dict[str, Any]  # the `text` and `label` that the file was read with
    resembles: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()

    def __call__(self, context: Context) -> Maker:
        for note in self.notes:
            context.log.note(note)
        return lambda wanted: self._usable(context)

    def _usable(self, context: Context) -> Iterator[NewRow]:
        training = context.training
        positions = training[ROW] if ROW in training else context.positions or range(len(training))
        sample_row = {position: row for row, position in enumerate(positions)}
        texts = training["text"].tolist()
        target = TASKS[task_of(training)].target
        table = match_labels(self.table, training)
        for at, cells in enumerate(table.to_dict("records")):
            text = cells.pop("text")
            changes = {name: cell for name, cell in cells.items() if is_given(cell)}
            resembled = self.resembles[at] if self.resembles else ()
            if context.veto and any(map(context.veto, resembled)):
                context.log.rejected["resembles a test row"] += 1
            elif self.sources[at] in sample_row:
                row = sample_row[self.sources[at]]
                yield NewRow(text, row, diff_edits(texts[row], text), changes)
            elif self.sources[at] >= 0:
                context.log.rejected["its source is not in the sample"] += 1
            elif target in changes:
                yield NewRow(text, changes=changes)
            else:
                context.log.rejected["has no label and no source"] += 1
        if reasons := context.log.rejected.items():
            listed = ", ".join(f"{reason} ({count:,})" for reason, count in reasons)
            context.log.note(f"Rows left out of a sample of {len(training):,}: {listed}.")


def is_given(cell: Any) -> bool:
    """Whether a cell holds something. An empty list of spans or labels does."""
    return isinstance(cell, list | tuple | dict) or not is_blank(cell)
