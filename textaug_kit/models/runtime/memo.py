"""Remember what a model said of a text, within a bound."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from threading import Lock
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

from textaug_kit.seeds import derive_seed

Result = TypeVar("Result")


class Memo(Generic[Result]):
    """The latest results, up to a total `size` of `limit`. Keys are hashes, so no text is held.

    >>> Memo(10).results("shout", ["a", "b", "a"], lambda texts: map(str.upper, texts))
    ['A', 'B', 'A']
    """

    def __init__(self, limit: int, size: Callable[[Result], int] | None = None) -> None:
        self._known: LRUCache[int, Result] = LRUCache(limit, size)
        self._lock = Lock()

    def results(
        self, model: str, items: Sequence[Any], compute: Callable[[list[Any]], Iterable[Result]]
    ) -> list[Result]:
        """A result for each text or tuple of ids. `compute` sees only the distinct new ones."""
        keys = {item: derive_seed(model, item) for item in items}
        with self._lock:
            found = {item: self._known[key] for item, key in keys.items() if key in self._known}
            if new := [item for item in keys if item not in found]:
                for item, result in zip(new, compute(new), strict=True):
                    found[item] = result
                    with suppress(ValueError):  # It is over the limit by itself.
                        self._known[keys[item]] = result
        return [found[item] for item in items]
