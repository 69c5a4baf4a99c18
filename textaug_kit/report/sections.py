"""The report's four questions: which model, which augmentation, more labels, and failures."""

import re
from collections.abc import Iterator
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from textaug_kit.datasets.cells import counted
from textaug_kit.datasets.preparation import ROW
from textaug_kit.datasets.tasks import TASKS
from textaug_kit.display.markup import View, bullets, folded, show_spans, show_table, tag
from textaug_kit.display.plots import as_image, plot_gains
from textaug_kit.display.verdicts import (
    points,
    score_name,
    show_per_class,
    show_verdicts,
    verdict_in_words,
)
from textaug_kit.experiment.plan import CONTROLS
from textaug_kit.experiment.results import Comparison
from textaug_kit.experiment.verdicts import NOT_TESTED
from textaug_kit.report.advice import (
    augment_command,
    choice_name,
    in_a_list,
    plain_name,
    report_command,
    show_command,
    train_command,
    why_no_rows,
)
from textaug_kit.report.diagnostics import confusions, wrong_rows
from textaug_kit.report.findings import DOUBTED_ROWS, Findings, label_checker, own_first, plan_of
from textaug_kit.report.study import MAJORITY, TUNED_TASK

_CLASSES_SHOWN = 10
_EXAMPLES_SHOWN = 6
_LONGEST_QUOTE = 200
_ROW_NUMBERS = "Each text is a row. They count from 1, without any header or blank rows."
_COLUMNS = (
    "Each line is a mean over repeated runs: the real rows trained on, the rows that the method "
    "added, the score out of 100, and its gain with the confidence interval."
)
_SCORES = {
    "micro_f1": "Micro-F1 combines how much of the truth a model finds with how often it is right.",
    "macro_f1": "Macro-F1 is the mean of each class's F1, which combines how many of its rows a "
    "model finds with how often it is right when it names that class.",
}


def show_learners(found: Findings, out: str | None = None) -> View:
    """Shows each model's score, size and speed, and the rows that they were measured on.

    :param found: A result of `run_study`.
    :param out: The folder in which the report is saved, if it is.
    """
    study = found.study
    table = pd.DataFrame(_learner_row(row) for row in found.at_full_size.itertuples())
    table = table.rename(columns={"score": score_name(study.headline)})
    meaning = _SCORES.get(study.headline, "")
    if study.headline == "micro_f1" and TASKS[study.data.task].one_label:
        meaning = "Micro-F1 is the share of texts that a model gets right."
    guide = (
        f"The tick marks the recommended model. {meaning} Scores are out of 100, each with its 95% "
        "confidence interval: the range in which the score on further texts like these probably "
        "lies. The interval at the top of the page may be wider, to allow for having picked a "
        "winner. Speeds are for the computer that made this report."
    )
    arms = list(study.models.arms)
    if study.tuned:
        arms.append(study.tuned.arms[-1])
    if any(arm.learner.model for arm in arms):
        guide += " A size after + is the pretrained encoder's, which is downloaded once."
    if table.isna().any(axis=None):
        guide += " A dash was not measured."
    meanings = []
    for arm in arms:
        name = arm.name
        if name == TASKS[study.data.task].fast_learner:
            name += f", {plain_name(name, study.data.task)}"
        encoder = f" ({arm.learner.model})" if arm.learner.model else ""
        meanings.append(f"{name}: {arm.learner.summary}{encoder}")
    parts = [tag("p", _which_rows(found)), show_table(table), tag("p", guide), bullets(meanings)]
    return tag("div", *parts, _splits_checked(found), _try_tuned(found, out))


def _learner_row(row: Any) -> dict[str, Any]:
    name = row.learner
    if row.method != "none":
        name += f" with {row.method}"
    elif row.balance != "class_weights":
        name += f", balance {row.balance}"
    if row.recommended:
        name += "\xa0✓"
    interval = f"{100 * row.low:.1f}\xa0to\xa0{100 * row.high:.1f}"
    shown: dict[str, Any] = {"model": name, "score": f"{100 * row.score:.1f} ({interval})"}
    if pd.notna(row.megabytes):
        shown["size, MB"] = f"{row.megabytes:,.1f}"
        if row.encoder_megabytes:
            shown["size, MB"] += f" +\xa0{row.encoder_megabytes:,.0f}"
        shown["texts a second"] = _roughly(row.texts_per_second)
    return shown


def _which_rows(found: Findings) -> str:
    study = found.study
    data = study.data
    sentences = [f"Your file has {len(study.settings.table):,} rows."]
    if len(study.table) < len(study.settings.table):
        sentences.append(f"To save time, the report used a random {len(study.table):,} of them.")
    first_tests = [next(iter(trial.tests.values())) for trial in study.largest_trials]
    tested = f"{len(np.unique(np.concatenate(first_tests))):,}"
    if data.tests:
        source = "the test file" if study.settings.tests else "the split column's test part"
        how = f"{study.size:,} rows and tested on {tested} rows of {source}"
    else:
        how = f"{study.size:,} of the {data.training_rows:,} usable ones and tested on "
        if len(first_tests) > 1:
            how += f"the others, taking turns until {tested} had been tested (cross-validation)"
        else:
            how += f"{tested} others"
    sentences.append(f"Each model was trained on {how}.")
    usable = data.training_rows if study.settings.tests else len(data.rows)
    if usable < len(study.table):
        sentences.append("The section on the data says why some rows were left out.")
    sentences += [
        "Smaller sizes in this report are random samples of those training rows.",
        f"The saved model was then trained on {found.model.card['data']['rows']:,} rows.",
    ]
    return " ".join(sentences)


def _splits_checked(found: Findings) -> View:
    """The harder splits on which the score held. The first screen has those where it fell."""
    checked = []
    for row in found.splits[~found.splits["falls"]].itertuples():
        kind = "later dates" if row.is_dates else "new values"
        checked.append(
            f"{kind} of {row.column} ({100 * row.harder:.0f}, against {100 * row.usual:.0f})"
        )
    if not checked:
        return View()
    return tag("p", f"The fast model's score does not clearly fall on {in_a_list(checked)}.")


def _try_tuned(found: Findings, out: str | None) -> View:
    study = found.study
    settings = study.settings
    if settings.tuned or settings.learner or settings.quick or study.data.task != TUNED_TASK:
        return View()
    if study.tuned is None:
        words = (
            "To save time, this report did not try the tuned model, which also trains the top "
            "layers of the strong model's encoder. This command adds it"
        )
    elif found.tuned_test_rows:
        words = (
            f"The tuned model's score is from only {found.tuned_test_rows:,} of the rows. This "
            "command tests it on more"
        )
    else:
        return View()
    command = show_command(report_command(study, out, tuned=True))
    return tag("p", f"{words}, and reuses the finished runs:") + command


def show_methods(found: Findings) -> View:
    """Shows each learner's verdicts on the methods, in words, a figure and a table.

    :param found: A result of `run_study`.
    """
    methods = {name: one for result in found.comparisons for name, one in result.methods.items()}
    meanings = [f"{name}: {method.summary}".replace("`", "") for name, method in methods.items()]
    meanings += [f"{name} was left out. {why}" for name, why in found.study.left_out.items()]
    parts = [bullets(meanings)]
    learner = None
    for result in own_first(found.comparisons, found.choice):
        if result.settings["learner"] != learner:
            learner = result.settings["learner"]
            parts.append(tag("h3", f"For {_learner_heading(found, learner)}"))
        for own, heading in _each_test(result):
            parts += [heading, _verdicts_in_words(own)]
            untested = own.verdicts["verdict"] == NOT_TESTED
            if untested.any() and (untested | own.verdicts["method"].isin(CONTROLS)).all():
                continue
            plot_gains(own, stacked=True)
            figure = as_image(f"Each method's gain, with its interval. {verdict_in_words(own)[0]}")
            parts += [figure, folded("The numbers", _numbers(found, own))]
        parts.append(_command_for_best(found, result.first_test))
    return tag("div", *parts)


def show_balancing(found: Findings) -> View:
    """Shows the ways to balance the classes against class weights, if the data is imbalanced.

    :param found: A result of `run_study`.
    """
    if not found.balancing:
        return View()
    guide = (
        "Your classes are uneven. Class weights make each class count alike in training, and are "
        "the baseline here. “none” is no balancing, and “threshold” tunes how readily a rare class "
        "is predicted. Oversampling repeats rare rows, undersampling drops common ones, and a "
        "method adds variants of the rare rows. These models use none of the augmentation above. "
        "The verdicts are also in balancing.csv."
    )
    parts = [tag("h3", "Balancing the classes"), tag("p", guide)]
    for result in found.balancing:
        name = _learner_heading(found, result.settings["learner"])
        tried = in_a_list([f"“{arm}”" for arm in result.verdicts["method"].unique()])
        parts.append(tag("h4", f"At {result.settings['sizes'][-1]:,} rows, for {name}"))
        parts.append(tag("p", f"Class weights are compared with {tried}."))
        for own, heading in _each_test(result):
            numbers = folded("The numbers", tag("p", _COLUMNS), show_verdicts(own))
            parts += [heading, _verdicts_in_words(own), numbers]
    return tag("div", *parts)


def _learner_heading(found: Findings, learner: str) -> str:
    name = plain_name(learner, found.study.data.task)
    if learner == found.choice.learner:
        return name
    return f"{name}, which is not the recommended one"


def _each_test(result: Comparison) -> Iterator[tuple[Comparison, View]]:
    """The results on each test table, with a heading if there are several."""
    if "test" not in result.runs:
        yield result, View()
        return
    for test in result.runs["test"].unique():
        yield result.on(test), tag("h4", f"Tested on {test}")


def _verdicts_in_words(result: Comparison) -> View:
    answer, *reasons = verdict_in_words(result)
    untested = result.verdicts.loc[result.verdicts["verdict"] == NOT_TESTED, "method"]
    reasons += dict.fromkeys(why_no_rows(result, name) for name in untested)
    return tag("p", tag("strong", answer), " ", " ".join(reasons))


def _numbers(found: Findings, result: Comparison) -> View:
    task = TASKS[found.study.data.task]
    view = tag("p", _COLUMNS) + show_verdicts(result)
    if by_class := show_per_class(result):
        guide = (
            f"Next is each {task.group} at the largest size: its F1 with no augmentation, and the "
            "points by which each method changed that. F1 combines recall and precision. These "
            f"changes have no intervals, and a {task.group} with few test rows moves by chance."
        )
        view += tag("p", guide) + by_class
    return view


def _command_for_best(found: Findings, result: Comparison) -> View:
    """The command for the recommended method, or else the one that helped most with most rows."""
    rows = result.helping
    rows = rows[rows["size"] == result.verdicts["size"].max()]
    if rows.empty:
        return View()
    plan = plan_of(result)
    arm = found.choice.arm
    if plan is not found.choice.comparison.plan or not arm.method:
        best = rows.loc[rows["gain"].idxmax(), "method"]
        arm = next(arm for arm in plan.arms if arm.name == best)
    suffix = re.sub(r"\W+", "_", f"{arm.name}_for_{arm.learner.name}")
    if arm.adds_rows:
        words = f"To write your data with the rows of {arm.name}, and the weights to train with:"
        parts = augment_command(found.study, arm, plan.design, f"augmented_{suffix}.csv")
    else:
        words = f"{arm.name} acts during training, and writes no rows. To train with it:"
        parts = train_command(found.study, arm, plan.design, f"model_{suffix}")
    return tag("p", words) + show_command(parts)


def show_label_value(found: Findings) -> View:
    """Shows the learning curves, and each gain as a number of labelled rows.

    :param found: A result of `run_study`.
    """
    task = found.study.data.task
    names = [arm.name for arm in found.study.models.arms]
    rows = found.learners[found.learners["learner"].isin(names)]
    rows = rows[(rows["method"] == "none") & (rows["balance"] == "class_weights")]
    curves = rows.pivot(index="size", columns="learner", values="score")
    if len(curves) < 2:
        return tag("p", "There are too few rows to draw a learning curve.")
    learner = found.choice.learner
    if learner == MAJORITY or learner not in names:
        learner = names[-1]

    sentences = [_last_step(curves[learner], plain_name(learner, task))]
    fast = TASKS[task].fast_learner
    for size, score in curves[learner][::-1].items():
        needed = rows_needed(curves[fast], score)
        if learner != fast and needed and needed > 1.2 * size:
            sentences.append(
                f"With {size:,} rows it scores what {plain_name(fast, task)} needs about "
                f"{_roughly(needed)} rows for."
            )
            break
    for result in own_first(found.comparisons, found.choice):
        learner = result.settings["learner"]
        for row in result.first_test.helping.itertuples():
            worth = "beyond the measured curve, so its worth in labelled texts is not known"
            if needed := rows_needed(curves[learner], row.score):
                start = rows_needed(curves[learner], row.baseline_score) or row.size
                worth = f"as good as about {_roughly(needed - start)} more labelled texts"
            sentences.append(
                f"For {plain_name(learner, task)} at {row.size:,} rows, the gain of "
                f"{points(row.gain)} from {row.method} is {worth}."
            )
    guide = "The curves are for each model with no augmentation. A band is a confidence interval."
    if found.study.tuned:
        guide += " The tuned model has no curve, since it was trained at one size only."
    return tag("div", bullets(sentences), tag("p", guide), _plot_curves(rows, found.study.headline))


def rows_needed(curve: pd.Series, score: float) -> float | None:
    """How many rows a learning curve needs for this score, if it was measured to reach it.

    >>> curve = pd.Series({100: 0.6, 400: 0.8})
    >>> round(rows_needed(curve, 0.7)), rows_needed(curve, 0.9)
    (200, None)
    """
    rising = curve.sort_index().cummax().drop_duplicates()
    if not rising.iloc[0] <= score <= rising.iloc[-1]:
        return None
    return float(np.exp(np.interp(score, rising, np.log(rising.index.to_numpy(dtype=float)))))


def _last_step(curve: pd.Series, name: str) -> str:
    last = curve.index[-1]
    before = max((size for size in curve.index if 1.5 * size <= last), default=curve.index[0])
    step = curve[last] - curve[before]
    outlook = "More labels may add little."
    if step / np.log2(last / before) > 0.01:
        outlook = "More labels are likely to help."
    return (
        f"Going from {before:,} to {last:,} rows changed the score of {name} by {points(step)} "
        f"points. {outlook}"
    )


def _roughly(number: float) -> str:
    return f"{max(1.0, float(f'{number:.2g}')):,.0f}"


def _plot_curves(learners: pd.DataFrame, headline: str) -> View:
    _, ax = plt.subplots(figsize=(4.6, 2.9))
    ends = []
    for marker, (name, rows) in zip("xos", learners.groupby("learner", sort=False), strict=False):
        scores = 100 * rows[["score", "low", "high"]]
        colour = "grey" if name == MAJORITY else None
        (line,) = ax.plot(rows["size"], scores["score"], marker=marker, label=name, color=colour)
        band: dict[str, Any] = {"color": line.get_color(), "alpha": 0.12, "linewidth": 0}
        ax.fill_between(rows["size"], scores["low"], scores["high"], **band)
        ends.append(f"{name} from {scores['score'].iloc[0]:.0f} to {scores['score'].iloc[-1]:.0f}")
    sizes = learners["size"].unique()
    ax.set(xscale="log", xlabel="Labelled training rows", ylabel=f"{score_name(headline)} (points)")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.minorticks_off()
    ax.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return as_image(f"Learning curves of {score_name(headline)}: {'; '.join(ends)}.")


def show_failures(found: Findings) -> View:
    """Shows recall and precision by class, the commonest mistakes, and labels worth checking.

    :param found: A result of `run_study`.
    """
    wrong = wrong_rows(found.tested, found.study.data)
    source = "the test file" if found.study.settings.tests else "your file"
    opening = (
        f"This section is about {choice_name(found)}. It made a mistake in {len(wrong):,} of the "
        f"{len(found.tested):,} rows tested. All are in mistakes.csv, with their row numbers in "
        f"{source}. {_ROW_NUMBERS}"
    )
    if found.classes.empty:
        return tag("p", opening) + _wrong_answers(wrong)
    return tag("div", tag("p", opening), _by_class(found), _commonest(found), _doubts(found))


def _by_class(found: Findings) -> View:
    task = TASKS[found.study.data.task]
    classes = found.classes[found.classes["tested"] > 0]
    table = pd.DataFrame(
        {
            task.group: classes.index.map(str),
            "trained on": classes["trained"].to_numpy(),
            "tested": classes["tested"].to_numpy(),
            "recall": 100 * classes["recall"].to_numpy(),
            "precision": 100 * classes["precision"].to_numpy(),
        }
    )
    trained = table[table["trained on"] > 0]
    untrained = table[table["trained on"] == 0]
    guide = (
        f"The table counts each {task.group}'s {task.member}s. Recall is how many in 100 of them "
        f"the model finds. Precision is how often in 100 it is right when it names that "
        f"{task.group}, and a dash means that it never does. The lowest F1, which combines the "
        f"two, comes first. A {task.group} with few test {task.member}s can move far by chance."
    )
    view = tag("p", guide) + show_table(trained[:_CLASSES_SHOWN], digits=0)
    if len(trained) > _CLASSES_SHOWN:
        rest = trained[_CLASSES_SHOWN:]
        summary = counted(len(rest), f"more {task.group}", f"more {task.groups}")
        view += folded(summary, show_table(rest, digits=0))
    if len(untrained):
        summary = counted(len(untrained), task.group, task.groups)
        summary += f" with no {task.member}s to train on, left out of the mistakes below"
        view += folded(summary, show_table(untrained, digits=0))
    return view


def _commonest(found: Findings) -> View:
    classes = found.classes
    untrained = classes.index[(classes["trained"] == 0) & (classes["tested"] > 0)]
    mistakes = confusions(found.tested, found.study.data.task)
    mistakes = mistakes[~mistakes["truth"].isin(untrained)]
    items = []
    for truth, prediction, at, span, count in mistakes[:_EXAMPLES_SHOWN].itertuples(index=False):
        kind = f"“{truth}” taken for “{prediction}”"
        if pd.isna(prediction):
            kind = f"“{truth}” missed"
        elif pd.isna(truth):
            kind = f"“{prediction}” found wrongly"
        row = found.tested.loc[at]
        example = show_spans(row["text"], [span]) if span else _quoted(row)
        where = f" ({count:,}×), as in row {row[ROW] + 1:,}: "
        items.append(tag("span", tag("strong", kind), where, example))
    if not items:
        return View()
    return tag("h3", "The commonest mistakes") + bullets(items)


def _doubts(found: Findings) -> View:
    if found.doubtful is None or found.doubtful.empty:
        return View()
    study = found.study
    checker = plain_name(repr(label_checker(study, found.choice)), study.data.task)
    among = "Your training rows"
    checked = min(DOUBTED_ROWS, study.data.training_rows)
    if checked < study.data.training_rows or len(study.table) < len(study.settings.table):
        among = f"A random {checked:,} of your training rows"
    guide = (
        f"{among} were checked by {checker}, trained on the other rows with no augmentation. A "
        f"class's only row cannot be checked. The model disagreed with {len(found.doubtful):,} "
        "rows, and most firmly with these. Often it is the one that is wrong. All are in "
        "doubtful_labels.csv, the most doubtful first, with their row numbers in your file."
    )
    items = []
    for _, row in found.doubtful[:_EXAMPLES_SHOWN].iterrows():
        labels = f"is labelled {_names(row['label'])}; the model says {_names(row['prediction'])}"
        items.append(tag("span", f"Row {row[ROW] + 1:,} {labels}: ", _quoted(row)))
    return tag("h3", "Labels worth checking") + tag("p", guide) + bullets(items)


def _wrong_answers(wrong: pd.DataFrame) -> View:
    def words(row: pd.Series, column: str) -> str:
        return next((f"“{row['text'][start:end]}”" for start, end in row[column]), "nothing")

    return bullets(
        f"Row {row[ROW] + 1:,}: {row['question']} Right: {words(row, 'answers')}. "
        f"It said {words(row, 'prediction')}."
        for _, row in wrong[:_EXAMPLES_SHOWN].iterrows()
    )


def _quoted(row: pd.Series) -> View:
    texts = [row[name] for name in ("text", "text_pair") if isinstance(row.get(name), str)]
    cut = [text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]} …" for text in texts]
    return tag("em", " / ".join(cut))


def _names(label: Any) -> str:
    names = label if isinstance(label, tuple) else [label]
    return ", ".join(f"“{name}”" for name in names) or "nothing"
