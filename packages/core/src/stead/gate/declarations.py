"""What a tool declares, frozen, and how that holds up against the code of a later deploy."""

import hashlib
import json
from typing import Any

from pydantic_core import from_json, to_json

from stead.ledger.redaction import Redactor
from stead.models.base import ToolSchema
from stead_sdk import Tool
from stead_sdk.effects import EFFECTS, Effect

_NAMED_SCHEMAS = ("properties", "$defs")


class Declaration(ToolSchema):
    """A tool as a session knows it."""

    effect: Effect
    idempotent: bool
    outbound: tuple[str, ...] = ()
    version: str | None = None

    @property
    def repeatable(self) -> bool:
        """Whether a second run can do no harm."""
        return self.effect == "read" or self.idempotent


def declare(tool: Tool[..., Any], redactor: Redactor) -> Declaration:
    """Freeze what a tool declares now, in the very form that reading it back will give."""
    declared = {
        "description": tool.description,
        "parameters": tool.signature.schema,
        "outbound": tool.outbound,
    }
    return Declaration(
        name=tool.name,
        effect=tool.effect,
        idempotent=tool.idempotent,
        version=tool.version,
        **redactor.json(from_json(to_json(declared, inf_nan_mode="null"))),
    )


def declare_listed(tool: Tool[..., Any], redactor: Redactor) -> Declaration:
    """Declare a tool that no snapshot holds. Its version then stands for its schema too."""
    declared = declare(tool, redactor)
    shape = json.dumps(_shape(declared.parameters), sort_keys=True).encode()
    version = f"{declared.version or ''}#{hashlib.sha256(shape).hexdigest()[:16]}"
    return declared.model_copy(update={"version": version})


def find_change(frozen: Declaration, current: Declaration | None) -> str | None:
    """Say why a tool cannot stand in for the one that a session knows."""
    if current is None:
        return "is missing"
    if current.version != frozen.version:
        return f"has changed from version {frozen.version} to {current.version}"
    old, new = frozen.parameters, current.parameters
    return None if old == new or _shape(old) == _shape(new) else "takes different parameters"


def stricter(frozen: Declaration, current: Declaration) -> Declaration:
    """Combine two declarations so that neither is loosened."""
    repeatable = frozen.repeatable and current.repeatable
    update = {
        "effect": max(frozen.effect, current.effect, key=EFFECTS.index),
        "idempotent": repeatable and (frozen.idempotent or current.idempotent),
        "outbound": tuple(dict.fromkeys(frozen.outbound + current.outbound)),
    }
    return frozen.model_copy(update=update)


def _shape(schema: Any, *, names: bool = False) -> Any:
    """A schema without its prose: rewording a docstring changes no meaning."""
    if isinstance(schema, list):
        return [_shape(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _shape(each, names=not names and key in _NAMED_SCHEMAS)
        for key, each in schema.items()
        if names or key not in ("description", "title")
    }
