"""The languages of scripts, and what can be checked of a script without running it."""

import os
import warnings
from pathlib import Path
from typing import Literal, get_args

from stead.code.guests.cells import compiled
from stead.home import StrPath
from stead_sdk import InvalidInput

Language = Literal["python", "javascript", "typescript"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
MAX_SOURCE = 200_000

_SUFFIXES: dict[str, Language] = {
    ".py": "python",
    ".js": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".ts": "typescript",
    ".mts": "typescript",
}


def language_of(path: Path) -> Language:
    """Tell a file's language from its name."""
    if (found := _SUFFIXES.get(path.suffix.lower())) is None:
        raise InvalidInput(
            f"The name {path.name!r} does not say which language the script is in.",
            code="invalid_script",
            next_step=f"End it in one of {', '.join(_SUFFIXES)}, or name the language.",
        )
    return found


def read_source(path: StrPath) -> str:
    """Read a user's text file of up to 1 MiB, in any usual encoding."""
    from stead.profiles.files import read_text

    if not os.path.lexists(path):
        message = f"There is no file {os.fspath(path)!r}."
        raise InvalidInput(message, code="file_not_found", next_step="Check the path.")
    try:
        return read_text(Path(path))
    except InvalidInput as error:
        next_step = "Name a text file of up to 1 MiB."
        raise InvalidInput(error.message, code="invalid_script", next_step=next_step) from None


def syntax_fault(source: str) -> tuple[int, str] | None:
    """Find the line and the nature of what keeps some Python from compiling."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled(source, "<script>")
    except SyntaxError as error:
        return error.lineno or 1, error.msg
    except (ValueError, RecursionError, MemoryError) as error:
        return 1, str(error) or "it is nested too deeply"
    return None
