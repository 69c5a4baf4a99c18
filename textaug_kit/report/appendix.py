"""The parts of a report that describe its data, its new texts and how it was made."""

import platform
from importlib.metadata import version

import pandas as pd

from textaug_kit.datasets import Audit
from textaug_kit.datasets.tasks import TASKS
from textaug_kit.display.markup import COLOURS, View, bullets, folded, show_diff, show_table, tag
from textaug_kit.display.references import cite, references_for
from textaug_kit.display.verdicts import MAX_CLASSES_SHOWN, score_name, show_scorecard, without_text
from textaug_kit.experiment.plan import CONTROL, CONTROLS
from textaug_kit.languages import NAMES
from textaug_kit.methods import Method
from textaug_kit.methods.ready_rows import ReadyRows
from textaug_kit.report.advice import in_a_list, plain_name, report_command, show_command
from textaug_kit.report.findings import Findings, own_first
from textaug_kit.system import installed_versions

_LIBRARIES = ("textaug-kit", "scikit-learn", "numpy", "pandas", "transformers", "torch")
_OWN_ROWS_SHOWN = 9
_EXAMPLES_SHOWN = 3  # of each other method


def show_data(found: Findings) -> View:
    """Shows the audit of the data, and what was assumed, left out or sampled on the way.

    :param found: A result of `run_study`.
    """
    study = found.study
    notes = [*study.settings.notes, *study.data.notes, *study.notes]
    view = _show_audit(study.audit) + bullets(dict.fromkeys(notes))
    on_runs = [
        f"With {result.settings['learner']}: {note}"
        for result in (*found.comparisons, *found.balancing)
        for note in result.notes
        if note not in notes
    ]
    if on_runs:
        view += folded("Notes on the runs", bullets(dict.fromkeys(on_runs)))
    return view


def _show_audit(audit: Audit) -> View:
    task = TASKS[audit.task]
    counts = audit.class_counts
    if counts.empty:
        parts = [tag("p", f"The file has {audit.rows:,} rows.")]
    else:
        parts = [
            tag("p", f"The file has {audit.rows:,} rows and {len(counts):,} {task.groups}."),
            folded(f"The {task.member}s of each {task.group}", _class_counts(counts, task.group)),
        ]
    if len(audit.conflicts):
        conflicts = audit.conflicts.head(5).reset_index(drop=True)
        conflicts["labels"] = [" / ".join(map(_spelt, labels)) for labels in conflicts["labels"]]
        parts.append(folded("Some texts with conflicting labels", show_table(conflicts)))
    return tag("div", *parts, bullets(audit.findings()))


def _spelt(label: object) -> str:
    """A class, a row's labels, or its marked phrases as `phrase (type)`."""
    if not isinstance(label, tuple):
        return str(label)
    marks = (f"{mark[0]} ({mark[-1]})" if isinstance(mark, tuple) else str(mark) for mark in label)
    return ", ".join(marks) or "nothing marked"


def _class_counts(counts: pd.Series, group: str) -> View:
    shown = counts.head(MAX_CLASSES_SHOWN)
    bar = f"background:{COLOURS['sky']};height:.9em;margin-top:.3em;width:"
    bars = [tag("div", style=f"{bar}{max(0.1, 6 * count / counts.max()):.1f}em") for count in shown]
    table = pd.DataFrame({group: shown.index, "count": shown.to_numpy()})
    view = show_table(table.assign(share=pd.Series(bars, dtype=object)))
    if rest := len(counts) - len(shown):
        view += tag("p", f"{rest:,} smaller ones hold {counts.sum() - shown.sum():,} more.")
    return view


def show_new_texts(found: Findings) -> View:
    """Shows some of the saved model's new rows, if it has any, and a few of each other method.

    :param found: A result of `run_study`.
    """
    examples = found.examples
    parts = []
    if found.own_rows is not None:
        rows = found.own_rows
        name = found.choice.arm.name
        each = max(_EXAMPLES_SHOWN, _OWN_ROWS_SHOWN // max(1, rows["method"].nunique()))
        drawn = _draw(rows, each)
        words = f"The saved model was trained on {len(rows):,} rows from {name}, such as these:"
        parts += [tag("p", words), show_diff(drawn, found.study.table, rows=len(drawn))]
        examples = examples[examples["method"] != name]
    if len(examples):
        drawn = _draw(examples, _EXAMPLES_SHOWN)
        table = show_diff(drawn.assign(method=drawn["origin"]), found.sample, rows=len(drawn))
        words = f"The saved model does not use the rows below. They were made {_made_from(found)}."
        if parts:
            parts.append(folded("The other methods' rows", tag("p", words), table))
        else:
            parts += [tag("p", words), table]
    if parts and found.study.data.task == "entities":
        parts.insert(0, tag("p", "Each text is shown with its edits, and again with its mentions."))
    hooks = dict.fromkeys(name for result in found.comparisons for name in without_text(result))
    if hooks:
        reason = f"Left out, for acting during training and writing no text: {', '.join(hooks)}."
        parts.append(tag("p", reason))
    return tag("div", *parts) if parts else tag("p", "No method made any new rows.")


def _draw(rows: pd.DataFrame, each: int) -> pd.DataFrame:
    """So many rows of each method, at random."""
    shuffled = rows.reset_index(drop=True).sample(frac=1, random_state=0)
    return shuffled.groupby("method").head(each).sort_index()


def _made_from(found: Findings) -> str:
    """The sample, and the learner for which each method's rows were made."""
    learner_of: dict[str, str] = {}
    for result in own_first(found.comparisons, found.choice):
        for name in result.methods:
            learner_of.setdefault(name, result.settings["learner"])
    made = pd.Series(learner_of).filter(found.examples["method"].unique())
    whose = [
        f"{in_a_list(names.index.tolist())} for {plain_name(str(learner), found.study.data.task)}"
        for learner, names in made.groupby(made, sort=False)
    ]
    words = f"from a sample of {len(found.sample):,} of your rows"
    return f"{words}: {'; '.join(whose)}" if whose else words


def show_metrics(found: Findings) -> View:
    """Shows the scorecard of each method's new rows.

    :param found: A result of `run_study`.
    """
    card = found.metrics
    guide = f"Each method's rows were made {_made_from(found)}."
    if TASKS[found.study.data.task].has_labels:
        guide += (
            " Scores such as accuracy run from 0 to 1 here. They belong to a fast model trained on "
            "that small sample, so they usually lie below the scores at the top of the page. "
            "Compare them only with each other."
        )
    else:
        guide += " Metrics that need a class for each whole text have no value for spans."
    guide += " The last column counts the texts measured. All the values are in metrics.csv."
    return tag("p", guide) + show_scorecard(card)


def show_reproducing(found: Findings, out: str | None = None) -> View:
    """Shows the command and settings that make the report again, and a paragraph for a paper.

    :param found: A result of `run_study`.
    :param out: The folder in which the report is saved, if it is.
    """
    paragraph = _methods_paragraph(found)
    methods = {one.name: one for result in found.comparisons for one in result.methods.values()}
    paper = [tag("p", paragraph)]
    departures = [f"{name}: {one.differs}" for name, one in methods.items() if one.differs]
    if departures:
        paper.append(tag("h3", "Departures from the papers"))
        paper.append(bullets(departure.replace("`", "") for departure in departures))
    references = references_for(paragraph, (method.paper for method in methods.values()))
    paper += [tag("h3", "References"), bullets(references)]
    return tag(
        "div",
        tag("p", "This command makes the report again:"),
        show_command(report_command(found.study, out)),
        folded("Settings and versions", _settings(found)),
        folded("A methods paragraph, with references", *paper),
    )


def _settings(found: Findings) -> View:
    study = found.study
    models = {name for names in found.runs["models"] for name in names.split(", ")}
    models |= {arm.learner.model for arm in study.models.arms}
    versions = [f"{name} {number}" for name, number in installed_versions(_LIBRARIES).items()]
    methods = [_with_defaults(one) for r in found.comparisons for one in r.methods.values()]
    settings = {
        "report": "quick" if study.settings.quick else "full",
        "data hash": found.comparisons[0].settings["data_hash"],
        "language": NAMES.get(study.data.language, study.data.language),
        "score": score_name(study.headline),
        "variants of a row": study.design.n,
        "seed": study.design.seed,
        "methods": "; ".join(dict.fromkeys(methods)),
        "pretrained models": ", ".join(sorted(models - {""})) or "none",
        "versions": ", ".join([f"Python {platform.python_version()}", *versions]),
    }
    return bullets(f"{name}: {value}" for name, value in settings.items())


def _with_defaults(method: Method) -> str:
    if method.parts:
        return repr(method)
    settings = {**method.defaults, **method.settings}
    listed = (f"{key}={value}" for key, value in settings.items() if value is not None)
    return ", ".join([method.name, *listed])


def _cited(name: str, method: Method) -> str:
    if isinstance(method.build, ReadyRows):
        return f"{len(method.build.table):,} ready-made rows ({name})"
    return cite(name, method.paper)


def _methods_paragraph(found: Findings) -> str:
    """How the comparisons were made, in words for a paper."""
    result = found.comparisons[-1]
    design = found.study.design
    methods = {name: one for r in found.comparisons for name, one in r.methods.items()}
    cited = [_cited(name, method) for name, method in methods.items() if name not in CONTROLS]
    learners = dict.fromkeys(plan.arms[0].learner.summary for plan in found.study.methods)
    repeats = found.runs.groupby("size")["repeat"].nunique()
    samples = ", ".join(f"{size:,} rows (up to {count} repeats)" for size, count in repeats.items())
    if design.rebalance:
        arms = (
            "Each method added rows at full weight to level the classes, and was compared with "
            "class weights, beside no balancing, oversampling and undersampling."
        )
    else:
        arms = (
            f"Each rewording method made up to {design.n} variants of each row; a row and its "
            "variants shared one unit of weight, and plain duplication served as a control."
        )
    if hooks := ", ".join(without_text(result)):
        arms += f" Some acted during training and added no rows: {hooks}."
    if result.in_network:
        arms += (
            f" {', '.join(result.in_network)} trained {result.settings['network']}, and the "
            "baseline was that network, given the same updates without the method."
        )
    return (
        f"We compared {', '.join(cited) or CONTROL} with textaug-kit "
        f"{version('textaug-kit')}, in a low-resource protocol adapted from Evuru et al. 2024. "
        f"We drew stratified training samples of {samples}, the same for every method, and fitted "
        f"all augmenters on the sample alone. {arms} Every arm was tuned in the same way, with "
        f"{'; and with '.join(learners)}. We measured "
        f"{score_name(result.headline)} on {result.settings['tested_on']}, with no text or near "
        "copy on both sides. Confidence intervals on the paired gain combine the variance between "
        "repeats with a jackknife over test units, and use approximate degrees of freedom "
        "(Satterthwaite 1946). Each comparison's family-wise error rate was held at 5% by a "
        "step-down procedure (Holm 1979). We described the new texts with metrics from the "
        f"taxonomy of Amadeus and Cruz Castañeda 2024. The seed was {design.seed}."
    )
