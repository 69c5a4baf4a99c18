"""Prints a Markdown table of gains over several data sets, as docs/results.md holds them.

python scripts/measure_gains.py DATA_FOLDER --sets snips,sst2 --methods eda,synonym [--learner ...]

A set is a folder of train.csv and test.csv inside DATA_FOLDER, a public set's name, or
`TRAIN_FILE[=TEST_FILE]`.
"""

import argparse
import time
from pathlib import Path

import pandas as pd

import textaug_kit as tk
from textaug_kit.display.verdicts import points
from textaug_kit.experiment import runs
from textaug_kit.experiment.planning import plan
from textaug_kit.experiment.settings import as_list


def read_set(folder: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    if (folder / name / "train.csv").exists():
        return tk.load(folder / name / "train.csv"), tk.load(folder / name / "test.csv")
    if name in set(tk.list_datasets()["name"]):
        return tk.load(name, split="train"), tk.load(name, split="test")
    train, _, test = name.partition("=")
    return tk.load(folder / train), tk.load(folder / test) if test else None


def measure(name: str, options: argparse.Namespace) -> pd.DataFrame:
    train, test = read_set(options.folder, name)
    unlabelled = None
    if options.unlabelled:  # Training rows stripped of their labels, and kept out of every sample.
        hidden = train.sample(options.unlabelled, random_state=0)
        train, unlabelled = train.drop(hidden.index), hidden["text"].tolist()
    if test is not None and len(test) > options.test_rows:
        test = test.sample(options.test_rows, random_state=0)
    available = plan(train, [], test=test).data.training_rows
    result = tk.compare(
        train,
        as_list(options.methods),
        test=test,
        unlabelled=unlabelled,
        sizes=[min(size, available) for size in as_list(options.sizes)],
        repeats=options.repeats,
        learner=options.learner,
        n=options.n,
        jobs=options.jobs,
        progress=False,
    )
    seconds = result.runs.groupby(["method", "size"])["seconds"].mean()
    verdicts = result.verdicts.join(seconds, on=["method", "size"])
    verdicts = verdicts.join(seconds.rename("baseline_seconds"), on=["baseline", "size"])
    return verdicts.assign(set=name.partition("/")[0])


def of_baselines(rows: pd.DataFrame, column: str, scale: int = 1) -> str:
    """The learner's mean, then the plain network's if some method was judged against that."""
    means = scale * rows.groupby("baseline", sort=False)[column].mean()
    return "; network ".join(f"{mean:.1f}" for mean in means)


def cell(row: pd.Series) -> str:
    if row["verdict"] == "failed":
        return f"failed: {row['note']}"
    gain = f"{points(row['gain'])} ({points(row['low'])}, {points(row['high'])})"
    gain = gain if row["verdict"] == "no detectable effect" else f"**{gain}**"
    teacher = row.get("teacher_score")
    return gain if pd.isna(teacher) else f"{gain}; teacher {100 * teacher:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", default="snips,sst2,trec,atis,emotion")
    parser.add_argument("--methods", default="eda")
    parser.add_argument("--sizes", default="100")
    parser.add_argument("--learner", default="tfidf")
    numbers = {"--repeats": 5, "-n": 4, "--jobs": 1, "--unlabelled": 0, "--test-rows": 10_000}
    for name, default in numbers.items():
        parser.add_argument(name, type=int, default=default)
    parser.add_argument(
        "--cpu", action="store_true", help="time new runs in CPU seconds, in one job"
    )
    options = parser.parse_args()
    if options.cpu:
        runs.clock, options.jobs = time.process_time, 1
    tables = []
    for name in as_list(options.sets):
        tables.append(verdicts := measure(name, options))
        if len(tables) == 1:
            methods = list(verdicts["method"].unique())
            print("| Set | Rows | Baseline |", " | ".join(f"`{m}`" for m in methods), "|")
            print("| --- " * (3 + len(methods)) + "|")
        for size, rows in verdicts.groupby("size"):
            start = (
                f"| {rows['set'].iloc[0]} | {size} | {of_baselines(rows, 'baseline_score', 100)} |"
            )
            print(start, " | ".join(cell(row) for _, row in rows.iterrows()), "|", flush=True)
    for size, rows in pd.concat(tables).groupby("size"):
        means = rows.groupby("method", sort=False)[["gain", "seconds"]].mean()
        start = f"| mean | {size} | {of_baselines(rows, 'baseline_score', 100)} |"
        print(start, " | ".join(map(points, means["gain"])), "|")
        start = f"| seconds a run | | {of_baselines(rows, 'baseline_seconds')} |"
        print(start, " | ".join(f"{s:.1f}" for s in means["seconds"]), "|")


if __name__ == "__main__":
    main()
