"""Turn a model's safetensors into CTranslate2's int8 format, once."""

import gc
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textaug_kit.errors import ModelError
from textaug_kit.models.loading import load_config, load_tokenizer, own_copy
from textaug_kit.models.runtime.cache import cache_folder, digest, model_key

# Variants of a known architecture that the converter does not cover.
_REFUSED: set[Path] = set()


def _is_convertible(name: str) -> bool:
    """Whether CTranslate2 knows the model's architecture."""
    from ctranslate2.converters.transformers import _MODEL_LOADERS

    return type(load_config(name)).__name__ in _MODEL_LOADERS


def converted(name: str) -> Path | None:
    """The folder of the model in int8, or None if CTranslate2 does not know its architecture."""
    import ctranslate2

    load_config(name)  # Fails at once, and by name, if there is no such model.
    key = digest([model_key(name), ctranslate2.__version__])
    folder = cache_folder() / "int8" / f"{Path(name).name}-{key[:16]}"
    if folder.is_dir():
        return folder
    if folder in _REFUSED or not _is_convertible(name):
        return None
    model = own_copy(name)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix="unfinished-") as scratch:
            convert(load_tokenizer(name), model, Path(scratch)).rename(folder)
    except OSError as error:
        if not folder.is_dir():  # Otherwise another process got there first.
            raise ModelError(
                f"Cannot store the model {name!r} in {folder.parent}: {error.strerror}. Free some "
                "space, or choose another cache folder."
            ) from error
    except (ValueError, NotImplementedError, KeyError, AttributeError):
        _REFUSED.add(folder)
        return None
    return folder


def convert(tokenizer: Any, model: Any, scratch: Path) -> Path:
    """Write a loaded model in int8 to a new folder under `scratch`. This uses the model up."""
    from ctranslate2.converters import TransformersConverter

    class Loaded(TransformersConverter):
        """Keeps the converter from loading the model again, which would accept a pickle."""

        def load_model(self, *_: Any, **__: Any) -> Any:
            return model.cpu()

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

    model.config.save_pretrained(scratch)
    # The converter collects garbage after every layer, and would scan all of torch each time.
    gc.freeze()
    try:
        Loaded(os.fspath(scratch)).convert(os.fspath(scratch / "model"), quantization="int8")
    finally:
        gc.unfreeze()
    return scratch / "model"
