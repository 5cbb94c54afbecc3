"""The JSON Schemas inside a workflow, and input against its own."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jsonschema
import referencing
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from stead.code.steps.document import guess
from stead.graphs.validation import Place
from stead_sdk.data import Json
from stead_sdk.schemas import check
from stead_sdk.signature import Mismatch

_VALIDATOR = jsonschema.Draft202012Validator
_ONE = (
    "items", "contains", "not", "if", "then", "else", "additionalProperties", "propertyNames",
    "unevaluatedItems", "unevaluatedProperties", "contentSchema",
)  # fmt: skip
_MANY = (
    "properties", "patternProperties", "dependentSchemas", "$defs", "definitions", "allOf",
    "anyOf", "oneOf", "prefixItems",
)  # fmt: skip
_KEYWORDS = sorted({
    *_VALIDATOR.VALIDATORS, *_ONE, *_MANY, "$schema", "$id", "$anchor", "$comment", "title",
    "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "minContains",
    "maxContains", "contentEncoding", "contentMediaType",
})  # fmt: skip
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")


def find_faults(schema: Json) -> Iterator[tuple[Place, str]]:
    """A keyword that JSON Schema would pass over is a fault, since it is most likely misspelt."""
    meta = _VALIDATOR(_VALIDATOR.META_SCHEMA, format_checker=_VALIDATOR.FORMAT_CHECKER)
    found = [(tuple(each.absolute_path), _explain(each)) for each in meta.iter_errors(schema)]
    sound = not found
    for place, part in _parts(schema, ()):
        for key in (each for each in part if each not in _KEYWORDS and each[:2] != "x-"):
            hint = guess(key, _KEYWORDS) or " A field goes under `properties`."
            found.append(((*place, key), f"JSON Schema has no keyword {key!r:.80}.{hint}"))
        if sound and "$ref" in part and (why := _why_unresolved(schema, part["$ref"])):
            found.append(((*place, "$ref"), why))
    if sound and (names := declared(schema)) is not None:
        for name in (each for each in schema.get("required", ()) if each not in names):
            said = f"{name!r:.80} is required, and is not under `properties`.{guess(name, names)}"
            found.append((("required",), said))
    yield from found or _misfit_defaults(schema)


def with_defaults(schema: Json | None, given: Json) -> Json:
    """Fill in the properties that are left out and have a default."""
    fields = properties(schema).items()
    return {name: each["default"] for name, each in fields if "default" in each} | given


def properties(schema: Json | None) -> dict[str, Json]:
    """The fields that a schema names, even if it is faulty."""
    fields = (schema or {}).get("properties")
    named = fields.items() if isinstance(fields, dict) else ()
    return {name: each if isinstance(each, dict) else {} for name, each in named}


def declared(schema: Json | None) -> list[str] | None:
    """The only names that an input may have, or None if it may have any."""
    opening = {"patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"}
    if not schema or "properties" not in schema or opening & schema.keys():
        return None
    return [*properties(schema)] if schema.get("additionalProperties", False) is False else None


def why_undeclared(name: str, names: list[str]) -> str:
    """Say that an input has no such field."""
    hint = guess(name, names) or f" It has {', '.join(names) or 'no fields'}."
    return f"The input has no field {name!r:.80}.{hint}"


def _explain(error: jsonschema.ValidationError) -> str:
    key = error.absolute_path[-1] if error.absolute_path else ""
    if key == "type" and isinstance(error.instance, str):
        meant = {"list": "array", "text": "string", "float": "number", "dict": "object"}
        hint = guess(meant.get(error.instance, error.instance), _TYPES)
        listed = f" The types are {', '.join(_TYPES)}."
        return f"There is no type {error.instance!r:.80}.{hint or listed}"
    if key == "required" and isinstance(error.instance, bool):
        return "`required` is a list of names, beside `properties`."
    if error.instance in _TYPES and error.validator == "type":
        return f"A schema is a mapping. Write {{type: {error.instance}}}."
    return f"It is not valid JSON Schema: {error.message[:300]}."


def _parts(schema: Any, place: Place) -> Iterator[tuple[Place, Json]]:
    if not isinstance(schema, dict):
        return
    yield place, schema
    for key, inner in schema.items():
        if key in _ONE:
            yield from _parts(inner, (*place, key))
        elif key in _MANY and isinstance(inner, dict | list):
            for name, each in inner.items() if isinstance(inner, dict) else enumerate(inner):
                yield from _parts(each, (*place, key, name))


def _why_unresolved(schema: Json, reference: str) -> str | None:
    resolver = referencing.Registry[Any]().resolver_with_root(DRAFT202012.create_resource(schema))
    try:
        if isinstance(resolver.lookup(reference).contents, dict | bool):
            with suppress(Mismatch):
                check({**schema, "allOf": [{"$ref": reference}]}, {})
            return None
    except RecursionError:
        return f"{reference!r:.200} leads back to itself."
    except (Unresolvable, ValueError, TypeError):
        pass
    return f"{reference!r:.200} is not a part of this schema. No other is ever fetched."


def _misfit_defaults(schema: Json) -> Iterator[tuple[Place, str]]:
    """An agent can have any text checked, so this is the check that no schema makes slow."""
    fields = {k: v for k, v in schema.items() if k in ("properties", "$defs", "definitions")}
    for name, default in with_defaults(schema, {}).items():
        try:
            check(fields, {name: default})
        except Mismatch as error:
            yield ("properties", name, "default"), f"The default is not valid: {error}."
        except Unresolvable:
            pass  # It refers to another part of the schema, and is checked when a run starts.
