"""What the lessons share: their parameters, checks of exercises, and results on public data."""

from collections.abc import Sequence
from typing import Any

from textaug_kit.course.files import show_diagram
from textaug_kit.course.judges import check
from textaug_kit.course.measurements import measured, show_best_case, show_measured
from textaug_kit.datasets import as_table, detect_language
from textaug_kit.display.markup import say
from textaug_kit.errors import require
from textaug_kit.experiment.plan import as_list
from textaug_kit.languages import ENGLISH
from textaug_kit.methods import as_method, split_methods

__all__ = [
    "as_list",
    "check",
    "measured",
    "require",
    "show_best_case",
    "show_diagram",
    "show_measured",
    "suited_methods",
]


def suited_methods(methods: str | Sequence[str], data: Any) -> list[str]:
    """Reads methods as the command line does, and keeps those that suit the language of `data`.

    It shows a sentence that names the others. "none" is left out, since it makes no variants.

    >>> suited_methods("synonym,back_translation:pivots=en,fr", ["Wo ist meine Karte?"])
    <p>These texts are not in English, which rules out synonym.</p>
    ['back_translation:pivots="en,fr"']

    :raises InputError: If the language rules out every method.
    """
    chosen = [as_method(spec) for spec in split_methods(methods) if spec != "none"]
    others = [one for one in chosen if "English" in one.needs]
    if others and detect_language(as_table(data)["text"]) != ENGLISH:
        sentence = f"These texts are not in English, which rules out {', '.join(map(str, others))}."
        require(len(others) < len(chosen), sentence)
        say(sentence)
        chosen = [one for one in chosen if one not in others]
    return [str(one) for one in chosen]
