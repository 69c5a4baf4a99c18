"""What the methods that replace words have in common."""

from collections.abc import Callable, Mapping, Sequence
from random import Random

from textaug_kit.edits import Edit
from textaug_kit.methods.base import Draw, Source
from textaug_kit.models.lexicon.articles import article_for
from textaug_kit.words import match_case


def pick_early(options: Sequence[str], rng: Random) -> str:
    """One of the options, which come best first; the earlier, the likelier."""
    return options[int(len(options) * rng.random() ** 1.5)]


def replace_words(source: Source, replacements: Mapping[int, str]) -> list[Edit]:
    """Edits that put a new word at each position, with the old one's capitals and a/an mended."""
    edits, words = [], source.words
    for at, new in sorted(replacements.items()):
        if at - 1 not in replacements and follows_article(source, at):
            article = words[at - 1]
            mended: str = article_for(new)
            if mended != article.text.lower() and source.is_free(article.start, article.end):
                shouted = article.text.isupper() and words.texts[at].isupper()
                mended = mended.upper() if shouted else match_case(mended, article.text[0])
                edits.append(Edit(article.start, article.end, mended))
        edits.append(Edit(words.starts[at], words.ends[at], match_case(new, words.texts[at])))
    return edits


def follows_article(source: Source, at: int) -> bool:
    """Whether "a" or "an" stands right before the word at this position."""
    if at == 0 or source.words.texts[at - 1].lower() not in ("a", "an"):
        return False
    before, word = source.words[at - 1 : at + 1]
    if source.text[before.end : word.start].strip():
        return False
    # In "plan A works" the capital is a name, not an article.
    opens_sentence = at == 1 or bool(source.text[source.words[at - 2].end : before.start].strip())
    return before.text != "A" or opens_sentence or word.text.isupper()


def draw_replacements(
    source: Source, options: Mapping[int, Sequence[str]], strength: float
) -> Draw | None:
    """Draws positions among the words that have options, then an option for each."""
    positions = [at for at, found in options.items() if found]
    count = min(len(positions), source.share(strength))

    # A single word's options are dealt without repeats, so that none is missed or drawn in vain.
    unused: dict[int, list[str]] = {}

    def draw(rng: Random) -> list[Edit]:
        if count > 1:
            chosen = rng.sample(positions, count)
            return replace_words(source, {at: pick_early(options[at], rng) for at in chosen})
        if not positions:
            return []
        at = rng.choice(positions)
        left = unused.setdefault(at, list(options[at]))
        left.remove(new := pick_early(left, rng))
        if not left:
            positions.remove(at)
        return replace_words(source, {at: new})

    return draw if positions else None


def draw_damage(
    source: Source,
    strength: float,
    suits: Callable[[str], object],
    damage: Callable[[str, Random], str],
) -> Draw | None:
    """Draws free words that the damage suits, and applies it to each as it stands."""
    count, words = source.share(strength), source.words

    def draw(rng: Random) -> list[Edit]:
        # Words are tested only as they are drawn, since most suit and few are needed.
        left = source.free.copy()
        edits: list[Edit] = []
        while left and len(edits) < count:
            place = int(rng.random() * len(left))
            at, left[place] = left[place], left[-1]
            left.pop()
            if suits(old := words.texts[at]):
                edits.append(Edit(words.starts[at], words.ends[at], damage(old, rng)))
        return sorted(edits)

    return draw if any(suits(words.texts[at]) for at in source.free) else None
