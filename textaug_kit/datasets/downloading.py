"""Fetching a pinned file once, into the cache."""

import hashlib
import shutil
from pathlib import Path

from textaug_kit.drafts import drafted
from textaug_kit.errors import InputError
from textaug_kit.models.runtime.cache import cache_folder

DATA_VARIABLE = "TEXTAUG_KIT_DATA"
TIMEOUT_SECONDS = 30


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(url: str, sha256: str, name: str) -> Path:
    """The cached file. It takes its name only once it is whole, and a damaged one is replaced."""
    from http.client import HTTPException
    from urllib.request import urlopen

    target = cache_folder() / "datasets" / name
    if target.is_file() and checksum(target) == sha256:
        return target
    advice = f"Try again, or save it as {name} in a folder that {DATA_VARIABLE} names."
    with drafted(target) as draft:
        try:
            with urlopen(url, timeout=TIMEOUT_SECONDS) as response, draft.open("wb") as file:
                shutil.copyfileobj(response, file)
                if response.length:
                    raise ConnectionError("the connection was cut")
        except (OSError, HTTPException) as error:
            raise InputError(f"Cannot download {url} ({error}). {advice}") from None
        if checksum(draft) != sha256:
            raise InputError(f"The file at {url} does not match its checksum. {advice}")
    return target
