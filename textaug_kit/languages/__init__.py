"""Which language a table is in, and the words of each language that the guard must know.

Each TOML file beside this one holds a language's word lists, under its ISO 639-1 code.
"""

import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import pycld2
import regex

from textaug_kit.errors import unknown
from textaug_kit.words import word_list

ENGLISH = "en"
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 40, 200
# Enough for a language without lists to win over a neighbour whose function words it shares.
DETECTOR_VOTES_PER_WORD = 0.35

_ISO_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}  # where CLD2 has a code of its own
NAMES = {
    _ISO_CODES.get(code, code): name.title()
    for name, code in pycld2.LANGUAGES
    if len(code) == 2 and name in pycld2.DETECTED_LANGUAGES
}
_SPELLING_VARIANTS = str.maketrans(
    "’ıёأإآ", "'iеااا", "\u0307\u093c" + "".join(map(chr, range(0x64B, 0x653)))
)
_KANA = regex.compile(r"[\p{Hira}\p{Kana}]")
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


class Vocabulary(NamedTuple):
    """A language's word lists, each word as `fold` spells it. Any may be empty."""

    function_words: frozenset[str]
    articles: frozenset[str]  # only where every noun has a capital
    conjunctions: frozenset[str]
    negations: frozenset[str]
    numbers: frozenset[str]
    dates: frozenset[str]
    units: frozenset[str]
    negation_phrases: tuple[tuple[str, ...], ...]
    negation_pattern: regex.Pattern[str] | None  # searched in a text, for affixes
    number_pattern: regex.Pattern[str] | None  # matches a whole folded word


def fold(word: str) -> str:
    """A word in lower case, without the differences of spelling that the lists ignore.

    >>> fold("DON’T"), fold("HİÇ")
    ("don't", 'hiç')
    """
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word).lower().translate(_SPELLING_VARIANTS)


@cache
def _files() -> dict[str, dict[str, str]]:
    found = (path for path in files(__name__).iterdir() if path.name.endswith(".toml"))
    return dict(sorted((path.name[:-5], tomllib.loads(path.read_text("utf-8"))) for path in found))


def has_lists(language: str) -> bool:
    """Whether the kit has word lists for this language."""
    return language in _files()


@cache
def vocabulary(language: str) -> Vocabulary:
    """A language's lists. One without a file gets the commonest negations of many languages.

    >>> "pas" in vocabulary("fr").negations
    True
    """
    entry = _files().get(language, _files()["other"])
    lists = {name: frozenset(fold(entry.get(name, "")).split()) for name in Vocabulary._fields[:7]}
    if not has_lists(language):  # It may be a listed language, mistaken for a close one.
        lists["negations"] = _negations()
    phrases = filter(None, map(word_list, fold(entry.get("negation_phrases", "")).split(",")))
    negation, number = (entry.get(name) for name in ("negation_pattern", "number_pattern"))
    return Vocabulary(
        **lists,
        negation_phrases=tuple(map(tuple, phrases)),
        negation_pattern=regex.compile(negation) if negation else None,
        number_pattern=regex.compile(number) if number else None,
    )


@cache
def _negations() -> frozenset[str]:
    return frozenset(fold(" ".join(one.get("negations", "") for one in _files().values())).split())


@cache
def _languages_by_word() -> dict[str, list[str]]:
    """The languages in which each word is a function word, a conjunction or a negation."""
    found = defaultdict(list)
    for language, entry in _files().items():
        names = ("function_words", "articles", "conjunctions", "negations")
        listed = "" if language == "other" else " ".join(entry.get(name, "") for name in names)
        for word in set(fold(listed).split()):
            found[word].append(language)
    return dict(found)


@cache
def own_and_other_words(language: str) -> tuple[frozenset[str], frozenset[str]]:
    """The function words of this language, and those that only others have."""
    known = _languages_by_word()
    own = frozenset(word for word, found in known.items() if language in found)
    return own, frozenset(known.keys() - own)


def _identify(text: str, expected: str) -> str:
    """The language with the most votes. CLD2 errs on a few words, so function words vote too."""
    known = _languages_by_word()
    words = word_list(text)
    # Names and jargon in Latin letters turn up in every language.
    if not text.isascii() and 3 * len(others := list(filter(_NOT_LATIN.match, words))) > len(words):
        words = others
    prose = " ".join(words)
    votes: dict[str, float] = defaultdict(float, {expected: 1.75 if prose.isascii() else 0.5})
    for word in dict.fromkeys(words):
        for language in (found := known.get(fold(word), ())):
            telling = len(word) > 2 and (len(found) == 1 or word in _negations())
            votes[language] += 2 if telling else 1
    _, _, ranked = pycld2.detect(prose, isPlainText=True, bestEffort=True)
    code = _ISO_CODES.get(ranked[0][1], ranked[0][1])
    if code in ("zh", "ja") and not _KANA.search(prose):  # Han characters alone may be either.
        code = "ja" if expected == "ja" else "zh"
    if code in NAMES:
        is_listed_rival = code != expected and has_lists(code) and len(words) > 2
        votes[code] += max(1 + is_listed_rival, DETECTOR_VOTES_PER_WORD * len(words))
    return max(votes, key=votes.__getitem__)


def detect_language(texts: str | Iterable[str]) -> str:
    """The ISO 639-1 code of the language that most of the texts are in; "en" if none shows.

    >>> detect_language(["Wo ist meine Karte?", "Das war gut."]), detect_language("book a flight")
    ('de', 'en')
    """
    rows = [texts] if isinstance(texts, str) else list(texts)
    sample = rows[:: len(rows) // SAMPLE_TEXTS + 1]
    return _identify(" ".join(text[:SAMPLE_CHARACTERS] for text in sample), ENGLISH)


def is_foreign(text: str, language: str) -> bool:
    """Whether a text is plainly in another language. A doubtful one is not.

    >>> is_foreign("Wo ist meine Karte?", "en"), is_foreign("play despacito", "en")
    (True, False)
    """
    own, others = own_and_other_words(language)
    # Function words settle most rows, in a fiftieth of the time.
    words = text.lower().split()
    ours, theirs = len(own.intersection(words)), len(others.intersection(words))
    if text.isascii() and language == ENGLISH and not theirs and (ours or len(words) < 7):
        return False
    if ours > theirs + 1:
        return False
    return _identify(text[:SAMPLE_CHARACTERS], language) != language


def as_language(language: str) -> str:
    """The ISO 639-1 code for a code, a locale or an English name.

    >>> as_language("pt-BR"), as_language("German")
    ('pt', 'de')
    """
    by_name = {name.lower(): code for code, name in NAMES.items()}
    asked = regex.split("[-_]", str(language).strip().lower())[0]
    if (code := by_name.get(asked, asked)) not in NAMES:
        raise unknown("language", language, sorted(NAMES))
    return code
