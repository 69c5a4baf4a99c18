"""Pieces of a page. Whatever is not `Markup` is escaped, so users' text stays text."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import pandas as pd
from IPython.display import display
from markupsafe import Markup

# Jupyter typesets $...$ in any output that lacks these classes.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


class View(Markup):
    """HTML that a notebook renders."""

    def _repr_html_(self) -> str:
        return f'<div class="{_NO_MATHS}" style="overflow-x:auto">{self}</div>'

    def __repr__(self) -> str:
        return "<HTML view>"


def tag(name: str, *content: Any, style: str = "") -> View:
    """An element around its content.

    >>> print(tag("p", "1 < 2 ", tag("b", "!")))
    <p>1 &lt; 2 <b>!</b></p>
    """
    attribute = Markup(' style="{}"').format(style) if style else ""
    return View("<{0}{1}>{2}</{0}>").format(name, attribute, Markup("").join(content))


def bullets(items: Iterable[object]) -> View:
    """A bulleted list."""
    return tag("ul", *(tag("li", item) for item in items))


def folded(summary: str, *content: Any) -> View:
    """Content that a reader opens by clicking on the summary."""
    return tag("details", tag("summary", summary), *content)


def say(*sentences: Any) -> None:
    """Shows a paragraph of plain text, such as a sentence that states a result.

    >>> say(f"It rose by {0.042:.1%}.")
    <p>It rose by 4.2%.</p>
    """
    display(tag("p", Markup(" ").join(sentences)))


def show_table(table: pd.DataFrame | pd.Series, digits: int = 3) -> View:
    """The whole table, with long texts uncut. An index is shown if it holds more than positions.

    >>> "0.33" in show_table(pd.DataFrame({"share": [1 / 3]}), digits=2)
    True
    """
    if isinstance(table, pd.Series):
        table = table.to_frame(table.name or "value")
    if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
        names = [name or " " * (level + 1) for level, name in enumerate(table.index.names)]
        table = table.rename_axis(names).reset_index(allow_duplicates=True)
    sides = [
        "text-align:right" if pd.api.types.is_numeric_dtype(kind) else "text-align:left"
        for kind in table.dtypes
    ]

    def row(cell: str, values: Iterable[Any]) -> View:
        # On a narrow screen a wide table becomes a list, in which each cell shows its heading.
        one = View('<{0} style="{1};padding:.2em .45em" data-heading="{2}">{3}</{0}>')
        cells = zip(sides, table.columns, values, strict=True)
        return tag(
            "tr", *(one.format(cell, *about, _format(value, digits)) for *about, value in cells)
        )

    body = (row("td", values) for values in table.itertuples(index=False))
    return tag("table", tag("thead", row("th", table.columns)), tag("tbody", *body))


def _format(value: Any, digits: int) -> object:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    return f"{value:,}" if isinstance(value, Integral) else f"{float(value):,.{digits}f}"
