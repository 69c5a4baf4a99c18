import os
import stat
import subprocess
import sys

import pytest

from textaug_kit.errors import InputError
from textaug_kit.models.runtime.cache import _folder_key, cache_folder, cached, model_key


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTAUG_KIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def shout(texts, seen, namespace=("shout",), **options):
    def compute(positions):
        seen.append([texts[position] for position in positions])
        return [texts[position].upper() for position in positions]

    return cached(namespace, texts, compute, **options)


def test_only_distinct_missing_items_are_computed_in_bounded_batches():
    seen = []
    assert shout(["a", "b", "a", "猫"], seen, batch_size=2) == ["A", "B", "A", "猫"]
    assert shout(["b", "c"], seen) == ["B", "C"]
    assert shout(["b"], seen, namespace=("other",)) == ["B"]
    assert seen == [["a", "b"], ["猫"], ["c"], ["b"]]


def test_an_interrupted_run_resumes():
    def failing(positions):
        yield "A"
        raise ConnectionError

    with pytest.raises(ConnectionError):
        cached(("shout",), ["a", "b"], failing)
    seen = []
    assert shout(["a", "b"], seen) == ["A", "B"]
    assert seen == [["b"]]


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_files_are_private(folder):
    shout(["a"], [])
    assert cache_folder() == folder
    assert {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]} == {
        0o700,
        0o600,
    }


def test_processes_share_the_cache():
    code = (
        "from textaug_kit.models.runtime.cache import cached;"
        "assert cached(['square'], range(60), lambda at: [i * i for i in at], 2)[59] == 3481"
    )
    workers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [worker.wait() for worker in workers] == [0, 0]
    assert cached(["square"], [7], pytest.fail) == [49]


def test_a_folders_key_follows_its_files(tmp_path):
    (tmp_path / "model.safetensors").write_text("old")
    before = model_key(tmp_path)
    (tmp_path / "model.safetensors").write_text("newer")
    assert model_key(tmp_path) == before  # This process still holds the old model.
    _folder_key.cache_clear()
    assert model_key(tmp_path) != before


def test_a_damaged_cache_names_the_fix():
    (cache_folder() / "outputs.sqlite3").write_text("not a database" * 20)
    with pytest.raises(InputError, match="Delete it"):
        shout(["a"], [])
