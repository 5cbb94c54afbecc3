"""A workflow's input, from the command line."""

import json
from collections.abc import Sequence
from typing import Any

from stead import InvalidInput
from stead.code.sources import read_source
from stead.limits import check_arguments
from stead_frontends.cli.opening import resolved
from stead_sdk.data import Json

_HOW = "Give KEY=VALUE for each field, or --input with a JSON object or its file."


def read_input(given: str | None, pairs: Sequence[str], schema: Json | None) -> Json:
    """Pairs outrank the JSON. A value is text unless the schema says otherwise."""
    whole = {} if given is None else _read_object(given)
    fields, texts = (schema or {}).get("properties", {}), dict[str, list[str]]()
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise InvalidInput(f"{pair!r:.80} is not KEY=VALUE.", code="usage", next_step=_HOW)
        texts.setdefault(key, []).append(text)
    return whole | {key: _field(key, each, fields.get(key)) for key, each in texts.items()}


def _read_object(given: str) -> Json:
    inline = given.lstrip().startswith(("{", "["))
    return check_arguments(given if inline else read_source(resolved(given)), "The input's fields")


def _field(key: str, texts: list[str], schema: Any) -> Any:
    if "array" in _types(schema):
        if len(texts) == 1 and isinstance(listed := _json(texts[0]), list):
            return listed
        return [_typed(each, schema.get("items")) for each in texts]
    if len(texts) > 1:
        raise InvalidInput(f"{key} is given twice, and is no list.", code="usage", next_step=_HOW)
    return _typed(texts[0], schema)


def _typed(text: str, schema: Any) -> Any:
    return text if _types(schema) <= {"null"} or "string" in _types(schema) else _json(text)


def _types(schema: Any) -> set[str]:
    """Where a schema names none, its choices and its default tell."""
    if not isinstance(schema, dict):
        return set()
    if named := schema.get("type"):
        return {named} if isinstance(named, str) else set(named)
    samples = schema.get("enum") or [schema[key] for key in ("const", "default") if key in schema]
    kinds = {str: "string", list: "array", type(None): "null"}
    choices = (*schema.get("anyOf", ()), *schema.get("oneOf", ()))
    return {kinds.get(type(each), "other") for each in samples}.union(*map(_types, choices))


def _json(text: str) -> Any:
    """What is not JSON stays text, for the schema to refuse by name."""
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
