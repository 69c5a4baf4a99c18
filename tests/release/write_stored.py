"""Writes the files in `stored/`. Run once, with release 0.1.0 (commit 637f4cf) on the path.

All texts, labels and ratings are model-written and model-labelled.
"""

import csv
import json
from pathlib import Path

import pandas as pd
from openpyxl import load_workbook

import textaug_kit as tk
from textaug_kit.experiment import rating

STORED = Path(__file__).with_name("stored")
EXTENSIONS = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
TEXTS = [
    'The café sent a "cold" soup',
    "Lovely bread, fresh\nand warm",
    "=My parcel came very late",
]
CLASSES = pd.DataFrame(
    {
        "text": TEXTS,
        "label": ["007", "NA", "007"],
        "ticket": [11, 12, 13],
        "weight": [2.5, 1.0, 3.0],
    }
)


def tables():
    sample = tk.load()[["text", "label"]]
    pairs = CLASSES[["text", "label"]].assign(text_pair=["Soup was cold", "Good bread", "A delay"])
    for name, data, method, kept in [
        ("classes", CLASSES, "swap", 6),
        ("entities", tk.load("sample-entities").head(3), "aeda", 6),
        ("questions", tk.load("sample-questions").head(2), "deletion", 4),
        ("pairs", pairs, "swap", 6),
        ("generated", sample.head(60), "gru", 4),
        ("soft", sample.head(20), "span_mix", 4),
    ]:
        table = tk.combine(data, tk.augment(data, method, n=1))
        yield name, pd.concat([table.head(kept // 2), table.tail(kept // 2)], ignore_index=True)


def write_tables():
    held = {}
    for name, table in tables():
        for extension in EXTENSIONS + ["conll"] * (name == "entities"):
            tk.save(table, STORED / f"{name}.{extension}")
        if name == "entities":
            tk.save(table, STORED / "entities_seq", format="seq")
        held[name] = table
    return held


def write_ratings():
    items = rating.rating_items(tk.augment(CLASSES, "swap", n=1), CLASSES)
    for extension in ("jsonl", "csv"):
        tk.save(items, STORED / f"items.{extension}")
    rating.export_sheet(items, STORED / "sheet.xlsx")
    rating.export_sheet(items, STORED / "sheet.csv")
    book = load_workbook(STORED / "sheet.xlsx")
    with (STORED / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    for number, (cells, row) in enumerate(zip(list(book.active)[1:], rows[1:], strict=True)):
        for at, answer in {2: str(number), 3: "007", 5: "no", 6: "yes"}.items():
            cells[at].value = row[at] = answer
    book.save(STORED / "sheet.xlsx")
    with (STORED / "sheet.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
    for extension in ("xlsx", "csv"):
        answers = rating.import_sheet(STORED / f"sheet.{extension}", items, extension)
        rating.save_ratings(answers, STORED / "ratings.jsonl")
    ratings = rating.read_ratings(STORED / "ratings.jsonl")
    return {"items": items, "ratings": ratings}


def write_results():
    """The three tables of a report, saved as its notebook saves them."""
    data = tk.load()[["text", "label"]].head(200)
    result = tk.compare(data, ["swap"], sizes=[60], repeats=2)
    card = tk.score(tk.augment(data, "swap", n=1), data, metrics=["chrf", "novelty"])
    results = {"runs": result.runs, "verdicts": result.verdicts, "metrics": card}
    for name, table in results.items():
        tk.save(table, STORED / f"{name}.csv")
    return results


def cells(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


if __name__ == "__main__":
    made = write_tables() | write_ratings() | write_results()
    held = {name: cells(table) for name, table in made.items()}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(table)}" for name, table in held.items())
    (STORED / "in_memory.json").write_text(f"{{\n{lines}\n}}\n")
