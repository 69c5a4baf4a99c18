"""Times default reports, and scores each one's model on a file that the report never saw.

DATA=FOLDER python scripts/measure_reports.py

Each report starts with an empty cache, and runs in one thread, so that its processor time means the
same on a busy machine. The results go to docs/measurements/reports.csv.
"""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from measure import data_file, keep, read_set

import textaug_kit as tk

SETS = ("sofmattress", "sib_de", "imdb", "wnut17", "amazon_cf", "banking77")
# Their test files were collected differently on purpose, so a fifth of the rows is held out too.
UNLIKE_TEST_FILES = ("sofmattress", "wnut17")
TEST_ROWS = 1_000


def tables_of(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    if name != "wnut17":
        return read_set(name, TEST_ROWS)
    train = tk.load(data_file("original/wnut17/wnut17train.conll"))
    test = tk.load(data_file("original/wnut17/emerging.test.annotated"))
    return train, test.sample(TEST_ROWS, random_state=0)


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def timed_report(train: pd.DataFrame) -> tuple[tk.Model, float]:
    with TemporaryDirectory() as folder:
        tk.save(train, Path(folder, "train.csv"))
        environment = os.environ | {"TEXTAUG_KIT_CACHE": f"{folder}/cache", "OMP_NUM_THREADS": "1"}
        command = ["textaug-kit", "report", "train.csv", "--out", "report", "--jobs", "1"]
        started = children_seconds()
        subprocess.run(command, cwd=folder, env=environment, check=True)
        seconds = children_seconds() - started
        return tk.load_model(Path(folder, "report", "model")), seconds


def mentions(spans_by_row: list[list[tk.Span]]) -> set[tuple[object, ...]]:
    return {(row, *span) for row, spans in enumerate(spans_by_row) for span in spans}


def score_on(model: tk.Model, rows: pd.DataFrame) -> float:
    """The model's headline score, out of 100."""
    predicted = model.predict(rows["text"])
    if "label" not in rows:
        true = mentions(rows["spans"].tolist())
        found = mentions(predicted)
        return 100 * 2 * len(true & found) / (len(true) + len(found))
    score = getattr(tk.metrics, model.card["scores"]["headline"])
    return 100 * score(rows["label"], predicted, classes=sorted(set(rows["label"])))


def measure(name: str) -> dict[str, object]:
    train, test = tables_of(name)
    tests = {"new_file": test}
    if name in UNLIKE_TEST_FILES:
        tests = {"new_file": train.sample(frac=0.2, random_state=0), "unlike_file": test}
        train = train.drop(tests["new_file"].index)
    model, seconds = timed_report(train)
    stated = model.card["scores"]
    return {
        "set": name,
        "rows": len(train),
        "processor_seconds": round(seconds),
        "learner": model.card["learner"],
        "score": stated["headline"],
        "stated": 100 * stated["value"],
        "low": 100 * stated["low"],
        "high": 100 * stated["high"],
        **{column: score_on(model, rows) for column, rows in tests.items()},
    }


if __name__ == "__main__":
    keep(pd.DataFrame(map(measure, SETS)).round(1), "reports", Path(__file__).name)
