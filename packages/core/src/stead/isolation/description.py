"""Checking what a plugin's process says that it has registered."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from stead_sdk import Skill
from stead_sdk.additions import invalid
from stead_sdk.data import explain
from stead_sdk.description import Description, ToolSpec
from stead_sdk.manifest import Manifest

__all__ = ["Description", "check_schemas", "read_description"]

MAX_BYTES = 8 << 20
MAX_SCHEMA = 64_000


def read_description(given: Any, manifest: Manifest) -> Description:
    """Accept a description that keeps to the limits and to the manifest."""
    if len(encoded := to_json(given)) > MAX_BYTES:
        raise invalid(f"What {manifest.name} adds takes more than {MAX_BYTES >> 20} MiB.")
    try:
        description = Description.model_validate_json(encoded)
    except ValidationError as error:
        raise invalid(f"What {manifest.name} adds is not valid: {explain(error):.500}.") from error
    description.check(manifest)
    names = Counter(each.name for each in (*description.tools, *description.commands))
    if twice := [name for name, count in names.items() if count > 1]:
        raise invalid(f"Two tools of {manifest.name} are named {twice[0]}.")
    for skill in description.skills:
        _check_paths(skill)
    return description


def check_schemas(tools: Iterable[ToolSpec]) -> None:
    """One bad schema would make a model's provider refuse every request of a session."""
    import jsonschema

    no_formats = jsonschema.FormatChecker(())  # A pattern may be one that only pydantic reads.
    for each in tools:
        check_shape(each)
        try:
            jsonschema.Draft202012Validator.check_schema(each.parameters, format_checker=no_formats)
        except (jsonschema.SchemaError, RecursionError) as error:
            fault = getattr(error, "message", "it nests too deeply")
            raise invalid(f"The schema of {each.name} is not valid: {fault:.200}.") from error


def check_shape(tool: ToolSpec) -> None:
    """Make the quick checks, which are all that a catalogue's tool gets."""
    if len(to_json(tool.parameters)) > MAX_SCHEMA:
        raise invalid(f"The schema of {tool.name} takes more than {MAX_SCHEMA:,} bytes.")
    properties = tool.parameters.get("properties", {})
    if tool.parameters.get("type") != "object" or not (
        isinstance(properties, dict) and all(isinstance(p, dict) for p in properties.values())
    ):
        raise invalid(f"The schema of {tool.name} is not that of an object with properties.")


def _check_paths(skill: Skill) -> None:
    for path in skill.files:
        if {"", ".", ".."} & {*path.split("/")} or "\\" in path or not path.isprintable():
            raise invalid(f"The skill {skill.name} has a file at {path!r:.80}, outside its folder.")
