"""Tools whose parameters arrive as a JSON schema, perhaps a stranger's."""

import copy
import functools
import inspect
import json
import time
from collections.abc import Callable
from typing import Any

from stead_sdk.data import Json
from stead_sdk.signature import Mismatch, Signature, parameters, takes_context, unusable

CHECK_SECONDS = 1.0

_PATTERNS = ("pattern", "patternProperties")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_NAMED = ("properties", "$defs", "definitions", "dependentSchemas", "dependencies")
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
    return Signature(description, schema, context, False, functools.partial(check, schema), True)


def check(schema: Json, arguments: Json) -> Json:
    """Return a copy of some arguments, or raise `Mismatch`. No schema makes this take long."""
    import jsonschema  # Slow to import, and most runs never need it.
    import referencing

    deadline = time.thread_time() + CHECK_SECONDS

    class Watched(dict[str, Any]):
        """A few references can make a schema that takes years, and this runs on the loop."""

        def items(self) -> Any:
            if time.thread_time() > deadline:
                raise Mismatch("the tool's schema takes too long to check")
            return super().items()

    watched = json.loads(json.dumps(_without_patterns(schema)), object_hook=Watched)
    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    # With an empty registry, a `$ref` to a URL is never fetched.
    validator = kind(watched, registry=referencing.Registry())
    if fault := jsonschema.exceptions.best_match(validator.iter_errors(arguments)):
        place = ".".join(map(str, fault.absolute_path))
        raise Mismatch(f"{place}: {fault.message[:300]}".removeprefix(": "))
    return copy.deepcopy(arguments)


def _without_patterns(schema: Json) -> Any:
    """A stranger's pattern can take years to match, so the tool itself has to check those."""
    return _loosened(schema) if _mentions(schema, _PATTERNS) else schema


def _loosened(given: Any, *, names: bool = False) -> Any:
    """Accept all that was accepted. A `$ref` can make any object a schema, so none keeps one."""
    if isinstance(given, list):
        return [_loosened(each) for each in given]
    if not isinstance(given, dict):
        return given
    kept = {}
    for key, each in given.items():
        if key == "patternProperties" or (key == "pattern" and isinstance(each, str)):
            continue
        if names or not (key in _LITERAL or _could_tighten(key, given)):
            kept[key] = _loosened(each, names=not names and key in _NAMED)
        elif key in _LITERAL and not _mentions(each, _PATTERNS):
            kept[key] = each
        elif key == "oneOf" and "anyOf" not in given:
            kept["anyOf"] = _loosened(each)
    return kept


def _could_tighten(key: str, schema: Json) -> bool:
    """Whether a keyword could refuse more once the patterns are gone."""
    if key == "additionalProperties":
        return "patternProperties" in schema
    if key in ("not", "if", "oneOf"):
        return _mentions(schema[key], (*_PATTERNS, *_REFERENCES))
    return key in ("unevaluatedProperties", "unevaluatedItems", "maxContains")


def _mentions(value: Any, keys: tuple[str, ...]) -> bool:
    if isinstance(value, dict):
        return any(key in keys or _mentions(each, keys) for key, each in value.items())
    return isinstance(value, list) and any(_mentions(each, keys) for each in value)
