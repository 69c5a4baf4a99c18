"""Files of tagged tokens: CoNLL, and folders that hold seq.in and seq.out."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from textaug_kit.datasets.cells import cell_text, counted, listing
from textaug_kit.datasets.columns import header_score
from textaug_kit.datasets.formats.source import Source
from textaug_kit.datasets.tags import TAG, TAG_HELP, join_tagged, split_tagged
from textaug_kit.errors import InputError

WORDS_FILE, TAGS_FILE, LABELS_FILE = "seq.in", "seq.out", "label"
_DOCUMENT = "-DOCSTART-"
_LINE_END = re.compile(r"\r*\n|\r")
_SPACED = re.compile(r"[^ \t]+")  # A no-break space is part of a token, or a token itself.

logger = logging.getLogger("textaug_kit")


def _cells(line: str) -> list[str]:
    cells = [cell.strip(" ") for cell in line.split("\t") if cell.strip(" ")]
    return cells if len(cells) > 1 else _SPACED.findall(line)


def _is_comment(line: str, cells: list[str]) -> bool:
    return line.startswith("# ") and "\t" not in line and not TAG.fullmatch(cells[-1])


def looks_like_conll(opening: str) -> bool:
    """Whether most of a file's first lines are a token, a fixed number of columns and a tag."""
    lines = [line for line in _LINE_END.split(opening)[:500] if line.strip()]
    rows = [cells for line in lines if not _is_comment(line, cells := _cells(line))]
    tagged = [row for row in rows if TAG.fullmatch(row[-1]) and " " not in row[0]]
    if not any(row[-1][0] in "OBI" for row in tagged):
        return False
    if rows[0] is not tagged[0] and header_score(rows[0], Source(Path())):
        return False
    width, count = Counter(map(len, tagged)).most_common(1)[0]
    return width > 1 and count > len(rows) / 2


def read_conll(source: Source) -> pd.DataFrame:
    """A row for each sentence. The first column is the token, and the last its tag."""
    rows = []
    words: list[str] = []
    tags: list[str] = []
    widest = comments = 0
    for number, line in enumerate([*_LINE_END.split(source.decode()), ""], 1):
        cells = _cells(line)
        if not line.strip() or cells[0] == _DOCUMENT:
            if words:
                rows.append(join_tagged(words, tags))
            words, tags = [], []
        elif not words and _is_comment(line, cells):
            comments += 1
        elif len(cells) < 2:
            raise source.error(f"expected a token and its tag, but found {listing(cells)}.", number)
        elif not TAG.fullmatch(cells[-1]):
            raise source.error(f"{listing(cells[-1:])} is not a tag. {TAG_HELP}", number)
        else:
            words.append(cells[0])
            tags.append(cells[-1])
            widest = max(widest, len(cells))
    if widest > 2:
        source.notes.append(f"Of the columns in {source.path.name}, the first and last were read.")
    if comments:
        skipped = counted(comments, "comment line was", "comment lines were")
        source.notes.append(f"{skipped} skipped in {source.path.name}.")
    return pd.DataFrame(rows, columns=["text", "spans"] if rows else None)


def read_seq(source: Source) -> pd.DataFrame:
    """Lines of tokens in seq.in, of their tags in seq.out, and of labels in `label` if any."""
    folder = source.path if source.path.is_dir() else source.path.parent
    files = {name: replace(source, path=folder / name) for name in (WORDS_FILE, TAGS_FILE)}
    if (folder / LABELS_FILE).is_file():
        files[LABELS_FILE] = replace(source, path=folder / LABELS_FILE)
    lines = {}
    for name, file in files.items():
        if not file.path.is_file():
            raise file.error(f"not found. The folder must hold {WORDS_FILE} and {TAGS_FILE}.")
        lines[name] = _LINE_END.split(file.decode())
    count = max((at for at, line in enumerate(lines[WORDS_FILE], 1) if line.strip()), default=0)
    for name, found in lines.items():
        if len(found) < count or "".join(found[count:]).strip():
            raise files[name].error(f"expected {count:,} lines, one for each in {WORDS_FILE}.")
    rows = []
    for at in range(count):
        words, tags = (_SPACED.findall(lines[name][at]) for name in (WORDS_FILE, TAGS_FILE))
        if bad := [tag for tag in tags if not TAG.fullmatch(tag)]:
            raise files[TAGS_FILE].error(f"{listing(bad[:1])} is not a tag. {TAG_HELP}", at + 1)
        if len(words) != len(tags):
            raise files[TAGS_FILE].error(f"{len(tags)} tags for {len(words)} tokens.", at + 1)
        rows.append(join_tagged(words, tags))
    table = pd.DataFrame(rows, columns=["text", "spans"])
    return table.assign(label=lines[LABELS_FILE][:count]) if LABELS_FILE in lines else table


def _sentences(table: pd.DataFrame, *kept: str) -> Iterator[tuple[list[str], list[str]]]:
    for row, (text, spans) in enumerate(zip(table["text"], table["spans"], strict=True), 1):
        yield split_tagged(text, spans, row)
    if lost := [name for name in table if name not in ("text", "spans", *kept)]:
        logger.warning("A file of tags has no place for %s; .jsonl has.", listing(lost, 10))


def write_conll(table: pd.DataFrame, path: Path) -> None:
    """A token, a tab and a BIO tag on each line, and an empty line after each sentence."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for words, tags in _sentences(table):
            file.writelines(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True))
            file.write("\n")


def write_seq(table: pd.DataFrame, path: Path) -> None:
    """seq.in, seq.out and any `label`, side by side in the path's folder."""
    sentences = list(_sentences(table, "label"))
    if spaced := {tag[2:] for _, tags in sentences for tag in tags if len(tag.split()) > 1}:
        raise InputError(f"{TAGS_FILE} cannot hold a type with a space: {listing(sorted(spaced))}.")
    files = {
        WORDS_FILE: [" ".join(words) for words, _ in sentences],
        TAGS_FILE: [" ".join(tags) for _, tags in sentences],
    }
    if "label" in table:
        files[LABELS_FILE] = [_LINE_END.sub(" ", cell_text(label)) for label in table["label"]]
    for name, lines in files.items():
        content = "".join(f"{line}\n" for line in lines)
        path.with_name(name).write_text(content, encoding="utf-8", newline="")
