"""What the tests and the package's doctests share."""

import doctest
import os

import pytest


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """An example marked +SKIP is slow or loads a model. It runs too, under the `models` mark."""
    for item in items:
        for example in item.dtest.examples if isinstance(item, pytest.DoctestItem) else ():
            if example.options.pop(doctest.SKIP, False):
                item.add_marker(pytest.mark.models)
                if not example.want:  # a figure or a widget
                    example.want, example.options[doctest.ELLIPSIS] = "...", True


@pytest.fixture(scope="session", autouse=True)
def cache_of_its_own(tmp_path_factory: pytest.TempPathFactory) -> os.PathLike[str]:
    """Tests neither read nor fill the user's cache. Parallel workers share one."""
    scratch = tmp_path_factory.getbasetemp()
    scratch = scratch.parent if "PYTEST_XDIST_WORKER" in os.environ else scratch
    os.environ["TEXTAUG_KIT_CACHE"] = str(scratch / "cache")
    return scratch / "cache"
