import html
import re
from dataclasses import replace

import jiwer
import pytest

import textaug_kit as tk
from textaug_kit.display import SENTENCE, diff, widgets
from textaug_kit.display.variants_widget import playground, sentence_methods, try_methods
from textaug_kit.methods import CATALOGUE


@pytest.fixture
def opened(monkeypatch):
    """Opens a playground, and gives its controls by name, its live output and its static view."""

    def open_it(*arguments, **settings):
        shown = []
        monkeypatch.setattr(widgets, "show_widget", lambda *both: shown.extend(both))
        playground(*arguments, **settings)
        *controls, output = shown[0].children
        return {control.description: control for control in controls}, output, shown[1]

    return open_it


def test_first_view_holds_the_variants_that_augment_gives(opened):
    _, output, static = opened(methods=["swap", "ocr"], strength=0.3, seed=5)
    assert static == output.value
    for name in ("swap", "ocr"):
        made = tk.augment(SENTENCE, tk.method(name, strength=0.3), n=3, seed=5)
        assert len(made) == 3 and all(diff(SENTENCE, edits) in static for edits in made.edits)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("text", "Please send another lamp to the old shop near the river very soon."),
        ("methods", ("case",)),
        ("strength", 0.2),
        ("seed", 7),
        ("protect", False),
    ],
)
def test_every_control_changes_the_variants(opened, name, value):
    controls, output, static = opened(methods="deletion", strength=0.5)
    controls[name].value = value
    before, after = (re.findall("<li>.*?</li>", view) for view in (static, output.value))
    assert len(after) == 3 and after != before


def test_word_error_rate_is_jiwers():
    made = tk.augment(SENTENCE, "deletion:strength=0.3", n=3).text.tolist()
    cells = re.findall(r"<td[^>]*>(.*?)</td>", try_methods(SENTENCE, ["deletion"], 0.3))
    assert cells[:3] == ["deletion", "3", f"{jiwer.wer([SENTENCE] * 3, made):.2f}"]


def test_methods_learn_from_the_data(opened):
    _, output, _ = opened("one small lamp", "tfidf_replacement", data=["zebra"] * 50)
    assert re.search("<ins[^>]*>zebra</ins>", output.value)


def test_typed_markup_stays_text():
    view = try_methods("<script>alert(1)</script> is very bad", ["deletion", "swap"])
    assert "<script" not in view and html.escape("<script>") in view


@pytest.mark.parametrize(
    ("text", "methods", "strength", "said"),
    [
        (" ", ["swap"], 0.1, "Type a sentence"),
        ("good tea", [], 0.1, "pick a method"),
        ("4071 22", ["synonym"], 0.1, "no variant to offer"),
        ("good tea", ["swap"], 0, "At strength 0"),
    ],
)
def test_an_empty_view_says_why(text, methods, strength, said):
    assert said in try_methods(text, methods, strength)


def test_a_model_loads_when_picked_and_its_failure_hides_no_other_method(opened, monkeypatch):
    loads = []

    def build(context, strength=0.1):
        loads.append(strength)
        raise tk.ModelError("No such model.")

    heavy = replace(CATALOGUE["swap"], name="heavy", build=build, needs=("model",))
    monkeypatch.setitem(CATALOGUE, "heavy", heavy)
    controls, output, _ = opened()
    assert ("heavy (loads a model)", "heavy") in controls["methods"].options and not loads
    controls["methods"].value = ("heavy", "swap")
    assert loads and "No such model." in output.value and "<ins" in output.value


def test_every_method_on_offer_takes_a_strength():
    assert [name for name in sentence_methods() if "strength" not in CATALOGUE[name].defaults] == []


@pytest.mark.parametrize(
    "bad",
    [
        {"methods": "swop"},
        {"methods": "mention_replacement"},
        {"methods": "keyword_replacement"},
        {"strength": 2},
        {"seed": -1},
    ],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(tk.InputError):
        playground(**bad)
