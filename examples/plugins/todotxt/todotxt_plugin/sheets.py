"""A text file as lines. What is not edited keeps its bytes: the encoding, the mark, the ends."""

import codecs
import os
import re
import shutil
import tempfile
from pathlib import Path

from stead_sdk import ToolError

MAX_BYTES = 2_000_000

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Sheet:
    """A file that need not exist yet. Lines are named by their text, as their numbers shift."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path = path.resolve()
        content, self.new = _read(self._path), not self._path.exists()
        self._mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
        self._encoding = _MARKS.get(self._mark, encoding)
        try:
            text = content.removeprefix(self._mark).decode(self._encoding)
        except LookupError:
            raise ToolError(f"The `encoding` setting, {encoding!r}, is not known.") from None
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            raise ToolError(
                f"{path.name} is not {self._encoding} text. Save it as UTF-8, or change the "
                "plugin's `encoding` setting, as to cp1252 or utf-16-le."
            )
        self._lines: list[str] = _LINE.findall(text)
        self._end = end[0] if (end := re.search(r"\r\n|\r|\n", text)) else os.linesep

    @property
    def lines(self) -> list[str]:
        """Those that are not blank, without the space around them."""
        return [text for line in self._lines if (text := line.strip())]

    def append(self, text: str) -> None:
        if self._lines and not self._lines[-1].endswith(("\r", "\n")):
            self._lines.append(text)
            self._lines[-2] += self._end
        else:
            self._lines.append(text + self._end)

    def replace(self, old: str, new: str) -> None:
        index = self._find(old)
        self._lines[index] = self._lines[index].replace(old, new, 1)

    def remove(self, text: str) -> None:
        gone = self._lines.pop(self._find(text))
        if self._lines and not gone.endswith(("\r", "\n")):
            self._lines[-1] = self._lines[-1].rstrip("\r\n")

    def encoded(self) -> bytes:
        try:
            return self._mark + "".join(self._lines).encode(self._encoding)
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            message = f"{self._path.name} is {self._encoding}, which has no {letter!r}."
            raise ToolError(message) from None

    def save(self) -> None:
        """Replace the file in one step, so that a crash or a sync client never sees half of it."""
        content = self.encoded()
        with tempfile.TemporaryDirectory(prefix=".saving-", dir=self._path.parent) as folder:
            (draft := Path(folder, self._path.name)).write_bytes(content)
            if self._path.exists():
                shutil.copymode(self._path, draft)
            draft.replace(self._path)

    def delete_if_empty(self) -> None:
        if not self._lines:
            self._path.unlink(missing_ok=True)

    def _find(self, text: str) -> int:
        for index in reversed(range(len(self._lines))):
            if self._lines[index].strip() == text:
                return index
        raise ToolError(f"{self._path.name} no longer has the line {text!r}.")


def _read(path: Path) -> bytes:
    if not path.parent.is_dir():
        raise ToolError(f"There is no folder {path.parent}. Check the plugin's `folder` setting.")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ToolError(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise ToolError(f"{path.name} is over {MAX_BYTES:,} bytes. Move its old lines elsewhere.")
    return content
