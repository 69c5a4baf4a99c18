"""Speech recognition's measures (survey 3.7). Against a source they show how much was edited."""

from typing import NamedTuple

from textaug_kit.metrics.values import Texts, Undefined, as_pairs, split_tokens


class WordRates(NamedTuple):
    """The three rates that one alignment gives."""

    wer: float
    wrr: float
    word_accuracy: float


def word_rates(texts: Texts, sources: Texts) -> WordRates:
    """Align each text with its source, and pool the counts over all of them.

    >>> word_rates("a big red dog", "a dog")
    WordRates(wer=1.0, wrr=1.0, word_accuracy=0.0)
    """
    import jiwer

    # jiwer splits at spaces alone, so tabs and line breaks become spaces first.
    texts, sources = (
        [" ".join(split_tokens(t)) for t in column] for column in as_pairs(texts, sources)
    )
    if not any(sources):
        return WordRates(*[Undefined("the sources have no words")] * 3)
    found = jiwer.process_words(sources, texts)
    source_words = found.hits + found.substitutions + found.deletions
    return WordRates(found.wer, found.hits / source_words, 1 - found.wer)


def wer(texts: Texts, sources: Texts) -> float:
    """Word error rate: substitutions, deletions and insertions for each source word.

    >>> wer("b c d", "a")
    3.0
    """
    return word_rates(texts, sources).wer


def wrr(texts: Texts, sources: Texts) -> float:
    """Word recognition rate: the share of source words that survive. Insertions cost nothing.

    >>> wrr("a big cat", "a dog")
    0.5
    """
    return word_rates(texts, sources).wrr


def word_accuracy(texts: Texts, sources: Texts) -> float:
    """1 - WER, the other reading of "word recognition rate". Insertions can make it negative.

    >>> word_accuracy("b c d", "a")
    -2.0
    """
    return word_rates(texts, sources).word_accuracy
