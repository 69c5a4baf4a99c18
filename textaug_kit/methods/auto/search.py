"""`auto`: chooses a recipe by validation inside the training sample, or chooses nothing."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from textaug_kit.datasets.tasks import ONE_LABEL
from textaug_kit.errors import InputError
from textaug_kit.methods.auto.recipes import Recipe, Validation, describe, menu
from textaug_kit.methods.auto.teacher_rows import MAX_LABELLED, fresh_texts, teacher_for
from textaug_kit.methods.base import Context, Maker, NewRow
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.runner.validation import labelled_rows, student_for
from textaug_kit.models.encoder import embed
from textaug_kit.models.teacher import TEACHER
from textaug_kit.seeds import random_stream

MAX_POOL = 5_000
# With a hundred rows to judge by, the best of ten recipes is mostly the luckiest.
NEEDED_LEAD = 1.5
_CHARACTERS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Choice:
    """The chosen recipe, the reasons in words, and the score of each tried (NaN: given up)."""

    recipe: Recipe
    scores: pd.Series
    notes: list[str]


@register(
    family="selection and policy search",
    paper="our own",
    kind="generate",
    tasks=ONE_LABEL,
    needs=("English", "labels", "model"),
    decides_amount=True,
)
def auto(
    context: Context, learner: str | None = None, teacher: str = TEACHER, budget: float = 600
) -> Maker:
    """Picks methods and their settings by validation, within `budget` seconds; or picks nothing."""
    if not budget > 0:
        raise InputError(f"budget is a number of seconds above 0, not {budget!r}.")
    pool = fresh_texts(context)
    if len(pool) > MAX_POOL:
        context.log.note(f"It used {MAX_POOL:,} of {len(pool):,} unlabelled texts.")
        pool = random_stream(context.seed, "pool").sample(pool, MAX_POOL)
    context = replace(context, unlabelled=pool, learner=repr(student_for(context, learner)))

    def make(wanted: Sequence[int]) -> Iterator[NewRow]:
        if not any(wanted):
            return
        deadline = time.monotonic() + budget
        choice = choose(context, max(wanted), str(teacher), lambda: time.monotonic() < deadline)
        for note in choice.notes:
            context.log.note(note)
        if not choice.scores.empty:
            teacher_for(context, "auto", teacher)  # Its own score is worth knowing either way.
        if not any(choice.recipe):
            context.log.rejected["no recipe was shown to help"] += 1
        for step in filter(None, choice.recipe):
            yield from step.rows(context, wanted)

    return make


def choose(
    context: Context, n: int = 4, teacher: str = TEACHER, in_time: Callable[[], bool] = lambda: True
) -> Choice:
    """Starts from the usual recipe if the teacher validates well, and else from nothing.

    It then varies one part at a time, and keeps a change only if that clearly validates better.
    """
    validation = Validation(context, n)
    parts = menu(context, {} if teacher == TEACHER else {"teacher": teacher})
    nothing: Recipe = (None,) * len(parts)
    late = "The time budget ran out, so another run may choose otherwise; raise budget."
    if not validation.folds:
        return Choice(nothing, pd.Series(), ["It chose nothing: too few rows to validate on."])
    if not _read_ahead(context, teacher, in_time):
        return Choice(nothing, pd.Series(), ["It chose nothing.", late])

    tried, taught = {nothing: validation.of_recipe(nothing)}, validation.of_teacher(teacher)
    is_sound = (
        validation.lead(taught, tried[nothing]) >= -1
        and validation.lead(taught, validation.of_guessing()) >= 1
    )
    best, finished = tuple(options[0] for options in parts) if is_sound else nothing, True
    if best not in tried:
        tried[best] = validation.of_recipe(best)
    changes = [(at, option) for at, options in enumerate(parts) for option in options]
    for change in [*changes, None]:
        recipe = (*best[: change[0]], change[1], *best[change[0] + 1 :]) if change else nothing
        if recipe not in tried and (finished := finished and in_time()):
            tried[recipe] = validation.of_recipe(recipe, rival=tried[best])
        if recipe in tried and validation.lead(tried[recipe], tried[best]) >= NEEDED_LEAD:
            best = recipe

    scores = {
        describe(recipe): validation.score(said) if len(said) == len(taught) else float("nan")
        for recipe, said in tried.items()
    }
    scores["the teacher itself"] = validation.score(taught)
    notes = [
        f"For the {context.learner} learner it chose {describe(best)}, of {len(tried)} recipes. "
        f"On {len(validation.gold):,} held-out rows that scored "
        f"{100 * scores[describe(best)]:.1f}, no augmentation {100 * scores['nothing']:.1f} and "
        f"the teacher itself {100 * validation.score(taught):.1f}."
    ]
    return Choice(best, pd.Series(scores), notes if finished else [*notes, late])


def _read_ahead(context: Context, teacher: str, in_time: Callable[[], bool]) -> bool:
    """Encodes the texts a few at a time, since that is most of the work and must be stoppable."""
    if "text_pair" in context.training:
        return in_time()
    texts = sorted(
        [*labelled_rows(context, "auto")["text"][:MAX_LABELLED], *context.unlabelled], key=len
    )
    parts = pd.Series(texts, dtype=object)
    for _, part in parts.groupby(parts.map(len).cumsum() // _CHARACTERS_AT_ONCE):
        if not in_time():
            return False
        embed(part.tolist(), teacher)
    return True
