"""Live controls whose first view also stands as plain HTML, and so survives export."""

import base64
import io
from collections.abc import Callable
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from textaug_kit.display.markup import View, show_table, tag
from textaug_kit.errors import KitError


def interact(view: Callable[..., Any], **controls: Any) -> None:
    """Shows `view(**values)` under its controls, and redraws it when one moves.

    A control is a widget or ipywidgets' shorthand for one: a string, a list or `(low, high, step)`.
    `view` returns a diff, a table, a figure, a string, or a list of these.

    >>> interact(lambda text, times: text * times, text="ha", times=(1, 5))  # doctest: +ELLIPSIS
    {...hahaha...}
    """
    widgets = {name: _as_widget(name, control) for name, control in controls.items()}

    def draw() -> str:
        return _as_view(view(**{name: w.value for name, w in widgets.items()}))._repr_html_()

    def redraw(change: object) -> None:
        try:
            output.value = draw()
        except Exception as error:  # Jupyter would hide it in a log, and the view would go stale.
            message = error if isinstance(error, KitError) else repr(error)
            output.value = tag("p", tag("strong", "Error: "), message)._repr_html_()

    # Drawn outside any callback, so that a fault fails the cell and papermill sees it.
    output = ipywidgets.HTML(draw())
    for widget in widgets.values():
        widget.observe(redraw, "value")
    show_widget(ipywidgets.VBox([*widgets.values(), output]), output.value)


def show_widget(widget: ipywidgets.Widget, static_html: str) -> None:
    """Shows the widget where a kernel runs, and the HTML everywhere else."""
    bundle = {**widget._repr_mimebundle_(), "text/html": static_html, "text/plain": "<widget>"}
    display(bundle, raw=True)


def _as_widget(name: str, control: Any) -> ipywidgets.Widget:
    widget = ipywidgets.interactive.widget_from_abbrev(control)
    widget.description = widget.description or name.replace("_", " ")
    if widget.has_trait("continuous_update"):
        widget.continuous_update = False
    if isinstance(widget, ipywidgets.Text):
        widget.layout.width = "95%"
    return widget


def _as_view(result: Any) -> View:
    if isinstance(result, list | tuple):
        return tag("div", *map(_as_view, result))
    if isinstance(result, pd.DataFrame | pd.Series):
        return show_table(result)
    if isinstance(figure := getattr(result, "figure", result), Figure):
        image = io.BytesIO()
        figure.savefig(image, format="png")
        plt.close(figure)
        source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
        return View('<img alt="A plot of the chosen settings" src="{}">').format(source)
    return tag("div", result, style="margin:.3em 0;line-height:1.5")
