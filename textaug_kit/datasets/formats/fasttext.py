"""fastText's lines, in which a label is any word that starts with `__label__`."""

import logging
import re
from pathlib import Path

import pandas as pd

from textaug_kit.datasets.cells import listing
from textaug_kit.datasets.columns import header_score
from textaug_kit.datasets.formats.delimited import filled_lines
from textaug_kit.datasets.formats.exports import single_if_possible
from textaug_kit.datasets.formats.source import SourceFile
from textaug_kit.datasets.multilabel import label_set
from textaug_kit.errors import InputError

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*", re.ASCII)  # fastText knows only ASCII's spaces.
_SPACE = re.compile(r"[\s\0]+", re.ASCII)

logger = logging.getLogger("textaug_kit")


def looks_like_fasttext(opening: str, source: SourceFile) -> bool:
    """Whether a line opens or ends with a label, in a file that has no header."""
    is_table = header_score(re.split('[,;|"\t\r]', opening.partition("\n")[0]), source)
    pattern = r"(?m)^__label__[^\s,;]+[ \t]|[ \t]__label__[^\s,;\"]+\s*$"
    return not is_table and bool(re.search(pattern, opening))


def read_fasttext(source: SourceFile) -> pd.DataFrame:
    """A row for each line."""
    lines = list(filled_lines(source))
    labels = single_if_possible([_LABEL.findall(line) for line in lines])
    return pd.DataFrame({"text": [_LABEL.sub("", line).strip() for line in lines], "label": labels})


def write_fasttext(table: pd.DataFrame, path: Path) -> None:
    """Each row's labels, then its text on one line."""
    rows = list(map(label_set, table["label"]))
    words = {name: _SPACE.sub("_", name) for row in rows for name in row}
    spaced = [name for name, word in words.items() if name != word]
    if len(set(words.values())) < len(words):
        raise InputError(
            f"Without their spaces, {listing(spaced)} would be taken for other labels."
        )
    if spaced:
        logger.warning("fastText's labels hold no spaces, so %s got underscores.", listing(spaced))
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, (text, names) in enumerate(zip(table["text"], rows, strict=True), 1):
            if _LABEL.search(text):
                raise InputError(f"fastText would take a word of row {number} for a label.")
            labels = "".join(f"__label__{words[name]} " for name in names)
            file.write(labels + re.sub(r"[\r\n]+", " ", text) + "\n")
