import matplotlib.pyplot as plt
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import textaug_kit as tk
from textaug_kit.display import (
    interact,
    plot_curves,
    plot_gains,
    show_diff,
    show_spans,
    show_table,
    show_verdicts,
    widgets,
)
from textaug_kit.display.verdicts import show_per_class, verdict_in_words
from textaug_kit.experiment.results import Comparison
from textaug_kit.experiment.verdicts import NOT_TESTED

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


LONG = "eda:strength=0.2:n=8:operations=[swap,deletion]+keyboard:strength=0.05"


@pytest.fixture
def against_copies():
    """A result in which plain copies raise the score at 100 rows, and not at 50."""
    scores = {"none": (0.5, 0.6), "duplicate": (0.5, 0.7), LONG: (0.52, 0.75)}
    runs = pd.DataFrame(
        {"method": name, "size": size, "repeat": 0, "micro_f1": score, "f1_spam": score}
        for name, both in scores.items()
        for size, score in zip((50, 100), both, strict=True)
    )
    verdicts = pd.DataFrame(
        [
            ("duplicate", 50, "none", 0.5, 0.5, "no detectable effect"),
            ("duplicate", 100, "none", 0.6, 0.7, "helps"),
            (LONG, 50, "none", 0.5, 0.52, "no detectable effect"),
            (LONG, 100, "duplicate", 0.7, 0.75, "helps"),
        ],
        columns=["method", "size", "baseline", "baseline_score", "score", "verdict"],
    ).assign(synthetic_rows=9, note="", repeats=5)
    gain = verdicts["score"] - verdicts["baseline_score"]
    verdicts = verdicts.assign(gain=gain, low=gain - 0.03, high=gain + 0.03)
    yield Comparison(runs, verdicts, "none", {}, {"headline": "micro_f1"}, [])
    plt.close("all")


def test_words_and_tables_name_the_copies_as_a_baseline(against_copies):
    answer, first, second = verdict_in_words(against_copies)
    assert answer.startswith(f"{LONG} helps: +5.0 points over plain copies of the rows, between")
    assert "is 60.0" in first and "from plain copies of the rows, where it is 70.0" in second
    table = parsed(show_verdicts(against_copies))
    against = [cell.text for cell in table.find_all("td", {"data-heading": "against"})]
    assert against == ["none", "duplicate", "none", "none"]
    assert LONG in table.text and table.find("wbr")
    for size, expected in (
        (50, ["label", "baseline F1", LONG, "spam", "50.0", "+2.0"]),
        (100, ["label", "duplicate F1", LONG, "spam", "70.0", "+5.0"]),
    ):
        cells = parsed(show_per_class(against_copies, size)).find_all(["th", "td"])
        assert [cell.text for cell in cells] == expected


def test_an_untested_method_has_no_column_by_class(against_copies):
    against_copies.verdicts.loc[2, "verdict"] = NOT_TESTED
    cells = parsed(show_per_class(against_copies, 50)).find_all("th")
    assert [cell.text for cell in cells if cell.text != "spam"] == ["label", "baseline F1"]


@pytest.mark.parametrize("stacked", [False, True])
def test_a_plot_marks_another_baseline_and_fits_a_long_name(against_copies, stacked):
    plot_gains(against_copies, stacked=stacked)
    figure = plt.gcf()
    figure.canvas.draw()
    assert figure.get_supxlabel().endswith("† over plain copies of the rows, at 100 rows")
    short, long = figure.axes[0].get_yticklabels()
    assert long.get_text().replace("\n", "") == f"{LONG} †"
    assert long.get_window_extent().x0 >= 0
    assert not long.get_window_extent().overlaps(short.get_window_extent())
    assert figure.axes[0].get_window_extent().width > 1.5 * figure.dpi


def test_plots_draw_on_the_axes_that_they_are_given(against_copies):
    figure, (gains, curves) = plt.subplots(2)
    plot_gains(against_copies, gains)
    plot_curves(against_copies, curves)
    assert plt.get_fignums()[-1] == figure.number and len(gains.get_yticklabels()) == 4
    assert gains.lines[-1].get_xdata() == pytest.approx([5])
    assert [text.get_text() for text in curves.get_legend().texts][:2] == ["none", "duplicate"]
    with pytest.raises(tk.InputError, match="stacked=True"):
        plot_gains(against_copies, True)


def test_a_table_shows_label_sets_as_words_and_no_negative_zero():
    table = pd.DataFrame({"label": [("a",), ("a", "b"), ()], "gain": [-0.001, 0.1, -0.1]})
    cells = [cell.text for cell in parsed(show_table(table, digits=1)).find_all("td")]
    assert cells == ["a", "0.0", "a, b", "0.1", "(no label)", "-0.1"]


def test_a_mixed_row_shows_its_shares():
    row = {"text": "a", "source_id": 0, "edits": [], "label": "x"}
    mixed = pd.DataFrame([row | {"soft_label": {"x": 0.75, "y": 0.25}}, row])
    assert "x 75%, y 25%" in show_diff(mixed, ["a"])
