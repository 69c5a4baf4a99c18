"""Sphinx's settings for `make site`. The source folder is the repository's root."""

import sys
from pathlib import Path

from textaug_kit import __version__
from textaug_kit.course.files import REPOSITORY

sys.path.insert(0, str(Path(__file__).parent / "extensions"))

project = "textaug-kit"
release = __version__
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.githubpages",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
    "sphinx_external_toc",
    "api_reference",
    "downloads",
]
include_patterns = ["index.md", "README.md", "CHANGELOG.md", "docs/**.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "site", "jupyter_execute"]
external_toc_path = "docs/contents.yml"

nb_execution_mode = "off"  # The pages show the stored outputs.
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4

default_role = "code"
autodoc_default_options = {"members": True}
autodoc_preserve_defaults = True
autodoc_typehints = "none"

html_theme = "sphinx_book_theme"
html_title = project
html_copy_source = False
html_static_path = ["site.css", "site.js"]
html_css_files = ["site.css"]
html_js_files = ["site.js"]
html_context = {"default_mode": "light"}  # The stored figures have white backgrounds.
html_theme_options = {
    "use_download_button": False,
    "home_page_in_toc": True,
    "footer_content_items": [],
    # Otherwise the parent theme adds a header, with a second search box, and with hidden menu
    # buttons that its script binds in place of the visible ones.
    "navbar_persistent": [],
}
if REPOSITORY:
    html_theme_options["repository_url"] = f"https://github.com/{REPOSITORY}"
    html_theme_options["use_repository_button"] = True
