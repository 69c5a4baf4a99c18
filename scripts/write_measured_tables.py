"""Draws the docs' tables of figures from docs/measurements/, so that no figure is typed twice.

A page marks a table with `<!-- table: FILE key=value ... -->` and `<!-- end -->`. A file of gains
gets a row for each set and a column for each method, or for each value of the column that `across`
names. Any other key keeps only the rows with that value. Other files are shown as they are.
"""

import re
import shlex
from pathlib import Path

import pandas as pd
from write_catalogue_docs import table

from textaug_kit.display.verdicts import points

ROOT = Path(__file__).parents[1]
MARKED = re.compile(r"(<!-- table: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def gain_cell(row: pd.Series) -> str:
    if row["verdict"] in ("failed", "not tested"):
        return row["verdict"]
    if row["verdict"] == "too few repeats to tell":
        return f"{points(row['gain'])} (too few repeats)"
    cell = f"{points(row['gain'])} ({points(row['low'])}, {points(row['high'])})"
    return f"**{cell}**" if row["verdict"] in ("helps", "hurts") else cell


def gains(rows: pd.DataFrame, across: str = "method", mean: str = "") -> pd.DataFrame:
    if rows["gain"].isna().all():  # the learners' own scores
        scores = 100 * rows.pivot_table("baseline_score", ["set", "size"], across, sort=False)
        return (
            scores.round(1).reset_index().rename(columns={"size": "rows"}).astype(object).fillna("")
        )
    rows = rows[~rows["method"].isin(["none", "duplicate"])]
    keys = [key for key in ("set", "learner", "setting", "method", "size") if key != across]
    keys = [key for key in keys if rows[key].nunique() > 1] or ["set"]
    rows = rows.assign(cell=rows.apply(gain_cell, axis=1))
    wide = rows.pivot_table("cell", keys, across, "first", sort=False).fillna("")
    baselines = 100 * rows.groupby(keys, sort=False)["baseline_score"].first()
    wide.insert(0, "baseline", baselines.map("{:.1f}".format))
    wide = wide.reset_index().rename(columns={"size": "rows"})
    if mean:
        means = rows.groupby(across)["gain"].mean().map(points).to_dict()
        wide.loc[len(wide)] = {keys[0]: "mean", "baseline": f"{baselines.mean():.1f}"} | means
    return wide.astype(object).fillna("")


def draw(spec: str) -> str:
    name, *pairs = shlex.split(spec)
    options = dict(pair.split("=") for pair in pairs)
    rows = pd.read_csv(ROOT / "docs" / "measurements" / f"{name}.csv")
    for key in options.keys() & set(rows.columns):
        wanted = options.pop(key).split(",")
        rows = rows[rows[key].astype(str).isin(wanted)]
    shown = gains(rows, **options) if "verdict" in rows else rows.astype(object).fillna("")
    return table([*map(str, shown.columns)], shown.map(str).to_numpy().tolist())


def current_pages() -> dict[Path, str]:
    """Each page as it should read."""
    return {
        page: MARKED.sub(lambda m: m[1] + draw(m[2]) + m[3], page.read_text(encoding="utf-8"))
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    }


if __name__ == "__main__":
    for page, text in current_pages().items():
        page.write_text(text, encoding="utf-8")
