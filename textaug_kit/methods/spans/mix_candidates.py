"""The stretches of a text that can be cut out whole: runs of words, and dependency subtrees."""

from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import regex

from textaug_kit.methods.base import Source
from textaug_kit.models.parsing import parse
from textaug_kit.words import STOP_WORDS

# What may stand between a piece's words. It never holds half a bracket, or a sentence's end.
_INNER_GAP = regex.compile(r"[ ,'’-]*")
_SENTENCE_GAP = regex.compile(r"[.!?…\n]")


class Piece(NamedTuple):
    """`source.words[first:last]`. Pieces of one `kind` may take each other's place."""

    first: int
    last: int
    kind: Hashable

    def place(self, source: Source) -> tuple[int, int]:
        """Its start and end in characters."""
        return source.words[self.first].start, source.words[self.last - 1].end


def find_runs(sources: Sequence[Source], strength: float) -> list[list[Piece]]:
    """Each text's runs of this share of its words, within one sentence.

    Where none is that long, those at least half as long as the longest serve.

    >>> find_runs([Source("it was not very good")], 0.4)
    [[Piece(first=0, last=2, kind=None), Piece(first=3, last=5, kind=None)]]
    """
    found = []
    for source in sources:
        count, fits = len(source.words), _can_cut(source)
        # Each word's longest run, from the right so that one pass finds them all.
        reach = [0] * (count + 1)
        for at in reversed(range(count)):
            joins = reach[at + 1] and fits(at, at + 2)
            reach[at] = reach[at + 1] + 1 if joins else int(fits(at, at + 1))
        starts = [at for at in range(count) if reach[at]]
        size, longest = source.share(strength), max((reach[at] for at in starts), default=0)
        starts = [at for at in starts if reach[at] >= (size if size <= longest else longest / 2)]
        found.append([Piece(at, at + min(size, reach[at]), None) for at in starts])
    return found


def find_subtrees(sources: Sequence[Source], strength: float) -> list[list[Piece]]:
    """Each text's subtrees that cover from a third of this share of its words up to all of it.

    Where none is that long, the longest serve. A subtree of stop words alone does not count.
    """
    found = []
    for source, doc in zip(sources, parse(source.text for source in sources), strict=True):
        firsts = {word.start: at for at, word in enumerate(source.words)}
        lasts = {word.end: at + 1 for at, word in enumerate(source.words)}
        most, fits, pieces = source.share(strength), _can_cut(source), []
        for token in doc:
            left, right = token.left_edge, token.right_edge
            first, last = firsts.get(left.idx), lasts.get(right.idx + len(right))
            if (
                first is not None
                and last is not None
                and 0 < last - first <= most
                and fits(first, last)
                and _stands_alone(token)
                and any(word.text.lower() not in STOP_WORDS for word in source.words[first:last])
            ):
                pieces.append(Piece(first, last, (token.dep_, token.tag_)))
        longest = max((piece.last - piece.first for piece in pieces), default=0)
        least = min(longest, strength * len(source.words) / 3)
        found.append([piece for piece in pieces if piece.last - piece.first >= least])
    return found


def opens_sentence(source: Source, at: int) -> bool:
    """Whether the word at this position is the first of its sentence or line."""
    words = source.words
    return not at or bool(_SENTENCE_GAP.search(source.text, words[at - 1].end, words[at].start))


def _can_cut(source: Source) -> Callable[[int, int], bool]:
    """Tells whether `words[first:last]` are one clean stretch with nothing protected in it."""
    words = source.words
    gaps = (_INNER_GAP.fullmatch(source.text, a.end, b.start) for a, b in pairwise(words))
    breaks = list(accumulate((not gap for gap in gaps), initial=0))
    return lambda first, last: (
        breaks[first] == breaks[last - 1]
        and source.is_free(words[first].start, words[last - 1].end)
    )


def _stands_alone(token: Any) -> bool:
    """Not so a subtree with a gap, half a name, or a modifier that runs on past its head."""
    return (
        sum(1 for _ in token.subtree) == token.right_edge.i - token.left_edge.i + 1
        and (token.dep_, token.pos_) != ("compound", "PROPN")
        and (token.dep_ != "amod" or token == token.right_edge)
    )
