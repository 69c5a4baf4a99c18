import json

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a text, or a list of records as JSON Lines, and gives the path."""

    def write(content, name="data.csv", encoding="utf-8"):
        if not isinstance(content, str):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return write
