"""Self-training for entities: a tagger marks the mentions of texts that have no labels.

Every text is kept: on held-out rows, keeping only the surer half gained no more.
"""

from collections.abc import Iterator, Sequence

from textaug_kit.errors import InputError, check_share
from textaug_kit.learners.catalogue import as_learner
from textaug_kit.learners.training import Training
from textaug_kit.methods.auto.teacher_rows import fresh_texts
from textaug_kit.methods.base import Context, Maker, NewRow
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.spans.mentions import FAMILY

_TEXTS_AT_ONCE = 2_000


@register(
    family=FAMILY,
    paper="our own",
    kind="generate",
    tasks=("entities",),
    needs=("spans", "model", "unlabelled"),
    decides_amount=True,
)
def pseudo_mentions(context: Context, teacher: str = "strong", weight: float = 0.3) -> Maker:
    """Trains a tagger on the labelled rows, and has it mark the unlabelled texts' mentions."""
    check_share(weight=weight)
    if "spans" not in context.training:
        raise InputError("The method 'pseudo_mentions' needs a table with a spans column.")
    texts, learner = fresh_texts(context), as_learner(teacher, "entities", context.language)
    context.log.ran(learner.model or learner.name)

    def make(wanted: Sequence[int]) -> Iterator[NewRow]:
        tagger = learner.train(context.training, Training(seed=context.seed))
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            for text, spans in zip(some, tagger.predict(some), strict=True):
                yield NewRow(text, changes={"spans": spans}, weight=weight)

    return make
