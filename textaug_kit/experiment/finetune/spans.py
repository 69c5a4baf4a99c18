"""The `finetune` learners for entities and questions. Every arm gets the same updates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.edits import Answer, Span
from textaug_kit.experiment.distinct import distinct_rows
from textaug_kit.experiment.entities import Tagger, decode, tag_codes, tag_set, token_pattern
from textaug_kit.experiment.learners import Training
from textaug_kit.experiment.questions import Reader, prepare_lesson
from textaug_kit.models.runtime.training import count_steps, draw_batches, seeded, train
from textaug_kit.models.spans.crf import forbidden_moves
from textaug_kit.models.spans.passages import Reading
from textaug_kit.models.spans.span_ranker import LONGEST, Layout
from textaug_kit.models.spans.word_encoder import PLAIN_ENCODER, Item, WordEncoder

LAYERS = 2
LEARNING_RATE = 2e-4
TAGGER_HEAD_RATE, TAGGER_EPOCHS = 5e-3, 8
READER_HEAD_RATE, READER_EPOCHS = 1e-3, 3
LEAST_STEPS, MOST_STEPS = 20, 500
ROWS_AT_ONCE = 128


def _batches(rows: pd.DataFrame, epochs: int, seed: int) -> list[list[int]]:
    steps = count_steps(int(rows["real"].sum()), epochs, LEAST_STEPS, MOST_STEPS)
    return draw_batches(rows["source"].tolist(), rows["weight"], steps, seed)


def _blank_head(inputs: int, outputs: int, device: Any) -> Any:
    import torch

    with seeded(0):
        head = torch.nn.Linear(inputs, outputs)
    for weight in head.parameters():
        torch.nn.init.zeros_(weight)
    return head.to(device)


def _looks(word: str) -> list[bool]:
    """What an uncased model cannot see."""
    return [word[0].isupper(), word.isupper(), word[1:] != word[1:].lower(), word.islower()]


def finetune_tagger(table: pd.DataFrame, training: Training, model: str = PLAIN_ENCODER) -> Tagger:
    """Trains an encoder's top layers to tag words, and reads off the best valid path."""
    import torch

    rows = distinct_rows(table, "spans")
    pattern, tags, encoder = token_pattern(rows), tag_set(rows), WordEncoder(model, LAYERS)
    texts = rows["text"].tolist()
    codes = tag_codes([[match.span() for match in pattern.finditer(text)] for text in texts], rows)
    head = _blank_head(
        encoder.top.config.hidden_size + len(_looks("a")), len(tags), encoder.top.device
    )
    counts = np.bincount([code for row in codes for code in row], minlength=len(tags))
    head.bias.data += head.bias.new_tensor(np.log((counts + 1) / (counts + 1).sum()))
    # The rarer mentions are, the fewer a tagger dares to mark: half of those odds is given back.
    outside = [
        code == 0 for row, real in zip(codes, rows["real"], strict=True) if real for code in row
    ]
    boost = max(0.0, float(np.log((1 + sum(outside)) / (1 + outside.count(False)))) / 2)

    def logits(texts: Sequence[str]) -> Any:
        items = [Item(pattern.findall(text)) for text in texts]
        states = encoder(items)
        looks = states.new_tensor([_looks(word) for item in items for word in item.words])
        return head(torch.cat([states, 4 * looks.reshape(-1, 4)], dim=1)).float()

    def loss_of(batch: list[int]) -> Any:
        scores = logits([texts[row] for row in batch])
        gold = torch.tensor([code for row in batch for code in codes[row]], device=scores.device)
        return torch.nn.functional.cross_entropy(scores, gold)

    def find(texts: list[str]) -> list[list[Span]]:
        with torch.no_grad():
            starts = range(0, len(texts), ROWS_AT_ONCE)
            scores = torch.cat([logits(texts[at : at + ROWS_AT_ONCE]).cpu() for at in starts])
        tokens = [[match.span() for match in pattern.finditer(text)] for text in texts]
        return decode(scores.numpy(), forbidden_moves(tags), tokens, tags, boost)

    batches = _batches(rows, TAGGER_EPOCHS, training.seed)
    train([(encoder.top, LEARNING_RATE), (head, TAGGER_HEAD_RATE)], batches, loss_of, training.seed)
    return Tagger(find, {"steps": len(batches)})


def finetune_reader(table: pd.DataFrame, training: Training, model: str = PLAIN_ENCODER) -> Reader:
    """Trains an encoder's top layers to correct the `overlap` learner's start and end scores.

    From a hundred questions an encoder alone hardly learns to match a question to its passage.
    """
    import torch

    lesson, encoder = prepare_lesson(table), WordEncoder(model, LAYERS)
    head = _blank_head(encoder.top.config.hidden_size, 2, encoder.top.device)

    def scores(readings: Sequence[Reading], layout: Layout) -> list[Any]:
        """For each question, the scores of its spans and then that of no answer."""
        spans, nulls = lesson.ranker.score(readings, layout)
        items = [Item([word for w in r.windows for word in w.words], r.question) for r in readings]
        first, last = head(encoder(items)).float().T
        ahead = torch.nn.functional.pad(last, (0, LONGEST - 1)).unfold(0, LONGEST, 1)
        total = first.new_tensor(spans) + first[:, None] + ahead
        parts = zip(total.split(layout.sizes.tolist()), nulls, strict=True)
        return [torch.cat([part.flatten(), part.new_tensor([null])]) for part, null in parts]

    def loss_of(batch: list[int]) -> Any:
        readings = [lesson.readings[row] for row in batch]
        targets = [lesson.targets[row] for row in batch]
        pairs = zip(scores(readings, Layout(readings)), targets, strict=True)
        return -sum(
            own.log_softmax(0)[at[0] * LONGEST + at[1] if at else -1] for own, at in pairs
        ) / len(batch)

    def answer(readings: list[Reading]) -> list[Answer | None]:
        layout = Layout(readings)
        with torch.no_grad():
            found = [own.cpu().numpy() for own in scores(readings, layout)]
        return [
            layout.best(row, own[:-1].reshape(-1, LONGEST), own[-1])
            for row, own in enumerate(found)
        ]

    batches = _batches(lesson.rows, READER_EPOCHS, training.seed)
    train([(encoder.top, LEARNING_RATE), (head, READER_HEAD_RATE)], batches, loss_of, training.seed)
    return Reader(answer, {"steps": len(batches)})
