"""Rewording a question, while its passage and its answer stay as they are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from textaug_kit.methods.base import Candidate, Context, Proposer, Source
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.rewrites.back_translation import back_translation
from textaug_kit.methods.runner.guard import Rejected, realise
from textaug_kit.methods.spans.mentions import FAMILY
from textaug_kit.protection import phrase_pattern
from textaug_kit.words import word_list

# "What" and "which" may stand in for these, as in "what year", but these not for one another.
_ASKS_FOR = {
    "who": "who",
    "whom": "who",
    "whose": "who",
    "when": "when",
    "where": "where",
    "why": "why",
}
_ASKING = {*_ASKS_FOR, "what", "which", "how", "what's"}


def question_fault(source: Source, question: str) -> str | None:
    """Why a rewording cannot stand for the row's question, if it cannot."""
    old, new = (set(word_list(text)) for text in (source.question or "", question))
    before, after = ({_ASKS_FOR[word] for word in words & _ASKS_FOR.keys()} for words in (old, new))
    if (before and after and before != after) or (old & _ASKING and not new & _ASKING):
        return "asks for something else"
    answer = phrase_pattern(source.text[start:end] for start, end in source.answers)
    if answer.search(question) and not answer.search(source.question or ""):
        return "gives the answer away"
    return None


@register(
    family=FAMILY,
    paper="Mallinson et al. 2017; Dong et al. 2017",
    kind="rewrite",
    tasks=("questions",),
    needs=("model", "English"),
    changes=("question",),
    differs="Back-translates the question alone, and checks that it still asks for the same.",
)
def question_paraphrase(
    context: Context,
    strength: float = 1.0,
    pivots: str | Sequence[str] | None = None,
    beams: int = 4,
    similarity: float = 0.85,
    model: str | None = None,
    back_model: str | None = None,
) -> Proposer:
    """Rewords the question through another language, and keeps the passage and the answer."""
    translate = back_translation(
        context,
        strength,
        pivots,
        beams=beams,
        similarity=similarity,
        model=model,
        back_model=back_model,
    )

    def candidates(
        source: Source, asked: Source, offers: Iterable[Candidate]
    ) -> Iterator[Candidate]:
        for offer in offers:
            try:
                question, _ = realise(asked, offer)
                if fault := question_fault(source, question):
                    raise Rejected(fault)
            except Rejected as rejection:
                context.log.rejected[str(rejection)] += 1
            else:
                yield Candidate([], {"question": question})

    def propose(sources: Sequence[Source]) -> Iterator[Iterator[Candidate]]:
        asked = [
            replace(s, text=str(s.question or ""), question=None, spans=(), answers=())
            for s in sources
        ]
        return map(candidates, sources, asked, translate(asked))

    return propose
