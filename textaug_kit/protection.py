"""Which words of a text a method may edit or move, and whether a rewrite kept the rest.

Only a plain word of running text may be edited. Each word and gap gets a one-letter tag, and
short patterns over the tags find the phrases that must stay whole:

    N negation     n number word   9 has a digit     D month or weekday   u unit
    f function     j conjunction   o name particle   d German article     w any other word
    C capitalised  F capitalised function word       A abbreviation       x no plain word
    h the key word of a negation of several words, such as "ruled" in "ruled out"
    c a clitic that tokenised text has parted from its word, as in "it 's"

A gap is a space, an apostrophe, a comma (a clause ends), a full stop (a sentence ends) or a
tilde (it has symbols). A locked word's tag becomes #.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import compress, count

import regex

from textaug_kit.languages import ENGLISH, fold, vocabulary
from textaug_kit.words import (
    ABBREVIATIONS,
    UNSPACED,
    clusters,
    find_words,
    locate_words,
    split_words,
)

Range = tuple[int, int]
Phrases = regex.Pattern[str] | None

NEGATIONS = vocabulary(ENGLISH).negations | {
    word.replace("'", "’") for word in vocabulary(ENGLISH).negations
}
NUMBER_WORDS = vocabulary(ENGLISH).numbers
MAX_REMEMBERED_TAGS = 200_000

_SYMBOLS_OF_UNITS = frozenset(
    "mg mcg µg μg g kg ml dl l iu mm cm km ft lb lbs oz mph kb mb gb tb hz ghz kw kwh ms min h "
    "usd eur gbp chf inr rs".split()
)
_NAME_PARTICLES = frozenset("of de da di del van von der bin al".split())
_CLITICS = "s re ve ll d m".split()

_LETTERS = rf"[\p{{L}}--{UNSPACED}][[\p{{L}}\p{{M}}\u200c\u200d]--[{UNSPACED}\p{{VS}}]]*+"
# A capital inside a word, as in "iPhone" or "getName", makes it a name or code.
_PLAIN = rf"(?!\p{{L}}*?\p{{Ll}}\p{{Lu}}){_LETTERS}(?:['’-]{_LETTERS})*+"
_OPENING, _CLOSING = r"""("'“‘„«‹¿¡""", r""".,;:!?…)"'”’“»›।॥،؛؟"""
_WIDE = "，。、！？；：（）「」『』《》“”‘’…・"  # punctuation that needs no space beside it
_is_plain = regex.compile(rf"{_PLAIN}|{UNSPACED}[{UNSPACED}\p{{M}}]*", regex.V1).fullmatch
_is_ordinary_gap = regex.compile(
    rf"[{_CLOSING}]*+\s[\s{_CLOSING}]*+[{_OPENING}]*+(?<!\s[.:;'’])|[{_WIDE}\s]*+|\s[-–—]++\s"
).fullmatch
_is_prose = regex.compile(
    rf"[{_OPENING}]*+{_PLAIN}(?:(?:[,;!?…—–]|\.\.|--)[.!?-]*+{_PLAIN})*+[{_CLOSING}—–-]*+"
    rf"|[{_OPENING}{_CLOSING}`—–&-]++",
    regex.V1,
).fullmatch
_CHUNK = regex.compile(rf"(?:[^\s{_WIDE}{UNSPACED}\p{{M}}]\p{{M}}*+|\b’\b)++", regex.V1)
_CORE = regex.compile(rf"[{_OPENING}]*+(.+?)(?:(?<![{_CLOSING}])[{_CLOSING}]*+)?")

_PLACEHOLDER = r"""
    \[[^\[\]\n]{1,80}\](?:\([^()\n]{0,200}\))?
    | \$?\{\{[^{}\n]{0,80}\}\} | \$?\{[^{}\n]{0,80}\}
    | <[/%?!|\p{L}][^<>\n]{0,200}> | &\#?\w{2,8};
    | %(?:\(\w{1,60}\)|\d\$)?[sdf]\b | \$[A-Za-z_]\w* | (?<!\w)__\w{1,60}__
"""
PLACEHOLDER = regex.compile(_PLACEHOLDER, regex.VERBOSE)
# What may hold plain words and spaces, and still is no running text.
_CODE_OR_MARKUP = regex.compile(
    r"""
    (?s: (```|~~~) .*? (?:\1|\Z) | <!-- .*? (?:-->|\Z)
       | <(code|pre|script|style|kbd)\b .*? (?:</\2>|\Z) )
    | `[^\s`][^`\n]{0,200}` | \$\$?[^\s\d$][^$\n]{0,80}(?<!\s)\$\$?      # inline code, formulas
    | (?:(?<=\n\n)(?:(?:\ {4}|\t).*+\n?)++ | (?<![^\n])(?:\$|>>>)\ .*+)  # code on its own lines
    | (?<=\w)\([^()\n]{0,200}\) | (?<==)"[^"\n]{0,200}"                  # arguments, attributes
    | (?<!\S)\S++\ (?:[-+*/!<>=:]?=|[-=]>|\|\|?|&&)\ [^\s(]++            # round an operator
    | (?<=://)[^\s，。、！？；）」]*(?<![.,;:!?)\]'"]) | [@\#]\w{1,30}  # in any script
    | """
    + _PLACEHOLDER,
    regex.VERBOSE,
)
_SIGN_OF_CODE = re.compile(r"[`~<>$(=|&/@#\[{%_\t]|    ")
_DIGITS = regex.compile(rf"(?<![[\p{{L}}\d]--{UNSPACED}])\d+(?:[.,]\d+)*", regex.V1)

# Numbers and dates with the small words between them, then their units: "half a cubic metre".
_AMOUNT = rb"[9nD](?:(?:[ ~]|[,.](?=[9D])| [fjod] | j f )[9nD])*+(?:(?:[ ~]| [fo] )u)*+"
_NAME = rb"(?:(?<=[ ,~'])[CF]|C(?= [CF]))(?: F|(?:[ ~]| o | o f )C)*+"
_PHRASE = re.compile(
    rb"(?:u |%s[ ~])?%s(?:(?<=[9n])(?:[ ~][wChc]| x))?|%s|\w[ ']c" % (_NAME, _AMOUNT, _NAME)
)
_KEPT_BY_REWRITES = re.compile(rb"[9n](?:[ ~]u)++|[nD]|(?<=[ ,])C")
_STARTS_GUARDED = re.compile(rb"[NnDh9xAc~]|[ ,'][CF]")
_NEGATION = re.compile(rb"N(?:[ ~]N)*")
# A word stays in place beside a negation, and where it is a whole clause.
_HELD_IN_PLACE = re.compile(rb"[^#N](?= N)|(?<=N )[^#N]|(?<=[,.])[^#N](?=[,.])")
_CLAUSE_END = re.compile(rb"[,.'~Nj]")


def _mask(tags: bytes) -> bytes:
    """A table for `bytes.translate` that turns these tags into 0, and all others into 1."""
    return bytes(tag not in tags for tag in range(256))


_NO_NAMES, _NO_PHRASES = bytes.maketrans(b"C", b"x"), bytes.maketrans(b"CFnDwhc", b"xxxxxxx")
_EDITABLE, _MOVABLE = _mask(b"#N"), _mask(b"#Nj")


class _Tags(dict[str, int]):
    """The tag of each word and gap of one language, worked out on first sight."""

    def __init__(self, language: str) -> None:
        self.lists = lists = vocabulary(language)
        # English turns up in every language, and its "no" and "not" are seldom anything else.
        self.negations = lists.negations | ({"not"} if language == "pt" else {"no", "not"})
        self.phrases: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for phrase in lists.negation_phrases:
            key = max(phrase, key=lambda word: (word in self.negations, self._is_rare(word)))
            self.phrases[key].append(phrase)
        classes = {
            "c": _CLITICS * (language == ENGLISH),
            "f": lists.function_words,
            "d": lists.articles,
            "o": _NAME_PARTICLES & lists.function_words | {"van", "von"},
            "u": lists.units | _SYMBOLS_OF_UNITS,
            "j": lists.conjunctions,
            "h": self.phrases,
            "D": lists.dates,
            "n": lists.numbers,
            "N": self.negations,
        }
        self.listed = {word: tag for tag, words in classes.items() for word in words}

    def _is_rare(self, word: str) -> bool:
        return word not in self.lists.function_words

    def __missing__(self, piece: str) -> int:
        if len(self) >= MAX_REMEMBERED_TAGS:
            self.clear()
        if piece.isalpha() and piece.islower() and not self.lists.number_pattern:
            tag = self.listed.get(fold(piece), "w")  # most words, and much quicker
        else:
            tag = self._word(piece) if piece[:1].isalnum() or piece[:1] == "_" else _gap(piece)
        self[piece] = code = ord(tag)
        return code

    def _word(self, word: str) -> str:
        form = fold(word)
        tag = self.listed.get(form, "w")
        if not form.isalpha():
            # "no-frills", "_not_", "screen.Not", "n'est", "shouldn't've", "twenty-one"
            parts = re.split(r"[-_.&]", form)
            parts += [form.rpartition("'")[0], form.rpartition("'")[2], form[: form.find("'") + 1]]
            tags = [tag, *(self.listed.get(part) for part in parts)]
            tag = next((strong for strong in "NnD" if strong in tags), tag)
        if tag == "N":
            return tag
        if any(map(str.isdigit, word)):
            return "9"
        if tag in "nD":
            return tag
        if (pattern := self.lists.number_pattern) and pattern.fullmatch(form):
            return "n"
        if not _is_plain(word):
            return "u" if form in ("a.m.", "p.m.") else "x"
        if not word[0].isupper() or tag == "h" or re.match(r"I(?:m|ve)?\b", word):
            return tag
        if word in ABBREVIATIONS or len(word) == 1 and tag == "w":
            return "A"
        if self.lists.articles and tag in "ud":  # German: "Der" opens a sentence, "Kilo" is a noun.
            return tag
        return "F" if tag in "fjo" else "C"


def _gap(gap: str) -> str:
    if gap in (" '", " ’"):
        return "'"
    if not _is_ordinary_gap(gap) or "\n\n " in gap or "\n\n\t" in gap:  # or indented code
        return "~"
    if regex.search(r"[\p{Sentence_Terminal}…:：\n]", gap):
        return "."
    return "," if gap.strip() else " "


_tags_of = cache(_Tags)


class Guard:
    """A text's words, and which of them may be edited.

    `locked` holds the stretches that must not be changed or split, in order; `free` holds the
    positions in `words` of the words outside them. `marked` stretches are locked too.

    >>> guard = Guard("Give Marta Quill 5 mg, but no more milk")
    >>> [guard.words.texts[at] for at in guard.free]
    ['but', 'milk']
    """

    __slots__ = ("text", "words", "tags", "locked", "free", "literals", "_kinds")

    def __init__(
        self,
        text: str,
        language: str = ENGLISH,
        phrases: Phrases = None,
        marked: Sequence[Range] = (),
        enabled: bool = True,
    ) -> None:
        pieces = split_words(text)
        self.text, self.words = text, locate_words(pieces)
        self.locked: list[Range] = []
        self.literals: list[Range] = []
        if enabled:
            known = _tags_of(language)
            pieces[0] = "\n" + pieces[0]
            pieces[-1] += "\n"
            self.tags = self._kinds = bytearray(map(known.__getitem__, pieces))
            if (
                phrases
                or marked
                or known.lists.negation_pattern
                or _STARTS_GUARDED.search(self.tags)
            ):
                self._lock(known, [*marked, *_matches(phrases, text)] if phrases else marked)
                self.free = list(compress(count(), self.tags[1::2].translate(_EDITABLE)))
                return
        else:
            self.tags = self._kinds = bytearray(b" w" * len(self.words) + b" ")
        self.free = list(range(len(pieces) // 2))

    def _lock(self, known: _Tags, marked: Sequence[Range]) -> None:
        tags, starts, ends = self.tags, self.words.starts, self.words.ends
        ranges = self._negations(known)
        if b"~" in tags or b"x" in tags or b"9" in tags or not self.text.isascii():
            self.literals = _literals(self.text)
        if not self.text.islower():
            self._settle_capitals()
        # The words of a marked span or of markup start no phrase that runs on outside it.
        for stretches, table in ((marked, _NO_NAMES), (self.literals, _NO_PHRASES)):
            for start, end in stretches:
                inside = slice(2 * bisect_right(ends, start), 2 * bisect_left(starts, end))
                tags[inside] = tags[inside].translate(table)
        for match in _PHRASE.finditer(tags):
            ranges.append((starts[match.start() // 2], ends[match.end() // 2 - 1]))
        # A word that touches a literal, as only one of an unspaced script can, is joined to it.
        for start, end in self.literals:
            first, last = bisect_left(ends, start), bisect_right(starts, end) - 1
            joined = first <= last
            ranges.append(
                (min(start, starts[first]), max(end, ends[last])) if joined else (start, end)
            )
        ranges += marked
        self.locked = merge_ranges(ranges) if len(ranges) > 1 else ranges
        self.tags = tags = tags.copy()
        for start, end in self.locked:
            for at in range(2 * bisect_right(ends, start) + 1, 2 * bisect_left(starts, end), 2):
                tags[at] = tags[at] if tags[at] == _N else _LOCKED

    def _negations(self, known: _Tags) -> list[Range]:
        """Tags every word of a negation as N, and gives where the negations stand."""
        tags, words = self.tags, self.words
        for key in re.finditer(rb"[Nh]", bytes(tags)) if b"N" in tags or b"h" in tags else ():
            at = key.start() // 2
            for phrase in known.phrases.get(form := fold(words.texts[at]), ()):
                first = at - phrase.index(form)
                inside = slice(2 * first + 1, 2 * (first + len(phrase)))
                if tuple(map(fold, words.texts[first : first + len(phrase)])) == phrase and not (
                    b"," in tags[inside] or b"." in tags[inside]
                ):
                    tags[inside.start : inside.stop : 2] = b"N" * len(phrase)
        for start, end in _matches(known.lists.negation_pattern, self.text):
            for at in range(bisect_right(words.ends, start), bisect_left(words.starts, end)):
                tags[2 * at + 1] = _N
        return [self._stretch(match) for match in _NEGATION.finditer(tags)]

    def _settle_capitals(self) -> None:
        """Leaves C, and F after a space or comma, only where the capital marks a name."""
        tags = self.tags
        capitals = tags.count(b"C") + tags.count(b"F")
        is_headline = b"w" not in tags and capitals > (4 if b"f" in tags else 3)
        if is_headline or self.text.isupper():
            tags[:] = tags.translate(bytes.maketrans(b"CFA", b"wfw"))
        else:
            tags[:] = tags.replace(b"A.", b"C ").replace(b"A", b"C").replace(b"~F", b"~f")
            if b"d" in tags:  # A German noun has a capital too, but mostly an article as well.
                tags[:] = re.sub(rb"(?:(?<=d )|(?<=d w ))C(?! C)", b"w", tags)

    def _stretch(self, match: re.Match[bytes]) -> Range:
        return self.words.starts[match.start() // 2], self.words.ends[match.end() // 2 - 1]

    def movable(self) -> list[int]:
        """The free words that may also be moved or deleted. Conjunctions may not."""
        tags = _HELD_IN_PLACE.sub(b"#", self.tags)
        return list(compress(count(), tags[1::2].translate(_MOVABLE)))

    def by_clause(self, positions: list[int]) -> list[list[int]]:
        """The positions in groups, parted at punctuation, conjunctions and negations."""
        groups, start = [], 0
        for match in _CLAUSE_END.finditer(self.tags, 1):
            groups.append(positions[start : (start := bisect_left(positions, match.end() // 2))])
        return [*groups, positions[start:]]

    def parts_negation(self, at: int) -> bool:
        """Whether the gap before this word joins a negation to its neighbour."""
        return at > 0 and self.tags[2 * at] == _SPACE and _N in self.tags[2 * at - 1 : 2 * at + 2]

    def essentials(self) -> Counter[str]:
        """What a rewrite must keep: literals, and numbers with their units, dates and names."""
        found = Counter(self.text[start:end] for start, end in self.literals)
        parts = map(self._stretch, _KEPT_BY_REWRITES.finditer(self._kinds))
        found.update("".join(fold(self.text[start:end]).split()) for start, end in parts)
        return found

    def numbers(self) -> Counter[str]:
        """The numbers, in digits or in words."""
        spelt = (self.words.texts[found.start() // 2] for found in re.finditer(b"n", self._kinds))
        return Counter([*_DIGITS.findall(self.text), *map(fold, spelt)])


_N, _LOCKED, _SPACE = b"N# "


def _matches(pattern: Phrases, text: str) -> Iterator[Range]:
    return (
        (match.span() for match in pattern.finditer(text, overlapped=True)) if pattern else iter(())
    )


def _literals(text: str) -> list[Range]:
    """Code, markup, and each run of characters between spaces that is no plain word."""
    ranges = []
    if _SIGN_OF_CODE.search(text):
        ranges += (match.span() for match in _CODE_OR_MARKUP.finditer(text) if match[0])
    for chunk in (_ODD_ASCII_CHUNK if text.isascii() else _CHUNK).finditer(text):
        if not _is_prose(chunk[0]) and (core := _CORE.fullmatch(chunk[0])):
            ranges.append((chunk.start() + core.start(1), chunk.start() + core.end(1)))
    return merge_ranges(ranges)


_ODD_ASCII_CHUNK = re.compile(r"(?<!\S)(?![A-Z]?[a-z]*+[.,?!]?(?!\S))\S+")


def phrase_pattern(phrases: Iterable[str], *, ignore_case: bool = True) -> regex.Pattern[str]:
    """Matches the phrases as whole words, however they are spaced and their accents encoded.

    >>> bool(phrase_pattern(["driver's licence"]).search("my Driver’s  licence"))
    True
    """
    # Scripts that are written without spaces have no word boundary to demand.
    letter, options = rf"[\w--{UNSPACED}]", []
    for phrase in sorted({phrase.strip() for phrase in phrases} - {""}, key=lambda p: (-len(p), p)):
        first, *_, last = [regex.match(letter, one, regex.V1) for one in clusters(phrase) * 2]
        words = ("".join(map(_spellings, clusters(word))) for word in phrase.split())
        options.append(
            f"(?<!{letter})" * bool(first) + r"\s+".join(words) + f"(?!{letter})" * bool(last)
        )
    return regex.compile("|".join(options) or "(?!)", regex.V1 | (regex.I if ignore_case else 0))


def _spellings(cluster: str) -> str:
    for alike in ("'’‘ʼ´", '"“”„', "-‐‑–"):
        if cluster in list(alike):
            return f"[{alike}]"
    forms = {cluster, *(unicodedata.normalize(form, cluster) for form in ("NFC", "NFD"))}
    return f"(?:{'|'.join(map(regex.escape, sorted(forms)))})"


def merge_ranges(ranges: Iterable[Range]) -> list[Range]:
    """The ranges in order, with those that overlap joined."""
    merged: list[Range] = []
    for start, end in sorted(ranges):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def protected_ranges(text: str, language: str = ENGLISH, phrases: Phrases = None) -> list[Range]:
    """Where the guarded parts of a text stand.

    >>> text = "It's not $9.99, see https://example.com."
    >>> [text[start:end] for start, end in protected_ranges(text)]
    ['not', '$9.99', 'https://example.com']
    """
    return Guard(text, language, phrases).locked


def count_negations(text: str, language: str = ENGLISH) -> int:
    """How many negations the text has. "No longer" is one, and so is "wo n't"."""
    return _count_negations(Guard(text, language))


def _count_negations(guard: Guard) -> int:
    return len(_NEGATION.findall(guard.tags))


def may_change_meaning(new: str, language: str) -> bool:
    """Whether these words, put in among free words, could add a negation or a number."""
    known = _tags_of(language)
    if (pattern := known.lists.negation_pattern) and pattern.search(new):
        return True
    if new.isalpha() and language == ENGLISH:  # A typo need not be tagged and remembered.
        return known.listed.get(new.lower(), "w") in "Nnh"
    tags = {chr(known[word]) for word in find_words(new).texts}
    return not tags.isdisjoint("Nnh") or bool(regex.search(r"\b\d+\b", new))


def meaning_change(
    source: str, text: str, language: str = ENGLISH, phrases: Phrases = None
) -> str | None:
    """Why a rewritten text no longer says what its source did, or None if nothing shows that.

    >>> [meaning_change("Not 5 kg", text) for text in ("5 kg? Never", "5 kg", "Not 5 g")]
    [None, 'changed a negation', 'lost protected text']
    """
    old, new = Guard(source, language), Guard(text, language)
    if _count_negations(old) != _count_negations(new):
        return "changed a negation"
    squeezed = "".join(fold(text).split())
    numbers, new_numbers = old.numbers(), new.numbers()
    if (
        numbers - new_numbers
        or PLACEHOLDER.findall(source) != PLACEHOLDER.findall(text)
        or (phrases and Counter(phrases.findall(source)) - Counter(phrases.findall(text)))
        # A name may move to the start of a sentence, where its capital no longer marks it.
        or any(
            max(text.count(part), squeezed.count(part) * part.islower()) < missing
            for part, missing in (old.essentials() - new.essentials()).items()
        )
    ):
        return "lost protected text"
    return "added a number" if new_numbers.keys() - numbers.keys() else None


def keeps_protected(source: str, text: str, phrases: Phrases = None) -> bool:
    """Whether `meaning_change` finds nothing lost."""
    return meaning_change(source, text, ENGLISH, phrases) != "lost protected text"
