"""The site that `make site` has built, as files and in a real browser with no network."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import downloads
import pytest

from textaug_kit.course import files

pytestmark = pytest.mark.xdist_group("site")
LESSONS = sorted(file.stem for file in files.SERIES.glob("*.ipynb"))
PHONE = 390
DESKTOP = 1280
# What sticks out of the article, unless it is in a box that scrolls under a visible hint.
CUT_OFF = """() => {
  const article = document.querySelector("article");
  const edge = article.getBoundingClientRect().right + 1;
  const hinted = (one) => one.closest(".scroll-hint:not([hidden]) + *");
  const sticksOut = (one) => one.getBoundingClientRect().right > edge;
  const scrolls = (one) =>
    one.scrollWidth > one.clientWidth + 1 && getComputedStyle(one).overflowX !== "visible";
  return [...article.querySelectorAll("*:not(mjx-container *)")]
    .filter((one) => one.checkVisibility() && !hinted(one) && (sticksOut(one) || scrolls(one)))
    .map((one) => one.outerHTML.slice(0, 150));
}"""


def require(present, reason):
    if not present:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(reason)


@pytest.fixture(scope="module")
def site():
    folder = Path(__file__).parents[2] / "site"
    require((folder / "index.html").exists(), "no site: run make site")
    return folder


@pytest.fixture(scope="module")
def browser(site):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    require(chromium, "no Chromium on the PATH")
    with sync_playwright() as driver:
        no_hosts = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield driver.chromium.launch(executable_path=chromium, args=[no_hosts])


@pytest.fixture
def visit(site, browser):
    page = browser.new_page(offline=True)
    page.set_default_timeout(120_000)
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def open_page(name, width):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((site / f"{name}.html").as_uri())
        page.evaluate("window.MathJax?.startup?.promise")
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return page

    yield open_page
    page.close()
    assert [url for url in requests if url.startswith("http")] == []


@pytest.mark.parametrize("width", [PHONE, 900])
def test_the_menu_leads_to_another_lesson(visit, width):
    page = visit("index", width)
    page.locator(".primary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="01 ·").click()
    page.wait_for_url("**/notebooks/01_eda.html")


def test_the_contents_lead_to_a_section(visit):
    page = visit("notebooks/01_eda", PHONE)
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Recap").click()
    page.wait_for_url("**#recap")


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_one_search_box_finds_a_function_by_its_usual_name(visit, width):
    page = visit("index", width)
    page.locator(".search-button__button:visible").click()  # A second one would be an error.
    page.locator("input[name=q]:visible").fill("tk.train")
    page.keyboard.press("Enter")
    page.wait_for_url("**/search.html?*")
    page.locator("ul.search a").first.click()
    page.wait_for_url("**/docs/api/training.html#textaug_kit.train")


@pytest.mark.parametrize(
    "name",
    [
        "index",
        "notebooks/25_prediction_quality",
        "notebooks/41_benchmark",
        "docs/methods",
        "docs/results",
        "docs/api/generation",
    ],
)
def test_on_a_phone_whatever_is_too_wide_says_that_it_scrolls(visit, name):
    page = visit(name, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    assert page.evaluate(CUT_OFF) == []
    hinted = page.locator(".scroll-hint:visible + *").all()
    assert all(box.bounding_box()["width"] > PHONE / 2 for box in hinted), "a needless hint"


def test_a_phone_shows_the_home_pages_pictures_whole(visit):
    images = visit("index", PHONE).locator("article img").all()
    boxes = [image.bounding_box() for image in images]
    assert len(boxes) == 2 and all(box["x"] + box["width"] <= PHONE for box in boxes)


def test_a_wide_table_keeps_its_verdicts_in_view_and_its_intervals_whole(visit):
    page = visit("notebooks/41_benchmark", PHONE)
    boxes = [heading.bounding_box() for heading in page.locator("th[data-heading=verdict]").all()]
    assert boxes and all(box["x"] + box["width"] <= PHONE for box in boxes)
    cells = " | ".join(visit("docs/results", PHONE).locator("td").all_inner_texts())
    assert set(re.findall(r"\([−+][\d.]+,(\s)", cells)) == {"\xa0"}


def test_formulas_are_typeset_and_a_wide_one_scrolls_to_its_end(visit):
    page = visit("notebooks/25_prediction_quality", PHONE)
    assert page.locator(".math mjx-container").count() == page.locator(".math").count() > 0
    assert page.locator("mjx-merror").count() == 0
    box = page.locator(".scroll-hint:visible + .scroll-box:has(.math)").first
    box.evaluate("box => box.scrollLeft = box.scrollWidth")
    formula = box.locator("mjx-math").bounding_box()
    assert formula["x"] + formula["width"] <= PHONE


def test_no_page_loads_anything_from_the_network(site):
    remote = re.compile(r"<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)=\"(?:https?:)?//.*")
    for page in site.rglob("*.html"):
        assert not remote.findall(page.read_text(encoding="utf-8")), page


def test_the_api_reference_takes_no_sentence_for_a_type(site):
    page = (site / "docs/api/training.html").read_text(encoding="utf-8")
    assert "What the model reads:" in page


def test_every_lesson_offers_its_notebook_and_the_course(site):
    for lesson in LESSONS:
        page = site / "notebooks" / f"{lesson}.html"
        links = re.findall(r'<a href="([^"]+)" download>', page.read_text(encoding="utf-8"))
        offered = [page.parent / link for link in links]
        assert [file.name for file in offered] == [f"{lesson}.ipynb", "textaug-kit-course.zip"]
        assert all(file.exists() for file in offered)
    with zipfile.ZipFile(site / "textaug-kit-course.zip") as archive:
        held = {Path(file.filename).name for file in archive.infolist() if not file.is_dir()}
    assert held == {files.WHEEL, "README.txt", *(f"{lesson}.ipynb" for lesson in LESSONS)}


def test_one_setting_turns_on_the_links_to_other_sites(monkeypatch):
    monkeypatch.setattr(files, "REPOSITORY", None)
    assert "http" not in downloads.lesson_links("01_eda")
    monkeypatch.setattr(files, "REPOSITORY", "owner/name")
    assert re.findall(r'href="https://([^"]+)"', downloads.lesson_links("01_eda")) == [
        "colab.research.google.com/github/owner/name/blob/gh-pages/lessons/01_eda.ipynb",
        "mybinder.org/v2/gh/owner/name/HEAD?labpath=notebooks/01_eda.ipynb",
        "github.com/owner/name/blob/HEAD/notebooks/01_eda.ipynb",
    ]
