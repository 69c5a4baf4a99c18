"""The table of file formats. A new format is a reader and an entry here."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from textaug_kit.datasets.formats.delimited import (
    read_delimited,
    read_label_first,
    read_lines,
    write_delimited,
)
from textaug_kit.datasets.formats.records import (
    read_json,
    read_parquet,
    write_json,
    write_json_lines,
    write_parquet,
)
from textaug_kit.datasets.formats.source import Source, encoding_of
from textaug_kit.datasets.formats.squad import looks_like_squad, read_squad, write_squad
from textaug_kit.datasets.formats.tagged import (
    TAGS_FILE,
    WORDS_FILE,
    looks_like_conll,
    read_conll,
    read_seq,
    write_conll,
    write_seq,
)
from textaug_kit.datasets.formats.workbooks import read_workbook, write_workbook
from textaug_kit.errors import InputError, unknown


@dataclass(frozen=True)
class Format:
    """How to read a kind of file, and how to write it under the first of its extensions."""

    extensions: tuple[str, ...]
    read: Callable[[Source], pd.DataFrame]
    write: Callable[[pd.DataFrame, Path], None] | None = None
    typed: bool = True  # False where the file cannot tell a number from a string
    max_megabytes: int = 500


FORMATS = {
    "csv": Format(
        (".csv",),
        partial(read_delimited, usual=","),
        partial(write_delimited, delimiter=","),
        typed=False,
    ),
    "tsv": Format(
        (".tsv", ".tab"),
        partial(read_delimited, usual="\t"),
        partial(write_delimited, delimiter="\t"),
        typed=False,
    ),
    "jsonl": Format((".jsonl", ".ndjson"), read_json, write_json_lines),
    "json": Format((".json",), read_json, write_json),
    "parquet": Format((".parquet", ".pq"), read_parquet, write_parquet),
    "xlsx": Format((".xlsx", ".xlsm"), read_workbook, write_workbook, max_megabytes=100),
    "conll": Format((".conll", ".iob", ".bio"), read_conll, write_conll),
    "seq": Format((), read_seq, write_seq),
    "squad": Format((".squad",), read_squad, write_squad),
    "lines": Format((), read_lines),
    "label-first": Format((), read_label_first),
}
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".gz", ".bz2", ".xz", ".pkl", ".pdf")


def is_seq(path: Path) -> bool:
    """Whether a path names seq.in, seq.out or the folder that holds them."""
    with suppress(OSError):
        return path.name in (WORDS_FILE, TAGS_FILE) or (path / WORDS_FILE).is_file()
    return False


def _opening(path: Path) -> str:
    """A file's first characters. The reader reports a file that cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                raw = file.read(40_000)
            return raw.decode(encoding_of(raw), errors="replace")
    return ""


def find_format(path: Path, name: str | None, otherwise: str) -> Format:
    """The named format, or else what the content or the extension shows, or else `otherwise`."""
    if name is not None:
        if name.lower() not in FORMATS:
            raise unknown("format", name, FORMATS)
        return FORMATS[name.lower()]
    extension = path.suffix.lower()
    if extension in _NOT_READ:
        raise InputError(f"{path}: {extension} files are not read. Unpack it, or save it as CSV.")
    if is_seq(path):
        return FORMATS["seq"]
    if looks_like_squad(opening := _opening(path)):
        return FORMATS["squad"]
    if looks_like_conll(opening):
        return FORMATS["conll"]
    return next((f for f in FORMATS.values() if extension in f.extensions), FORMATS[otherwise])
