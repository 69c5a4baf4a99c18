"""A file to be read, with what the user said about it."""

from dataclasses import dataclass, field
from pathlib import Path

from textaug_kit.errors import InputError

Column = str | int | None
# One code page for each script: offered several for Latin, chardet reads "£5" as "ú5".
_ENCODINGS = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32
cp1252 cp1251 cp1253 cp1255 cp1256 cp874 cp932 cp949 gb18030 big5hkscs""".split()


def encoding_of(raw: bytes) -> str:
    """The encoding that chardet finds. It names none for a text with many control characters."""
    import chardet

    found = chardet.detect(
        raw, max_bytes=len(raw) + 1, prefer_superset=True, include_encodings=_ENCODINGS
    )
    return found["encoding"] or "utf-8"


@dataclass(frozen=True)
class Source:
    """What every reader is given. A reader adds to `notes` what the user should know."""

    path: Path
    text: Column = None
    label: Column = None
    encoding: str | None = None
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)

    def error(self, problem: str, line: int | None = None) -> InputError:
        """An error that names the file, and the line if there is one."""
        place = f"{self.path}, line {line}" if line else self.path
        return InputError(f"{place}: {problem}")

    def decode(self) -> str:
        """The file's characters, with its line ends as they are."""
        raw = self.path.read_bytes()
        encoding = self.encoding or encoding_of(raw)
        try:
            content = raw.decode(encoding)
        except (UnicodeError, LookupError):
            raise self.error(
                f"this is not text in the encoding {encoding!r}. "
                "Save it as UTF-8, or name its encoding or format."
            ) from None
        if not (self.encoding or encoding.lower().startswith("utf") or content.isascii()):
            self.notes.append(
                f"{self.path.name} was read as {encoding}. If letters look wrong, save it as UTF-8."
            )
        return content.lstrip("\ufeff")
