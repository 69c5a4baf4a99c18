"""How an encoder turns its token vectors into one, as its sentence-transformers files say."""

import json
import re
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from textaug_kit.errors import ModelError
from textaug_kit.models.runtime.hub import fetch_modules, model_folder

# Each takes a window's token vectors, and the place of the first that counts.
_POOLS = {
    "cls": lambda states, first: states[first],
    "max": lambda states, first: states[first:].max(axis=0),
    "mean": lambda states, first: states[first:].mean(axis=0),
    "mean_sqrt_len_tokens": lambda states, first: (
        states[first:].sum(axis=0) / (len(states) - first) ** 0.5
    ),
    "weightedmean": lambda states, first: np.average(
        states[first:], axis=0, weights=range(first + 1, len(states) + 1)
    ),
    "lasttoken": lambda states, first: states[-1],
}
_ACTIVATIONS = {"Identity": np.positive, "Tanh": np.tanh}


@dataclass(frozen=True)
class Pooling:
    """An encoder's settings. A model that states none is mean-pooled, at its full length."""

    modes: tuple[str, ...] = ("mean",)
    prompt: str = ""
    pools_prompt: bool = True
    max_tokens: int | None = None
    lower_case: bool = False
    dense: tuple[Path, ...] = ()  # the folders of linear layers that follow

    def vector(self, states: np.ndarray, prompt_end: int) -> np.ndarray:
        """One window's vector, from a row for each of its tokens."""
        first = 0 if self.pools_prompt else min(prompt_end, len(states) - 1)
        vector = np.concatenate([_POOLS[mode](states, first) for mode in self.modes])
        for weight, bias, activation in map(_dense_layer, self.dense):
            vector = activation(weight @ vector + bias)
        return vector


@cache
def pooling_of(name: str) -> Pooling:
    """The settings of a hub model or a folder."""
    folder = model_folder(name)
    try:
        fetch_modules(name)
    except ModelError:
        warnings.warn(
            f"The hub cannot be reached for the pooling settings of {name!r}, so it is "
            f"mean-pooled. Run `textaug-kit fetch {name}` once with a connection.",
            stacklevel=2,
        )
    modules = [
        (module["type"].rpartition(".")[2], folder / module["path"])
        for module in _read(folder / "modules.json")
    ]
    kinds = " ".join(kind for kind, _ in modules)
    if modules and not re.fullmatch("Transformer Pooling( Dense)*( Normalize)?", kinds):
        raise ModelError(f"The encoder {name!r} has modules that the kit cannot run: {kinds}.")
    pool = _read(modules[1][1] / "config.json") if modules else {}
    stated = pool.get("pooling_mode") or [
        mode
        for mode in _POOLS
        if any(pool.get(f"pooling_mode_{mode}{end}") for end in ("", "_token", "_tokens"))
    ]
    modes = (stated,) if isinstance(stated, str) else tuple(stated or ["mean"])
    if not _POOLS.keys() >= set(modes):
        raise ModelError(f"The encoder {name!r} pools in a way that the kit lacks: {stated}.")
    reading = _read(folder / "sentence_bert_config.json")
    return Pooling(
        modes,
        _prompt(name, _read(folder / "config_sentence_transformers.json")),
        pool.get("include_prompt", True),
        reading.get("max_seq_length"),
        reading.get("do_lower_case", False),
        tuple(path for kind, path in modules if kind == "Dense"),
    )


def _prompt(name: str, settings: dict[str, Any]) -> str:
    if default := settings.get("default_prompt_name"):
        return settings["prompts"][default]
    # E5's model cards ask for this prefix on features, but its files do not record it.
    parts = re.split("[-_]", Path(name).name.lower())
    return "query: " if "e5" in parts and "instruct" not in parts else ""


@cache
def _dense_layer(folder: Path) -> tuple[np.ndarray, Any, Any]:
    from safetensors.numpy import load_file

    settings, file = _read(folder / "config.json"), folder / "model.safetensors"
    activation = _ACTIVATIONS.get(settings.get("activation_function", "").rpartition(".")[2])
    if not (activation and file.is_file()) or settings.get("use_residual"):
        raise ModelError(f"The layer in {folder} is no linear or tanh layer in safetensors.")
    weights = load_file(file)
    return weights["linear.weight"], weights.get("linear.bias", 0), activation


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise ModelError(f"Cannot read the encoder's settings in {file}: {error}.") from error
