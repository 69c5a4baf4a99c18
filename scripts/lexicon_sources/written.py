"""Readers for the two model-written files beside this one."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

IN_CONTEXT = " in context"


def read_review() -> dict[str, list[list[str]]]:
    """The lines of `review.txt` as lists of words, by section."""
    sections = defaultdict(list)
    for section, line in _lines("review.txt"):
        sections[section].append(line.split())
    return dict(sections)


def read_synonyms(loose: bool = False) -> dict[tuple[str, str], list[str]]:
    """The synonyms in `synonyms.txt`, best first, by section and word or pattern.

    With `loose`, they include those that suit only some sentences.
    """
    synonyms = defaultdict(list)
    for section, line in _lines("synonyms.txt"):
        left, right = line.split(":")
        right = right.replace(";", "") if loose else right.partition(";")[0]
        offered = [word.replace("_", " ") for word in right.split()]
        group = [left] if section.endswith(IN_CONTEXT) else left.split()
        for word in group:
            synonyms[section, word] += [other for other in group + offered if other != word]
    return dict(synonyms)


def _lines(name: str) -> Iterator[tuple[str, str]]:
    section = ""
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            yield section, line
