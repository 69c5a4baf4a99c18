"""Runs every notebook with small parameters and its solutions, and checks what it produces."""

import json

import nbformat
import pytest
from refresh_notebooks import (
    NOTEBOOKS,
    as_tested,
    expected_file,
    measured_again,
    printed,
    recorded_numbers,
)

from textaug_kit.course.files import tags
from textaug_kit.notebook_runs import execute

# A number may move by this much, or by this share of itself, unless its notebook's file says more.
TOLERANCE = 0.02
VERDICTS = {"check": "Not answered yet", "right": "Right.", "wrong": "Not quite. "}
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def drifted(numbers, expected):
    """The names of the numbers that are missing, new or out of tolerance."""

    def agrees(name):
        stored, tolerance = expected["numbers"][name], expected.get("tolerances", {}).get(name)
        tolerance = TOLERANCE if tolerance is None else tolerance
        return numbers[name] == pytest.approx(stored, abs=tolerance, rel=tolerance)

    shared = numbers.keys() & expected["numbers"].keys()
    return sorted(
        (numbers.keys() ^ expected["numbers"].keys()) | {n for n in shared if not agrees(n)}
    )


def misjudged(done):
    """The checks that said the wrong thing of a blank, right or wrong answer."""
    return [
        (cell.source, printed(cell))
        for cell in done.cells
        for role in tags(cell) & VERDICTS.keys()
        if VERDICTS[role] not in printed(cell)
    ]


def warnings_of(done):
    outputs = (output for cell in done.cells for output in cell.get("outputs", ()))
    return [one.text for one in outputs if one.get("name") == "stderr" and "Warning" in one.text]


@pytest.mark.notebooks
@every_notebook
def test_notebook_gives_its_numbers_and_judges_its_exercises(path):
    expected = json.loads(expected_file(path).read_text())
    for module in expected.get("optional modules", ()):
        pytest.importorskip(module)
    done = execute(as_tested(path, expected), expected["parameters"])
    numbers = recorded_numbers(done)
    assert numbers and not drifted(numbers, expected), numbers
    assert misjudged(done) == []
    assert warnings_of(done) == []


@every_notebook
def test_a_stored_number_that_falls_to_zero_is_noticed(path):
    expected = json.loads(expected_file(path).read_text())
    numbers = expected["numbers"]
    not_zero = sorted(name for name, number in numbers.items() if number != 0)
    assert drifted(dict.fromkeys(numbers, 0), expected) == not_zero
    assert expected.get("tolerances", {}).keys() <= numbers.keys()


@pytest.mark.notebooks
def test_a_broken_metric_fails_the_stored_numbers():
    (path,) = [path for path in NOTEBOOKS if path.stem == "27_word_error_rate"]
    # In this run's kernel alone, the metric takes the variant for the source.
    sabotage = """
from textaug_kit.metrics import similarity
sound = similarity.word_rates
similarity.word_rates = lambda texts, sources: sound(sources, texts)
"""
    expected = json.loads(expected_file(path).read_text())
    notebook = as_tested(path, expected)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(sabotage))
    numbers = recorded_numbers(execute(notebook, expected["parameters"]))
    assert {"reformatted", "wordy"} <= set(drifted(numbers, expected))
    assert "worked" not in drifted(numbers, expected), "its two texts are equally long"


@pytest.mark.notebooks
def test_a_lesson_takes_its_methods_as_the_command_line_spells_them():
    (path,) = [path for path in NOTEBOOKS if path.stem == "27_word_error_rate"]
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(*chosen, sep='; ')"))
    methods = "none,filtered(swap, similarity=0.5),keyboard:strength=0.4"
    done = execute(notebook, {"methods": methods, "rows": 20, "strength": 0.2})
    expected = "filtered(swap:strength=0.2, similarity=0.5); keyboard:strength=0.4\n"
    assert printed(done.cells[-1]) == expected


@pytest.mark.notebooks
def test_the_lessons_show_the_measurements_as_they_now_are():
    def words(outputs):
        return [output.get("data", {}).get("text/html") for output in outputs]

    for cell, outputs in measured_again([nbformat.read(path, 4) for path in NOTEBOOKS]):
        assert words(cell.outputs) == words(outputs), "run refresh_notebooks.py --only measured"
