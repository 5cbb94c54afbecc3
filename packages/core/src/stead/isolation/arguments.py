"""Checking a call's arguments against a plugin's schema, without running the plugin."""

import copy
import json
from contextlib import suppress
from typing import Any

from stead_sdk.data import Json
from stead_sdk.description import ToolSpec
from stead_sdk.schemas import check

_SCALARS = {"integer": (int,), "number": (int, float), "boolean": (bool,)}


def parse(spec: ToolSpec, arguments: Json) -> Json:
    """Return the arguments as the gate is to judge them, with the defaults filled in."""
    properties = {} if spec.whole else spec.parameters.get("properties", {})
    given = {
        name: _coerced(value, properties.get(name, {}))
        for name, value in without_defaults(spec, arguments).items()
    }
    check(spec.parameters, given)
    defaults = {name: each["default"] for name, each in properties.items() if "default" in each}
    return copy.deepcopy(defaults | given)


def without_defaults(spec: ToolSpec, arguments: Json) -> Json:
    """A Python default need not fit its annotation, so it is never sent as an argument."""
    properties = {} if spec.whole else spec.parameters.get("properties", {})
    return {
        name: value
        for name, value in arguments.items()
        if repr(properties.get(name, {}).get("default", ...)) != repr(value)
    }


def _coerced(value: Any, field: Json) -> Any:
    """Models often quote a number, which a tool in this process would accept."""
    choices = field.get("anyOf", [field])
    kinds = [each.get("type") for each in choices if each.get("type") != "null"]
    if isinstance(value, str) and len(kinds) == 1 and isinstance(kinds[0], str):
        with suppress(ValueError, RecursionError):
            if type(read := json.loads(value, parse_constant=str)) in _SCALARS.get(kinds[0], ()):
                return read
    return value
