"""What a method is given, and what it gives back."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from random import Random
from types import MappingProxyType
from typing import Any, NamedTuple

import pandas as pd
import regex

from textaug_kit.edits import Answer, Edit, Span
from textaug_kit.errors import InputError
from textaug_kit.protection import Range, merge_ranges, protected_ranges
from textaug_kit.words import Words, find_words

_END = itemgetter(1)

Veto = Callable[[str], str | None]
"""Gives the reason why a text may not be trained on, if there is one."""


@dataclass  # Not frozen, which would triple the time to make one; nothing changes it.
class Source:
    """One row, as a method sees it. All of its randomness must come from `seed`."""

    text: str
    seed: int = 0
    wanted: int = 1
    guarded: bool = True
    phrases: regex.Pattern[str] | None = None
    label: Any = None
    spans: Sequence[Span] = ()
    answers: Sequence[Answer] = ()
    question: str | None = None
    text_pair: str | None = None

    @cached_property
    def words(self) -> Words:
        return find_words(self.text)

    @cached_property
    def locked(self) -> list[Range]:
        """The stretches that must not be changed or split, in order."""
        if not self.guarded:
            return []
        ranges = protected_ranges(self.text, self.words, self.phrases)
        marked = [span[:2] for span in self.spans] + [answer[:2] for answer in self.answers]
        return merge_ranges(ranges + marked) if marked else ranges

    def is_free(self, start: int, end: int) -> bool:
        """Whether an edit here leaves all that is locked whole. Inserting beside it does."""
        index = bisect_right(self.locked, start, key=_END)
        return index == len(self.locked) or self.locked[index][0] >= end

    @cached_property
    def free(self) -> list[int]:
        """The positions in `words` of those that may be edited."""
        free: list[int] = []
        after = 0
        for start, end in self.locked:
            free += range(after, bisect_right(self.words.ends, start))
            after = bisect_left(self.words.starts, end)
        return [*free, *range(after, len(self.words.texts))]

    @cached_property
    def gaps(self) -> list[int]:
        """The positions in `words` of those before which something may be inserted."""
        return [
            at
            for at, start in enumerate(self.words.starts)
            if (start == 0 or self.text[start - 1].isspace()) and self.is_free(start, start)
        ]

    def forget_words(self) -> None:
        """Frees them. A whole batch's words would keep the garbage collector busy."""
        vars(self).pop("words", None)

    @property
    def tries(self) -> int:
        """How many candidates to draw at most, since some repeat or are rejected."""
        return 5 * self.wanted + 5

    def share(self, strength: float) -> int:
        """How many words a method of this strength touches: at least one."""
        return max(1, round(strength * len(self.words.texts)))


class Candidate(NamedTuple):
    """A possible variant. `changes` holds the columns that it sets on purpose, such as `label`."""

    edits: Sequence[Edit]
    changes: Mapping[str, Any] = MappingProxyType({})


class NewRow(NamedTuple):
    """A finished row. Without a weight, it shares one unit with its source's other variants."""

    text: str
    source_id: int | None = None
    edits: Sequence[Edit] = ()
    changes: Mapping[str, Any] = MappingProxyType({})
    weight: float | None = None


@dataclass
class Log:
    """What happened in one run of a method. The runner opens it, and returns it with the rows."""

    rejected: Counter[str] = field(default_factory=Counter)
    untouched: int = 0
    notes: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    teacher: Any = None  # the model whose guesses the new rows carry

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def ran(self, model: str) -> None:
        if model not in self.models:
            self.models.append(model)


@dataclass(frozen=True)
class Context:
    """All that a method may be fitted on: the training rows, and never the test rows."""

    training: pd.DataFrame
    seed: int = 0
    unlabelled: Sequence[str] = ()
    protect: bool | Sequence[str] = True
    log: Log = field(default_factory=Log)
    learner: str = "tfidf"  # what will be trained on the new rows
    rebalancing: bool = False
    descriptions: Mapping[Any, str] = field(default_factory=dict)  # a phrase for a class
    veto: Veto | None = None

    def labels(self, method: str) -> list[Any]:
        """Each training row's label, for a method that cannot work without them."""
        labels = self.cells("label")
        if all(label is None for label in labels):
            raise InputError(f"The method {method!r} needs a table with a label column.")
        return labels

    def cells(self, column: str) -> list[Any]:
        """A column of the training rows, with None for what is absent or blank."""
        if column not in self.training:
            return [None] * len(self.training)
        cells = self.training[column].astype(object)
        cells = cells.where(cells.notna(), None).tolist()
        return [None if isinstance(cell, str) and not cell.strip() else cell for cell in cells]


Proposer = Callable[[Sequence[Source]], Iterable[Iterable[Candidate]]]
"""Takes a batch of rows and gives each one's candidates, best first. They are read lazily."""

Maker = Callable[[Sequence[int]], Iterable[NewRow]]
"""Takes how many new rows each training row asks for, and gives finished rows."""

Draw = Callable[[Random], list[Edit]]
"""Draws the edits of one variant, or none if this draw changes nothing."""


def row_by_row(prepare: Callable[[Source], Draw | None]) -> Proposer:
    """The proposer of a method that needs no batches. `prepare` gives None if it has no edit."""

    def candidates(source: Source) -> Iterator[Candidate]:
        if draw := prepare(source):
            rng = Random(source.seed)
            for _ in range(source.tries):
                if edits := draw(rng):
                    yield Candidate(edits)

    return lambda sources: map(candidates, sources)
