"""Labels from a teacher, for real texts that have none and for new pairings of known texts."""

from collections.abc import Iterator, Sequence

import numpy as np

from textaug_kit.errors import InputError, check_share
from textaug_kit.methods.auto.teacher_rows import (
    fresh_texts,
    surest_rows,
    teacher_for,
    wanted_classes,
)
from textaug_kit.methods.base import Context, Maker, NewRow
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.runner.validation import labelled_rows
from textaug_kit.models.linear import tfidf_features
from textaug_kit.models.pairs import either_way, join_pair, join_pairs
from textaug_kit.models.teacher import TEACHER
from textaug_kit.seeds import random_stream

_PARTNERS = 2_000  # texts among which a text's partners are sought
_ROWS_AT_ONCE = 1_000


@register(
    family="pseudo-labelling",
    paper="our own",
    kind="generate",
    tasks=("classification",),
    needs=("English", "labels", "model", "unlabelled"),
    decides_amount=True,
)
def pseudo_label(
    context: Context,
    teacher: str = TEACHER,
    rounds: int = 3,
    keep: float = 1.0,
    weight: float = 0.3,
) -> Maker:
    """Has a teacher label the unlabelled texts, and keeps the surest share of each class."""
    check_share(keep=keep, weight=weight)
    texts, model = fresh_texts(context), teacher_for(context, "pseudo_label", teacher, rounds)

    def make(wanted: Sequence[int]) -> Iterator[NewRow]:
        if classes := wanted_classes(context, wanted):
            drafts, chances = [{"text": text} for text in texts], model.predict_proba(texts)
            yield from surest_rows(context, model, drafts, chances, classes, keep, weight)
            if unsure := context.log.rejected["the teacher was unsure"]:
                context.log.note(f"Texts left out as the teacher was least sure: {unsure:,}.")

    return make


@register(
    family="pseudo-labelling",
    paper="after Thakur et al. 2021 (Augmented SBERT)",
    kind="generate",
    tasks=("pairs",),
    needs=("English", "labels", "model"),
    differs="A stand-in for silver labels from a cross-encoder: the teacher is linear, and "
    "compares the two texts' vectors and words. Labels are classes, not scores.",
)
def silver_pairs(
    context: Context, teacher: str = TEACHER, keep: float = 0.9, weight: float = 0.1
) -> Maker:
    """Pairs each first text with other rows' second texts, and has a teacher label the pairs."""
    check_share(keep=keep, weight=weight)
    model, table = teacher_for(context, "silver_pairs", teacher), context.training
    seconds = labelled_rows(context, "silver_pairs")["text_pair"].tolist() + fresh_texts(context)
    seconds = [text for text in dict.fromkeys(seconds) if isinstance(text, str) and text.strip()]
    if not seconds:
        raise InputError("silver_pairs needs sentence pairs, but the text_pair column is empty.")
    rng = random_stream(context.seed, "silver_pairs")
    seconds = rng.sample(seconds, min(len(seconds), _PARTNERS))
    encode, partners = tfidf_features(seconds, np.ones(len(seconds)))

    def drafts(wanted: Sequence[int]) -> Iterator[dict[str, str]]:
        firsts = table["text"].tolist()
        taken = set(map(either_way, join_pairs(table)["text"]))
        for start in range(0, len(firsts), _ROWS_AT_ONCE):
            batch = firsts[start : start + _ROWS_AT_ONCE]
            likeness = (encode(batch) @ partners.T).toarray()
            for first, row, count in zip(batch, likeness, wanted[start:], strict=False):
                # Random partners are nearly all unrelated, so every other one is a near neighbour.
                reach = min(len(seconds), 2 * count + 2)
                near, far = np.argsort(-row, kind="stable")[:reach], rng.sample(seconds, reach)
                for both in zip((seconds[at] for at in near), far, strict=True):
                    for second in both:
                        key = either_way(join_pair(first, second))
                        if count and len(key) == 2 and key not in taken and first.strip():
                            taken.add(key)
                            count -= 1
                            yield {"text": first, "text_pair": second}

    def make(wanted: Sequence[int]) -> Iterator[NewRow]:
        pairs, classes = list(drafts(wanted)), wanted_classes(context, wanted)
        chances = model.predict_proba(join_pair(*pair.values()) for pair in pairs)
        return surest_rows(context, model, pairs, chances, classes, keep, weight)

    return make
