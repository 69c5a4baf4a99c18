"""Easy data augmentation: four operations on words, and a sibling that inserts punctuation."""

from random import Random

from textaug_kit.edits import Edit
from textaug_kit.methods.base import Context, Draw, Proposer, Source, row_by_row
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.replacing import draw_replacements, follows_article, pick_early
from textaug_kit.methods.rules.thesaurus import relatives, substitute

EDA_PAPER = "Wei and Zou 2019"
AEDA_MARKS = ".;?:!,"


def draw_insertions(source: Source, strength: float) -> Draw | None:
    synonyms = list(relatives(source).values())
    # A word put after "a" or "an" could need the other article.
    gaps = [source.words.starts[at] for at in source.gaps if not follows_article(source, at)]
    count = min(len(gaps), source.share(strength))

    def draw(rng: Random) -> list[Edit]:
        chosen = sorted(rng.sample(gaps, count))
        return [Edit(gap, gap, pick_early(rng.choice(synonyms), rng) + " ") for gap in chosen]

    return draw if synonyms and gaps else None


def draw_swaps(source: Source, strength: float) -> Draw | None:
    words = source.words
    # A swap touches two words.
    count = 2 * min(len(source.free) // 2, source.share(strength / 2))

    def draw(rng: Random) -> list[Edit]:
        chosen = rng.sample(source.free, count)
        edits = [
            Edit(words.starts[at], words.ends[at], other)
            for index, at in enumerate(chosen)
            if (other := words.texts[chosen[index ^ 1]]) != words.texts[at]
        ]
        return sorted(edits)

    return draw if count else None


def draw_deletions(source: Source, strength: float) -> Draw | None:
    text, words = source.text, source.words
    count = min(len(source.free), len(words.texts) - 1, source.share(strength))

    def draw(rng: Random) -> list[Edit]:
        edits = []
        done = 0
        for at in sorted(rng.sample(source.free, count)):
            start, end = words.starts[at], words.ends[at]
            # One space goes with the word. Tabs and line breaks are layout, and stay.
            opens = start == 0 or text[start - 1].isspace() or text[start - 1] in '(["“'
            if text[start - 1 : start] == " " and start > done:
                start -= 1
            elif text[end : end + 1] == " " and opens:
                end += 1
            edits.append(Edit(start, end, ""))
            done = end
        return edits

    return draw if count > 0 else None


@register(
    family="EDA",
    paper=EDA_PAPER,
    needs=("English",),
    differs="Keeps part of speech, inflection and capitals, and takes common senses only.",
)
def synonym(context: Context, strength: float = 0.1) -> Proposer:
    """Replaces words with synonyms."""
    return substitute("synonym", strength)


@register(family="EDA", paper=EDA_PAPER, needs=("English",))
def insertion(context: Context, strength: float = 0.1) -> Proposer:
    """Inserts synonyms of the text's own words at random places."""
    return row_by_row(lambda source: draw_insertions(source, strength))


@register(family="EDA", paper=EDA_PAPER, differs="Strength counts words moved, not pairs.")
def swap(context: Context, strength: float = 0.1) -> Proposer:
    """Swaps pairs of words."""
    return row_by_row(lambda source: draw_swaps(source, strength))


@register(
    family="EDA", paper=EDA_PAPER, differs="Deletes a fixed share of words, not each by chance."
)
def deletion(context: Context, strength: float = 0.1) -> Proposer:
    """Deletes words, but never all of them."""
    return row_by_row(lambda source: draw_deletions(source, strength))


@register(
    family="EDA",
    paper=EDA_PAPER,
    differs="Keeps case, digits and punctuation; rounds the number of words touched to nearest.",
)
def eda(context: Context, strength: float = 0.1) -> Proposer:
    """Takes synonym, insertion, swap and deletion in turn, one for each variant."""

    def prepare(source: Source) -> Draw | None:
        operations = [
            draw_replacements(source, relatives(source), strength),
            draw_insertions(source, strength),
            draw_swaps(source, strength),
            draw_deletions(source, strength),
        ]
        usable = [operation for operation in operations if operation]
        turns: list[Draw] = []

        def draw(rng: Random) -> list[Edit]:
            if not turns:
                turns.extend(rng.sample(usable, len(usable)))
            return turns.pop()(rng)

        return draw if usable else None

    return row_by_row(prepare)


@register(family="EDA", paper="Karimi et al. 2021")
def aeda(context: Context, strength: float = 0.3) -> Proposer:
    """Inserts punctuation marks: from one up to the strength's share of the words."""

    def prepare(source: Source) -> Draw | None:
        gaps = [source.words.starts[at] for at in source.gaps]
        most = min(len(gaps), source.share(strength))

        def draw(rng: Random) -> list[Edit]:
            chosen = sorted(rng.sample(gaps, rng.randint(1, most)))
            return [Edit(gap, gap, rng.choice(AEDA_MARKS) + " ") for gap in chosen]

        return draw if gaps else None

    return row_by_row(prepare)
