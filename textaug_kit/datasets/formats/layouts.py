"""Records that hold tags or answers as the Hugging Face datasets library writes them."""

import pandas as pd

from textaug_kit.datasets.cells import NESTED, cell_text, listing
from textaug_kit.datasets.formats.source import Source
from textaug_kit.datasets.formats.squad import locate
from textaug_kit.datasets.tags import TAG, TAG_HELP, join_tagged

_TAG_COLUMNS = ("ner_tags", "tags", "labels")


def from_records(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """The table with `text` and `spans` or `answers`, if it holds them in another shape."""
    if "text" in table or table.empty or source.text is not None:
        return table
    if {"context", "question", "answers"} <= set(table.columns):
        return _from_answers(table, source)
    tags = next((name for name in _TAG_COLUMNS if name in table), None)
    return _from_tokens(table, tags, source) if tags and "tokens" in table else table


def _from_answers(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    table = table.rename(columns={"context": "text"})
    names = table["id"] if "id" in table else range(1, len(table) + 1)
    rows = []
    for text, cell, name in zip(table["text"], table["answers"], names, strict=True):
        if isinstance(cell, dict) and all(
            isinstance(cell.get(key), NESTED) for key in ("text", "answer_start")
        ):
            given = zip(cell["text"], cell["answer_start"], strict=False)
            found = (locate(cell_text(text), str(a), at, str(name), source) for a, at in given)
            cell = list(dict.fromkeys(found))
        rows.append(cell)
    return table.assign(answers=pd.Series(rows, index=table.index, dtype=object))


def _from_tokens(table: pd.DataFrame, column: str, source: Source) -> pd.DataFrame:
    rows = []
    for row, (words, tags) in enumerate(zip(table["tokens"], table[column], strict=True), 1):
        if not (isinstance(words, NESTED) and isinstance(tags, NESTED) and len(words) == len(tags)):
            raise source.error(f"record {row} needs lists of tokens and {column} of one length.")
        if bad := [tag for tag in tags if not TAG.fullmatch(str(tag))]:
            raise source.error(f"{listing(bad[:1])} in record {row} is not a tag. {TAG_HELP}")
        rows.append(join_tagged([cell_text(word) for word in words], list(tags)))
    tagged = pd.DataFrame(rows, columns=["text", "spans"], index=table.index)
    return pd.concat(
        [tagged, table.drop(columns=["tokens", column, "spans"], errors="ignore")], axis=1
    )
