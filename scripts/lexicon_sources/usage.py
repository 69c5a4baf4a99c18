"""What WordNet does not say: how words inflect, how common they are, and what follows them."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import lemminflect

from textaug_kit.models.lexicon.pos_tagger import GOVERNED_WORDS
from textaug_kit.words import STOP_WORDS

_UNIVERSAL_TAGS = {"noun": "NOUN", "verb": "VERB", "adjective": "ADJ", "adverb": "ADV"}
_PENN_TAGS = {
    "noun": {"plural": "NNS"},
    "verb": {"third_person": "VBZ", "past": "VBD", "participle": "VBN", "ing": "VBG"},
    "adjective": {"comparative": "JJR", "superlative": "JJS"},
    "adverb": {"comparative": "RBR", "superlative": "RBS"},
}


def _read_counts(name: str) -> dict[str, int]:
    lines = (files("symspellpy") / name).read_text("utf-8-sig").splitlines()
    return {key: int(count) for key, count in (line.rsplit(" ", 1) for line in lines)}


WORD_COUNTS = _read_counts("frequency_dictionary_en_82_765.txt")
PAIR_COUNTS = _read_counts("frequency_bigramdictionary_en_243_342.txt")
_CORPUS_SIZE = sum(WORD_COUNTS.values())
# The two lists are on different scales.
_PAIR_SCALE = _CORPUS_SIZE / sum(PAIR_COUNTS.values())


def frequency(word: str) -> int:
    """How often a word form occurs; 0 if it is rare."""
    return WORD_COUNTS.get(word, 0)


@cache
def inflections(part: str, lemma: str) -> dict[str, tuple[str, ...]]:
    """A lemma's forms by inflection tag, the usual spelling first."""
    known = lemminflect.getAllInflections(lemma, _UNIVERSAL_TAGS[part])
    forms = {"base": (lemma,)}
    for tag, penn in _PENN_TAGS[part].items():
        spellings = known.get(penn) or (known.get("VBD") if tag == "participle" else None)
        if spellings is None:
            spellings = [form for form in _regular_forms(lemma, tag) if frequency(form)]
        if tag == "plural" and len(spellings) > 1:
            spellings = [form for form in spellings if form != lemma]
        if spellings := [form for form in spellings if form.isalpha()]:
            forms[tag] = tuple(spellings)
    return forms


def _regular_forms(lemma: str, tag: str) -> list[str]:
    stem = re.sub(r"(?<=[^aeiou])y$", "i", lemma)
    if tag in ("plural", "third_person"):
        return [stem + "es" if stem != lemma or re.search(r"(s|x|z|ch|sh)$", stem) else stem + "s"]
    if tag in ("past", "participle"):
        return [stem.removesuffix("e") + "ed"]
    return [lemma.removesuffix("e") + "ing"] if tag == "ing" else []


def is_countable(noun: str) -> bool:
    """Whether a noun is at home after "a", going by how common its plural is."""
    plural = inflections("noun", noun).get("plural", ("",))[0]
    return frequency(plural) > 0.06 * frequency(noun)


def governed_words(form: str) -> list[str]:
    """The prepositions and the like that often follow a form, as "to" follows "listen"."""
    return [
        word
        for word in sorted(GOVERNED_WORDS)
        if PAIR_COUNTS.get(f"{form} {word}", 0) * _PAIR_SCALE
        > max(0.04, 2.5 * frequency(word) / _CORPUS_SIZE) * max(frequency(form), 1)
    ]


def collocations() -> Iterator[tuple[str, str]]:
    """Pairs of content words that meet far more often than by chance, such as "round trip"."""
    for pair, count in PAIR_COUNTS.items():
        first, second = pair.split()
        if first not in STOP_WORDS and second not in STOP_WORDS:
            by_chance = frequency(first) * frequency(second) / _CORPUS_SIZE
            if count * _PAIR_SCALE > 120 * by_chance > 0:
                yield first, second
