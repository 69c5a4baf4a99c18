import pandas as pd
import pytest
from bs4 import BeautifulSoup

import textaug_kit as tk
from textaug_kit.display import interact, show_diff, show_spans, show_table, widgets
from textaug_kit.display.verdicts import verdict_in_words
from textaug_kit.experiment.results import Comparison

MARKUP = "<i>very</i>  good & $x$"


def parsed(view):
    return BeautifulSoup(view._repr_html_(), "html.parser")


def test_a_diff_holds_the_source_and_the_variant_as_plain_text():
    made = tk.augment(MARKUP, "swap", n=1, protect=False)
    for removed, expected in (("ins", MARKUP), ("del", made.text.item())):
        cell = parsed(show_diff(made, MARKUP)).find_all("td")[-1]
        for part in cell.find_all(removed):
            part.decompose()
        assert cell.text == expected


def test_tables_and_spans_escape_cells_headers_and_index():
    table = parsed(show_table(pd.DataFrame({MARKUP: [MARKUP]}, index=[MARKUP])))
    assert table.text.count(MARKUP) == 3 and not table.find("i")
    assert parsed(show_spans(MARKUP, [(0, 11, "<b>")])).find("mark").text == "<i>very</i> <b>"


def test_a_widget_redraws_and_its_faults_are_seen(monkeypatch):
    shown = []
    monkeypatch.setattr(widgets, "show_widget", lambda *both: shown.extend(both))
    interact(lambda divisor: f"<{12 // divisor}>", divisor=(0, 8))
    (slider, output), static = shown[0].children, shown[1]
    assert "&lt;3&gt;" in static
    slider.value = 6
    assert "&lt;2&gt;" in output.value
    slider.value = 0
    assert "ZeroDivisionError" in output.value
    with pytest.raises(ZeroDivisionError):
        interact(lambda divisor: 1 / divisor, divisor=0)


def words_for(*rows):
    columns = ["method", "size", "gain", "low", "high", "verdict"]
    verdicts = pd.DataFrame(rows, columns=columns).assign(
        baseline="none", baseline_score=0.7, synthetic_rows=9, note=""
    )
    methods = {name: tk.method(name) for name in verdicts.method}
    return verdict_in_words(
        Comparison(pd.DataFrame(), verdicts, "none", methods, {"headline": "micro_f1"}, [])
    )


def test_the_headline_is_about_the_largest_size_and_a_sure_gain():
    unsure = ("eda", 900, 0.05, -0.01, 0.11, "no detectable effect")
    answer, *reasons = words_for(unsure, ("eda", 100, 0.04, 0.02, 0.06, "helps"))
    assert answer == "No detectable gain at 900 rows."
    assert "At 100 rows, eda helps" in reasons[-1] and any(
        "too wide" in reason for reason in reasons
    )
    assert words_for(unsure, ("ocr", 900, 0.02, 0.01, 0.03, "helps"))[0].startswith(
        "ocr helps: +2.0 points"
    )
    assert "No verdict" in words_for(("eda", 900, None, None, None, "failed"))[0]


def test_a_mixed_row_shows_its_shares():
    row = {"text": "a", "source_id": 0, "edits": [], "label": "x"}
    mixed = pd.DataFrame([row | {"soft_label": {"x": 0.75, "y": 0.25}}, row])
    assert "x 75%, y 25%" in show_diff(mixed, ["a"])
