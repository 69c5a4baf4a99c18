"""Convert a model to CTranslate2's int8 format once, and use it only where it agrees.

A converted folder also holds what the original gave for a few probe texts. Each process compares
its engine with that record, so the check holds for whichever processor reads the cache.
"""

import gc
import json
import os
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textaug_kit.errors import ModelError
from textaug_kit.models.loading import load_config, load_tokenizer, own_copy, quiet
from textaug_kit.models.runtime.cache import cache_folder, cache_path, digest, model_key
from textaug_kit.models.runtime.precision import may_use_ctranslate2
from textaug_kit.models.runtime.quantising import quantise, smooth, watching

PROBES = (
    "The parcel that I ordered last week has still not arrived.",
    "Could you tell me how to change the password of my account?",
    "It is a slow film, but the last scene is worth the wait.",
    "Rain is expected in the north on Friday and over the weekend.",
)
# Activations stay in float32 beside int8 weights: T5's overflow in float16.
_PRECISIONS = ("int8_float32", "float32")
_RECORD = "original.json"
_SLOWER = "The original runs instead, more slowly."

Probe = Callable[[Any, Any], Any]
"""Takes the original's tokeniser and model, and gives JSON data for the check."""


def checked(name: str, head: str, probe: Probe, choose: Callable[[Path], Any]) -> Any | None:
    """What `choose` makes of the model's converted folder, or None if it cannot be converted."""
    if not may_use_ctranslate2():
        return None
    import ctranslate2

    key = digest([model_key(name), head, ctranslate2.__version__, PROBES])
    place = Path("int8", f"{Path(name).name}-{key[:16]}")
    if (folder := cache_path(place)).is_dir():
        try:
            return choose(folder)
        except Exception:  # A file is damaged, and each parser raises its own kind.
            shutil.rmtree(folder := cache_folder() / place, ignore_errors=True)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix="unfinished-") as scratch:
            if not (made := convert(name, lambda: own_copy(name, head), probe, Path(scratch))):
                return None
            made.rename(folder)
    except OSError as error:
        if not folder.is_dir():  # Otherwise another process got there first.
            raise ModelError(
                f"Cannot store the model {name!r} in {folder.parent}: {error.strerror}. Free some "
                "space, or choose another cache folder."
            ) from error
    try:
        return choose(folder)
    except RuntimeError as error:
        warnings.warn(f"CTranslate2 cannot run {name!r} ({error}). {_SLOWER}", stacklevel=2)
        return None


def convert(name: str, original: Callable[[], Any], probe: Probe, scratch: Path) -> Path | None:
    """A new folder under `scratch` with a model in int8, or None if CTranslate2 cannot run it.

    `original` gives a model with the architecture and tokeniser of `name`, which is used up.
    """
    from ctranslate2.converters import TransformersConverter

    class Loaded(TransformersConverter):
        """Keeps the converter from loading the model itself, which would accept a pickle."""

        def load_model(self, *_: Any, **__: Any) -> Any:
            with watching(model := original().cpu().requires_grad_(False)) as self.peaks:
                self.record = probe(load_tokenizer(name), model)
            return model

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return load_tokenizer(name)

        def _load(self) -> Any:  # The method that every converter defines.
            spec = super()._load()
            for stack in (getattr(spec, side, None) for side in ("encoder", "decoder")):
                if stack and stack.pre_norm:
                    smooth(stack, self.peaks)
            quantise(spec)
            return spec

    folder, converter = scratch / "model", Loaded(os.fspath(scratch))
    load_config(name).save_pretrained(scratch)
    # The converter collects garbage after every layer, and would scan all of torch each time.
    gc.freeze()
    try:
        with quiet():
            converter.convert(os.fspath(folder))
    except (ValueError, NotImplementedError, LookupError, AttributeError, AssertionError):
        return None  # The converter has no one error for a variant that it does not cover.
    finally:
        gc.unfreeze()
    (folder / _RECORD).write_text(json.dumps(converter.record))
    return folder


def original_record(folder: Path) -> Any:
    """What the probe gave for the original of a converted model."""
    return json.loads((folder / _RECORD).read_text())


def agreeing(
    name: str, start: Callable[[str], Any], agrees: Callable[[Any], bool], place: str = "cpu"
) -> Any | None:
    """The engine that `start` gives at the fastest precision that `agrees`, if there is one."""
    from ctranslate2 import get_supported_compute_types

    for precision in _PRECISIONS:
        if precision in get_supported_compute_types(place) and agrees(engine := start(precision)):
            return engine
    warnings.warn(
        f"The converted {name!r} disagrees with its original here. {_SLOWER}", stacklevel=2
    )
    return None
