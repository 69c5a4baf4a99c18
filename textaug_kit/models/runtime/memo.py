"""Remember what a model said of a text, within a bound."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import Generic, TypeVar

from textaug_kit.seeds import derive_seed

Result = TypeVar("Result")


class Memo(Generic[Result]):
    """The latest results, up to a total `size` of `limit`. Keys are hashes, so no text is held.

    >>> Memo(10).results("shout", ["a", "b", "a"], lambda texts: map(str.upper, texts))
    ['A', 'B', 'A']
    """

    def __init__(self, limit: int, size: Callable[[Result], int] = lambda _: 1) -> None:
        self._room = limit
        self._size = size
        self._known: OrderedDict[int, Result] = OrderedDict()
        self._lock = Lock()

    def results(
        self, model: str, texts: Sequence[str], compute: Callable[[list[str]], Iterable[Result]]
    ) -> list[Result]:
        """A result for each text. `compute` sees only the distinct texts that are new."""
        keys = {text: derive_seed(model, text) for text in texts}
        with self._lock:
            found = {text: self._known[key] for text, key in keys.items() if key in self._known}
            if new := [text for text in keys if text not in found]:
                found.update(zip(new, compute(new), strict=True))
            for text, key in keys.items():
                if key not in self._known:
                    self._known[key] = found[text]
                    self._room -= self._size(found[text])
                self._known.move_to_end(key)
            while self._room < 0:
                self._room += self._size(self._known.popitem(last=False)[1])
        return [found[text] for text in texts]
