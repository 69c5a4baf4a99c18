"""A generator in CTranslate2, at the fastest precision that scores text as its original does."""

from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from textaug_kit.models.loading import head_of, load_config
from textaug_kit.models.runtime.conversion import PROBES, agreeing, checked, original_record
from textaug_kit.models.runtime.precision import device, threads

# The mean gap from the original in a token's log probability. In int8, T5 and SmolLM2 are
# at 0.02 to 0.25.
_LARGEST_GAP = 0.35


class Converted(NamedTuple):
    """A converted model, and how to run it."""

    folder: Path
    two_sided: bool
    precision: str

    def start(self) -> Any:
        """A new engine."""
        import ctranslate2

        kind = ctranslate2.Translator if self.two_sided else ctranslate2.Generator
        place = engine_device()
        return kind(str(self.folder), place, compute_type=self.precision, intra_threads=threads())


def converted(name: str) -> Converted | None:
    """The model in CTranslate2, or None if that cannot run it, or disagrees with the original."""
    if (found := _converted(name)) and not found.folder.is_dir():  # The cache has been emptied.
        _converted.cache_clear()
    return _converted(name)


@cache
def _converted(name: str) -> Converted | None:
    return checked(name, head_of(name), score_probes, partial(at_sound_precision, name))


def score_probes(tokenizer: Any, model: Any) -> dict[str, list[Any]]:
    """The probe texts' tokens and their log probabilities. A two-sided model copies its input."""
    import torch

    rows, scores = [tokenizer.encode(text) for text in PROBES], []
    if tokenizer.chat_template:  # Its control tokens have outlying activations of their own.
        turn = [{"role": "user", "content": PROBES[0]}]
        text = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        rows[0] = tokenizer.encode(text, add_special_tokens=False)
    for row in map(torch.tensor, rows):
        if model.config.is_encoder_decoder:
            logits, wanted = model(row[None], labels=row[None]).logits[0], row
        else:
            logits, wanted = model(row[None]).logits[0, :-1], row[1:]
        scores.append(logits.log_softmax(dim=1)[range(len(wanted)), wanted].tolist())
    return {"tokens": [tokenizer.convert_ids_to_tokens(row) for row in rows], "scores": scores}


def gap_from_original(weights: Converted) -> float:
    """The mean difference between the two in the log probability of a probe's token."""
    record = original_record(weights.folder)
    rows = record["tokens"]
    # A translator adds the end token to its target itself.
    given = (rows, [row[:-1] for row in rows]) if weights.two_sided else (rows,)
    found = (result.log_probs for result in weights.start().score_batch(*given))
    pairs = (zip(*both, strict=False) for both in zip(found, record["scores"], strict=True))
    gaps = [[abs(ours - theirs) for ours, theirs in row] for row in pairs]
    # A causal model's first position is an attention sink. Its own guess is rough in int8, but lies
    # inside the prompt, and any harm to its state shows in the later positions.
    return float(np.concatenate([row[not weights.two_sided :] for row in gaps]).mean())


def at_sound_precision(name: str, folder: Path) -> Converted | None:
    """A converted folder of this model's architecture, at a precision that agrees, if any does."""
    at = partial(Converted, folder, load_config(name).is_encoder_decoder)
    return agreeing(name, at, lambda one: gap_from_original(one) <= _LARGEST_GAP, engine_device())


def engine_device() -> str:
    """Where CTranslate2 runs. It opens libcublas.so.12, which only a CUDA 12 torch brings along."""
    import ctranslate2
    import torch

    has_cublas = (torch.version.cuda or "").startswith("12.")
    is_usable = has_cublas and ctranslate2.get_cuda_device_count()
    return "cuda" if is_usable and device().startswith("cuda") else "cpu"
