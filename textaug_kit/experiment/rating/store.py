"""Ratings on disk: one JSON object a line, only ever appended to."""

import json
import logging
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets import check_writable, load
from textaug_kit.datasets.cells import cell_text, is_blank
from textaug_kit.errors import InputError
from textaug_kit.experiment.rating.items import FLAGS, ITEM_COLUMNS, PROMPTS, identify

COLUMNS = [*ITEM_COLUMNS, "rater", *PROMPTS, "time"]
YES = {"yes", "y", "x", "true", "t", "1", "✓", "✔"}
NO = {"no", "n", "false", "f", "0", "-"}
FilePath = str | os.PathLike[str]
_LINE_START = b'{"item":"'

logger = logging.getLogger("textaug_kit")


def read_ratings(*sources: FilePath | pd.DataFrame) -> pd.DataFrame:
    """The ratings of any number of files and tables, merged. A rater's latest answer counts.

    >>> read_ratings().empty
    True
    """
    tables = [_checked(*_read(source)) for source in sources]
    table = pd.concat([_checked(pd.DataFrame(), ""), *tables], ignore_index=True)
    table = table.sort_values("time", kind="stable")
    answers = table.drop_duplicates(["item", "rater"], keep="last").drop(columns=ITEM_COLUMNS[1:])
    table = table[[*ITEM_COLUMNS, "rater"]].drop_duplicates().merge(answers, on=["item", "rater"])
    asked = (table["label"] != "") & (table["rated_label"] != "")
    kept = (table["label"] == table["rated_label"]).astype(float)
    return table.assign(label_kept=kept.where(asked))


def save_ratings(ratings: pd.DataFrame, path: FilePath) -> None:
    """Adds ratings to a .jsonl file, and returns once they are on the disk."""
    target = check_store(path)
    lines = _checked(ratings, "The ratings").to_json(orient="records", lines=True)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            # An editor may have dropped the last line's end. One write keeps raters' lines apart.
            file.write((b"" if file.read(1) in (b"", b"\n") else b"\n") + lines.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def check_store(path: FilePath) -> Path:
    """The path, if ratings can be added there without harm to some other file."""
    target = Path(path).expanduser()
    if target.suffix.lower() != ".jsonl":
        raise InputError(f"Ratings are kept as JSON lines. Name {target.stem}.jsonl instead.")
    check_writable(target)
    if target.exists():
        _checked(_read_lines(target, most=1), str(target))
    return target


def with_answers(items: pd.DataFrame, answers: list[dict[str, Any]], rater: str) -> pd.DataFrame:
    """Answers, each naming its `item`, as ratings: a row for every method that made the text."""
    table = pd.DataFrame(answers, columns=["item", *PROMPTS])
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    return items[ITEM_COLUMNS].merge(table, on="item").assign(rater=rater_name(rater), time=now)


def rater_name(name: Any) -> str:
    """A name in one spelling, so that a slip of the shift key does not make a second rater."""
    if is_blank(name):
        raise InputError("The rater has no name. Give any name or code, and keep to it.")
    return " ".join(cell_text(name).split()).casefold()


def read_answer(question: str, value: Any) -> float | None:
    """A fluency or a yes-or-no answer as a number. A blank is None.

    >>> read_answer("fluency", " 4 "), read_answer("wrong_information", "Y")
    (4.0, 1.0)
    """
    text = cell_text(value).strip().casefold().removesuffix(".0").removesuffix(",0").rstrip(".")
    if is_blank(value):
        return None
    if question in FLAGS and text in YES | NO:
        return float(text in YES)
    if question not in FLAGS and text in list("012345"):
        return float(text)
    wanted = "yes or no" if question in FLAGS else "a whole number from 0 to 5"
    raise InputError(f"{question} is {cell_text(value)!r}. Write {wanted}.")


def _read(source: FilePath | pd.DataFrame) -> tuple[pd.DataFrame, str]:
    if isinstance(source, pd.DataFrame):
        return source, "The ratings"
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a table of ratings or a path, not {type(source).__name__}.")
    path = Path(source).expanduser()
    is_store = path.suffix.lower() == ".jsonl"
    return _read_lines(path) if is_store else load(path, exact_labels=True), str(path)


def _read_lines(path: Path, most: int | None = None) -> pd.DataFrame:
    records: list[dict[str, Any]] = []
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    records += [{**json.loads(line)}] if line.strip() else []
                except (ValueError, TypeError):
                    # A full disk or a crash leaves a line's start, and later lines may follow it.
                    if not _LINE_START.startswith(line.rstrip(b"\0\r\n")[: len(_LINE_START)]):
                        problem = f"{path}, line {number} is no rating. Delete it."
                        raise InputError(problem) from None
                    logger.warning("%s, line %d was cut short, and is skipped.", path, number)
                if len(records) == most:
                    break
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return pd.DataFrame(records, dtype=object)


def _checked(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    for name in ("method", "text", "rater", "fluency"):
        if len(table) and name not in table:
            raise InputError(
                f"{origin}: no column {name!r}. Name a file of ratings; a filled-in sheet goes "
                "through import_sheet first."
            )
    records = identify(table.reset_index(drop=True).reindex(columns=COLUMNS)).to_dict("records")
    for number, record in enumerate(records, 1):
        try:
            record["rater"] = rater_name(record["rater"])
            record.update({name: read_answer(name, record[name]) for name in ("fluency", *FLAGS)})
        except InputError as error:
            raise InputError(f"{origin}, row {number}: {error}") from None
        record.update({name: cell_text(record[name]) for name in ("method", "rated_label", "time")})
    numbers = dict.fromkeys(("fluency", *FLAGS), float)
    return pd.DataFrame(records, columns=COLUMNS, dtype=object).astype(numbers)
