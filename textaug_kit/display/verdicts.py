"""A comparison's results, and a scorecard, in words and tables."""

from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.display.markup import VERDICT_COLOURS, View, bullets, folded, show_table, tag
from textaug_kit.experiment.plan import CONTROL, NETWORK_CONTROL
from textaug_kit.experiment.results import Comparison
from textaug_kit.experiment.verdicts import (
    FAILED,
    HELPS,
    HURTS,
    JUDGED,
    NOT_TESTED,
    TEACHER_SCORE,
    TOO_FEW,
)
from textaug_kit.metrics import METRICS

MAX_CLASSES_SHOWN = 30
USEFUL_GAIN = 0.05

_NOT_JUDGED = {
    TOO_FEW: "Too few repeats to tell",
    NOT_TESTED: "Added no rows, and so went untested",
    FAILED: "Failed to run, for the reason in the notes",
}
_BASELINE_NAMES = {
    "none": "no augmentation",
    "class_weights": "class weights",
    CONTROL: "plain copies of the rows",
    NETWORK_CONTROL: "the same transformer with no method",
}


def score_name(column: str) -> str:
    return column.replace("_f1", "-F1").replace("_", " ")


def points(share: float) -> str:
    """A difference in score as signed points.

    >>> points(0.0123), points(-0.0001)
    ('+1.2', '0.0')
    """
    if round(100 * share, 1) == 0:
        return "0.0"
    return f"{100 * share:+.1f}".replace("-", "−")


def baseline_name(arm: str) -> str:
    """An arm as the object of "the gain over"."""
    if is_copies(arm) and arm != CONTROL:
        return f"{_BASELINE_NAMES[CONTROL]} ({arm})"
    return _BASELINE_NAMES.get(arm, arm)


def is_copies(arm: str) -> bool:
    """Whether an arm is the control that adds plain copies, with any settings."""
    return arm.partition(":")[0] == CONTROL


def without_text(result: Comparison) -> list[str]:
    """The methods that act during training, and so have no rows to show, measure or write."""
    return [name for name, method in result.methods.items() if method.kind == "train"]


def verdict_in_words(result: Comparison) -> list[str]:
    """The answer at the largest training size, then the sentences that back it."""
    rows = result.verdicts[~result.verdicts["method"].map(is_copies)]
    if rows.empty:
        rows = result.verdicts
    rows = rows.sort_values("gain", ascending=False)
    if result.baseline == "class_weights":
        rows = rows.replace({"method": {"none": "Not balancing"}})
    largest = rows["size"].max()
    top = rows[rows["size"] == largest]
    judged = top[top["verdict"].isin(JUDGED)]
    helping = top[top["verdict"] == HELPS]

    if len(helping):
        answers = [f"{_finding(row, result)}." for row in helping.itertuples()]
    elif len(judged):
        answers = [f"No detectable gain at {largest:,} rows."]
    else:
        answers = [f"No verdict at {largest:,} rows."]
    sentences = [answers[0], *_baselines(result, top), *answers[1:]]
    if len(judged) and helping.empty and TOO_FEW not in set(top["verdict"]):
        sentences.append(_largest_likely_gain(judged["high"].max()))
    sentences += _teachers(helping)
    for row in top[top["verdict"] == HURTS].itertuples():
        sentences.append(f"{_finding(row, result)}.")
    smaller = rows[(rows["size"] < largest) & rows["verdict"].isin([HELPS, HURTS])]
    for row in smaller.sort_values("size", kind="stable").itertuples():
        sentences.append(f"At {row.size:,} rows, {_finding(row, result)}.")
    for verdict, opening in _NOT_JUDGED.items():
        names = top.loc[top["verdict"] == verdict, "method"]
        if len(names):
            sentences.append(f"{opening}: {', '.join(names)}.")
    return sentences


def _finding(row: Any, result: Comparison) -> str:
    gain = f"{points(row.gain)} points"
    if row.baseline != result.baseline:
        gain += f" over {baseline_name(row.baseline)}"
    return f"{row.method} {row.verdict}: {gain}, between {points(row.low)} and {points(row.high)}"


def _largest_likely_gain(high: float) -> str:
    if high < USEFUL_GAIN:
        return f"At that size, a gain above {points(max(0, high))} points is unlikely."
    return "The intervals are too wide to rule out a useful gain; more test rows would narrow them."


def _baselines(result: Comparison, top: pd.DataFrame) -> list[str]:
    """What each baseline scores at the size of these verdicts."""
    top = top[top["verdict"] != FAILED]
    if top.empty:
        return []
    size = top["size"].iloc[0]
    score = score_name(result.headline)
    at_size = result.verdicts[result.verdicts["size"] == size]
    scores = 100 * at_size.groupby("baseline")["baseline_score"].mean()
    sentences = [
        f"With {baseline_name(result.baseline)} and {size:,} training rows, {score} is "
        f"{scores[result.baseline]:.1f}."
    ]
    for baseline, rows in top[top["baseline"] != result.baseline].groupby("baseline", sort=False):
        sentences.append(
            f"For {', '.join(rows['method'])}, the gain is measured from "
            f"{baseline_name(baseline)}, where it is {scores[baseline]:.1f}. The difference "
            "between the two baselines counts towards no gain."
        )
    return sentences


def _teachers(top: pd.DataFrame) -> list[str]:
    """Each teacher's own score, since a gain may be only a weak model copying a stronger one."""
    if TEACHER_SCORE not in top:
        return []
    taught = top[["method", TEACHER_SCORE, "score"]].dropna()
    return [
        f"{name} can label rows with a teacher, which is a second model built on a pretrained "
        f"encoder. That scores {100 * teacher:.1f} by itself, against {100 * student:.1f} for the "
        f"model that is trained with {name}."
        for name, teacher, student in taught.itertuples(index=False)
    ]


def show_verdicts(result: Comparison) -> View:
    """Shows every verdict, the largest training size first, with scores in points out of 100.

    >>> import textaug_kit as tk
    >>> "swap" in show_verdicts(tk.compare(tk.load(), ["swap"], sizes=20, progress=False))
    True

    :param result: A result of `compare`.
    :returns: An HTML table that a notebook displays.
    """
    rows = result.verdicts.sort_values("size", ascending=False, kind="stable")
    rows = rows.reset_index(drop=True)
    table = rows.filter(["test", "method"])
    table["real rows"] = rows["size"]
    table["new rows"] = rows["synthetic_rows"]
    table[score_name(result.headline)] = 100 * rows["score"]
    if (rows["baseline"] != result.baseline).any():
        table["against"] = rows["baseline"]
    table["gain"] = rows["gain"].map(points).where(rows["repeats"] > 0)
    intervals = rows["low"].map(points) + "\xa0to\xa0" + rows["high"].map(points)
    table["interval"] = intervals.where(rows["verdict"].isin(JUDGED))
    with_note = rows["verdict"] + ". " + rows["note"]
    table["verdict"] = with_note.where(rows["note"] != "", rows["verdict"])
    return show_table(table, digits=1)


def show_per_class(result: Comparison, size: int | None = None) -> View:
    """Each class's F1 under each baseline, and each method's change to it, at one size."""
    table = result.per_class
    if table.empty:
        return View()
    size = size or table["size"].max()
    table = table[table["size"] == size]
    scores = 100 * table.pivot_table("f1", "label", "method", sort=False)
    verdicts = result.verdicts[result.verdicts["size"] == size]
    verdicts = verdicts[verdicts["verdict"] != NOT_TESTED]
    verdicts = verdicts[verdicts["method"].isin(scores) & ~verdicts["method"].map(is_copies)]
    baseline_of = dict(zip(verdicts["method"], verdicts["baseline"], strict=True))
    changes = table.pivot_table("change", "label", "method", sort=False)
    changes = changes.reindex(index=scores.index, columns=list(baseline_of))
    most_moved = changes.abs().max(axis=1).sort_values(ascending=False, kind="stable").index
    shown = changes.loc[most_moved[:MAX_CLASSES_SHOWN]].sort_index()

    columns = {}
    for baseline in list(dict.fromkeys(baseline_of.values())) or [result.baseline]:
        title = "baseline" if baseline == result.baseline else baseline
        columns[f"{title} F1"] = scores.loc[shown.index, baseline]
        for name in shown:
            if baseline_of[name] == baseline:
                columns[name] = pd.Series([*map(_shaded, shown[name])], shown.index, object)
    view = show_table(pd.DataFrame(columns), digits=1)
    if len(shown) < len(changes):
        view += tag("p", f"These are the {len(shown)} of {len(changes)} classes that moved most.")
    return view


def _shaded(change: float) -> View | None:
    if np.isnan(change):
        return None
    colour = VERDICT_COLOURS[HELPS if change > 0 else HURTS]
    opacity = round(110 * min(1.0, abs(change) / 0.2))
    shade = f"background:{colour}{opacity:02x};text-align:right;padding:0 .4em"
    return tag("div", points(change), style=shade)


_ARROWS = {"higher": "\xa0↑", "lower": "\xa0↓"}


def show_scorecard(card: pd.DataFrame) -> View:
    """A folded table for each category: a column for the original data, and one a method."""
    parts = []
    for category, rows in card.groupby("category", sort=False):
        known = rows[rows.groupby("metric")["value"].transform("count") > 0]
        inside = [show_table(_side_by_side(known))] if len(known) else []
        inside.append(
            bullets(f"{name}: {METRICS[name].meaning}" for name in known["metric"].unique())
        )
        for reason, lacking in rows[rows["value"].isna()].groupby("note", sort=False):
            names = ", ".join(lacking["metric"].unique())
            methods = lacking["method"].unique()
            whose = "" if len(methods) == card["method"].nunique() else f" for {', '.join(methods)}"
            inside.append(tag("p", tag("small", f"No value{whose} ({names}): {reason}.")))
        parts.append(folded(category[0].upper() + category[1:], *inside))
    return tag("div", *parts)


def _side_by_side(rows: pd.DataFrame) -> pd.DataFrame:
    by_metric = rows.groupby("metric", sort=False)
    values = rows.pivot(index="metric", columns="method", values="value")
    values = values.loc[rows["metric"].unique(), rows["method"].unique()]
    # A size-dependent metric has an original value for each size; show that of the largest.
    original = rows.loc[by_metric["rows"].idxmax()].set_index("metric")["original"]
    values.insert(0, "original", original, allow_duplicates=True)
    least = by_metric["rows"].min()
    most = by_metric["rows"].max()
    texts = [f"{a:,}" if a == b else f"{a:,}–{b:,}" for a, b in zip(least, most, strict=True)]
    values.insert(len(values.columns), "texts", texts, allow_duplicates=True)
    return values.rename(index=lambda name: name + _ARROWS.get(METRICS[name].better, ""))
