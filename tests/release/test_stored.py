"""What release 0.1.0 stored opens whole. `in_memory.json` has the tables as it held them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import textaug_kit as tk
from textaug_kit.datasets import task_of
from textaug_kit.experiment import rating

STORED = Path(__file__).with_name("stored")
HELD = json.loads((STORED / "in_memory.json").read_text(encoding="utf-8"))
TASKS = {"entities": "entities", "questions": "questions", "pairs": "pairs"}


def cells(table):
    return json.loads(json.dumps(table.astype(object).where(table.notna(), None).to_dict("list")))


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
@pytest.mark.parametrize("name", [*TASKS, "classes", "generated", "soft"])
def test_augmented_tables(name, extension):
    table = tk.load(STORED / f"{name}.{extension}")
    if (name, extension) == ("questions", "json"):  # SQuAD's layout needs ids.
        assert table.pop("id").tolist() == ["q1", "q2", "q3", "q4"]
    assert list(cells(table).items()) == list(HELD[name].items())
    assert task_of(table) == TASKS.get(name, "classification")
    assert (table["source_id"].dtype, table["weight"].dtype) == ("Int64", float)
    for column, kind in {"edits": tk.Edit, "spans": tk.Span, "answers": tk.Answer}.items():
        assert all(type(item) is kind for row in table.get(column, []) for item in row)


@pytest.mark.parametrize("name", ["entities.conll", "entities_seq"])
def test_tagged_files(name):
    table = tk.load(STORED / name)
    rows = zip(table["text"], table["spans"], strict=True)
    mentions = [[(text[start:end], kind) for start, end, kind in spans] for text, spans in rows]
    assert mentions == [[("Cyprus", "place")], [], [("28th", "date")]] * 2
    assert [text.replace(" ", "") for text in table["text"]] == [
        text.replace(" ", "") for text in HELD["entities"]["text"]
    ]


@pytest.mark.parametrize("name", ["runs", "verdicts", "metrics"])
def test_results_open_and_are_written_alike(name, tmp_path):
    table = pd.read_csv(STORED / f"{name}.csv", na_filter=False, float_precision="round_trip")
    assert cells(table) == HELD[name]
    tk.save(table, tmp_path / "again.csv", for_spreadsheet=True)
    assert (tmp_path / "again.csv").read_text() == (STORED / f"{name}.csv").read_text()


def test_todays_results_have_the_stored_columns():
    data = tk.load()[["text", "label"]].head(200)
    result = tk.compare(data, ["swap"], sizes=[60], repeats=2)
    card = tk.score(tk.augment(data, "swap", n=1), data, metrics=["chrf"])
    for name, table in {"runs": result.runs, "verdicts": result.verdicts, "metrics": card}.items():
        assert set(HELD[name]) - set(table.columns) == set(), name


def test_ratings():
    assert cells(rating.read_ratings(STORED / "ratings.jsonl")) == HELD["ratings"]


@pytest.mark.parametrize("items", ["items.jsonl", "items.csv"])
@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_a_sheet_comes_back_to_its_items(items, kind):
    ratings = rating.import_sheet(STORED / f"sheet.{kind}", tk.load(STORED / items), kind)
    held = pd.DataFrame(HELD["ratings"]).query("rater == @kind")
    assert cells(ratings.drop(columns="time")) == cells(held.drop(columns="time"))
    assert ratings["item"].tolist() == HELD["items"]["item"]
