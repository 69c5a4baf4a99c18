"""Replacing words with their relatives in WordNet."""

from textaug_kit.methods.base import Context, Proposer, Source, row_by_row
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.replacing import draw_replacements
from textaug_kit.models.lexicon.relations import alternatives


def relatives(source: Source, relation: str = "synonym") -> dict[int, tuple[str, ...]]:
    """The inflected relatives of each free word that has any, by the word's position."""
    found = alternatives(source.text, source.words, relation)
    return {at: found[at] for at in source.free if found[at]}


def substitute(relation: str, strength: float) -> Proposer:
    return row_by_row(
        lambda source: draw_replacements(source, relatives(source, relation), strength)
    )


@register(family="thesaurus substitution", paper="Miller 1995 (WordNet)", needs=("English",))
def hypernym(context: Context, strength: float = 0.1) -> Proposer:
    """Replaces words with more general ones."""
    return substitute("hypernym", strength)


@register(family="thesaurus substitution", paper="Miller 1995 (WordNet)", needs=("English",))
def hyponym(context: Context, strength: float = 0.1) -> Proposer:
    """Replaces words with more specific ones."""
    return substitute("hyponym", strength)
