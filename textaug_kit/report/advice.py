"""The report's first screen: what to do, in plain words, and the commands that do it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from textaug_kit.datasets.loading import SAMPLE_NOTE, SAMPLES
from textaug_kit.datasets.provenance import is_original
from textaug_kit.datasets.tasks import TASKS
from textaug_kit.display.markup import COLOURS, View, tag
from textaug_kit.display.verdicts import baseline_name, points, score_name
from textaug_kit.experiment.inputs import repeated
from textaug_kit.experiment.plan import CONTROLS, Arm, Design, as_list
from textaug_kit.experiment.results import Comparison
from textaug_kit.experiment.verdicts import HELPS, HURTS, NO_EFFECT, NOT_TESTED
from textaug_kit.methods import split_methods
from textaug_kit.methods.ready_rows import ReadyRows
from textaug_kit.report.findings import Findings, plan_of
from textaug_kit.report.study import MAJORITY, TUNED, Study

_PLAIN_NAMES = {
    "tfidf": "the fast word-count model",
    "crf": "the fast feature-based model",
    "overlap": "the fast feature-based model",
    "strong": "the strong model",
    "tuned": "the tuned model",
}
_BALANCES = {
    "none": "without class weights",
    "threshold": "with a tuned decision threshold",
    "undersampling": "with rows of the large classes left out",
}
_COMMAND_WIDTH = 70


def plain_name(learner: str, task: str) -> str:
    """A learner as a sentence names it."""
    if learner != MAJORITY:
        return _PLAIN_NAMES.get(learner, f"the learner {learner}")
    if TASKS[task].has_labels:
        return f"always guessing the commonest {TASKS[task].group}"
    return "finding nothing"


def choice_name(found: Findings) -> str:
    """The recommended model, with whatever is added to it."""
    arm = found.choice.arm
    name = plain_name(found.choice.learner, found.study.data.task)
    if arm.adds_rows:
        return f"{name}, with the rows that {arm.name} adds"
    if arm.method:
        return f"{name}, trained with {arm.name}"
    if found.choice.verdict:
        return f"{name}, {_BALANCES[arm.balance]}"
    return name


def in_a_list(items: Sequence[str], conjunction: str = "and") -> str:
    """Items as a sentence lists them.

    >>> in_a_list(["a", "b", "c"], "or")
    'a, b or c'
    """
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def advice_in_words(found: Findings) -> list[str]:
    """Gives the recommendation, then its score, then the sentences that back or limit them.

    :param found: A result of `run_study`.
    """
    study = found.study
    scores = _scores(study, found.score.value)
    against = _against(found)
    if not found.is_usable:
        tried = f"{study.settings.learner} was not" if study.settings.learner else "None was"
        return [
            "Do not rely on a model yet.",
            f"{tried} clearly better than {choice_name(found)}, which {scores}{against}.",
            "Check that the labels follow from the texts, and label more rows.",
            *_cautions(found),
        ]
    bounds = f"{100 * found.score.low:.0f} and {100 * found.score.high:.0f}"
    return [
        f"Use {choice_name(found)}.",
        f"It {scores} (probably between {bounds}){against}.",
        *harder_scores(found),
        *_on_the_score(found),
        *_on_the_addition(found),
        *_on_other_methods(found),
        *_cautions(found),
    ]


def _scores(study: Study, value: float) -> str:
    if study.headline == "micro_f1" and TASKS[study.data.task].one_label:
        return f"gets {100 * value:.0f} of 100 right"
    return f"scores {100 * value:.0f} of 100 in {score_name(study.headline)}"


def _against(found: Findings) -> str:
    rows = found.at_full_size
    rivals = []
    for row in rows[~rows["recommended"]][::-1].itertuples():
        if row.learner != found.choice.learner:
            name = plain_name(row.learner, found.study.data.task)
            if row.method != "none":
                name += f" with {row.method}"
            elif row.balance != "class_weights":
                name += f" {_BALANCES[row.balance]}"
            rivals.append(f"{100 * row.score:.0f} for {name}")
        elif found.choice.arm.method:
            rivals.insert(0, f"{100 * row.score:.0f} without {found.choice.arm.name}")
        else:
            rivals.insert(0, f"{100 * row.score:.0f} with the usual class weights")
    return f", against {in_a_list(rivals)}" if rivals else ""


def harder_scores(found: Findings) -> Iterator[str]:
    """Both scores, for each column of ids or dates that the usual score depends on."""
    study = found.study
    fast = plain_name(TASKS[study.data.task].fast_learner, study.data.task)
    for row in found.splits[found.splits["falls"]].itertuples():
        usual = _scores(study, row.usual)
        if row.is_dates:
            yield (
                f"Expect less on future texts. On the latest rows by {row.column}, {fast} {usual} "
                f"when it may learn from the same dates, but {100 * row.harder:.0f} when it "
                "learns only from earlier ones."
            )
        else:
            yield (
                f"Expect less on a new {row.column}. When it may learn from other rows of the same "
                f"{row.column}, {fast} {usual}, but {100 * row.harder:.0f} on values that it has "
                f"not seen. If those are what you need, report again with --group "
                f"{shlex.quote(row.column)}."
            )


def _on_the_score(found: Findings) -> Iterator[str]:
    study = found.study
    task = TASKS[study.data.task]
    rows = found.at_full_size
    is_largest = study.settings.learner or found.choice.learner == TUNED
    if not is_largest and rows["score"].max() > found.score.value + 1e-9:
        yield "The larger model's lead could be chance, so the simpler one is advised."
    if found.tuned_test_rows:
        yield (
            f"To save time, the tuned model was tested on only {found.tuned_test_rows:,} rows, and "
            "judged against the others' scores on those same rows. --tuned tests it on more."
        )
    if task.one_label and study.headline == "macro_f1":
        right = rows.loc[rows["recommended"], "micro_f1"].item()
        yield (
            f"That score counts every class alike, however rare; of all texts, {100 * right:.0f} "
            "in 100 are right."
        )
        yield _on_rarest_class(found)
    if not task.one_label and len(found.classes):
        totals = found.classes.sum()
        recall = totals["true_positives"] / max(1, totals["tested"])
        predicted = totals["true_positives"] + totals["false_positives"]
        things = "labels" if task.has_labels else "mentions"
        yield (
            f"It finds {recall:.0%} of the true {things}, and "
            f"{totals['true_positives'] / max(1, predicted):.0%} of the {things} that it gives "
            "are right."
        )


def _on_rarest_class(found: Findings) -> str:
    """Classes that tie for the fewest rows are counted together, so that none is picked by luck."""
    sizes = found.study.data.training["label"].value_counts()
    rarest = sizes.index[sizes == sizes.min()]
    which = f"the rarest class, “{rarest[0]}”"
    if len(rarest) > 1:
        which = f"the {len(rarest):,} rarest classes, with {sizes.min():,} of your rows each"
    totals = found.classes.loc[rarest].sum()
    if not totals["tested"]:
        return f"There are no test rows of {which}, so that score is unknown."
    correct = totals["true_positives"]
    predicted = correct + totals["false_positives"]
    recall = (
        f"Of {which}, it finds {correct / totals['tested']:.0%} ({totals['tested']:,.0f} tested)"
    )
    if not predicted:
        return f"{recall}, since it never gives that answer."
    return f"{recall}, and is right {correct / predicted:.0%} of the times that it answers so."


def _on_the_addition(found: Findings) -> Iterator[str]:
    """What the recommended method or balancing gains, or else whether to keep class weights."""
    choice = found.choice
    if row := choice.verdict:
        action = f"Adding {row.method}"
        if not choice.arm.method:
            action = f"Training {_BALANCES[choice.arm.balance]}"
        yield (
            f"{action} gains {points(row.gain)} points ({points(row.low)} to {points(row.high)}) "
            f"over {baseline_name(row.baseline)}, which the score includes."
        )
    elif choice.learner in found.study.balancing:
        verdicts = found.balancing[0].first_test.verdicts
        where = _where_tried(found.study, verdicts["size"].max())
        better = verdicts.loc[verdicts["verdict"] == HELPS, "method"].tolist()
        if better:
            yield f"Try --balance {better[0]}, which beat the usual class weights{where}."
        else:
            yield f"Keep the usual class weights: nothing was shown to beat them{where}."


def _where_tried(study: Study, size: int) -> str:
    return "" if size == study.size else f" (tried on {size:,} rows)"


def _on_other_methods(found: Findings) -> Iterator[str]:
    """The recommended learner's verdicts, each at the largest size that it was tried on."""
    results = [r for r in found.comparisons if r.settings["learner"] == found.choice.learner]
    if not results:
        yield "No augmentation was tried with this model. The verdicts below are for the others."
        return
    tables = []
    for result in results:
        verdicts = result.first_test.verdicts
        rows = verdicts[verdicts["size"] == verdicts["size"].max()]
        rows = rows[~rows["method"].isin([*CONTROLS, found.choice.arm.name])]
        tables.append(rows[rows["verdict"] != NOT_TESTED])
        for name in rows.loc[rows["verdict"] == NOT_TESTED, "method"]:
            yield f"{name} added no rows, so it was not tested. {why_no_rows(result, name)}".strip()
        for row in tables[-1].itertuples():
            ready = result.methods[row.method].build
            if isinstance(ready, ReadyRows):
                yield (
                    f"On average a run could use {row.synthetic_rows:,} of the "
                    f"{len(ready.table):,} rows of {row.method}."
                )

    openings = {
        HELPS: "Also helped, though the saved model does without it:",
        HURTS: "Hurts, so avoid it:",
        NO_EFFECT: "No gain was found from adding rows with",
    }
    for verdict, rows in pd.concat(tables).groupby("verdict", sort=False):
        conjunction = "or" if verdict == NO_EFFECT else "and"
        by_size = [
            in_a_list(names.tolist(), conjunction) + _where_tried(found.study, size)
            for size, names in rows.groupby("size", sort=False)["method"]
        ]
        separator = ", nor with " if verdict == NO_EFFECT else "; "
        yield f"{openings.get(verdict, f'{verdict.capitalize()}:')} {separator.join(by_size)}."


def why_no_rows(result: Comparison, method: str) -> str:
    """What a method that added no rows lacked, or what it said about that in its last run."""
    data = plan_of(result).data
    if method == "auto" and not (data.unlabelled or any(data.descriptions.values())):
        return "It has more to work with if you give --unlabelled texts or class --descriptions."
    runs = [outcome for outcome in result.outcomes if outcome.row["method"] == method]
    return " ".join(runs[-1].notes) or "It found nothing that it may change in these texts."


def _cautions(found: Findings) -> Iterator[str]:
    study = found.study
    settings = study.settings
    data = study.data
    task = TASKS[data.task]
    if task.one_label and data.tests:
        known = found.tested["label"].isin(data.training["label"])
        if known.any() and not known.all():
            right = (found.tested["label"] == found.tested["prediction"])[known].mean()
            yield (
                f"{1 - known.mean():.0%} of the test rows are of a class that your usable training "
                f"rows lack; of the others, {100 * right:.0f} in 100 are right."
            )
    if data.unseen_groups:
        yield f"These scores are for values of {data.group} that the model has not seen."
    elif data.group:
        yield (
            f"The test file does not give every row's {data.group}. If it shares values of "
            f"{data.group} with the training rows, these scores are too high for new ones."
        )
    if len(study.table) < len(settings.table):
        yield (
            f"To save time, this report used a random {len(study.table):,} of your "
            f"{len(settings.table):,} rows. A model trained on all of them will probably do better."
        )
    if (settings.data or "sample") in SAMPLES:
        yield SAMPLE_NOTE
    if settings.quick and not settings.learner:
        more = " and auto, a method that adds new information" if task.has_labels else ""
        yield (
            f"This is a quick report. Without --quick it also tries the strong model{more}; "
            "the strong model is usually much better."
        )


def show_advice(found: Findings, out: str | None = None) -> View:
    """Shows what to do, and the commands that do it.

    :param found: A result of `run_study`.
    :param out: The folder in which the report is saved, if it is.
    """
    study = found.study
    answer, score, *reasons = advice_in_words(found)
    colour = COLOURS["blue" if found.is_usable else "grey"]
    box = tag(
        "div",
        tag("p", tag("strong", answer), style="font-size:1.25em;margin:.4em 0"),
        tag("p", score, style="margin:.4em 0"),
        tag("ul", *(tag("li", one) for one in reasons), style="margin:.4em 0;padding-left:1.2em"),
        style=f"border-left:5px solid {colour};background:{colour}14;padding:.5em 1em",
    )
    parts = [tag("h1", "What to do with ", study.settings.name), box]
    if not found.is_usable:
        return tag("div", *parts)

    how = "yourself"
    if out:
        how = "again"
        rows = found.model.card["data"]["rows"]
        saved = f"This model is saved, trained on {rows:,} rows. To use it on a file like yours:"
        files = [Path(out, "model"), "new.csv"]
        parts.append(tag("p", saved))
        parts.append(show_command(command("predict", files, {"out": "predictions.csv"})))
    if len(study.table) < len(study.settings.table):
        how += ", on all your rows"
    parts.append(tag("p", f"To train it {how}:"))
    parts.append(show_command(train_command(study, found.choice.arm, found.choice.design)))
    return tag("div", *parts)


def command(name: str, paths: Sequence[Any], options: Mapping[str, Any]) -> list[str]:
    """A command's parts. An option stays with its value, which may itself begin with a dash."""
    parts = ["textaug-kit", name]
    for path in map(str, paths):
        parts.append(shlex.quote(f"./{path}" if path.startswith("-") else path))
    for key, values in options.items():
        flag = f"-{key}" if len(key) == 1 else f"--{key}"
        if not isinstance(values, list):
            values = [values]
        for value in values:
            if value is True:
                parts.append(flag)
            elif value is not None and value is not False:
                separator = "=" if str(value).startswith("-") else " "
                parts.append(f"{flag}{separator}{shlex.quote(str(value))}")
    return parts


def show_command(parts: Sequence[str]) -> View:
    """Lines end in a backslash, so that the command also runs when it is copied from paper."""
    lines = [parts[0]]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) < _COMMAND_WIDTH:
            lines[-1] += f" {part}"
        else:
            lines.append(f"  {part}")
    style = "background:#8881;padding:.6em;margin:.3em 0;white-space:pre-wrap"
    return tag("pre", tag("code", " \\\n".join(lines)), style=style)


def _options(study: Study) -> dict[str, Any]:
    """The user's settings, as the command line spells them."""
    options = study.settings.given
    options.pop("data", None)
    for name in options.keys() & {"text", "label"}:
        if isinstance(options[name], list):
            options[name] = ",".join(map(str, options[name]))
    if "sizes" in options:
        options["sizes"] = ",".join(map(str, as_list(options["sizes"])))
    if "methods" in options:
        options["methods"] = ",".join(map(str, split_methods(options["methods"])))
    if isinstance(options.get("test"), dict):
        options["test"] = [f"{name}={file}" for name, file in options["test"].items()]
    if options.get("group") is False:
        options["group"] = "none"
    return options


def _arm_options(study: Study, arm: Arm, design: Design) -> dict[str, Any]:
    """The options that make an arm's rows as they were tested."""
    names = [*study.settings.load_options, "language", "group", "seed", "plugin"]
    if arm.method:
        names += ["unlabelled", "descriptions", "protect"]
    options = {name: value for name, value in _options(study).items() if name in names}
    if arm.method:
        if isinstance(arm.method.build, ReadyRows):
            options["rows"] = arm.method.build.path
        else:
            options["method"] = repr(arm.method)
        if design.rebalance:
            options["rebalance"] = True
        elif arm.adds_rows and not arm.method.decides_amount:
            options["n"] = design.n
    return options


def train_command(study: Study, arm: Arm, design: Design, out: str = "model") -> list[str]:
    options = {"learner": repr(arm.learner)} | _arm_options(study, arm, design)
    if not (arm.method or is_original(study.table).all()):
        options["method"] = "none"  # The file's own variants were not tested.
    if arm.balance != "class_weights":
        options["balance"] = arm.balance
    if design.headline != "micro_f1":
        options["headline"] = design.headline
    return command("train", [study.settings.data or "sample"], options | {"out": out})


def augment_command(study: Study, arm: Arm, design: Design, out: str) -> list[str]:
    options = _arm_options(study, arm, design) | {"out": out}
    return command("augment", [study.settings.data or "sample"], options)


def report_command(study: Study, out: str | None, **changes: Any) -> list[str]:
    options = _options(study) | changes | {"out": out or "report"}
    return command("report", repeated(study.settings.data), options)
