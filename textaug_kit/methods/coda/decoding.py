"""Constrained decoding: enforces a text's length, banned words and required strings."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from itertools import islice
from math import inf
from random import Random
from typing import Any, NamedTuple

import numpy as np
import regex

from textaug_kit.extension import NEGATIONS, STOP_WORDS, derive_seed, find_sentences
from textaug_kit.methods.coda.checks import DANGLING, KnownWords
from textaug_kit.methods.coda.constraints import Brief, count_words
from textaug_kit.methods.shared.sentences import as_prose
from textaug_kit.models.cache import cached, model_key
from textaug_kit.models.chat import TOO_LONG, ChatModel, LocalChat, Prompt, Reply
from textaug_kit.models.devices import Work, batch_tokens, model_cache, run_batches
from textaug_kit.models.generate import TOP_K, end_tokens
from textaug_kit.models.loading import context_length, fast_model, load_tokenizer

_REQUIRED_BIAS = 4.0  # the logit bias for a required string, once its spare words are used up
_STOP_BIAS = 6.0  # the logit bias for a full stop, at the length limit
_CUT_MARGIN = 3.0  # A text is cut short if the model prefers going on by this many logits.
_OPEN_ENDED = rf"(?:\b(?:{'|'.join(DANGLING)}|in|on|for|by|is)|[,;:])\Z"
# A model follows these with "'t". That is barred, so it would finish them as a misspelling.
_NEGATION_STEMS = """
    ain aren couldn didn doesn don hadn hasn haven isn mustn needn shouldn wasn weren won wouldn
""".split()
# Patterns for the kinds of token that the rules bar or favour.
_KINDS = {
    "joins": r"\A(?:\w|[-/]\w*\Z|['’]d\Z|\ufffd)",
    "opens": r"\A\s+(?:\w|\Z)",
    "stops": r"\A\s*[.!?]+\Z",
    "names": r"\A\s*(?!I\Z)\p{Lu}|[\d\p{Sc}]",
    "markup": r"""["“”*`#@|<>\[\]{}()_\\\t\p{So}\ufffd]|[^\p{Latin}\P{L}]|\A\s\s+\Z|\A\s+['‘]""",
    "pauses": r"\A\s*(?:[,;:]|-+\Z)",
    "negates": r"\An?'t?\Z|’",  # With a lone apostrophe, "won't" would become "won'r".
}

_BARRED_NAMES = 100  # the commonest mentions; the check afterwards knows them all


class Requirement(NamedTuple):
    """One of `options` must be written. A `sentence` may start only after a sentence ends."""

    options: Sequence[str]
    exact: bool = False
    sentence: bool = False


Openings = dict[int, tuple[Requirement, tuple[int, ...]]]
"""For each token that would begin a required string, that requirement and all its tokens."""


@dataclass(frozen=True)
class Rules:
    """What decoding enforces. A banned phrase is allowed within a required string."""

    required: Sequence[Requirement] = ()
    least: int = 0
    most: int = 10**6
    banned: Sequence[str] = ()
    one_sentence: bool = False
    no_pauses: bool = False
    no_names: bool = False
    no_negations: bool = False


@cache
def vocabulary(model: str) -> tuple[list[str], dict[str, np.ndarray]]:
    """How each token reads within a text, and the tokens of each kind."""
    tokenizer = load_tokenizer(model)
    # Some tokenisers drop the space before a first token, so each is read after another.
    anchor = tokenizer.encode("a", add_special_tokens=False)
    pairs = [[*anchor, token] for token in range(len(tokenizer))]
    read = tokenizer.batch_decode(pairs, clean_up_tokenization_spaces=False)
    pieces = [text[1:] for text in read]
    kinds = {
        kind: np.flatnonzero([bool(found) for found in map(regex.compile(rule).search, pieces)])
        for kind, rule in _KINDS.items()
    }
    kinds["ends"] = np.array(sorted(end_tokens(tokenizer, True)))
    kinds["markup"] = np.setdiff1d(kinds["markup"], kinds["ends"])
    return pieces, kinds


@lru_cache(maxsize=1 << 16)
def spell(model: str, text: str) -> tuple[int, ...]:
    """The tokens of a text that opens a reply or, if it starts with a space, follows a word."""
    tokenizer = load_tokenizer(model)
    anchor = "a" if text.startswith(" ") else ""
    whole, skipped = (
        tokenizer.encode(part, add_special_tokens=False, split_special_tokens=True, verbose=False)
        for part in (anchor + text, anchor)
    )
    return tuple(whole[len(skipped) :])


class TextSampler:
    """Samples one text token by token, with the logits biased or masked by its rules, if any."""

    def __init__(self, model: str, rules: Rules | None, temperature: float, seed: int) -> None:
        self.model = model
        self.rules = rules
        self.temperature = temperature
        self.pieces, self.kinds = vocabulary(model)
        self.rng = Random(seed)
        self.text = ""
        self.finished = False
        self.cut_short = False  # whether the length limit stopped it in mid-phrase
        self.tokens: list[int] = []
        self.forced: list[int] = []  # the remaining tokens of a required string
        self.placed_at = 0  # the number of tokens when the last required string was complete
        self.pending = list(rules.required) if rules else []
        self.barred = self._barred_tokens(rules.banned if rules else ())

    def _barred_tokens(self, phrases: Sequence[str]) -> dict[tuple[int, ...], list[int]]:
        """The tokens that would complete a banned phrase, by the tokens that come before them."""
        barred: dict[tuple[int, ...], list[int]] = {}
        for phrase in phrases:
            for form in (f" {phrase}", f" {phrase.capitalize()}", phrase.capitalize()):
                *prefix, last = spell(self.model, form)
                # Barring the end of a begun word would force a misspelling. The check rejects it.
                if not prefix or self.pieces[last].startswith(" "):
                    barred.setdefault(tuple(prefix[-3:]), []).append(last)
        return barred

    def write(self, scores: np.ndarray) -> int:
        """Chooses the next token, given the model's scores for it."""
        token = self.forced.pop(0) if self.forced else self._choose(scores[: len(self.pieces)])
        # An unsteered model may put its text on the line after "Here it is:".
        goes_on = "\n" in self.pieces[token] and not self.rules and self.text.rstrip()[-1:] in ":"
        if token in self.kinds["ends"] and len(self.tokens) >= self.placed_at and not goes_on:
            self.finished = True
        else:
            self.tokens.append(token)
            self.text += self.pieces[token]
        return token

    def _choose(self, scores: np.ndarray) -> int:
        openings = self._steer(scores, self.rules) if self.rules else {}
        best = np.sort(np.argpartition(-scores, TOP_K)[:TOP_K])
        weights = np.exp((scores[best] - scores[best].max()) / max(self.temperature, 1e-3))
        [token] = self.rng.choices(best.tolist(), weights.tolist())
        if token in openings:
            requirement, tokens = openings[token]
            self.pending.remove(requirement)
            self.forced = list(tokens[1:])
            self.placed_at = len(self.tokens) + len(tokens)
        return token

    def _steer(self, scores: np.ndarray, rules: Rules) -> Openings:
        """Adjusts the logits in place."""
        original = scores.copy()
        words = count_words(self.text)
        # Judged with a word after it, since "Dr." and "U.S." end no sentence.
        tail = self.text[-20:]
        at_start = find_sentences(f"{tail} A")[-1][0] > len(tail)
        self._bar(scores, rules, at_start)
        self._steer_length(scores, original, rules, words, at_start)
        return self._steer_to_required(scores, original, rules, words, at_start)

    def _steer_length(
        self, scores: np.ndarray, original: np.ndarray, rules: Rules, words: int, at_start: bool
    ) -> None:
        """Bars an ending until the text is complete, and then favours one more and more."""
        kinds = self.kinds
        mid_phrase = regex.search(_OPEN_ENDED, self.text[-20:])
        if self.pending or words < rules.least or (mid_phrase and words < rules.most):
            scores[kinds["ends"]] = -inf
            if rules.one_sentence or not words or mid_phrase:
                scores[kinds["stops"]] = -inf
            return
        if at_start:
            _force(scores, kinds["ends"][0])
            return
        progress = (words - rules.least) / max(1, rules.most - rules.least)
        scores[kinds["stops"]] += _STOP_BIAS * progress**2
        if not rules.one_sentence:
            scores[kinds["ends"]] = -inf
        if words >= rules.most:
            scores[kinds["opens"]] = -inf
            closers = np.concatenate([kinds["stops"], kinds["ends"]])
            if original[kinds["opens"]].max() > original[closers].max() + _CUT_MARGIN:
                self.cut_short = True

    def _steer_to_required(
        self, scores: np.ndarray, original: np.ndarray, rules: Rules, words: int, at_start: bool
    ) -> Openings:
        """Favours the next required string, the more so as its share of spare words is used up."""
        owed = sum(count_words(requirement.options[0]) for requirement in self.pending)
        spare_words = (rules.most - words - owed) / (len(self.pending) + 1)
        bias = _REQUIRED_BIAS * (len(self.tokens) - self.placed_at) / max(spare_words, 0.1)
        space = " " if self.text else ""
        openings: Openings = {}
        for rank, requirement in enumerate(self.pending):
            is_next = rank == 0
            if requirement.sentence:
                if at_start and (is_next or owed + words > rules.most - 20):
                    tokens = spell(self.model, space + requirement.options[0])
                    _force(scores, tokens[0])
                    return {tokens[0]: (requirement, tokens)}
                if is_next:
                    scores[self.kinds["stops"]] += min(bias, _STOP_BIAS)
                continue
            for option in requirement.options:
                if at_start and not requirement.exact:
                    option = option[0].upper() + option[1:]
                tokens = spell(self.model, space + option)
                first = self.pieces[tokens[0]].strip().lower()
                # A later string may come out of order if its first token is a content word.
                is_content = len(first) > 2 and first not in STOP_WORDS
                if tokens[0] not in openings and (is_next or is_content):
                    openings[tokens[0]] = (requirement, tokens)
                    if not self.text.endswith(" "):
                        scores[tokens[0]] = original[tokens[0]] + (bias if is_next else 0)
        return openings

    def _bar(self, scores: np.ndarray, rules: Rules, at_start: bool) -> None:
        """Masks the tokens that the rules forbid here, and any that would repeat a trigram."""
        tokens = self.tokens
        kinds = self.kinds
        after_required = 0 < self.placed_at == len(tokens)
        scores[kinds["markup"]] = -inf
        # A comma after a required string would let the model recite its keywords as a list.
        if rules.no_pauses or (after_required and rules.one_sentence):
            scores[kinds["pauses"]] = -inf
        if rules.no_negations:
            scores[kinds["negates"]] = -inf
        if rules.no_names and not at_start:
            scores[kinds["names"]] = -inf
        if after_required:  # A suffix would turn it into another word.
            scores[kinds["joins"]] = -inf
        for size in range(min(3, len(tokens)) + 1):
            scores[self.barred.get(tuple(tokens[len(tokens) - size :]), [])] = -inf
        for at in range(len(tokens) - 2):
            # Barring the rest of a word would only misspell it.
            if tokens[at : at + 2] == tokens[-2:] and self.pieces[tokens[at + 2]][:1] == " ":
                scores[tokens[at + 2]] = -inf


def _force(scores: np.ndarray, token: int) -> None:
    scores[:] = -inf
    scores[token] = 0


def rules_for(brief: Brief, known: KnownWords, avoid_concepts: bool) -> Rules:
    """The part of a brief that can be enforced token by token."""
    source = brief.piece.source
    held = [one for one in brief.held if one.text.strip()]
    required = [(keyword.at, Requirement(keyword.options)) for keyword in brief.keywords]
    required += [
        (one.at, Requirement((as_prose(one.text),), exact=True, sentence=bool(one.answers)))
        for one in held
    ]
    banned = [*brief.banned, *(one.text for one in held if one.spans)]
    banned += islice(known.mentions, _BARRED_NAMES)
    if avoid_concepts:
        banned += [phrase for _, phrase in brief.concepts]
    if source.guarded:
        banned += sorted(word for word in NEGATIONS if word.isalpha())
        banned += _NEGATION_STEMS
    one_sentence = len(find_sentences(brief.piece.text)) == 1 and not source.answers
    return Rules(
        [requirement for _, requirement in sorted(required)],
        *brief.length,
        banned,
        one_sentence=one_sentence,
        no_pauses=one_sentence and not set(",;:") & set(brief.piece.text),
        no_names=known.tagged,
        no_negations=source.guarded,
    )


@dataclass(frozen=True)
class Writer:
    """A chat model with its temperature."""

    chat: ChatModel
    temperature: float

    @property
    def steers(self) -> bool:
        """Whether rules are enforced: only in a causal model on this machine."""
        return isinstance(self.chat, LocalChat) and self.chat.takes_turns

    def reply(
        self, prompts: Sequence[Prompt], rules: Sequence[Rules | None] = (), seed: int = 0
    ) -> list[list[Reply]]:
        """Each prompt's replies. One that is too long for the model gets none."""
        chat = self.chat
        rules = rules or [None] * len(prompts)
        if not prompts:
            return []
        if not (self.steers and isinstance(chat, LocalChat)):
            return chat.reply(prompts, seed=seed, temperature=self.temperature)
        ids = [list(chat.job(prompt, self.temperature).prompt) for prompt in prompts]
        order = sorted(range(len(prompts)), key=lambda at: len(ids[at]))
        room = context_length(chat.name)
        tasks = [
            (at, derive_seed(seed, prompts[at].seed, prompts[at].text, draw))
            for at in order
            for draw in range(prompts[at].n)
            if len(ids[at]) + prompts[at].max_tokens <= room
        ]

        def compute(missing: list[int]) -> Iterator[Reply]:
            batches: list[list[tuple[int, int]]] = [[]]
            for at, own_seed in (tasks[index] for index in missing):
                tokens = (len(batches[-1]) + 1) * (len(ids[at]) + prompts[at].max_tokens // 2)
                if tokens > batch_tokens(Work.GENERATE):
                    batches.append([])
                batches[-1].append((at, own_seed))
            for _, found in run_batches(sample, batches):
                yield from found

        def sample(batch: list[tuple[int, int]]) -> list[Reply]:
            rows = []
            for at, own_seed in batch:
                sampler = TextSampler(chat.name, rules[at], self.temperature, own_seed)
                rows.append((ids[at], prompts[at].max_tokens, sampler))
            return _sample(chat.name, rows)

        enforced = [rule and asdict(rule) for rule in rules]
        keys = [[ids[at], prompts[at].max_tokens, enforced[at], own] for at, own in tasks]
        written = cached(["coda drafts", model_key(chat.name), self.temperature], keys, compute)
        replies: list[list[Reply]] = [[] for _ in prompts]
        for (at, _), reply in zip(tasks, written, strict=True):
            replies[at].append(Reply(*reply))
        if lost := sum(prompt.n for prompt in prompts) - len(tasks):
            chat.rejected[TOO_LONG] += lost
        return replies


_model = model_cache(1)(fast_model)


def _sample(name: str, batch: Sequence[tuple[list[int], int, TextSampler]]) -> list[Reply]:
    """Decodes rows of a prompt, a token limit and a sampler.

    It reads a shared prompt once, and drops each text as it ends. That makes it twice as fast as
    `generate` with a logits processor: see tests/benchmarks/coda_speed.py.
    """
    import torch

    model = _model(name)

    def tensor(values: Any) -> Any:
        return torch.tensor(values, device=model.device)

    prompts = list(dict.fromkeys(tuple(ids) for ids, _, _ in batch))
    width = max(map(len, prompts))
    tokens = tensor([[0] * (width - len(ids)) + list(ids) for ids in prompts])
    mask = tensor([[0] * (width - len(ids)) + [1] * len(ids) for ids in prompts])
    rows = [prompts.index(tuple(ids)) for ids, _, _ in batch]  # each text's row of the logits
    active = list(batch)
    past = None
    with torch.inference_mode():
        while active:
            output = model(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
                past_key_values=past,
                use_cache=True,
                logits_to_keep=1,
            )
            past = output.past_key_values
            scores = output.logits[rows, -1].float().cpu().numpy()
            chosen = [
                sampler.write(own) for (_, _, sampler), own in zip(active, scores, strict=True)
            ]
            unfinished = [
                at
                for at, (_, limit, sampler) in enumerate(active)
                if not sampler.finished and len(sampler.tokens) < limit
            ]
            kept = [rows[at] for at in unfinished]
            if kept and kept != list(range(len(mask))):
                past.reorder_cache(tensor(kept))
            active = [active[at] for at in unfinished]
            mask = torch.nn.functional.pad(mask[kept], (0, 1), value=1)
            tokens = tensor([[chosen[at]] for at in unfinished])
            rows = list(range(len(unfinished)))
    tokenizer = load_tokenizer(name)
    return [
        Reply(
            tokenizer.decode(sampler.tokens, clean_up_tokenization_spaces=False),
            sampler.finished and not sampler.cut_short,
        )
        for _, _, sampler in batch
    ]
