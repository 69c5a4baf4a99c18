"""English word knowledge: synonyms, parts of speech, articles and polarity."""

from textaug_kit.models.lexicon.relations import alternatives

__all__ = ["alternatives"]
