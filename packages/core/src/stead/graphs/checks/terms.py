"""What is checked, and what is found. These shapes are stored for good."""

from typing import Literal

from pydantic import Field

from stead_sdk.data import Data, Json

MAX_CHECKS = 100
"""Of one node."""

Verdict = Literal["passed", "failed", "undecided"]

_FIELDS = {
    "file": ("path", "contains"),
    "schema": ("json_schema", "path"),
    "command": ("command", "timeout"),
    "opinion": ("question", "path"),
}
"""By kind, the field that it needs and the one that it may have."""


class Check(Data):
    """One condition for accepting a piece of work."""

    kind: Literal["file", "schema", "command", "opinion"]
    title: str | None = Field(default=None, max_length=2000)
    """What its finding is called."""
    path: str | None = Field(default=None, max_length=1024)
    """A file in the workspace. Without one, a schema is for the node's result."""
    contains: str | None = Field(default=None, min_length=1, max_length=2000)
    """A text that the file must hold."""
    json_schema: Json | None = None
    command: str | None = Field(default=None, max_length=4000)
    """It passes if it exits with 0."""
    timeout: float | None = Field(default=None, gt=0, le=3600)
    """Seconds for the command."""
    question: str | None = Field(default=None, max_length=4000)
    """What a model is to confirm."""


class Finding(Data):
    """How one check came out. Only `passed` is a pass."""

    check: str
    """What was checked, in words."""
    verdict: Verdict
    detail: str = ""
    by_model: bool = False
    """It is a model's opinion."""
    session: str | None = None
    """The id of the session that holds the evidence."""
    action: str | None = None
    """The action there. An opinion has none, and is that session's one turn."""
    cause: str | None = None
    """The code of the error that kept it from deciding, if one did."""


def describe(check: Check) -> str:
    """Say all that a check does, leaving its title out."""
    match check.kind:
        case "file":
            return f"{check.path} opens" + f" and contains {check.contains!r}" * bool(
                check.contains
            )
        case "schema":
            return f"{check.path or 'The result'} fits its schema"
        case "command":
            return f"The command passes: {check.command}"
        case "opinion":
            return f"A model confirms{f' from {check.path}' * bool(check.path)}: {check.question}"


def find_fault(check: Check) -> str | None:
    """Say why a check could never decide, or has a field that would be ignored."""
    needed, optional = _FIELDS[check.kind]
    if not (value := getattr(check, needed)) or not str(value).strip():
        return f"A check of kind {check.kind} needs {needed}."
    given = check.model_dump(exclude_none=True)
    if stray := sorted(given.keys() - {"kind", "title", needed, optional}):
        return f"A check of kind {check.kind} has no {stray[0]}, only {needed} and {optional}."
    return schema_fault(check.json_schema) if check.json_schema else None


def schema_fault(schema: Json) -> str | None:
    """Say why a JSON Schema is not one, or could never fail."""
    import jsonschema  # Slow to import, and most runs never need it.

    try:
        jsonschema.Draft202012Validator.check_schema(schema)
    except jsonschema.SchemaError as error:
        return f"The schema is not valid: {error.message[:300]}."
    if not (schema.keys() - {"format"}) & jsonschema.Draft202012Validator.VALIDATORS.keys():
        return "Anything would fit the schema. It needs a keyword such as type or required."
    return None
