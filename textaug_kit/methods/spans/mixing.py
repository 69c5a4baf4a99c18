"""Puts a piece of one text, the donor, into another, and mixes their labels to match."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

import numpy as np

from textaug_kit.errors import unknown
from textaug_kit.methods.base import Candidate, Context, Proposer, Source
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.replacing import replace_ranges
from textaug_kit.methods.runner.rows import read_sources
from textaug_kit.methods.runner.validation import fit_student, labelled_rows
from textaug_kit.methods.spans.mix_candidates import Piece, find_runs, find_subtrees, opens_sentence
from textaug_kit.metrics.importance import soft_label, word_importances
from textaug_kit.models.parsing import PARSER
from textaug_kit.seeds import random_stream

MAX_DONORS = 2_000
WINDOW = 60  # words whose importance is judged together, since the cost grows with its square

Weigh = Callable[[Sequence[Source]], list[np.ndarray]]

mixer = partial(
    register,
    family="span mixing",
    tasks=("classification",),
    changes=("label", "soft_label", "mixed_with"),
)


@mixer(
    paper="our own; importance labels after Kwon and Lee 2022",
    needs=("labels",),
    differs="Importance is by occlusion under a TF-IDF classifier, and the label rule is ours.",
)
def span_mix(
    context: Context, strength: float = 0.3, weigh: str = "length", same_class: bool = False
) -> Proposer:
    """Replaces a run of words with a run from another text, and mixes the two labels."""
    return _mix(context, "span_mix", partial(find_runs, strength=strength), weigh, same_class)


@mixer(
    paper="after Zhang et al. 2022 (TreeMix)",
    needs=("English", "labels", "spaCy"),
    differs="Dependency subtrees stand in for constituents, and the two must have the same "
    "relation and tag. The label may also be weighed by word importance.",
)
def subtree_mix(
    context: Context, strength: float = 0.3, weigh: str = "length", same_class: bool = False
) -> Proposer:
    """Replaces a phrase with one of the same role from another text, and mixes the two labels."""
    context.log.ran(PARSER)
    find = partial(find_subtrees, strength=strength)
    return _mix(context, "subtree_mix", find, weigh, same_class)


def _mix(
    context: Context,
    method: str,
    find: Callable[[Sequence[Source]], list[list[Piece]]],
    weigh: str,
    same_class: bool,
) -> Proposer:
    if weigh not in ("length", "importance"):
        raise unknown("way to weigh labels:", weigh, ("length", "importance"))
    weights_of = _by_length if weigh == "length" else _by_importance(context, method)
    donors = _read_donors(context, method)
    texts = list(donors.values())
    donor_weights = dict(zip(donors, weights_of(texts), strict=True))
    names = {
        w.text for text in texts for at, w in enumerate(text.words) if not opens_sentence(text, at)
    }

    def key(source: Source, piece: Piece) -> Hashable:
        return piece.kind, source.label if same_class else None

    pools: defaultdict[Hashable, list[tuple[int, Piece]]] = defaultdict(list)
    for (row, donor), pieces in zip(donors.items(), find(texts), strict=True):
        for piece in pieces:
            pools[key(donor, piece)].append((row, piece))

    def candidates(source: Source, pieces: list[Piece], own: np.ndarray) -> Iterator[Candidate]:
        rng, pieces = Random(source.seed), [p for p in pieces if key(source, p) in pools]
        for _ in range(source.tries if pieces and source.label is not None else 0):
            old = rng.choice(pieces)
            row, new = rng.choice(pools[key(source, old)])
            if (donor := donors[row]).text == source.text:
                continue
            if (
                new.kind is None
            ):  # A run may end anywhere, so a long text need not swamp a short one.
                new = new._replace(last=min(new.last, new.first + old.last - old.first))
            kept = np.delete(own, slice(old.first, old.last)).tolist()
            inserted = donor_weights[row][new.first : new.last].tolist()
            shares = soft_label(source.label, kept, donor.label, inserted)
            changes: dict[str, Any] = {
                "soft_label": {label: share for label, share in shares.items() if share},
                "mixed_with": row,
            }
            if shares[source.label] < 0.5:  # For tools that read `label` alone.
                changes["label"] = donor.label
            words = _recased(source, old, donor, new, names)
            yield Candidate(replace_ranges(source, {old.place(source): words}), changes)

    return lambda sources: map(candidates, sources, find(sources), weights_of(sources))


def _read_donors(context: Context, method: str) -> dict[int, Source]:
    rows = [row for row, label in enumerate(context.labels(method)) if label is not None]
    if len(rows) > MAX_DONORS:
        context.log.note(f"Donors are a sample of {MAX_DONORS:,} of the {len(rows):,} rows.")
        rows = random_stream(context.seed, "donors").sample(rows, MAX_DONORS)
    return dict(read_sources(context, np.bincount(rows, minlength=len(context.training)).tolist()))


def _recased(source: Source, old: Piece, donor: Source, new: Piece, names: set[str]) -> str:
    """The donor's words. A capital that only marked the start of a sentence stays behind."""
    words, first = donor.text[slice(*new.place(donor))], donor.words[new.first].text
    if opens_sentence(source, old.first) and source.words[old.first].text[0].isupper():
        return words[0].upper() + words[1:]
    is_name = first in names or first[1:] != first[1:].lower() or first[:2] in ("I", "I'", "I’")
    return words if is_name else words[0].lower() + words[1:]


def _by_length(sources: Sequence[Source]) -> list[np.ndarray]:
    return [np.ones(len(source.words)) for source in sources]


def _by_importance(context: Context, method: str) -> Weigh:
    judge = fit_student(labelled_rows(context, method), "tfidf")

    def weigh(sources: Sequence[Source]) -> list[np.ndarray]:
        weights = _by_length(sources)
        windows = [
            (source, weights[at][first : first + WINDOW], source.words[first : first + WINDOW])
            for at, source in enumerate(sources)
            if source.label in judge.classes
            for first in range(0, len(source.words), WINDOW)
        ]
        texts = [source.text[words[0].start : words[-1].end] for source, _, words in windows]
        labels = [source.label for source, _, _ in windows]
        found = word_importances(texts, labels, judge.predict_proba, judge.classes)
        for (source, view, words), importance in zip(windows, found, strict=True):
            view[:] = importance * len(words) / len(source.words)
        return weights

    return weigh
