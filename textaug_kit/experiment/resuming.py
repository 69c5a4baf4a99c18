"""Saves each run as it ends, under a name that covers all that shaped it."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from textaug_kit.experiment.runs import Arm, Outcome, Protocol, Split
from textaug_kit.methods import CATALOGUE, Method
from textaug_kit.models.runtime.cache import digest, model_key, recall, remember

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "transformers", "ctranslate2")


def run_names(arms: Sequence[Arm], split: Split, protocol: Protocol) -> list[str | None]:
    """A name for each arm's run, or None where the user's own code has a part in it."""
    if not isinstance(protocol.learner, str):
        return [None] * len(arms)
    data = vars(split) | {
        "sample": split.sample.to_dict("list"),
        "test": split.test.to_dict("list"),
        "units": split.units.tolist(),
    }
    learner_files = _files([protocol.learner.partition(":")[2]])
    shared = digest([_code(), data, vars(protocol), learner_files])
    return [
        digest([shared, vars(arm), arm.method and _files(list(arm.method.settings.values()))])
        if arm.method is None or _is_ours(arm.method)
        else None
        for arm in arms
    ]


def saved_outcomes(names: Sequence[str | None]) -> dict[int, Outcome]:
    """The runs that have been made before, by their position in `names`."""
    stored = recall(filter(None, names))
    outcomes = {}
    for at, name in enumerate(names):
        if name in stored:
            row, units, influences, notes = json.loads(stored[name])
            outcomes[at] = Outcome(row, np.array(units), np.array(influences), notes)
    return outcomes


def save_outcome(name: str | None, outcome: Outcome) -> None:
    """A run that failed is not saved, so that it is tried again."""
    if name and not outcome.error:
        parts = [outcome.row, outcome.units, outcome.influences, outcome.notes]
        remember({name: json.dumps(parts, default=lambda array: array.tolist())})


def _is_ours(method: Method) -> bool:
    entry = CATALOGUE.get(method.name)
    return (
        entry is not None
        and entry.build is method.build
        and entry.build.__module__.startswith("textaug_kit.")
        and _is_plain(list(method.settings.values()))
    )


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    return isinstance(value, str | int | float | Path | None)


def _files(setting: Any) -> list[Any]:
    """The state of each file or model folder that a setting names."""
    if isinstance(setting, list | tuple):
        return [state for part in setting for state in _files(part)]
    is_path = isinstance(setting, str | Path) and setting and os.path.exists(setting)  # noqa: PTH110
    return [model_key(setting)] if is_path else []


@cache
def _code() -> list[str]:
    """Changes with any file of the package, and with the libraries that do its arithmetic."""
    files = sorted(Path(__file__).parents[1].rglob("*"))
    kept = (file for file in files if file.suffix in (".py", ".gz", ".txt", ".json"))
    package = hashlib.sha256(b"".join(file.read_bytes() for file in kept)).hexdigest()
    return [package, *map(version, _LIBRARIES)]
