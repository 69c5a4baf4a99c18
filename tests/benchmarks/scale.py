"""The time and memory of whole commands, each with an empty cache.

python tests/benchmarks/scale.py DATA_FOLDER [augment] [million] [report] [sample] [quick]
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil

# rows, and how many short texts make one row
CASES = {
    "augment": [(10_000, 1), (100_000, 1), (10_000, 10)],
    "million": [(1_000_000, 1)],
    "report": [(100_000, 1)],
}
# No option leaves `tuned` out of a report, so a plugin takes its budget away. A plugin must also
# register a method, which goes unused.
WITHOUT_TUNED = """
from dataclasses import replace
from textaug_kit import register
from textaug_kit.report import study
study.FULL = replace(study.FULL, tuned_characters=0)
@register
def unused(context):
    pass
"""


def write_input(folder, rows, length, path):
    """Rows of the emotion set, numbered so that no two are the same."""
    data = pd.read_csv(Path(folder, "emotion", "train.csv"))
    drawn = data.sample(rows * length, replace=True, random_state=0, ignore_index=True)
    texts = (
        drawn["text"]
        if length == 1
        else drawn["text"].groupby(drawn.index // length).agg(". ".join)
    )
    texts += " " + texts.index.astype(str)
    pd.DataFrame({"text": texts, "label": drawn["label"][::length].to_numpy()}).to_csv(
        path, index=False
    )


def peak_megabytes(process):
    """Watches a process until it ends, for the most memory that it and its workers held at once."""
    peak = 0
    while process.status() != psutil.STATUS_ZOMBIE:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    return peak / 10**6


def time_command(title, *words):
    with TemporaryDirectory() as cache:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "textaug_kit.cli", *words],
            env=os.environ | {"TEXTAUG_KIT_CACHE": cache},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        peak = peak_megabytes(psutil.Process(process.pid))
        seconds = time.perf_counter() - started
        outcome = "FAILED" if process.wait() else f"{seconds:.0f} s, peak {peak:.0f} MB"
        print(f"{words[0]}, {title}: {outcome}", flush=True)


def run(case, folder, scratch):
    if case == "sample":
        time_command("the bundled sample", "report", "--out", scratch / "with")
        plugin = scratch / "without_tuned.py"
        plugin.write_text(WITHOUT_TUNED)
        time_command("without tuned", "report", "--plugin", plugin, "--out", scratch / "without")
    elif case == "quick":
        train, test = (Path(folder, "snips", f"{part}.csv") for part in ("train", "test"))
        time_command(
            "quick, on SNIPS", "report", train, "--test", test, "--quick", "--out", scratch
        )
    else:
        for rows, length in CASES[case]:
            data = scratch / "data.csv"
            write_input(folder, rows, length, data)
            title = f"{rows:,} rows of length {length}"
            if case == "report":
                time_command(title, "report", data, "--out", scratch / "report")
            else:
                time_command(title, "augment", data, "--out", scratch / f"{rows}x{length}.csv")


if __name__ == "__main__":
    for case in sys.argv[2:] or [*CASES, "sample", "quick"]:
        with TemporaryDirectory() as scratch:
            run(case, sys.argv[1], Path(scratch))
