"""From plain values to a document. What does not fit is cut out, so that the rest is checked."""

import math
from collections.abc import Collection, Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from stead.code.steps.document import guess
from stead.graphs.validation import Place
from stead_studio.workflows.document import Document
from stead_studio.workflows.fields import Budget, NodeCheck
from stead_studio.workflows.nodes import KINDS
from stead_studio.workflows.sheet import Sheet
from stead_studio.workflows.triggers.definitions import Trigger

_MEANT = {
    "with": "arguments", "args": "arguments", "run": "shell", "command": "shell",
    "prompt": "agent", "if": "when", "depends_on": "needs", "after": "needs", "steps": "nodes",
    "jobs": "nodes", "on": "triggers", "do": "each", "sleep": "wait", "foreach": "map",
}  # fmt: skip
_EVERY_KIND = ", ".join(KINDS)
_SAID = {
    "string_type": "It takes text. Quote any that starts with [ or {.",
    "dict_type": "It takes a mapping of names to values.",
    "model_type": "It takes a mapping of names to values.",
    "tuple_type": "It takes a list.",
    "int_type": "It takes a whole number.",
    "float_type": "It takes a plain number.",
    "bool_type": "It takes true or false.",
    "too_short": "It is empty.",
}


def shape(sheet: Sheet) -> Document | None:
    """Return as much of the document as is sound. `sheet.data` is changed to match."""
    if not isinstance(sheet.data, dict):
        sheet.add((), "A workflow is a mapping that has `name` and `nodes`.")
        return None
    for place, value in [*leaves(sheet.data)]:
        if isinstance(value, float) and not math.isfinite(value):
            sheet.add(place, "The number is too large.")
            at(sheet.data, place[:-1])[place[-1]] = 1
    cut: set[Place] = set()
    while True:
        try:
            return Document.model_validate(sheet.data)
        except ValidationError as error:
            errors = [(_place(sheet.data, each["loc"]), each) for each in error.errors()]
        errors = [(place, each) for place, each in errors if not _retyped(sheet, place, each)]
        for place, each in errors:
            if place not in cut:  # Otherwise it follows from a cut.
                sheet.add(place, _explain(place, each))
        for place, each in sorted(errors, key=lambda pair: -len(pair[0])):
            if not _cut(sheet.data, place, each):
                return None
            cut.update(place[:size] for size in range(1, len(place)))


def leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yield each value that holds no others, with its place."""
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, (*place, key))
    else:
        yield place, value


def _place(value: Any, steps: Place) -> Place:
    """Leave out the steps that are pydantic's own, or lead to what is missing."""
    place: list[str | int] = []
    for step in steps:
        keys = range(len(value)) if isinstance(value, list) else value
        if isinstance(keys, dict | range) and step in keys:
            place.append(step)
            value = value[step]
    return tuple(place)


def at(value: Any, place: Place) -> Any:
    """The value at a place."""
    for key in place:
        value = value[key]
    return value


def _retyped(sheet: Sheet, place: Place, error: ErrorDetails) -> bool:
    """`1.10` or `true` is meant as it is written, where only text will do."""
    value = at(sheet.data, place)
    if error["type"] != "string_type" or not isinstance(value, int | float):
        return False
    at(sheet.data, place[:-1])[place[-1]] = sheet.written(place)
    return True


def _cut(data: Any, place: Place, error: ErrorDetails) -> bool:
    """Return whether anything is left to check. A node keeps its id, which others may read."""
    if not place or place == ("name",):
        data["name"] = "unnamed"
        return bool(place) or error["loc"] == ("name",)
    while isinstance(place[-1], int):  # Taking an item out would move the others.
        place = place[:-1]
    holder = at(data, place[:-1])
    if error["type"] == "kind" or str(error["loc"][-1 - (error["type"] == "missing")])[:1] == "<":
        holder[place[-1]] = {"value": None}
    else:
        holder.pop(place[-1], None)
    return place != ("nodes",)


def _explain(place: Place, error: ErrorDetails) -> str:
    kind, given, steps = error["type"], error["input"], error["loc"]
    name = next((f"`{each}`" for each in reversed(place) if isinstance(each, str)), "The workflow")
    if kind == "kind":
        return _why_no_kind(name, given)
    if kind == "missing":
        return f"{name} needs `{steps[-1]}`."
    if kind == "extra_forbidden":
        key, keys = str(steps[-1]), _keys_beside(steps)
        listed = f" The keys here are {', '.join(keys)}."
        listed += " An argument goes under `arguments`." * ("arguments" in keys)
        return f"Unknown key {key!r:.80}.{_guess(key, keys) or listed}"
    if place == ("name",) and kind == "string_pattern_mismatch":
        return "A name is up to 64 letters, digits, - and _, with a letter or a digit first."
    if place[-1:] == ("nodes",) and isinstance(given, list):
        return "`nodes` is a mapping of ids to nodes. Write `fetch:` in place of `- id: fetch`."
    if place[-1:] in (("then",), ("else",)) and isinstance(given, dict):
        return f"{name} takes the ids of nodes. Write the node itself beside the condition."
    said = _SAID.get(kind) or error["msg"].removeprefix("Value error, ").replace("Input", "It", 1)
    return f"{name}: {'It is empty' if given is None else said.rstrip('.')}."


def _why_no_kind(name: str, given: Any) -> str:
    if not isinstance(given, dict):
        return f"{name} is a node, so it is a mapping, such as `shell: ls`."
    if kinds := [key for key in given if key in KINDS]:
        return f"{name} has {' and '.join(kinds)}, and a node does one thing."
    known = {key for model in KINDS.values() for key in _keys(model)}
    hint = next(filter(None, (_guess(key, KINDS) for key in given if key not in known)), "")
    return f"{name} does not say what it does.{hint or f' Give it one of {_EVERY_KIND}.'}"


def _guess(key: str, keys: Collection[str]) -> str:
    return guess(_MEANT[key] if _MEANT.get(key) in keys else key, keys)


def _keys_beside(steps: Place) -> list[str]:
    if len(steps) == 1:
        return _keys(Document)
    holder = steps[-2]
    if steps[0] == "triggers":
        field = Trigger.model_fields.get(str(holder))
        return _keys(get_args(field.annotation)[0] if field else Trigger)
    if isinstance(holder, str) and holder.startswith("<"):
        return _keys(KINDS[holder[1:-1]])[::-1]
    return _keys(Budget if holder == "budget" else NodeCheck)


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]
