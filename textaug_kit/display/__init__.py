"""Diffs, tables, plots and widgets. They draw results and compute none."""

from textaug_kit.display.markup import (
    COLOURS,
    diff,
    say,
    show_diff,
    show_spans,
    show_table,
    use_style,
)
from textaug_kit.display.plots import plot_curves, plot_gains
from textaug_kit.display.verdicts import show_verdicts
from textaug_kit.display.widgets import SENTENCE, RatingForm, explorer, interact, playground

__all__ = [
    "COLOURS",
    "SENTENCE",
    "RatingForm",
    "diff",
    "explorer",
    "interact",
    "playground",
    "plot_curves",
    "plot_gains",
    "say",
    "show_diff",
    "show_spans",
    "show_table",
    "show_verdicts",
    "use_style",
]
