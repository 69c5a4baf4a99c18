import pytest

from textaug_kit import InputError
from textaug_kit.course import as_list, require, suited_methods


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["eda", "keyboard"], ["eda", "keyboard"]),
        ("eda", ["eda"]),
        ("eda, keyboard", ["eda", "keyboard"]),
        ("synonym:strength=0.2,eda", ["synonym:strength=0.2", "eda"]),
        (50, [50]),
        ("50,150", [50, 150]),
        ("0,0.25", [0, 0.25]),
    ],
)
def test_a_list_parameter_takes_a_list_one_value_or_text_with_commas(given, expected):
    assert repr(as_list(given)) == repr(expected)  # 50 equals 50.0, but is no count of rows.


def test_a_lesson_that_does_not_suit_the_data_stops_with_one_line():
    require(True, "Not shown.")
    with pytest.raises(InputError) as stopped:
        require(False, "This lesson needs English texts.")
    assert stopped.value._render_traceback_() == ["InputError: This lesson needs English texts."]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("eda", ["eda"]),
        ("none, eda, keyboard", ["eda", "keyboard"]),
        ("back_translation:pivots=de,fr,eda", ['back_translation:pivots="de,fr"', "eda"]),
        ("filtered(eda, similarity=0.8),swap", ["filtered(eda, similarity=0.8)", "swap"]),
        (["swap:strength=0.30", "ocr|keyboard"], ["swap:strength=0.3", "ocr|keyboard"]),
        ([], []),
    ],
)
def test_methods_are_read_as_on_the_command_line_and_named_as_in_results(given, expected):
    assert suited_methods(given, ["Where is my card?"]) == expected


def test_methods_that_need_english_are_left_out_only_for_other_languages(capsys):
    methods = ["synonym:strength=0.2", "swap"]
    assert suited_methods(methods, ["Where is my card?"]) == methods
    assert capsys.readouterr().out == ""
    assert suited_methods(methods, ["Wo ist meine Karte?"]) == ["swap"]
    assert "rules out synonym:strength=0.2." in capsys.readouterr().out
    with pytest.raises(InputError, match="rules out synonym"):
        suited_methods(["synonym"], ["Wo ist meine Karte?"])
