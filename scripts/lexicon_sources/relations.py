"""Which related words are safe to write in a lemma's place when its sense is not known."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from textaug_kit.words import STOP_WORDS

from .usage import frequency, inflections, is_countable
from .wordnet import (
    ANTONYM,
    HYPERNYM,
    HYPONYM,
    REGION,
    SEE_ALSO,
    SIMILAR,
    USAGE,
    Synset,
    WordNet,
)
from .written import IN_CONTEXT, read_review, read_synonyms

# A replacement must suit this share of the original's uses, and this share of its own.
ORIGINAL_SHARE = 0.5
REPLACEMENT_SHARE = 0.45
# A synonym must do better, since it claims to keep the meaning.
SYNONYM_SHARE = 0.75
# A near-synonym is used only where a model chose it, so these smaller shares are enough.
NEAR_SHARES = (0.2, 0.1)
LEAST_FREQUENCY = 500_000
MOST_REPLACEMENTS = 5

_OFFENSIVE = {"obscenity", "ethnic_slur", "disparagement"}
_MARKED = _OFFENSIVE | {"slang", "archaism", "trade_name", "trademark", "acronym", "abbreviation"}
_TRANSITIVE_FRAMES = {8, 9, 10, 11}
_INTRANSITIVE_FRAMES = {1, 2}


class Thesaurus:
    """WordNet's relations between lemmas, narrowed to those that hold in most sentences."""

    def __init__(self, wordnet: WordNet) -> None:
        self.wordnet = wordnet
        review = read_review()
        self.never_offered = {word for line in review["never offered"] for word in line}
        self.never_offered |= {
            form
            for word in self.never_offered
            for part in ("noun", "verb")
            for forms in inflections(part, word).values()
            for form in forms
        }
        self.never_offered |= STOP_WORDS | {
            word
            for synset in wordnet.synsets.values()
            for word in synset.words
            if self._labels(synset, word) & _OFFENSIVE and self._share(synset, word) > 0.15
        }
        self.doubtful = {(part, lemma) for part, *lemmas in review["doubtful"] for lemma in lemmas}
        self.written, self.loose = read_synonyms(), read_synonyms(loose=True)
        self.in_context: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
        for (section, pattern), words in self.written.items():
            if section.endswith(IN_CONTEXT):
                before, word, after = re.split("[<>]", pattern)
                self.in_context[section.removesuffix(IN_CONTEXT), word][f"{before}_{after}"] = words

    def related(self, part: str, lemma: str, relation: str) -> list[str]:
        """The lemmas that can stand in for this one, best first."""
        if relation == "synonym" and (part, lemma) in self.written:
            group = self.written[part, lemma]
            return _without_respellings(lemma, [w for w in group if w not in self.never_offered])
        if (part, lemma) in self.doubtful or lemma in self.never_offered:
            return []
        # A short word that WordNet never saw in use is most often part of a name, or initials.
        if len(lemma) < 3 or (
            len(lemma) < 6 and not any(self.wordnet.senses[part, lemma].values())
        ):
            return []
        suits_original: Counter[str] = Counter()
        suits_itself: dict[str, dict[Synset, float]] = defaultdict(dict)
        for sense in self.wordnet.senses[part, lemma]:
            if lemma not in sense.words:  # A name, such as Turkey.
                continue
            found = {
                word: target
                for target, word in self._neighbours(sense, lemma, relation)
                if self._is_usable(target, word) and _takes_same_object(sense, lemma, target, word)
            }
            for word, target in found.items():
                suits_original[word] += self._share(sense, lemma)
                suits_itself[word][target] = self._share(target, word)
        least = SYNONYM_SHARE if relation == "synonym" else ORIGINAL_SHARE
        scores = {
            word: share * own_share * frequency(word) ** 0.25
            for word, share in suits_original.items()
            if share >= least
            and (own_share := sum(suits_itself[word].values())) >= REPLACEMENT_SHARE
            and (relation == "antonym" or self._reads_alike(part, lemma, word))
        }
        ranked = sorted(scores, key=lambda word: (-scores[word], word))
        return _without_respellings(lemma, ranked)[:MOST_REPLACEMENTS]

    def near(self, part: str, lemma: str) -> set[str]:
        """The single words that share one of the lemma's usual senses."""
        found = {*self.loose.get((part, lemma), ()), *self.loose.get(("forms", lemma), ())}
        # Where a word has a written line, WordNet's counts were found to mislead.
        if not ((part, lemma) in self.loose or (part, lemma) in self.doubtful):
            for sense in self.wordnet.senses[part, lemma]:
                if lemma in sense.words and self._share(sense, lemma) >= NEAR_SHARES[0]:
                    found |= {w for w in sense.words if self._share(sense, w) >= NEAR_SHARES[1]}
                    heads = self.wordnet.linked(sense, SIMILAR) if sense.is_satellite else []
                    found |= {head.words[0] for head in heads}
        common = {word for word in found if word.isalpha() and frequency(word)}
        return common - self.never_offered - {lemma}

    def opposed_groups(self) -> Iterator[tuple[set[tuple[str, str]], set[tuple[str, str]]]]:
        """For each pair of opposite meanings, the lemmas on one side and on the other."""
        for synset in self.wordnet.synsets.values():
            for opposite in self.wordnet.linked(synset, ANTONYM):
                yield self._side(synset), self._side(opposite)

    def weight(self, part: str, lemma: str) -> int:
        """A lemma's count as this part of speech, plus one for each of up to three senses."""
        senses = self.wordnet.senses.get((part, lemma), {})
        return sum(senses.values()) + min(len(senses), 3)

    def _side(self, synset: Synset) -> set[tuple[str, str]]:
        group = [synset]
        if synset.part == "adjective":
            group += self.wordnet.linked(synset, SIMILAR) + self.wordnet.linked(synset, SEE_ALSO)
        return {(synset.part, word) for member in group for word in member.words}

    def _share(self, sense: Synset, word: str) -> float:
        """The share of a word's uses that have this sense. Uncounted senses stay possible."""
        senses = self.wordnet.senses[sense.part, word.lower()]
        return (senses[sense] + 0.4) / (sum(senses.values()) + 0.4 * len(senses))

    def _labels(self, synset: Synset, word: str) -> set[str]:
        return {
            "regional" if link.symbol == REGION else label
            for link in synset.pointers
            if link.symbol in (USAGE, REGION)
            and link.from_word in (0, synset.words.index(word) + 1)
            for label in self.wordnet.synsets[link.target].words
        }

    def _neighbours(self, sense: Synset, lemma: str, relation: str) -> list[tuple[Synset, str]]:
        if relation == "antonym":
            # A satellite such as "gorgeous" borrows the antonym of its head, "beautiful".
            is_sure = sense.is_satellite and self._share(sense, lemma) > 0.7
            heads = self.wordnet.linked(sense, SIMILAR) if is_sure else []
            return [
                (target := self.wordnet.synsets[link.target], target.words[link.to_word - 1])
                for source in [sense, *heads]
                for link in source.pointers
                if link.symbol == ANTONYM
                and (source is not sense or source.words[link.from_word - 1] == lemma)
            ]
        if relation == "synonym":
            return [(sense, word) for word in sense.words if word != lemma]
        targets = self.wordnet.linked(sense, HYPERNYM if relation == "hypernym" else HYPONYM)
        return [
            (target, word)
            for target in targets
            for word in target.words
            if word != lemma and self.wordnet.senses[target.part, word.lower()][target] > 1
        ]

    def _is_usable(self, sense: Synset, word: str) -> bool:
        """Whether a reader would know this word, and take it for this part of speech."""
        if not (word.isalpha() and word.islower() and len(word) > 2):
            return False
        if word in self.never_offered or (sense.part, word) in self.doubtful:
            return False
        if self._labels(sense, word) & (_MARKED | {"regional"}):
            return False
        weights = [self.weight(part, word) for part in ("noun", "verb", "adjective", "adverb")]
        counted = self.wordnet.senses[sense.part, word][sense]
        return (
            self.weight(sense.part, word) >= 0.3 * sum(weights)
            and frequency(word) >= LEAST_FREQUENCY * (0.5 if counted > 1 else 1 if counted else 2)
            # A frequent word with no counts has a newer sense than WordNet's, or is a name.
            and (counted > 0 or (frequency(word) < 10 * LEAST_FREQUENCY and len(word) > 5))
        )

    def _reads_alike(self, part: str, lemma: str, word: str) -> bool:
        if part == "noun" and is_countable(lemma) != is_countable(word):
            return False
        shorter, longer = sorted((lemma, word), key=len)
        is_respelling = Levenshtein.distance(lemma, word) <= (2 if len(shorter) > 4 else 1)
        is_clipping = longer.startswith(shorter)
        is_inflection = any(longer in forms for forms in inflections(part, shorter).values())
        is_much_rarer = frequency(word) * 60 < frequency(lemma)
        return not (is_respelling or is_clipping or is_inflection or is_much_rarer)


def _without_respellings(lemma: str, words: list[str]) -> list[str]:
    """The words, less repeats and second spellings, such as "fulfill" after "fulfil"."""
    kept = [lemma]
    for word in words:
        if all(Levenshtein.distance(word, other) > (len(word) > 5) for other in kept):
            kept.append(word)
    return kept[1:]


def _takes_same_object(sense: Synset, lemma: str, target: Synset, word: str) -> bool:
    """Whether a verb can take an object, or do without one, wherever the original can."""
    needed, offered = _frames(sense, lemma), _frames(target, word)
    return all(
        offered & kind for kind in (_TRANSITIVE_FRAMES, _INTRANSITIVE_FRAMES) if needed & kind
    )


def _frames(synset: Synset, word: str) -> set[int]:
    return {frame for frame, at in synset.frames if at in (0, synset.words.index(word) + 1)}
