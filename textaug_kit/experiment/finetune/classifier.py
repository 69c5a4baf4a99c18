"""The `finetune` learners: transformer classifiers that get the same updates in every arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from textaug_kit.experiment.learners import Training, is_original
from textaug_kit.methods.hooks import Lesson
from textaug_kit.models.encoder import ENCODER, embed
from textaug_kit.models.linear import DEFAULT_C, Classifier, Targets, fit_logistic, read_targets
from textaug_kit.models.network import Network
from textaug_kit.models.runtime.training import count_steps, draw_batches, seeded, train
from textaug_kit.seeds import derive_seed, random_stream

EPOCHS = 8
LEAST_STEPS = 30
LEARNING_RATE = 5e-5
HEAD_LEARNING_RATE = 1e-2
TOP_LEARNING_RATE = 2e-4


@dataclass(frozen=True)
class Examples:
    """Distinct rows to train on. `masses[row, class]` is the row's weight times its label share."""

    texts: list[str]
    sources: list[int]
    classes: list[Any]
    masses: np.ndarray
    real_rows: int

    def batches(self, seed: int) -> list[list[int]]:
        """The rows of each update. How many updates there are depends on the real rows alone."""
        steps = count_steps(self.real_rows, EPOCHS, LEAST_STEPS)
        return draw_batches(self.sources, self.masses.sum(axis=1), steps, seed)

    def shares(self, rows: Sequence[int]) -> np.ndarray:
        """The rows' soft labels."""
        return self.masses[rows] / self.masses[rows].sum(axis=1, keepdims=True)


def read_examples(table: pd.DataFrame, balanced: bool = True) -> Examples:
    """The table's rows, with a source's copies of one text merged, so that copying is void."""
    targets = read_targets(table).balanced() if balanced else read_targets(table)
    original = is_original(table)
    given = range(len(table)) if original.all() else table["source_id"]
    # A row with no source is a source of its own.
    sources = [-1 - row if pd.isna(source) else int(source) for row, source in enumerate(given)]
    keys = list(zip(sources, table["text"], strict=True))
    places: dict[tuple[int, str], int] = {}
    rows = [places.setdefault(keys[row], len(places)) for row in targets.rows]
    masses = np.zeros((len(places), len(targets.classes)))
    np.add.at(masses, (np.array(rows), targets.codes), targets.weights)
    return Examples(
        [text for _, text in places],
        [source for source, _ in places],
        targets.classes,
        masses.round(9),  # Five fifths must be exactly one.
        int(original.sum()),
    )


def probe_head(examples: Examples, model: str) -> Any:
    """A linear layer fitted on the frozen encoder: a random one would wreck its features."""
    import torch

    vectors = embed(examples.texts, model).astype(np.float64)
    rows, codes = np.nonzero(examples.masses)
    targets = Targets(examples.classes, rows, codes, examples.masses[rows, codes])
    size = vectors.shape[1]
    # A linear model is known by its logits at the origin and on the axes.
    logits = np.log(fit_logistic(vectors, targets, DEFAULT_C)(np.eye(size + 1, size)).clip(1e-300))
    logits -= logits.mean(axis=1, keepdims=True)
    with seeded(0):
        head = torch.nn.Linear(size, len(examples.classes))
    weight, bias = torch.tensor((logits[:-1] - logits[-1]).T), torch.tensor(logits[-1])
    head.load_state_dict({"weight": weight, "bias": bias})
    return head


def finetune(
    table: pd.DataFrame, training: Training, model: str = ENCODER, layers: int | None = None
) -> Classifier:
    """Fits a linear head on the frozen encoder, then trains it with the top `layers` (or all)."""
    examples, seed = read_examples(table, training.balanced), training.seed
    network = Network(model, probe_head(examples, model), random_stream(seed, "windows"), layers)
    labels = network.head.weight.new_tensor(examples.shares(range(len(examples.texts))))
    lesson = Lesson(
        network, examples.texts, labels, np.random.default_rng(derive_seed(seed, "hook"))
    )
    loss_of = training.hook.on_network(lesson) if training.hook else lesson.plain_loss
    parts = [
        (network.body, TOP_LEARNING_RATE if network.frozen else LEARNING_RATE),
        (network.head, HEAD_LEARNING_RATE),
        (network.extras, HEAD_LEARNING_RATE),
    ]
    losses = train(parts, examples.batches(seed), loss_of, seed)
    return Classifier(examples.classes, network.predict, {"steps": len(losses)}, losses)
