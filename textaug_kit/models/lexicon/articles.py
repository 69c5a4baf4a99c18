"""The choice between "a" and "an", which follows a word's first sound and not its first letter."""

import re
import unicodedata
from typing import Literal

_SILENT_H = re.compile(r"hour(?!i)|honest|hono[ur]|heir")
# Vowel letters that open with a "y" or "w" sound. In "unimportant", "un-" is a prefix.
_CONSONANT_SOUND = re.compile(
    r"eu|ewe|ouija|once|one(?!r)|uk|u[bcfglrstv][aeiou]|unani|unary|uni(?![mnr]|d[ei])"
)
_LETTERS_NAMED_WITH_A_VOWEL = "aefhilmnorsx"
_NO_VOWEL = re.compile(r"[^aeiouy]+")
# Capitals that can be read out as a word, such as NASA or a shouted SMALL, are not spelt out.
_SAYABLE = re.compile(r"(?:[^aeiou]?|[fs]l|fr|s[chkmnpqtw][rl]?)[aeiouy].*")
_SHORT_CAPITALS_SPELT_OUT = re.compile(r"[a-z]{2}|u(?!se)..|faq|sos|suv|hiv|led")


def article_for(word: str) -> Literal["a", "an"]:
    """The indefinite article that goes before a word, a number or a set of initials.

    >>> [article_for(word) for word in ["hour", "university", "MRI", "NASA", "apple", "80"]]
    ['an', 'a', 'an', 'a', 'an', 'an']
    """
    found = re.search(r"\d+|[A-Za-z]+", unicodedata.normalize("NFKD", word))
    return "an" if found and _opens_with_vowel(found[0]) else "a"


def _opens_with_vowel(head: str) -> bool:
    if head.isdigit():
        # "Eleven" and "eighteen" open 11, 18000 and the year 1850, but not 110.
        return head[0] == "8" or (head[:2] in ("11", "18") and len(head) in (2, 4, 5, 8))
    letters = head.lower()
    if _is_spelt_out(head):
        return letters[0] in _LETTERS_NAMED_WITH_A_VOWEL
    if _CONSONANT_SOUND.match(letters):
        return False
    return letters[0] in "aeiou" or _SILENT_H.match(letters) is not None


def _is_spelt_out(head: str) -> bool:
    letters = head.lower()
    if len(letters) == 1 or _NO_VOWEL.fullmatch(letters):
        return True
    if not head.isupper():
        return False
    return not _SAYABLE.fullmatch(letters) or bool(_SHORT_CAPITALS_SPELT_OUT.fullmatch(letters))
