"""Which words a model's suggestion may replace, and which suggestions may stand."""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import regex

from textaug_kit.edits import Edit
from textaug_kit.methods.base import Source
from textaug_kit.methods.replacing import replace_words
from textaug_kit.models.lexicon.entries import look_up
from textaug_kit.models.lexicon.pos_tagger import PARTICLES, context, likely_readings
from textaug_kit.models.lexicon.relations import antonyms, is_headline, is_name, is_word, lemmas
from textaug_kit.protection import NEGATIONS, NUMBER_WORDS
from textaug_kit.words import STOP_WORDS, match_case

_QUANTITIES = frozenset(
    "first second third fourth fifth sixth seventh eighth ninth tenth half twice hundreds "
    "eleventh twelfth thousands millions billions dozens less least many several".split()
)
_BARRED = STOP_WORDS | NEGATIONS | NUMBER_WORDS | PARTICLES | _QUANTITIES
_BARRED |= {"like", "let", "past", "near", "plus", "well"}  # mostly grammar, whatever WordNet says
_GERMAN_GRAMMAR = frozenset(
    """
    aber alle als auch auf aus bei beim bis das dass dem den denn der dich diese diesem diesen
    dieser dieses doch durch ein eine einem einen einer eines für gegen gewesen habe haben hatte
    hatten ich ihre ihrem ihren ihrer ist kann können konnte mich mit muss müssen nach nicht noch
    nur oder schon seien sein seine seinem seinen seiner seit sich sie sind soll sollen sollte sowie
    über und unter vom von vor waren wegen weil wenn werde werden wie wir wird worden wurde wurden
    zum zur zwischen eins zwei drei vier fünf sechs sieben acht neun zehn zwölf zwanzig hundert
    tausend millionen milliarde milliarden
    """.split()
)
_BARRED |= _GERMAN_GRAMMAR
# A masked model finds these alike, and the lexicon lists few of them as each other's antonyms.
_PRAISE = frozenset(
    """
    admirable amazing awesome beautiful beautifully best better brilliant brilliantly charming
    clever compelling delicious delightful enjoyable entertaining excellent exceptional exciting
    fabulous fantastic fascinating fine finest friendly fun funny glad good gorgeous great greatest
    happy helpful impressive incredible interesting lovely magnificent marvellous marvelous
    masterpiece nice outstanding perfect perfectly pleasant pleased remarkable satisfying splendid
    stunning superb terrific triumph wonderful wonderfully
    """.split()
)
_BLAME = frozenset(
    """
    annoying appalling awful bad badly bland boring clumsy disappointed disappointing disaster
    disastrous disgusting dismal dreadful dull dumb failure horrible horribly lame lousy mediocre
    mess miserable nasty pathetic pointless poor poorly ridiculous rotten rude sloppy stupid tedious
    terrible tiresome ugly unhappy unpleasant useless weak worse worst worthless
    """.split()
)
# Without spaces, what looks like one word is a whole clause.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")
# In a language that we have no stop list for, short words stand in for one.
_SHORTEST_FOREIGN_WORD = 4


class Role(NamedTuple):
    """A word as it stands in its text. Outside English, its class is unknown and left empty."""

    word: str
    part: str = ""
    tag: str = ""


def is_english(source: Source) -> bool:
    """Whether the lexicon knows enough of the words, allowing for names."""
    words = [word.text.lower() for word in source.words if word.text.isalpha()]
    german = sum(word in _GERMAN_GRAMMAR for word in words)
    # German shares so many spellings with English that its own small words must tell.
    if german >= max(1, sum(word in STOP_WORDS for word in words)):
        return False
    return sum(map(is_word, words)) >= 0.4 * len(words)


def open_words(source: Source, english: bool) -> dict[int, Role]:
    """The free content words by position. In English, names and unknown words are left out.

    So is the word after a protected number, which is mostly its unit.
    """
    text, words = source.text, source.words
    counted = {
        at + 1
        for at in set(range(len(words) - 1)).difference(source.free)
        if (words[at].text[-1].isdigit() or words[at].text.lower() in NUMBER_WORDS)
        and text[words[at].end : words[at + 1].start].isspace()
    }
    free = {
        at: word
        for at in source.free
        if (word := words[at].text).isalpha() and word.lower() not in _BARRED and at not in counted
    }
    if not english:
        return {at: Role(word) for at, word in free.items() if _is_foreign_content(word)}
    capitals_mark_names = not text.islower() and not is_headline(words)
    roles = {}
    for at, word in free.items():
        named = capitals_mark_names and is_name(text, words, at)
        if len(word) > 2 and is_word(word) and not named:
            reading = likely_readings(word.lower(), *context(text, words, at))[0]
            roles[at] = Role(word.lower(), reading.part, reading.tag)
    return roles


@lru_cache(maxsize=1 << 17)
def suits(new: str, role: Role) -> bool:
    """Whether a word may take this role: the same class, and not an opposite or the same word.

    >>> [suits(word, Role("good", "adjective", "base")) for word in ("fine", "bad", "finest")]
    [True, False, False]
    """
    form, old = new.lower(), role.word.lower()
    if form == old or form in _BARRED or not form.isalpha():
        return False
    if not role.part:
        same_stem = form.startswith(old[:-1]) or old.startswith(form[:-1])
        # With no lexicon, the last letter stands in for the inflection of a verb or adjective.
        agrees = _script(new) == _script(old) and (form[-1] == old[-1] or not role.word.islower())
        return _is_foreign_content(new) and agrees and not same_stem
    return (
        (role.part, role.tag) in usual_classes(form)
        and form not in antonyms(old)
        and (_PRAISE.isdisjoint((form, old)) or _BLAME.isdisjoint((form, old)))
        and lemmas(form).isdisjoint(lemmas(old))
    )


@lru_cache(maxsize=1 << 16)
def usual_classes(form: str) -> frozenset[tuple[str, str]]:
    """The (part of speech, inflection) pairs of a content word, without its rare ones."""
    readings = look_up(form).readings if len(form) > 2 and form not in _BARRED else ()
    most = max((reading.weight for reading in readings), default=0)
    return frozenset((each.part, each.tag) for each in readings if each.weight >= 0.4 * most)


def put_words(source: Source, replacements: Mapping[int, str], english: bool) -> list[Edit]:
    """Edits that put the words in. Only in English is "an" an article to mend."""
    if english:
        return replace_words(source, {at: new.lower() for at, new in replacements.items()})
    pairs = ((source.words[at], replacements[at]) for at in sorted(replacements))
    return [Edit(old.start, old.end, match_case(new, old.text)) for old, new in pairs]


def _is_foreign_content(word: str) -> bool:
    return len(word) >= _SHORTEST_FOREIGN_WORD and not _UNSPACED.search(word)


def _script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]
