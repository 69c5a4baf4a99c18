"""An encoder cut in two: frozen lower layers whose output is remembered, and a top that learns."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from textaug_kit.errors import ModelError
from textaug_kit.models.loading import load, max_tokens
from textaug_kit.models.network import WORDS, encoder_part, remembered_states
from textaug_kit.models.runtime.batching import (
    length_batches,
    pad,
    special_tokens,
    token_ids,
    windows,
)
from textaug_kit.models.runtime.memo import Memo
from textaug_kit.models.runtime.precision import fast_copy, mixed_precision
from textaug_kit.models.runtime.training import encoder_layers, trainable_copy

# Trained only to fill in masked words, so it has seen no entity labels and no questions.
PLAIN_ENCODER = "distilbert/distilbert-base-uncased"
WINDOW = 256
_TOKENS_AT_ONCE = 384

_LOWER_STATES: Memo[Any] = Memo(1_000_000_000, size=lambda states: states.nbytes)


class Item(NamedTuple):
    """Words to encode, and a question to put before each window of them."""

    words: Sequence[str]
    question: str = ""


@lru_cache(maxsize=2)
def _halves(name: str, layers: int) -> tuple[Any, Any]:
    _, model = load(name)
    if not hasattr(model, "embeddings") or len(encoder_layers(model)) < 2:
        raise ModelError(f"The model {name!r} is no encoder like BERT. Try {PLAIN_ENCODER}.")
    depth = len(encoder_layers(model))
    cut = max(1, depth - layers)
    return fast_copy(encoder_part(model, WORDS, cut)), encoder_part(model, cut, depth)


class WordEncoder:
    """Gives each word the state of its first piece. `top` is this encoder's own, to train."""

    def __init__(self, name: str, layers: int) -> None:
        self.key = f"{name}:{layers}"
        self.tokenizer, whole = load(name)
        self.lower, top = _halves(name, layers)
        self.top = trainable_copy(top)
        self.before, self.after = special_tokens(self.tokenizer)
        self.room = (
            min(WINDOW, max_tokens(self.tokenizer, whole)) - 2 * len(self.after) - len(self.before)
        )

    def __call__(self, items: Sequence[Item]) -> Any:
        """One row for each word of each item, in order."""
        import torch

        rows, contents, firsts = self._lay_out(items)
        lower = remembered_states(_LOWER_STATES, self.key, rows, self.tokenizer, self.lower)
        states: list[Any] = [None] * len(rows)
        for batch in length_batches([len(row) for row in rows], _TOKENS_AT_ONCE):
            mask = pad([rows[at] for at in batch], self.tokenizer, self.top)["attention_mask"]
            given = torch.nn.utils.rnn.pad_sequence([lower[at] for at in batch], batch_first=True)
            with mixed_precision():
                found = self.top(inputs_embeds=given.float(), attention_mask=mask)
            for at, state in zip(batch, found.last_hidden_state.unbind(), strict=True):
                states[at] = state[contents[at]]
        return torch.cat(states)[firsts].float()

    def _lay_out(self, items: Sequence[Item]) -> tuple[list[list[int]], list[slice], list[int]]:
        """Windows of ids, where the words' pieces lie in each, and each word's first piece."""
        words = list(dict.fromkeys(word for item in items for word in item.words))
        found = token_ids(self.tokenizer, [f" {word}" for word in words])
        pieces = {
            word: ids or [self.tokenizer.unk_token_id]
            for word, ids in zip(words, found, strict=True)
        }
        rows, contents = [], []
        for item, asked in zip(
            items, token_ids(self.tokenizer, [item.question for item in items]), strict=True
        ):
            asked = asked[-(self.room // 2) :]
            opening = [*self.before, *asked, *(self.after if asked else ())]
            ids = [piece for word in item.words for piece in pieces[word]]
            for start, end in windows(len(ids), self.room - len(asked)):
                rows.append([*opening, *ids[start:end], *self.after])
                contents.append(slice(len(opening), len(opening) + end - start))
        sizes = (len(pieces[word]) for item in items for word in item.words)
        return rows, contents, list(accumulate(sizes, initial=0))[:-1]
