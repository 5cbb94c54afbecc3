"""Tools whose parameters arrive as a JSON schema, perhaps a stranger's."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from stead_sdk.data import Json
from stead_sdk.signature import Mismatch, Signature, parameters, takes_context, unusable

_NAMED = ("properties", "$defs", "definitions")
_LITERAL = ("const", "enum", "default", "examples")


def given_signature(function: Callable[..., Any], name: str, schema: Json) -> Signature:
    """Make the signature of a function that takes `arguments`, and perhaps a `ToolContext`."""
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise unusable(name, "its parameters are not the schema of an object")
    if not isinstance(schema.get("properties", {}), dict):
        raise unusable(name, "the properties of its parameters are not an object")
    found = parameters(function, name)
    context = next((each.name for each in found if takes_context(each)), None)
    if [each.name for each in found if each.name != context] != ["arguments"]:
        raise unusable(name, "with parameters= it takes only `arguments` and a ToolContext")
    schema = {"type": "object", "properties": {}} | schema
    description = inspect.getdoc(getattr(function, "func", function)) or ""
    return Signature(description, schema, context, False, functools.partial(_check, schema), True)


def _check(schema: Json, arguments: Json) -> Json:
    import jsonschema  # Slow to import, and most runs never need it.
    import referencing

    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    # With an empty registry, a `$ref` to a URL is never fetched.
    validator = kind(_without_patterns(schema), registry=referencing.Registry())
    if fault := jsonschema.exceptions.best_match(validator.iter_errors(arguments)):
        place = ".".join(map(str, fault.absolute_path))
        raise Mismatch(f"{place}: {fault.message[:300]}".removeprefix(": "))
    return copy.deepcopy(arguments)


def _without_patterns(schema: Any, *, names: bool = False) -> Any:
    """A stranger's pattern can take years to match, so the tool itself has to check those."""
    if isinstance(schema, list):
        return [_without_patterns(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if names:
        return {key: _without_patterns(each) for key, each in schema.items()}
    dropped = {"pattern"}
    if "patternProperties" in schema:
        dropped |= {"patternProperties", "additionalProperties", "unevaluatedProperties"}
    return {
        key: each if key in _LITERAL else _without_patterns(each, names=key in _NAMED)
        for key, each in schema.items()
        if key not in dropped
    }
