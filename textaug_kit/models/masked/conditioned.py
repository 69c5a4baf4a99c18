"""Fine-tune a masked model to fill blanks in a way that suits a text's label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from textaug_kit.errors import ModelError
from textaug_kit.models.masked.fill import (
    Cloze,
    Filler,
    framed_windows,
    load_masked,
    logits_at,
    segment_inputs,
)
from textaug_kit.models.runtime.batching import pad, token_ids
from textaug_kit.models.runtime.precision import fast_copy
from textaug_kit.models.runtime.training import count_steps, draw_batches, train, trainable_copy
from textaug_kit.seeds import random_stream

MASKED_SHARE = 0.15
TRAINED_LAYERS = 2
LEARNING_RATE = 1e-4
# The label embeddings start out all alike, and have few steps in which to part.
LABEL_LEARNING_RATE = 1e-3


def conditioned_filler(name: str, examples: Sequence[Cloze], epochs: float, seed: int) -> Filler:
    """A copy of the model, trained to restore masked tokens given each prefix or segment."""
    import torch

    tokenizer, pretrained = load_masked(name)
    model = trainable_copy(pretrained, TRAINED_LAYERS)
    filler, parts = Filler(name, tokenizer, model), [(model, LEARNING_RATE)]
    if last_segment := max(example.segment for example in examples):
        parts.insert(0, (_label_embeddings(name, model, last_segment + 1), LABEL_LEARNING_RATE))
    tokens = token_ids(tokenizer, [example.text for example in examples])
    rng = random_stream(seed, "masks")

    def loss_of(batch: list[int]) -> Any:
        masked, slots = [], []
        for row, at in enumerate(batch):
            ids, prefix = tokens[at], examples[at].prefix
            before, start, end, after = rng.choice(list(framed_windows(filler, len(ids), prefix)))
            window = [*before, *ids[start:end], *after]
            count = max(1, round(MASKED_SHARE * (end - start)))
            for place in rng.sample(range(len(before), len(window) - len(after)), count):
                slots.append((row, place, window[place]))
                window[place] = tokenizer.mask_token_id
            masked.append(window)
        rows, places, answers = zip(*slots, strict=True)
        inputs = pad(masked, tokenizer, model)
        inputs |= segment_inputs([examples[at].segment for at in batch], inputs["attention_mask"])
        logits = logits_at(model, rows, places, **inputs)
        return torch.nn.functional.cross_entropy(logits, inputs["input_ids"].new_tensor(answers))

    if any(tokens):
        steps = count_steps(len(examples), epochs)
        batches = draw_batches(range(len(tokens)), map(bool, tokens), steps, seed)
        train(parts, batches, loss_of, seed)
    return replace(filler, model=fast_copy(model))


def _label_embeddings(name: str, model: Any, count: int) -> Any:
    """Puts `count` trainable copies of the first segment's embedding in the segments' place."""
    import torch

    embeddings = model.base_model.embeddings
    if getattr(embeddings, "token_type_embeddings", None) is None:
        raise ModelError(
            f"The model {name!r} has no segment embeddings to carry a label. Name one such as "
            "BERT, or use label_prepended."
        )
    rows = embeddings.token_type_embeddings.weight[:1].repeat(count, 1)
    embeddings.token_type_embeddings = torch.nn.Embedding.from_pretrained(rows, freeze=False)
    return embeddings.token_type_embeddings
