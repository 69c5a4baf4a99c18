"""What every notebook of the course shares: a sentence, exercise checks and key numbers."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from IPython.display import display

SENTENCE = "The big kettle did not reach Leeds on Friday, so I want a quick refund of $25."
NUMBERS_MIME = "application/vnd.textaug-kit.numbers+json"


def check(answer: Any, expected: Any | Callable[[Any], bool], hint: str = "") -> None:
    """Tells a student whether an answer is right. `expected` is the value, or a test of it.

    >>> check(..., 0.5)
    Not answered yet: replace the ... with your answer.
    >>> check(0.501, 0.5)
    Right.
    >>> check("b", lambda answer: answer in "aeiou", "Think of vowels.")
    Not quite. Think of vowels.
    """
    if answer is ...:
        print("Not answered yet: replace the ... with your answer.")
        return
    if callable(expected):
        right = expected(answer)
    elif isinstance(expected, Real) and isinstance(answer, Real):
        right = np.isclose(float(answer), float(expected), rtol=0.005, atol=0.002, equal_nan=True)
    else:
        right = answer == expected
    print("Right." if np.all(right) else f"Not quite. {hint}".strip())


def record(**numbers: float) -> None:
    """Stores key numbers in the notebook, unseen, for the regression tests to compare.

    >>> record(accuracy=0.75)  # doctest: +ELLIPSIS
    {...{'accuracy': 0.75}...}
    """
    values = {name: None if np.isnan(value) else float(value) for name, value in numbers.items()}
    display({NUMBERS_MIME: values, "text/plain": ""}, raw=True)
