"""The augmented table: its columns, its weights and its summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.datasets import as_table
from textaug_kit.errors import InputError
from textaug_kit.languages import NAMES
from textaug_kit.methods.base import Context, NewRow

ADDED_COLUMNS = ("source_id", "method", "edits", "weight")
ORIGINAL = "original"


def _make_room(table: pd.DataFrame) -> pd.DataFrame:
    """Keeps a user's own `weight` or `method` column, as `original_weight` and so on."""
    for name in table.columns.intersection(ADDED_COLUMNS):
        spare = name
        while spare in table:
            spare = f"original_{spare}"
        table = table.rename(columns={name: spare})
    return table


@dataclass(frozen=True)
class Augmented:
    """What the runner returns: a method's new rows, and what happened on the way."""

    rows: pd.DataFrame
    summary: dict[str, Any]
    teacher: Any = None


def summary_of(name: str, context: Context, made: int, requested: int) -> dict[str, Any]:
    log = context.log
    return {
        "method": name,
        "real": len(context.training),
        "synthetic": made,
        "shortfall": max(0, requested - made),
        "rejected": dict(log.rejected),
        "untouched": log.untouched,
        "foreign": log.foreign,
        "language": context.language,
        "notes": log.notes,
        "models": log.models,
    }


def tabulate(
    rows: Sequence[NewRow], name: str, context: Context, *, full_weight: bool = False
) -> pd.DataFrame:
    """The new rows with their sources' columns."""
    sources = [-1 if row.source_id is None else row.source_id for row in rows]
    originals = _make_room(context.training)
    if -1 in sources:  # Nullable types, so that a gap does not turn whole numbers into floats.
        originals = originals.convert_dtypes(convert_string=False, convert_floating=False)
    table = originals.reindex(sources).reset_index(drop=True)
    table["text"] = pd.array([row.text for row in rows], dtype=context.training["text"].dtype)
    for column in dict.fromkeys(column for row in rows for column in row.changes):
        kept = table[column].tolist() if column in table else [None] * len(rows)
        cells = [row.changes.get(column, cell) for row, cell in zip(rows, kept, strict=True)]
        table[column] = pd.Series(cells)
    shares = Counter(row.source_id for row in rows)
    table["source_id"] = pd.array([row.source_id for row in rows], dtype="Int64")
    table["method"] = name
    table["edits"] = pd.Series([list(row.edits) for row in rows], dtype=object)
    weights = [row.weight or 1 / (1 + shares[row.source_id]) for row in rows]
    table["weight"] = np.ones(len(rows)) if full_weight else np.array(weights, dtype=float)
    table.attrs = {}
    return table


def summarise(augmented: pd.DataFrame) -> str:
    """In words: how many rows are real and synthetic, and why any are missing.

    >>> import textaug_kit as tk
    >>> summarise(tk.augment(["red green blue", "cats chase mice"], "swap", n=2))
    'swap: 2 real and 4 synthetic rows.'
    """
    if "summary" not in augmented.attrs:
        raise InputError("Only a table fresh from augment or rebalance has a summary.")
    return in_words(augmented.attrs["summary"])


def in_words(summary: dict[str, Any]) -> str:
    parts = ["{method}: {real:,} real and {synthetic:,} synthetic rows.".format(**summary)]
    if summary["shortfall"]:
        parts.append(f"Shortfall: {summary['shortfall']:,} fewer than asked for.")
        if summary["untouched"]:
            parts.append(f"It had no variant to offer for {summary['untouched']:,} of the texts.")
        if summary["foreign"]:
            language = NAMES[summary["language"]]
            parts.append(f"Texts left alone for not being in {language}: {summary['foreign']:,}.")
        if summary["rejected"]:
            reasons = (f"{reason} ({count:,})" for reason, count in summary["rejected"].items())
            parts.append(f"Candidates rejected: {', '.join(reasons)}.")
    return " ".join(parts + summary["notes"])


def combine(data: Any, augmented: pd.DataFrame) -> pd.DataFrame:
    """The table to train on: the originals once, then the new rows, all with their weights.

    An original weighs as much as each of its variants.

    >>> import textaug_kit as tk
    >>> combine(["good tea"], tk.augment(["good tea"], "swap"))[["text", "method", "weight"]]
           text    method  weight
    0  good tea  original     0.5
    1  tea good      swap     0.5
    """
    originals = _make_room(as_table(data))
    rows = pd.RangeIndex(len(originals))
    originals = originals.assign(
        source_id=pd.array(rows, dtype="Int64"),
        method=ORIGINAL,
        edits=pd.Series([[] for _ in rows], dtype=object),
        weight=augmented.groupby("source_id")["weight"].max().reindex(rows).fillna(1.0).to_numpy(),
    )
    table = pd.concat([originals, augmented], ignore_index=True) if len(augmented) else originals
    table.attrs = augmented.attrs
    return table
