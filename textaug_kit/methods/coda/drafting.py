"""CoDa's loop: write, check, and ask again for what is still missing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from textaug_kit.edits import Answer, Edit, Span, diff_edits, move_range
from textaug_kit.methods.base import Candidate, Context, Source
from textaug_kit.methods.coda.briefs import Brief, pieces_of
from textaug_kit.methods.coda.checks import REASONS, Draft, check
from textaug_kit.methods.coda.decoding import rules_for
from textaug_kit.methods.coda.planning import Planner
from textaug_kit.methods.labels import LabelJudge, texts_by_label
from textaug_kit.methods.rewrites.by_sentence import Sentence
from textaug_kit.methods.rewrites.chat_replies import announce
from textaug_kit.methods.rewrites.match_style import wording

_NOTE = "Constraints met by CoDa's drafts: "


@dataclass
class Drafter:
    """The proposer. `watch` is told of every draft, and of why it was rejected if it was."""

    context: Context
    planner: Planner
    strength: float
    rounds: int
    confidence: float
    enforce: bool
    advisory: set[str]  # constraints that are reported, and reject nothing
    watch: Callable[[Brief, Draft, str], None] = lambda *_: None
    asked: Counter[str] = field(default_factory=Counter)
    met: Counter[str] = field(default_factory=Counter)

    def __call__(self, sources: Sequence[Source]) -> Iterator[Iterator[Candidate]]:
        chosen = [self._pieces(source) for source in sources]
        every = [piece for pieces in chosen for piece in pieces]
        # Beside its drafts, a piece may need an abstract, and a label the names of its concepts.
        requests = sum(self.rounds * piece.source.wanted + 1 for piece in every)
        requests += sum(map(len, self.planner.phrases.values()))
        announce(self.planner.writer.chat, self.context, requests, len(sources))
        drafts = iter(self._write(every))
        notes = self.context.log.notes
        notes[:] = [note for note in notes if not note.startswith(_NOTE)]
        if rates := [f"{n} {self.met[n] / self.asked[n]:.0%}" for n in REASONS if self.asked[n]]:
            notes.append(f"{_NOTE}{', '.join(rates)} ({self.asked['whole']:,} drafts).")
        for source, pieces in zip(sources, chosen, strict=True):
            yield _assemble(source, [(piece, next(drafts)) for piece in pieces])

    def _pieces(self, source: Source) -> list[Sentence]:
        if source.question is not None and not source.answers:
            self.context.log.note("Rows with no answer are left alone: new text might give one.")
            return []
        return pieces_of(source, self.strength)

    def _write(self, pieces: Sequence[Sentence]) -> list[list[Draft]]:
        writer, names = self.planner.writer, self.planner.names
        kept: list[list[Draft]] = [[] for _ in pieces]
        plans = self.planner.plan(pieces) if pieces else []
        orders = [(at, brief, count) for at, plan in enumerate(plans) for brief, count in plan]
        for attempt in range(self.rounds):
            prompts = [replace(brief.prompt(), n=count) for _, brief, count in orders]
            avoid = "concepts" not in self.advisory
            rules = [rules_for(brief, names, avoid) for _, brief, _ in orders if self.enforce]
            replies, unfilled = writer.reply(prompts, rules, attempt), []
            for (at, brief, count), options in zip(orders, replies, strict=True):
                drafts = [check(brief, reply, names) for reply in options]
                self._check_label(brief.label, drafts)
                sound = self._sift(brief, drafts, kept[at])[:count]
                kept[at] += sound
                if len(sound) < count:
                    unfilled.append((at, brief, count - len(sound)))
            orders = unfilled
        return kept

    def _sift(self, brief: Brief, drafts: Sequence[Draft], earlier: Sequence[Draft]) -> list[Draft]:
        """The sound drafts, with those that meet most of the advisory constraints first."""
        seen, sound = {wording(draft.text) for draft in earlier}, []
        for draft in drafts:
            draft.met["new"] &= wording(draft.text) not in seen
            self.asked.update(draft.met.keys())
            self.met.update(name for name, met in draft.met.items() if met)
            gates = (name for name in REASONS if name not in self.advisory)
            reason = next((REASONS[name] for name in gates if not draft.met.get(name, True)), "")
            self.watch(brief, draft, reason)
            if reason:
                self.context.log.rejected[reason] += 1
            else:
                seen.add(wording(draft.text))
                sound.append(draft)
        return sorted(sound, key=lambda draft: -sum(draft.met.values()))

    @cached_property
    def _judge(self) -> LabelJudge | None:
        groups = texts_by_label(self.context, "coda") if self.confidence else {}
        return LabelJudge(self.context, groups) if len(groups) > 1 else None

    def _check_label(self, label: Any, drafts: Sequence[Draft]) -> None:
        if label is not None and (judge := self._judge):
            shares = judge.shares([draft.text or "." for draft in drafts], label)
            for draft, share in zip(drafts, shares.tolist(), strict=True):
                draft.met["label"] = share >= self.confidence


def _assemble(
    source: Source, written: Sequence[tuple[Sentence, list[Draft]]]
) -> Iterator[Candidate]:
    """The k-th variant takes each piece's k-th draft. A piece with none stays as it was."""
    for rank in range(max((len(drafts) for _, drafts in written), default=0)):
        chosen = [(piece, drafts[rank % len(drafts)]) for piece, drafts in written if drafts]
        swaps = [Edit(piece.start, piece.end, draft.text) for piece, draft in chosen]

        def staying(marks: Sequence[Any], swaps: list[Edit] = swaps) -> list[Any]:
            return [
                mark._replace(start=place[0], end=place[1])
                for mark in marks
                if not any(start <= mark.start < end for start, end, _ in swaps)
                and (place := move_range(mark.start, mark.end, swaps))
            ]

        spans, answers, edits, growth = staying(source.spans), staying(source.answers), [], 0
        for piece, draft in chosen:
            old, new = piece.start, piece.start + growth
            spans += [Span(new + start, new + end, kind) for start, end, kind in draft.spans]
            answers += [Answer(new + start, new + end) for start, end in draft.answers]
            edits += [Edit(old + a, old + b, by) for a, b, by in diff_edits(piece.text, draft.text)]
            growth += len(draft.text) - len(piece.text)
        marks = {"spans": sorted(spans), "answers": sorted(answers)}
        yield Candidate(edits, {column: found for column, found in marks.items() if found})
