import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which the repository does not hold."""
    folder = Path(os.environ.get("TEXTAUG_KIT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        assert "TEXTAUG_KIT_TEST_DATA" not in os.environ, f"{folder} is not a folder"
        pytest.skip("the public data sets are absent")
    return folder
