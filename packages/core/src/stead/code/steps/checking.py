"""Checking steps against the tools that they call."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import jsonschema
import referencing
from pydantic import ValidationError
from referencing.exceptions import Unresolvable
from yaml import MappingNode, ScalarNode

from stead.code.scripts import PREFIX
from stead.code.steps.document import Step, guess
from stead.code.steps.nodes import Faults, entries, key_of, node_at, text_of
from stead.code.steps.references import Place, is_whole, references
from stead.code.tools import INLINE
from stead_sdk import Tool
from stead_sdk.data import Json
from stead_sdk.schemas import _without_patterns

_OF_SHAPE = ("type", "required", "additionalProperties", "minItems", "maxItems")
"""What can be judged of a value with a reference somewhere in it."""


def check_step(step: Step, tools: Mapping[str, Tool[..., Any]], faults: Faults) -> Step:
    """Note a step's faults, and return it with text wherever its tool takes nothing else."""
    if (tool := tools.get(step.tool)) is None:
        faults.add(key_of(step.node, step.kind), _why_missing(step, tools))
    elif step.kind == "shell":
        _note(step.node, {"command": step.subject, **step.options}, {}, tool, faults)
    elif step.kind in ("tool", "script"):
        given = entries(step.node, Faults()).get("arguments")
        node = given if isinstance(given, MappingNode) else step.node
        step = attrs.evolve(step, values=step.values | _texts(step, node, tool.signature.schema))
        unknown = {at: is_whole(_at(step.values, at)) for at, _ in references(step.values)}
        _note(node, step.values, unknown, tool, faults)
    return step


def _why_missing(step: Step, tools: Mapping[str, Any]) -> str:
    if step.kind == "shell":
        return "A shell step needs a workspace, and the session has none."
    if step.kind != "tool" and INLINE not in tools:
        return "Scripts need code mode: the setting `code`, or the plugin Code()."
    if step.kind == "tool":
        return f"There is no tool {step.subject!r:.80}.{guess(step.subject, tools)}"
    names = [name.removeprefix(PREFIX) for name in tools if name.startswith(PREFIX)]
    hint = guess(step.subject, names) or " Register it, or put code under `python`."
    return f"There is no script {step.subject!r:.80}.{hint}"


def _texts(step: Step, node: MappingNode, schema: Json) -> Json:
    """`version: 1.10` is meant as it is written, if the parameter is a text."""
    found = {}
    for name, value in entries(node, Faults()).items():
        field = schema.get("properties", {}).get(name)
        if isinstance(field, dict) and isinstance(step.values.get(name), int | float):
            kinds = [each.get("type") for each in field.get("anyOf", [field]) if each is not True]
            if isinstance(value, ScalarNode) and kinds in (["string"], ["string", "null"]):
                found[name] = text_of(value)
    return found


def _note(
    node: MappingNode,
    values: Json,
    unknown: Mapping[Place, bool],
    tool: Tool[..., Any],
    faults: Faults,
) -> None:
    found = [*_mismatches(values, unknown, tool.signature.schema)]
    if not found and not unknown and not tool.signature.whole:
        try:
            tool.signature.parse(values)  # A schema says nothing of dates or of validators.
        except ValidationError as error:
            found = [(each["loc"], each["msg"]) for each in error.errors()]
    for place, message in found:
        where = "".join(f"{'.' if index else ', '}{each}" for index, each in enumerate(place))
        ended = re.sub(r"(?<![.?])$", ".", message[:300])
        faults.add(node_at(node, place), f"{tool.name}{where}: {ended}")


def _mismatches(
    values: Json, unknown: Mapping[Place, bool], schema: Json
) -> Iterator[tuple[Place, str]]:
    """`unknown` has the place of each reference, and whether even its type is unknown."""
    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    validator = kind(_without_patterns(schema), registry=referencing.Registry())
    try:
        errors = [*validator.iter_errors(values)]
    except Unresolvable as broken:
        yield (), f"its schema refers to {broken.ref}, which it does not hold"
        return
    for error in errors:
        place = tuple(error.absolute_path)
        holds_one = any(each[: len(place)] == place for each in unknown)
        if unknown.get(place) or (holds_one and error.validator not in _OF_SHAPE):
            continue
        if error.validator == "additionalProperties" and isinstance(error.schema, dict):
            names = error.schema.get("properties", {})
            for name in (each for each in _at(values, place) if each not in names):
                hint = guess(name, names) or f" It takes {', '.join(names) or 'none'}."
                yield (*place, name), f"there is no such argument.{hint}"
        else:
            yield place, error.message


def _at(value: Any, place: Place) -> Any:
    for key in place:
        value = value[key]
    return value
