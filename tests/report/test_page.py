import inspect
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import nbformat
import pandas as pd
import psutil
import pytest
from bs4 import BeautifulSoup
from papermill import PapermillExecutionError

import textaug_kit as tk
from textaug_kit import notebook_runs
from textaug_kit.cli import main
from textaug_kit.course.files import SERIES
from textaug_kit.display.references import short_form
from textaug_kit.report import PARAMETERS
from textaug_kit.report import page as report
from textaug_kit.report.study import plan_study

AWKWARD = "<script>alert(1)</script> $x$ {y} \\z"
pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A quick report on a file whose name, columns, labels and texts all look like markup."""
    folder = tmp_path_factory.mktemp("report")
    rows = tk.load()[:200]
    rows = rows.assign(text=rows.text + " " + AWKWARD, label=rows.label.replace("billing", AWKWARD))
    rows.loc[7, "label"] = "=1+1"
    data = folder / "it's <b>{0} $a$.csv"
    rows[["text", "label"]].set_axis(['my "text"', "-{kind}"], axis=1).to_csv(data, index=False)
    options = "--quick --sizes 40,80,999 --repeats 2 --seed 5 --strength 0.2 -n 2 --jobs 1".split()
    columns = ["--text", 'my "text"', "--label=-{kind}"]
    with pytest.MonkeyPatch.context() as patch:
        # With no model on disk and none to be had, a quick report must still be made.
        for name, value in {
            "HF_HOME": folder / "no models",
            "HF_HUB_OFFLINE": 1,
            "MPLBACKEND": "Agg",
        }.items():
            patch.setenv(name, str(value))
        assert main(["report", str(data), *columns, *options, "--out", str(folder / "{out}")]) == 0
    return folder / "{out}"


@pytest.fixture(scope="module")
def page(folder):
    return BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")


def test_the_parameters_reach_the_tables(folder):
    assert {file.name for file in folder.iterdir()} == {*report.FILES, "model"}
    runs, verdicts, metrics = (pd.read_csv(folder / name) for name in report.FILES[:3])
    methods = {f"{name}:strength=0.2" for name in ("eda", "synonym", "keyboard")}
    assert set(runs.method) == {"none", "duplicate", *methods}
    assert len(runs) == 5 * 2 * 2 and set(verdicts["size"]) == {40, 80}
    assert runs.query("method == 'duplicate' and size == 40").synthetic_rows.eq(80).all()
    assert metrics.category.nunique() == 10


def test_the_page_opens_with_its_advice_and_answers_its_questions_in_order(page):
    assert page.find("strong").text == "Use the fast word-count model."
    assert [heading.text for heading in page.find_all("h2")][:4] == [
        "Which model?",
        "Which augmentation?",
        "What would more labels buy?",
        "Where does it fail?",
    ]
    assert all(page.find(id=link["href"][1:]) for link in page.find_all("a"))
    assert page.find("a", href="#scorecard") and "lie below the scores at the top" in page.text
    assert "Balancing the classes" in page.text and "Without --quick" in page.text
    assert all(image["alt"] for image in page.find_all("img"))
    assert "not rated" in page.text and "999" in page.text and "data hash" in page.text
    assert page.find("ins") and len(page.find_all("img")) == 2


def test_the_page_holds_no_code_and_fetches_nothing(page):
    assert not page.find_all(["script", "link", "iframe", "b"])
    assert all(image["src"].startswith("data:") for image in page.find_all("img"))
    assert "import " not in page.text and "Exercise" not in page.text


def test_the_page_ends_with_a_reference_for_each_citation(page):
    paragraph = next(p.text for p in page.find_all("p") if p.text.startswith("We compared"))
    references = [item.text for item in page.find_all("ul")[-1].find_all("li")]
    cited = re.findall(r"\b(?:19|20)\d\d\b", paragraph)
    assert len(references) >= 6 and {*cited} == {short_form(r)[-4:] for r in references}
    assert all(short_form(reference) in paragraph for reference in references)
    assert page.body.text.strip().endswith(references[-1])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        no_hosts = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield driver.chromium.launch(executable_path=chromium, args=[no_hosts])


# 700 pixels is the width that A4 paper leaves between its margins.
@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 700)])
def test_the_page_fits_a_phone_and_paper_and_asks_for_nothing(browser, folder, media, width):
    tab, asked = browser.new_page(viewport={"width": width, "height": 800}), []
    tab.on("request", lambda request: asked.append(request.url))
    tab.emulate_media(media=media)
    tab.goto((folder / "report.html").as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [tab.url]
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    cut = "[...document.querySelectorAll('table')].filter(t => t.scrollWidth > t.clientWidth + 1)"
    assert tab.evaluate(f"{cut}.length") == 0
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_no_number_breaks_over_two_lines_on_a_phone(browser, folder):
    tab = browser.new_page(viewport={"width": 390, "height": 800})
    tab.goto((folder / "report.html").as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    lines = tab.evaluate(
        """[...document.querySelectorAll('td')]
        .filter(cell => /^[\\d.,+−-]+$/.test(cell.textContent))
        .map(cell => {
            const range = document.createRange();
            range.selectNodeContents(cell.firstElementChild ?? cell);
            return new Set([...range.getClientRects()].map(box => Math.round(box.top))).size;
        })"""
    )
    assert len(lines) > 100 and max(lines) == 1


def test_the_files_for_review_name_the_rows_of_the_users_file(folder):
    (source,) = folder.parent.glob("*.csv")
    texts = pd.read_csv(source)['my "text"']
    for name in ("mistakes.csv", "doubtful_labels.csv"):
        table = pd.read_csv(folder / name)
        assert len(table) > 8 and (table.label != table.prediction).all()
        assert texts[table.row - 1].tolist() == table.text.tolist()
    assert {"threshold", "oversampling"} <= set(pd.read_csv(folder / "balancing.csv").method)


def test_the_saved_notebook_writes_into_the_reports_folder(folder):
    cells = nbformat.read(folder / "report.ipynb", as_version=4).cells
    (injected,) = [cell for cell in cells if "injected-parameters" in cell.metadata["tags"]]
    parameters = {}
    exec(injected.source, parameters)
    assert parameters["out"] == str(folder) and "save_findings(found, out)" in cells[-1].source


def test_the_command_the_function_and_the_notebook_take_the_same_settings(capsys):
    notebook = nbformat.read(SERIES / "40_comparison.ipynb", as_version=4)
    (cell,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    assert set(re.findall(r"(?m)^(\w+) = None", cell.source)) == {*PARAMETERS, "out"}
    arguments = inspect.signature(tk.write_report).parameters
    assert set(arguments) == {*PARAMETERS, "out", "index"}
    settings = plan_study(quick=True, methods="swap").settings
    defaults = {name: arguments[name].default for name in PARAMETERS}
    assert type(settings)(**defaults).given == {}
    with pytest.raises(SystemExit):
        main(["report", "--help"])
    options = set(re.findall(r"(?m)^  --?(\w+)", capsys.readouterr().out))
    assert options == {*PARAMETERS, "out", "h"} - {"data"}


def test_a_table_or_a_function_is_refused_with_what_to_do(tmp_path):
    for arguments in ({"data": tk.load()}, {"methods": [str.upper]}):
        with pytest.raises(tk.InputError, match="tk.save"):
            tk.write_report(tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_a_plugin_and_ready_rows_are_judged_and_the_notes_are_printed(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    rows = tk.load().query("label in ('returns', 'billing')")[["text", "label"]]
    rows[:40].set_axis(["words", "label"], axis=1).to_csv("mine.csv", index=False)
    rows[40:60].to_csv("written.csv", index=False)
    (tmp_path / "mine.py").write_text(
        "import textaug_kit as tk\n"
        "from textaug_kit.methods import text_by_text\n"
        "@tk.register\n"
        "def polite(context):\n"
        "    return text_by_text(lambda text, rng: text + ' please')\n"
    )
    options = "--quick --plugin mine.py --methods polite --rows written.csv --repeats 2 --jobs 1"
    assert main(["report", "mine.csv", *options.split()]) == 0
    printed = capsys.readouterr()
    assert "The text is the column 'words'" in printed.err
    assert printed.out.startswith((tmp_path / "report" / "advice.txt").read_text(encoding="utf-8"))
    verdicts = pd.read_csv("report/verdicts.csv").set_index("method")
    assert (verdicts.synthetic_rows[["polite", "written"]] > 0).all()


def test_users_text_stays_text(page):
    assert "it's <b>{0} $a$.csv" in page.find("h1").text
    assert AWKWARD in [cell.text for cell in page.find_all("td")]


def commands(page):
    blocks = (code.text.replace("\\\n", "") for code in page.select("pre code"))
    return {words[1]: words[1:] for words in map(shlex.split, blocks)}


def test_the_pages_commands_give_the_saved_model_and_its_predictions(
    page, folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    found, texts = commands(page), tk.load().text[500:700].tolist()
    assert set(found) == {"predict", "train", "report"}, "none for a method that did not help"
    pd.DataFrame({'my "text"': texts}).to_csv("new.csv", index=False)
    assert main(found["train"]) == main(found["predict"]) == 0
    assert pd.read_csv("predictions.csv").prediction.tolist() == tk.load_model("model").predict(
        texts
    )
    asked = {}
    monkeypatch.setattr(report, "write_report", lambda **given: asked.update(given) or folder / "x")
    assert main(found["report"]) == 0
    assert (asked["sizes"], asked["label"], asked["quick"]) == ("40,80,999", "-{kind}", True)


def test_a_formula_stays_text_in_every_table(folder):
    for name in (name for name in report.FILES if name.endswith(".csv")):
        cells = pd.read_csv(folder / name, header=None, dtype=str).stack().dropna()
        assert not cells.str.startswith("=").any()


def test_question_data_gets_a_report(tmp_path):
    settings = {"methods": "swap", "sizes": 20, "repeats": 2, "n": 1, "quick": True, "jobs": 1}
    page = tk.write_report(tmp_path, data="sample-questions", **settings)
    assert {"row", "question", "answers", "prediction"} <= set(
        pd.read_csv(tmp_path / "mistakes.csv")
    )
    assert "It said" in page.read_text(encoding="utf-8")
    assert tk.load_model(tmp_path / "model").task == "questions"
    assert pd.read_csv(tmp_path / "runs.csv").exact_match.between(0, 1).all()


def test_a_report_that_fails_midway_leaves_the_earlier_one(tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise PapermillExecutionError(1, 1, "", "MemoryError", "", [])

    monkeypatch.setattr(notebook_runs, "execute", fail)
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(tk.KitError, match="MemoryError"):
        report.write_report(tmp_path, quick=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_report_leaves_no_process_and_no_traceback(tmp_path, name):
    command = [sys.executable, "-m", "textaug_kit.cli", "report", "--quick", "--jobs", "2"]
    command += ["--repeats", "500", "--sizes", "60", "--methods", "swap", "--out", tmp_path]
    # A test run in the background ignores Ctrl-C, and its children would too.
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    started = psutil.Popen(command, preexec_fn=hear, **options)
    while len(helpers := started.children(recursive=True)) < 4:
        assert started.poll() is None, started.stderr.read()
        time.sleep(0.2)
    (os.killpg if name == "SIGINT" else os.kill)(started.pid, getattr(signal, name))
    said = started.communicate(timeout=120)[1]
    _, alive = psutil.wait_procs(helpers, timeout=5)
    assert [one for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []
    assert "Traceback" not in said
    stopped = "textaug-kit: stopped. The same command resumes finished work."
    assert name == "SIGKILL" or said.splitlines()[-1] == stopped
    assert [*tmp_path.iterdir()] == []


def test_plain_papermill_reads_and_writes_beside_its_caller(tmp_path):
    tk.save(tk.load()[:100].query("label in ('returns', 'billing')"), tmp_path / "in" / "my.csv")
    parameters = {"data": "in/my.csv", "out": "tables", "quick": "true", "methods": "swap,deletion"}
    parameters |= {"sizes": "20", "repeats": "2", "n": "1", "jobs": "1"}
    options = [word for pair in parameters.items() for word in ("-p", *pair)]
    command = [sys.executable, "-m", "papermill", SERIES / "40_comparison.ipynb", "out.ipynb"]
    subprocess.run([*command, *options], cwd=tmp_path, check=True, capture_output=True)
    runs = pd.read_csv(tmp_path / "tables" / "runs.csv")
    assert set(runs.method) == {"none", "duplicate", "swap", "deletion"}
    assert {name for name in runs if name.startswith("f1_")} == {"f1_returns", "f1_billing"}
    assert "What to do with my.csv" in nbformat.writes(
        nbformat.read(tmp_path / "out.ipynb", as_version=4)
    )
