"""Runs every notebook with small parameters and its solutions, and checks what it produces."""

import json
import re

import nbformat
import pytest
from refresh_notebooks import NOTEBOOKS, expected_file, recorded_numbers, with_solutions

from textaug_kit.notebook_runs import execute

# A number may move by this much, or by this share of itself, unless its notebook's file says more.
TOLERANCE = 0.02
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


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


@pytest.mark.notebooks
@every_notebook
def test_notebook_gives_its_numbers_and_its_solutions_are_right(path):
    expected = json.loads(expected_file(path).read_text())
    for module in expected.get("optional modules", ()):
        pytest.importorskip(module)
    done = execute(with_solutions(path), expected["parameters"])
    numbers = recorded_numbers(done)
    assert numbers and not drifted(numbers, expected), numbers
    for cell in tagged(done, "solution"):
        printed = "".join(output.get("text", "") for output in cell.outputs)
        assert "Right." in printed and "Not " not in printed, cell.source
    assert not [o.text for o in outputs(done) if o.get("name") == "stderr" and "Warning" in o.text]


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
from textaug_kit.metrics import asr
sound = asr.word_rates
asr.word_rates = lambda texts, sources: sound(sources, texts)
"""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(sabotage))
    expected = json.loads(expected_file(path).read_text())
    numbers = recorded_numbers(execute(notebook, expected["parameters"]))
    assert {"reformatted", "wordy"} <= set(drifted(numbers, expected))
    assert "worked" not in drifted(numbers, expected), "its two texts are equally long"


@every_notebook
def test_committed_notebook_is_executed_and_complete(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    (parameters,) = tagged(notebook, "parameters")
    names = re.findall(r"^(\w+) =", parameters.source, re.MULTILINE)
    assert "data" in names
    assert set(json.loads(expected_file(path).read_text())["parameters"]) <= set(names)
    assert len(tagged(notebook, "exercise")) == len(tagged(notebook, "solution")) > 0
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert any("image/png" in output.get("data", {}) for output in outputs(notebook))
    assert not [output.text for output in outputs(notebook) if output.get("name") == "stderr"]
    assert path.stat().st_size < 500_000


@every_notebook
def test_notebook_links_to_the_next_and_to_nothing_missing(path):
    notebook = nbformat.read(path, as_version=4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\((\w+\.ipynb)\)", prose)
    assert set(links) <= {other.name for other in NOTEBOOKS}
    assert NOTEBOOKS[(NOTEBOOKS.index(path) + 1) % len(NOTEBOOKS)].name in links
