"""What a server offers, made fit to show to a model, and the copy of it that is kept on disk."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from stead.ledger.redaction import Redactor
from stead.mcp.servers import Server, digest
from stead.models.messages import too_deep
from stead.search.files import INDEXES
from stead_sdk.data import Data, Json

MAX_TOOLS = 2000
MAX_DESCRIPTION = 4000
MAX_SCHEMA = 64_000
MAX_DEPTH = 40

Verb = Literal["call", "read", "prompt"]

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_OURS = re.compile(r"(?:tools|resources|prompts)\.(?:list|templates|read|get)")


class Definition(Data):
    """Something that a server does with the model's arguments, and that the user can rate."""

    name: str
    """What follows the server's name and a dot."""
    remote: str = ""
    """What the server calls it."""
    verb: Verb = "call"
    description: str
    parameters: Json
    hints: dict[str, bool] = {}  # noqa: RUF012 (pydantic copies it)
    version: str


class Listing(Data):
    """All that is known of a server without starting it."""

    source: str
    """The digest of the server that gave it."""
    protocol: str
    instructions: str = ""
    definitions: tuple[Definition, ...]
    left_out: tuple[str, ...] = ()
    """For each tool that cannot be used, a sentence."""

    def find(self, name: str) -> Definition | None:
        """Look a definition up by its name here."""
        return next((each for each in self.definitions if each.name == name), None)


def _taking(name: str, verb: Verb, description: str, /, **properties: Json) -> Definition:
    schema = {"type": "object", "properties": properties, "required": [next(iter(properties))]}
    return Definition(name=name, verb=verb, description=description, parameters=schema, version="1")


READ = _taking("resources.read", "read", "Read one resource by its URI.", uri={"type": "string"})
PROMPT = _taking(
    "prompts.get",
    "prompt",
    "Get the text of one prompt.",
    name={"type": "string"},
    arguments={"type": "object", "additionalProperties": {"type": "string"}},
)


def source_of(server: Server) -> str:
    """Variables and headers often choose which tools a server offers."""
    return digest([server.identity, server.env, server.headers])


def mend(tool: object) -> Json | str:
    """Give a tool on the wire the shape that the SDK insists on, or say why it is left out.

    The SDK refuses a whole page for one odd tool.
    """
    if not isinstance(tool, dict) or not isinstance(name := tool.get("name"), str) or not name:
        return "A tool has no name."
    if isinstance(how := tool.get("execution"), dict) and how.get("taskSupport") == "required":
        return f"{name[:80]} runs only as a task, which Stead does not support."
    schema = tool.get("inputSchema") or {}
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        return f"{name[:80]} does not take an object."
    schema = {key: each for key, each in schema.items() if each is not None} | {"type": "object"}
    if too_deep(schema, MAX_DEPTH) or len(json.dumps(schema)) > MAX_SCHEMA:
        return f"{name[:80]} has a schema that is too long or too deep."
    if not _is_sound(schema):
        return f"{name[:80]} has a schema that is not valid."
    notes = found if isinstance(found := tool.get("annotations"), dict) else {}
    hints = {key: notes[key] for key in _HINTS if isinstance(notes.get(key), bool)}
    words = (tool.get("description"), tool.get("title"), notes.get("title"))
    description = next((each for each in words if each and isinstance(each, str)), "")
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def define(tool: Json, redactor: Redactor) -> Definition:
    """Make a definition of a mended tool."""
    name = remote = tool["name"]
    if not re.fullmatch(r"[A-Za-z0-9_./-]{1,128}", name) or _OURS.fullmatch(name):
        name = f"{re.sub(r'[^A-Za-z0-9_.-]+', '_', name)[:100]}_{digest(remote)[:6]}"
    return Definition(
        name=name,
        remote=remote,
        description=redactor.text(tool["description"])[:MAX_DESCRIPTION],
        parameters=redactor.json(tool["inputSchema"]),
        hints=tool["annotations"],
        version=digest(tool),
    )


def cache_path(folder: Path, name: str) -> Path:
    """Where a profile keeps a server's listing. It can be deleted at any time."""
    return folder / INDEXES / "mcp" / f"{name.lower()}.json"


def recall(path: Path, server: Server) -> Listing | None:
    """Read the listing that a server last gave, if it has not been set up differently since."""
    with suppress(OSError, ValidationError):
        if (found := Listing.model_validate_json(path.read_bytes())).source == source_of(server):
            return found
    return None


def keep(path: Path, listing: Listing) -> None:
    """Write a listing. A reader that finds half of one, or none, asks the server."""
    with suppress(OSError):
        path.parent.parent.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.write_text(listing.model_dump_json(), encoding="utf-8")


def _is_sound(schema: Json) -> bool:
    properties: Any = schema.get("properties", {})
    required: Any = schema.get("required", [])
    return (
        isinstance(properties, dict)
        and all(isinstance(each, dict | bool) for each in properties.values())
        and isinstance(required, list)
        and all(isinstance(each, str) for each in required)
        and isinstance(schema.get("$schema", ""), str)
    )
