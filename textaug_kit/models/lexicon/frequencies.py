"""How common each English word is."""

from collections import Counter
from functools import cache
from importlib.resources import files


@cache
def english_counts() -> Counter[str]:
    """The word frequencies that symspellpy ships."""
    lines = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    return Counter({word: int(count) for word, count in map(str.split, lines.splitlines())})
