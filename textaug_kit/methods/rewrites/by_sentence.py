"""What whole-text rewrites share: working sentence by sentence, and checking each result."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from textaug_kit.edits import Edit, diff_edits
from textaug_kit.errors import check_between
from textaug_kit.methods.base import Candidate, Context, Proposer, Source
from textaug_kit.methods.rewrites.match_style import as_prose, tidy, wording
from textaug_kit.methods.substitution.allowed_words import is_english
from textaug_kit.models.encoder import ENCODER, embed
from textaug_kit.models.lexicon.relations import antonyms, is_word
from textaug_kit.models.runtime.batching import windows
from textaug_kit.protection import Range, count_negations, keeps_protected
from textaug_kit.words import find_sentences, word_list

MAX_WORDS = 60  # Small models drop clauses from longer sentences.
COPY = "same as the source or another variant"
# What a rewrite must carry over although it is no English word: emoji and other scripts.
_RARE = regex.compile(r"[\p{So}[\p{L}--\p{Latin}]]", regex.V1)


class Sentence(NamedTuple):
    """A stretch of a source that is rewritten on its own."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def protected(self) -> list[str]:
        """The locked strings and labelled spans within it."""
        source, locked = self.source, self.source.locked
        ranges = locked[bisect_left(locked, (self.start,)) : bisect_left(locked, (self.end,))]
        ranges += [(span.start, span.end) for span in source.spans] + [*source.answers]
        return [
            source.text[low:high] for low, high in ranges if self.start <= low < high <= self.end
        ]


Rewrite = Callable[[Sequence[Sentence]], list[list[str]]]
"""Gives each sentence's raw rewrites, best first."""


def sentence_by_sentence(
    context: Context, rewrite: Rewrite, strength: float, similarity: float, encoder: str = ENCODER
) -> Proposer:
    """A proposer that rewrites a share of the sentences. One with no sound rewrite stays."""
    check_between(0, 1, similarity=similarity)

    def propose(sources: Sequence[Source]) -> Iterator[Iterator[Candidate]]:
        chosen = [choose_sentences(source, strength) for source in sources]
        sentences = [sentence for group in chosen for sentence in group]
        options = [
            _sound(sentence, texts, context.log.rejected)
            for sentence, texts in zip(sentences, rewrite(sentences), strict=True)
        ]
        if similarity and any(options):
            context.log.ran(encoder)
            options = _similar(sentences, options, similarity, encoder, context.log.rejected)
        remaining = iter(options)
        for group in chosen:
            yield _assemble([(sentence, next(remaining)) for sentence in group])

    return propose


def choose_sentences(source: Source, strength: float) -> list[Sentence]:
    """A share of the sentences, in order. A long one counts as several."""
    ranges: list[Range] = []
    for start, end in (
        piece for whole in find_sentences(source.text) for piece in _cut(source, *whole)
    ):
        if ranges and not source.is_free(start, start):  # A span runs across the break.
            start = ranges.pop()[0]
        ranges.append((start, end))
    sentences = [Sentence(source, *at) for at in ranges]
    sentences = [one for one in sentences if any(map(str.isalpha, one.text))]
    count = min(len(sentences), max(1, round(strength * len(sentences))))
    return sorted(Random(source.seed).sample(sentences, count), key=lambda one: one.start)


def _cut(source: Source, start: int, end: int) -> list[Range]:
    chunks = [found.span() for found in regex.finditer(r"\S+", source.text, pos=start, endpos=end)]
    if len(chunks) <= MAX_WORDS:
        return [(start, end)]
    return [(chunks[low][0], chunks[high - 1][1]) for low, high in windows(len(chunks), MAX_WORDS)]


def _sound(sentence: Sentence, texts: Sequence[str], rejected: Counter[str]) -> list[str]:
    kept, seen, protected = [], {wording(sentence.text)}, sentence.protected
    for raw in texts:
        text = tidy(raw, sentence.text, protected)
        if reason := COPY if wording(text) in seen else _fault(sentence, protected, text):
            rejected[reason] += 1
        else:
            seen.add(wording(text))
            kept.append(text)
    return kept


def _fault(sentence: Sentence, protected: Sequence[str], text: str) -> str | None:
    source, before = sentence.source, sentence.text
    old, new = word_list(as_prose(before)), word_list(as_prose(text))
    if not new or not 0.7 * len(old) - 1 <= len(new) <= 1.4 * len(old) + 1.5:
        return "too long or too short"
    if set(_RARE.findall(before)) - set(text) and is_mostly_latin(before):
        return "lost characters"
    if repeats(new) > repeats(old):
        return "repeats itself"
    added, lost = set(new) - set(old), set(old) - set(new)
    if any(added & antonyms(word) for word in lost):
        return "turned a word into its opposite"
    if _misspells(lost, added) and is_english(Source(before)):
        return "misspelt a name"
    # The runner checks the whole text too, where one bad sentence would spoil all the others.
    if source.guarded:
        if count_negations(text) != count_negations(before):
            return "changed a negation"
        lowered = text.lower()
        if not keeps_protected(before, text, source.phrases) or not all(
            part.lower() in lowered for part in protected
        ):
            return "lost protected text"
        if set(regex.findall(r"\d+", text)) - set(regex.findall(r"\d+", before)):
            return "added a number"
    return None


def _misspells(lost: set[str], added: set[str]) -> bool:
    """Whether a word that the lexicon lacks gave way to a like one that it also lacks."""
    before, after = (
        [word for word in words if len(word) > 3 and word.isalpha() and not is_word(word)]
        for words in (lost, added)
    )
    return any(Indel.normalized_similarity(old, new) >= 0.7 for old in before for new in after)


def is_mostly_latin(text: str) -> bool:
    """Whether most of the text's letters are of the Latin script.

    >>> is_mostly_latin("The sign says 猫"), is_mostly_latin("明日は雨です")
    (True, False)
    """
    return 2 * len(regex.findall(r"\p{Latin}", text)) > sum(map(str.isalpha, text))


def repeats(words: Sequence[str]) -> int:
    """How often a word follows itself, or a run of three words recurs: a decoder's stutter.

    >>> repeats("add my new song to my new song".split())
    1
    """
    runs = list(zip(words, words[1:], words[2:], strict=False))
    return len(runs) - len(set(runs)) + sum(left == right for left, right in pairwise(words))


def _similar(
    sentences: Sequence[Sentence],
    options: Sequence[list[str]],
    least: float,
    encoder: str,
    rejected: Counter[str],
) -> list[list[str]]:
    groups = [
        [one.text, *texts] if texts else [] for one, texts in zip(sentences, options, strict=True)
    ]
    vectors = iter(embed([text for group in groups for text in group], encoder))
    kept = []
    for texts in options:
        origin = next(vectors) if texts else None
        kept.append([text for text in texts if next(vectors) @ origin >= least])
        if len(kept[-1]) < len(texts):
            rejected["drifted in meaning"] += len(texts) - len(kept[-1])
    return kept


def _assemble(rewrites: Sequence[tuple[Sentence, list[str]]]) -> Iterator[Candidate]:
    """The k-th variant takes each sentence's k-th rewrite, going round where there are fewer."""
    for rank in range(max((len(texts) for _, texts in rewrites), default=0)):
        yield Candidate(
            [
                Edit(sentence.start + start, sentence.start + end, new)
                for sentence, texts in rewrites
                if texts
                for start, end, new in diff_edits(sentence.text, texts[rank % len(texts)])
            ]
        )
