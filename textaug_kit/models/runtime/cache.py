"""Keep finished outputs on disk, so that a rerun is instant and an interrupted run resumes."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from textaug_kit.errors import InputError

FOLDER_VARIABLE = "TEXTAUG_KIT_CACHE"


def cache_folder() -> Path:
    """The folder that TEXTAUG_KIT_CACHE names, or else the user's own; safe to delete."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("textaug-kit")).expanduser()
    with _explained(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cached(
    namespace: Sequence[Any],
    keys: Sequence[Any],
    compute: Callable[[list[int]], Iterable[Any]],
    batch_size: int = 1024,
) -> list[Any]:
    """A value for each key, computing only those that are not yet stored.

    `namespace` holds what the items share (the method, `model_key(model)`, the settings, a hash
    of any training data), and a key what is an item's own (text, label, seed, protection). Both
    are JSON data, as are the values, so a tuple comes back as a list. `compute` gets the positions
    in `keys` of at most `batch_size` distinct missing items. Each value is stored once its batch
    ends; if `compute` is a generator that fails midway, the values that it had yielded are kept.
    """
    shared = digest([_version(), namespace])
    names = [digest([shared, key]) for key in keys]
    found = recall(names)
    missing = list({name: at for at, name in enumerate(names) if name not in found}.values())
    for offset in range(0, len(missing), batch_size):
        batch, finished = missing[offset : offset + batch_size], {}
        try:
            for position, value in zip(batch, compute(batch), strict=True):
                finished[names[position]] = json.dumps(value)
        finally:
            remember(finished)
        found.update(finished)
    return [json.loads(found[name]) for name in names]


def recall(names: Iterable[str]) -> dict[str, str]:
    """The stored JSON of those names that have any."""
    query = "SELECT key, value FROM outputs WHERE key = ?"
    with _database() as database:
        return dict(row for name in names for row in database.execute(query, (name,)))


def remember(values: dict[str, str]) -> None:
    """Stores JSON by name."""
    with _database() as database:
        database.executemany("REPLACE INTO outputs VALUES (?, ?)", values.items())


def digest(data: Any) -> str:
    """A hash of JSON data that is the same in every process. Labels may be NumPy's or dates.

    >>> digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1}), digest(1) == digest("1")
    (True, False)
    """
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=repr).encode()).hexdigest()


def model_key(name: str | os.PathLike[str]) -> list[Any]:
    """What identifies a model: a hub name and its revision, or a path and its files' state."""
    path = Path(name)
    if path.is_dir():
        return _folder_key(path.resolve())
    return _file_key(path) if path.is_file() else [str(name), _revision(str(name))]


@cache
def _folder_key(folder: Path) -> list[Any]:
    """Read once, as the model is: or the old model's outputs would be filed under the new key."""
    return [str(folder), *(_file_key(file) for file in sorted(folder.iterdir()) if file.is_file())]


def _file_key(file: Path) -> list[Any]:
    return [str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns]


@cache
def _revision(name: str) -> str | None:
    """The commit that this machine holds, which is the one that `load` reads."""
    from huggingface_hub import hf_hub_download

    for local in (True, False):
        try:
            return Path(hf_hub_download(name, "config.json", local_files_only=local)).parent.name
        except Exception:  # Loading the model fails next, and its error names the cause.
            continue
    return None


@cache
def _version() -> str:
    return version("textaug-kit")


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """One short transaction, so that no process holds a lock while a model runs."""
    path = cache_folder() / "outputs.sqlite3"
    with _explained(path):
        # It holds the user's texts. SQLite gives its journal the same permissions.
        if not path.exists():
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS outputs (key TEXT PRIMARY KEY, value TEXT NOT NULL)"
            )
            yield database


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the cache at {path}: {error}. Delete it, or name another folder in "
            f"{FOLDER_VARIABLE}."
        ) from error
