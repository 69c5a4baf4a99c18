"""The question task: answers marked as in SQuAD, and the feature-based `overlap` learner."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.edits import Answer
from textaug_kit.experiment.distinct import distinct_rows
from textaug_kit.experiment.learners import Training
from textaug_kit.experiment.scores import Score, f1
from textaug_kit.models.spans.passages import Reading, read
from textaug_kit.models.spans.span_ranker import Layout, Ranker, fit_ranker

C = 0.1
QUESTIONS_AT_ONCE = 500
_PARTS = 10_000  # Tallies are whole numbers, so a question's F1 is counted in these parts of one.
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


@dataclass(frozen=True)
class Reader:
    """A trained model. `answer` gives each question's answer, or None if it finds none."""

    answer: Callable[[list[Reading]], list[Answer | None]]
    settings: dict[str, Any]

    def predict(self, passages: Iterable[str], questions: Iterable[str]) -> list[Answer | None]:
        pairs = list(zip(passages, questions, strict=True))
        found: list[Answer | None] = []
        for start in range(0, len(pairs), QUESTIONS_AT_ONCE):
            readings = [read(*pair) for pair in pairs[start : start + QUESTIONS_AT_ONCE]]
            readable = [reading for reading in readings if reading.windows]
            answers = iter(self.answer(readable) if readable else ())
            found += (next(answers) if reading.windows else None for reading in readings)
        return found


def answer_tokens(answer: str) -> list[str]:
    """An answer's words without case, punctuation or articles. No answer is one empty token.

    >>> answer_tokens("The U.K. team")
    ['uk', 'team']
    """
    return re.sub(r"\b(a|an|the)\b", " ", answer.lower().translate(_NO_PUNCTUATION)).split() or [""]


def tally_answers(gold: Sequence[Sequence[str]], predicted: Sequence[str]) -> np.ndarray:
    """For each question, tallies of its tokens, of its exact match and of its own F1.

    Of several right answers, the one with the best F1 counts.

    >>> tally_answers([["nine o'clock"]], ["at nine"])[0].tolist()
    [[1, 1, 1], [0, 0, 1], [5000, 0, 5000]]
    """
    tallies = np.zeros((len(gold), 3, 3), dtype=np.int32)
    for row, (answers, guess) in enumerate(zip(gold, predicted, strict=True)):
        said, options = answer_tokens(guess), [answer_tokens(answer) for answer in answers or [""]]
        hits = [(Counter(said) & Counter(right)).total() for right in options]
        counts = np.array(
            [[n, len(said) - n, len(right) - n] for n, right in zip(hits, options, strict=True)]
        )
        exact, part = said in options, round(_PARTS * f1(counts).max())
        tallies[row] = counts[f1(counts).argmax()], [exact, 0, not exact], [part, 0, _PARTS - part]
    return tallies


def _share(tally: np.ndarray) -> np.ndarray:
    return tally[..., 0] / np.maximum(tally.sum(axis=-1), 1)


ANSWER_SCORES: dict[str, Score] = {
    "micro_f1": lambda tally, present: f1(tally[..., 0, :]),
    "macro_f1": lambda tally, present: _share(tally[..., 2, :]),  # SQuAD's own F1
    "exact_match": lambda tally, present: _share(tally[..., 1, :]),
}


def mark_answers(model: Reader, test: pd.DataFrame, classes: Sequence[Any] = ()) -> np.ndarray:
    """The tallies of a model's answers to the test questions."""
    passages = test["text"].tolist()
    found = model.predict(passages, test["question"])
    return tally_answers(
        [
            [text[slice(*at)] for at in right]
            for text, right in zip(passages, test["answers"], strict=True)
        ],
        [text[slice(*at)] if at else "" for text, at in zip(passages, found, strict=True)],
    )


@dataclass(frozen=True)
class Lesson:
    """The distinct training questions, laid out as candidates, with the ranker fitted on them."""

    rows: pd.DataFrame
    readings: list[Reading]
    layout: Layout
    targets: list[tuple[int, int] | None]
    ranker: Ranker


def prepare_lesson(table: pd.DataFrame) -> Lesson:
    """Reads the table's questions and fits the ranker. Of several answers, the first is learnt."""
    rows = distinct_rows(table, "question", "answers")
    cells = zip(rows["text"], rows["question"], rows["answers"], strict=True)
    readings = [read(text, question, answers[:1]) for text, question, answers in cells]
    layout = Layout(readings)
    targets = [
        layout.target(row, answers[0]) if answers else None
        for row, answers in enumerate(rows["answers"])
    ]
    ranker = fit_ranker(readings, layout, targets, rows["weight"].to_numpy(), C)
    return Lesson(rows, readings, layout, targets, ranker)


def overlap(table: pd.DataFrame, training: Training) -> Reader:
    """Picks a span by its looks and by the question's words around it."""
    ranker = prepare_lesson(table).ranker

    def answer(readings: list[Reading]) -> list[Answer | None]:
        layout = Layout(readings)
        spans, nulls = ranker.score(readings, layout)
        return [layout.best(row, spans[layout.rows(row)], null) for row, null in enumerate(nulls)]

    return Reader(answer, {})
