"""One line of the todo.txt format."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from typing import Self

_PRIORITY = re.compile(r"\(([A-Z])\)\s+")
_DUE = re.compile(r"(?<!\S)due:(\S+)", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})[.,;]?")


@dataclass(frozen=True)
class Task:
    line: str

    @classmethod
    def new(cls, text: str, due: date | None, today: date) -> Self:
        """The creation date goes after the priority, and keeps a leading `x` from meaning done."""
        priority = _PRIORITY.match(text)
        start, rest = (f"({priority[1]}) ", text[priority.end() :]) if priority else ("", text)
        if due:
            rest = f"{_DUE.sub('', rest).strip()} due:{due}"
        return cls(f"{start}{today} {rest}")

    @property
    def done(self) -> bool:
        return re.match(r"x\s", self.line) is not None

    @property
    def priority(self) -> str | None:
        return found[1] if (found := _PRIORITY.match(self.line)) else None

    @property
    def due(self) -> date | None:
        """Only a date with its year first is read: 01/02/2026 could be either of two days."""
        written = _DUE.search(self.line)
        parts = _YEAR_FIRST.fullmatch(written[1]) if written else None
        try:
            return date(*map(int, parts.groups())) if parts else None
        except ValueError:
            return None

    @property
    def fault(self) -> str | None:
        """What the user should correct."""
        if (written := _DUE.search(self.line)) and self.due is None:
            return f"{written[0]} in {self.line!r} is not a date. Write it as due:YYYY-MM-DD."
        return None

    def mentions(self, words: str) -> bool:
        return all(word in _folded(self.line) for word in _folded(words).split())

    def finished(self, today: date) -> "Task":
        """The format has no priority on a finished task, so it is kept as `pri:A`."""
        if found := _PRIORITY.match(self.line):
            return Task(f"x {today} {self.line[found.end() :]} pri:{found[1]}")
        return Task(f"x {today} {self.line}")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
