"""A teacher's view of the vocabulary, as rows: the words that it ties most to each class."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from textaug_kit.errors import check_count, check_share
from textaug_kit.learners.catalogue import Learner
from textaug_kit.methods.auto.teacher_rows import teacher_for, wanted_classes
from textaug_kit.methods.base import Context, Maker, NewRow
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.labels import label_name
from textaug_kit.methods.runner.validation import student_for
from textaug_kit.models.encoder import unit_rows
from textaug_kit.models.lexicon.relations import lemmas
from textaug_kit.models.teacher import TEACHER, Teacher
from textaug_kit.models.vectors import encoder_vectors
from textaug_kit.words import STOP_WORDS, text_key

LEAST_A_CLASS = 10
# Obscenities and slurs, which a class such as "anger" would otherwise draw into the user's file.
_COARSE = frozenset(
    """
    arse ass asshole bastard bitch bullshit chink cock coon cripple cunt dick dike dyke fag faggot
    fuck fucked fucker fucking goddamn gypsy homo midget negro nigga nigger piss pissed prick pussy
    queer retard retarded shit shitty slut tit tramp twat whore
    """.split()
)


def usual_words(learner: Learner) -> int:
    """TF-IDF knows only the words that it is shown; an encoder needs just a few examples."""
    return 300 if learner.model else 4_000


@register(
    family="pseudo-labelling",
    paper="our own",
    kind="generate",
    tasks=("classification",),
    needs=("English", "labels", "model"),
    decides_amount=True,
)
def class_words(
    context: Context,
    teacher: str = TEACHER,
    words: int | None = None,
    weight: float = 0.06,
    learner: str | None = None,
) -> Maker:
    """Adds, as one-word rows, the words that a teacher ties most to each class."""
    check_share(weight=weight)
    total = usual_words(student_for(context, learner)) if words is None else words
    check_count("words", total)
    model = teacher_for(context, "class_words", teacher)
    ranked = telling_words(model, str(teacher), max(LEAST_A_CLASS, total // len(model.classes)))

    def make(wanted: Sequence[int]) -> Iterator[NewRow]:
        classes, taken = (
            wanted_classes(context, wanted),
            set(context.training["text"].map(text_key)),
        )
        # The teacher has found out whether the names of the classes mean anything.
        rows = [(label_name(label), label, 1.0) for label in model.classes if model.name_weight]
        rows = [row for row in rows if any(map(str.isalpha, row[0]))]
        for label, leads in zip(model.classes, ranked, strict=True):
            mean = sum(lead**2 for lead in leads.values()) / max(1, len(leads))
            rows += [(word, label, weight * lead**2 / mean) for word, lead in leads.items()]
        for text, label, share in rows:
            if label in classes and text_key(text) not in taken:
                taken.add(text_key(text))
                yield NewRow(text, changes={"label": label}, weight=min(1.0, share))

    return make


def telling_words(teacher: Teacher, model: str, count: int) -> list[dict[str, float]]:
    """For each class, up to `count` words and their lead over the next class, longest first."""
    words, vectors = _vocabulary(model)
    scores = vectors @ teacher.directions.astype(np.float32)
    scores -= scores.mean(axis=0)
    best, leads = scores.argmax(axis=1), np.diff(np.sort(scores, axis=1)[:, -2:], axis=1)[:, 0]
    order = np.argsort(-leads, kind="stable")[: np.count_nonzero(leads)]
    return [
        {words[at]: float(leads[at]) for at in order[best[order] == code][:count]}
        for code in range(len(teacher.classes))
    ]


@lru_cache(maxsize=2)
def _vocabulary(model: str) -> tuple[list[str], np.ndarray]:
    """A stop word alone means little, and it would sway every text that holds it."""
    known = encoder_vectors(model)
    rows = [
        at
        for at, word in enumerate(known.words)
        if len(word) > 2 and word not in STOP_WORDS and _COARSE.isdisjoint({word, *lemmas(word)})
    ]
    vectors = known.matrix[rows]
    return [known.words[at] for at in rows], unit_rows(vectors - vectors.mean(axis=0))
