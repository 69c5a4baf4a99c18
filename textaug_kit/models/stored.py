"""Trained models as plain data, which JSON and safetensors can hold: no pickle is needed."""

from dataclasses import fields
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from textaug_kit.errors import InputError


class Stored:
    """The base of a dataclass that is part of a model. Its fields are all that it is made from.

    The `kind` and the fields' names are written to users' files, so changing one needs a migration.
    """

    kinds: ClassVar[dict[str, type]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str) -> None:
        cls.kind, Stored.kinds[kind] = kind, cls

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out cached properties, such as a loaded network."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


def to_plain(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The value as JSON data. Its arrays are put into `arrays`, and referred to by name."""
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
        return {"array": name}
    if isinstance(value, Stored):
        return {"kind": value.kind, **to_plain(value.__getstate__(), arrays)}
    if isinstance(value, dict):
        return {"fields": {key: to_plain(part, arrays) for key, part in value.items()}}
    if isinstance(value, list | tuple):
        return [to_plain(part, arrays) for part in value]
    value = value.item() if isinstance(value, np.generic) else value
    value = str(value) if isinstance(value, pd.Interval | pd.Timestamp) else value  # class names
    if not isinstance(value, str | int | float | None):
        raise InputError(
            f"This model holds a {type(value).__name__}, which JSON and safetensors cannot store. "
            "Save it with joblib, and load that file only where you trust it."
        )
    return value


def from_plain(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """What `to_plain` was given. Only the kit's own `Stored` classes can be made."""
    if isinstance(value, list):
        return [from_plain(part, arrays) for part in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    parts = {key: from_plain(part, arrays) for key, part in value["fields"].items()}
    return Stored.kinds[value["kind"]](**parts) if "kind" in value else parts
