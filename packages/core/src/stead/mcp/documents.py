"""The files in which other clients keep their servers."""

import json
import re
from pathlib import Path
from typing import Any

import attrs

from stead.mcp.servers import MAX_SERVERS
from stead.profiles.files import decode
from stead_sdk import InvalidInput
from stead_sdk.data import Json

MAX_SIZE = 16 << 20
"""Claude Code keeps its history in the same file."""

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_PROJECT = re.compile(r"\$\{(?:workspaceFolder|workspaceRoot)\}")


@attrs.frozen
class Document:
    """The entries of a file, by the names that it gives them."""

    entries: Json
    base: Path
    """The folder of the project that the file belongs to."""


def read_document(path: Path) -> Document:
    """Read JSON that may have comments and trailing commas, in any usual encoding."""
    value, folder = parse(_read(path), path), path.parent
    base = folder.parent if folder.name in (".vscode", ".cursor") else folder
    base = Path.cwd() if base == Path.home().resolve() else base  # A file for all projects.
    projects = value.get("projects") if isinstance(value, dict) else None
    projects = projects if isinstance(projects, dict) else {}
    entries = _entries(value) | _entries(projects.get(base.as_posix()))
    if not entries:
        hint = 'They go in {"mcpServers": {"NAME": {...}}}.'
        if other := next((each for each in projects if _entries(projects[each])), None):
            hint = f"Import it in the folder of a project that has some, such as {other[:200]}."
        raise _unusable(f"{path} names no servers.", hint)
    if len(entries) > MAX_SERVERS:
        raise _unusable(f"{path} has more than {MAX_SERVERS} servers.", "Remove some.")
    return Document({name: _located(entry, base) for name, entry in entries.items()}, base)


def parse(text: str, path: Path) -> Any:
    """What is dropped becomes spaces, so that an error has the line and column of the file."""
    text = _LAST_COMMA.sub(_blank, _COMMENT.sub(_blank, _FENCE.sub("", text)))
    if text.lstrip().startswith('"'):  # A README's snippet, without the outer braces.
        text = f"{{{text.rstrip().removesuffix(',')}}}"
    try:
        return json.loads(
            text if text.strip() else "{}", object_pairs_hook=lambda pairs: _object(pairs, path)
        )
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        hint = r"Write each \ of a path as \\." if "escape" in error.msg else "Correct it."
        if text[error.pos : error.pos + 1] in ("'", "\u201c", "\u201d", "\u201e"):
            hint = 'Use straight double quotes: ".'
        raise _unusable(f"{path} is not JSON at {place}: {error.msg}.", hint) from None
    except InvalidInput:
        raise
    except (ValueError, RecursionError):
        raise _unusable(f"{path} nests too deeply, or has a huge number.", "Correct it.") from None


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SIZE + 1)
    except OSError as error:
        raise _unusable(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None
    if len(data) > MAX_SIZE or (text := decode(data)) is None:
        raise _unusable(f"{path} is not a text file of at most 16 MiB.", "Check the path.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _blank(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith('"') else re.sub(r"[^\n]", " ", match[0])


def _object(pairs: list[tuple[str, Any]], path: Path) -> Json:
    found: Json = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value and isinstance(value, dict):
            raise _unusable(f"{path} has {key!r:.80} twice.", "Merge the two, or rename one.")
        found[key] = value
    return found


def _entries(value: Any) -> Json:
    if not isinstance(value, dict):
        return {}
    settings = value.get("mcp")
    nested = settings.get("servers") if isinstance(settings, dict) else None
    for found in (value.get("mcpServers"), value.get("servers"), nested):
        if found and isinstance(found, dict):
            return found
    marks = {"command", "url", "serverUrl", "httpUrl"}
    bare = all(isinstance(each, dict) and marks & each.keys() for each in value.values())
    return value if bare else {}


def _located(value: Any, base: Path, room: int = 3) -> Any:
    if isinstance(value, str):
        return _PROJECT.sub(lambda _: str(base), value)
    if room and isinstance(value, dict):
        return {key: _located(each, base, room - 1) for key, each in value.items()}
    if room and isinstance(value, list):
        return [_located(each, base, room - 1) for each in value]
    return value


def _unusable(message: str, next_step: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_config", next_step=next_step)
