"""SQuAD's JSON: articles of passages, each with questions whose answers stand in it."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets.cells import cell_text, is_missing, listing, to_json
from textaug_kit.datasets.columns import free_name
from textaug_kit.datasets.formats.records import json_values
from textaug_kit.datasets.formats.source import SourceFile
from textaug_kit.edits import Answer
from textaug_kit.errors import InputError

_OPENING = re.compile(r'\s*\{.*?"data"\s*:\s*\[\s*\{.*?"paragraphs"\s*:\s*\[', re.DOTALL)
_OWN_KEYS = ("text", "question", "answers", "id", "title", "is_impossible", "plausible_answers")


def looks_like_squad(opening: str) -> bool:
    """Whether a file opens with a list of articles that have paragraphs."""
    return bool(_OPENING.match(opening[:4000]))


def read_squad(source: SourceFile) -> pd.DataFrame:
    """A row for each question. One that cannot be answered has an empty list of answers."""
    try:
        articles = [article for content in json_values(source) for article in content["data"]]
        rows = list(_questions(articles))
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise source.error(
            f"this is not laid out as SQuAD is ({cause}). It needs data > paragraphs > context "
            "and qas > question and answers > text and answer_start."
        ) from None
    return pd.DataFrame(rows, dtype=object)


def _questions(articles: list[Any]) -> Iterator[dict[str, Any]]:
    number = 0
    for article in articles:
        title = {"title": article["title"]} if article.get("title") else {}
        for paragraph in article["paragraphs"]:
            text = paragraph["context"]
            for entry in paragraph["qas"]:
                number += 1
                name = cell_text(entry.get("id", number))
                given = [] if entry.get("is_impossible") else entry["answers"]
                answers = [locate(text, a["text"], a["answer_start"], name) for a in given]
                yield {
                    "text": text,
                    "question": entry["question"],
                    "answers": list(dict.fromkeys(answers)),
                    "id": name,
                    **title,
                    **{key: value for key, value in entry.items() if key not in _OWN_KEYS},
                }


def locate(passage: str, answer: str, start: Any, name: str) -> Answer:
    """Where an answer stands, once the passage is seen to hold it there."""
    at = int(digits) if (digits := cell_text(start)).isdecimal() else None
    if at is None or not answer or not passage.startswith(answer, at):
        found = passage.find(answer) if answer else -1
        hint = f"It first stands at {found}." if found >= 0 else "The passage does not hold it."
        raise InputError(
            f"The answer {listing([answer])} to question {name!r} is not at its "
            f"answer_start, {start!r}. {hint}"
        )
    return Answer(at, at + len(answer))


def _unique_ids(table: pd.DataFrame) -> list[str]:
    """Each row's own id, with a number after it where a variant repeats its source's."""
    given = table["id"].tolist() if "id" in table else [None] * len(table)
    names = [cell_text(name) or f"q{row}" for row, name in enumerate(given, 1)]
    taken, used = set(names), set()
    for row, name in enumerate(names):
        if name in used:
            names[row] = free_name(name, taken)
            taken.add(names[row])
        used.add(name)
    return names


def write_squad(table: pd.DataFrame, path: Path) -> None:
    """SQuAD's layout, in the table's order. Other columns become keys of each question."""
    rows = table.assign(id=_unique_ids(table)).to_dict("records")
    impossible = not all(row["answers"] for row in rows)

    def entry(row: dict[Any, Any]) -> dict[str, Any]:
        answers = [{"text": row["text"][a:b], "answer_start": a} for a, b in row["answers"]]
        return {
            "id": row["id"],
            "question": cell_text(row["question"]),
            "answers": answers,
            **({"is_impossible": not answers} if impossible else {}),
            **{k: None if is_missing(v) else v for k, v in row.items() if k not in _OWN_KEYS},
        }

    articles = [
        {
            "title": title,
            "paragraphs": [
                {"context": text, "qas": [entry(row) for row in questions]}
                for text, questions in groupby(article, key=lambda row: row["text"])
            ],
        }
        for title, article in groupby(rows, key=lambda row: cell_text(row.get("title")))
    ]
    content = {"version": "v2.0" if impossible else "1.1", "data": articles}
    path.write_text(to_json(content) + "\n", encoding="utf-8")
