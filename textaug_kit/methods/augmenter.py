"""A method as a function of texts, for the user's own training loop."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NoReturn, cast

import pandas as pd

from textaug_kit.errors import InputError, check_count
from textaug_kit.languages import ENGLISH, NAMES, as_language, detect_language, load_detector
from textaug_kit.methods.augmenting import fit_method, random_state_kept, source_context
from textaug_kit.methods.base import (
    Candidate,
    Context,
    Log,
    Proposer,
    Protect,
    Source,
    accept,
    as_protect,
)
from textaug_kit.methods.catalogue import Method
from textaug_kit.methods.combining import MethodLike, as_method
from textaug_kit.methods.runner import BATCH_ROWS, check_length
from textaug_kit.protection import phrase_pattern
from textaug_kit.seeds import MAX_SEED, seeds_under

# A text comes back in every epoch, so its guard is kept: about 60 MB in all, at most.
REMEMBERED_CHARACTERS = 2_000_000

logger = logging.getLogger("textaug_kit")


def augmenter(
    method: MethodLike = "eda",
    p: float = 1.0,
    *,
    seed: int = 0,
    data: Any = None,
    protect: Protect = True,
    language: str | None = None,
) -> "Augmenter":
    """Fits a method once, and returns a function that gives one text for each text.

    Every call draws afresh, and the same seed repeats the whole series. A text of which the method
    has no variant comes back as it is. The function can be pickled. In a worker of a PyTorch
    `DataLoader` it also uses that worker's seed, so that each epoch differs.

    >>> noisy = augmenter("swap", seed=0)
    >>> noisy("green tea")
    'tea green'
    >>> noisy(["hot soup", "bread"])
    ['soup hot', 'bread']

    :param method: A method that edits or rewrites a text and keeps its label, as in `augment`.
    :param p: The probability that a text is augmented. Otherwise it comes back as it is.
    :param seed: The random seed.
    :param data: The training rows, for a method that learns from them. A method that needs a
        text's label looks it up there.
    :param protect: What to keep unchanged, as in `augment`.
    :param language: The texts' language. By default it is that of `data`, or else each text's own.
    :returns: A function that takes one text, a sequence of texts, or a mapping with a `"text"` key
        such as `datasets.map` passes, and returns a string, a list or a dict to match.
    """
    return Augmenter(method, p, seed, data, protect, language)


class Augmenter:
    """The function that `augmenter` returns."""

    method: Method
    p: float
    seed: int
    protect: bool | tuple[str, ...]
    language: str | None
    training: pd.DataFrame | None
    texts_seen: int

    def __init__(
        self,
        method: MethodLike,
        p: float,
        seed: int,
        data: Any,
        protect: Protect,
        language: str | None,
    ) -> None:
        self.method = as_method(method)
        sets_more_than_text = {"label", "spans", "question"}.intersection(self.method.changes)
        if self.method.kind not in ("edit", "rewrite") or sets_more_than_text:
            raise InputError(
                f"{self.method.name!r} does not just turn one text into another: use augment."
            )
        if self.method.n is not None:
            raise InputError("n does not apply to augmenter, which gives one text for each text.")
        if not (isinstance(p, Real) and 0 <= p <= 1):
            raise InputError(f"p is a probability from 0 to 1, not {p!r}.")
        check_count("seed", seed, least=0)
        self.p = p
        self.seed = int(seed)
        self.protect = as_protect(protect if self.method.protect is None else self.method.protect)
        self.language = as_language(language) if language else None
        self.training = None
        if data is not None:
            context, _ = source_context(data, seed, language=language)
            self.training = context.training
            self.language = context.language
        self.texts_seen = 0
        self._prepare()

    def _prepare(self) -> None:
        """Sets all that is left out of a pickle: a fitted method is a closure."""
        self._guarded = self.method.guarded and self.protect is not False
        self._phrases = None if isinstance(self.protect, bool) else phrase_pattern(self.protect)
        self._seed_of = seeds_under(self.seed)
        self._labels = {}
        if self.training is not None and "label" in self.training:
            labelled = self.training.dropna(subset="label")
            self._labels = dict(zip(labelled["text"], labelled["label"], strict=True))
        if self._guarded:  # Otherwise each forked worker would load it again, in every epoch.
            load_detector()
        self._log = Log()
        self._remembered: dict[str, Source | None] = {}
        self._room = REMEMBERED_CHARACTERS
        self._proposers: dict[str, Proposer] = {}
        for note in self._fit(self.language or ENGLISH):
            logger.warning(note)

    @random_state_kept()
    def _fit(self, language: str) -> list[str]:
        """Fits the method for one language, and returns its notes."""
        training = _NoData(self.method.name) if self.training is None else self.training
        context = Context(
            cast(pd.DataFrame, training), self.seed, protect=self.protect, language=language
        )
        if self.training is None:
            self._proposers[language] = self.method.fit(context)
        else:
            self._proposers[language] = fit_method(self.method, context, len(self.training))
        return context.log.notes

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def __repr__(self) -> str:
        return f"augmenter({self.method!r}, p={self.p}, seed={self.seed})"

    def __call__(self, texts: Any) -> Any:
        if isinstance(texts, str):
            source = self._draw_source(texts)
            if source is None:
                return texts
            (offer,) = self._proposers[source.language]([source])
            return self._first_variant(source, offer)
        if isinstance(texts, Mapping | pd.DataFrame):
            return self._augment_record(texts)
        if not isinstance(texts, Iterable):
            raise InputError(f"An augmenter takes a text or a list of texts, not {texts!r}.")
        texts = list(texts)
        new_texts = []
        for start in range(0, len(texts), BATCH_ROWS):
            new_texts += self._augment_batch(texts[start : start + BATCH_ROWS])
        return new_texts

    def _augment_record(self, record: Any) -> dict[str, Any]:
        if "text" not in record:
            raise InputError("There is no 'text' column. Pass the column of texts itself.")
        if "spans" in record or "answers" in record:
            raise InputError(
                "An augmenter cannot move spans or answers. Use augment, or drop that column."
            )
        return {**record, "text": self(record["text"])}

    def _augment_batch(self, texts: list[str]) -> list[str]:
        by_language: dict[str, dict[int, Source]] = defaultdict(dict)
        for at, text in enumerate(texts):
            source = self._draw_source(text)
            if source is not None:
                by_language[source.language][at] = source
        for language, sources in by_language.items():
            offers = self._proposers[language](list(sources.values()))
            for (at, source), offer in zip(sources.items(), offers, strict=True):
                texts[at] = self._first_variant(source, offer)
        return texts

    def _draw_source(self, text: str) -> Source | None:
        """The text as a row with a fresh seed, or None if it is to stay as it is this time."""
        if not isinstance(text, str):
            raise InputError(f"An augmenter takes texts, not {text!r}.")
        self.texts_seen += 1
        seed = self._seed_of(f"{_worker_seed()} {self.texts_seen} {text}")
        if seed >= self.p * (MAX_SEED + 1):
            return None
        if text in self._remembered:
            source = self._remembered[text]
            return source.reseeded(seed) if source else None
        source = self._read(text, seed)
        if len(text) < self._room:
            self._room -= len(text) + 30  # A short text costs more than its length.
            self._remembered[text] = source
        return source

    def _read(self, text: str, seed: int) -> Source | None:
        """The text as a row, or None if it is not in the language that was given or fitted on."""
        check_length(len(text))
        source = Source(text, seed, 1, self._guarded, self._phrases, self._labels.get(text))
        source.language = self.language or ENGLISH
        if not (self._guarded and source.guard.is_foreign()):
            return source
        if self.language:
            return None
        language = detect_language(text)
        if language not in self._proposers:
            notes = self._fit(language)
            if notes:  # They speak of a whole table, and this may be one stray text.
                logger.warning(
                    f"A text seems to be in {NAMES[language]}, in which {self.method.name!r} does "
                    "less or nothing."
                )
        return replace(source, language=language)

    def _first_variant(self, source: Source, offer: Iterable[Candidate]) -> str:
        for candidate in offer:
            accepted = accept(source, candidate, set(), self._log)
            if accepted:
                return accepted[0]
        return source.text


def _worker_seed() -> int | None:
    """The seed of the `DataLoader` worker that this is, which PyTorch draws anew in each epoch."""
    loaders = sys.modules.get("torch.utils.data")
    worker = loaders.get_worker_info() if loaders else None
    return worker.seed if worker else None


class _NoData:
    """Stands for training rows that were not given, and says so if a method reads them."""

    def __init__(self, method: str) -> None:
        self.method = method

    def __len__(self) -> int:
        return 0

    def __getitem__(self, column: str) -> NoReturn:
        raise InputError(f"The method {self.method!r} learns from training rows: pass data=.")

    __contains__ = __getitem__
    __getattr__ = __getitem__
