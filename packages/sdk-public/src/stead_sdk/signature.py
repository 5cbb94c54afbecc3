"""From a Python function to a JSON schema, and from JSON back to its arguments."""

import functools
import inspect
import sys
import typing
from collections.abc import Callable
from types import CodeType, SimpleNamespace
from typing import Annotated, Any

import attrs
import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from stead_sdk.context import ToolContext
from stead_sdk.data import Json
from stead_sdk.errors import InvalidInput

if sys.version_info >= (3, 14):
    from annotationlib import Format

    _LAZILY: dict[str, Any] = {"annotation_format": Format.FORWARDREF}
else:
    _LAZILY: dict[str, Any] = {}


class _WithoutTitles(GenerateJsonSchema):
    """Titles only repeat the names, and every request would pay for them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@attrs.frozen
class Signature:
    """What a function takes, as the model and the gate see it."""

    description: str
    schema: Json
    context: str | None
    """The name of the parameter that receives the `ToolContext`."""
    unbound: bool
    """It is a method that still lacks its `self`."""
    parse: Callable[[Json], Json]
    """Returns the values of some arguments, or raises `Mismatch` or a `ValidationError`."""
    whole: bool = False
    """The function takes them all as one, named `arguments`."""

    @property
    def names(self) -> list[str]:
        """Those of the function's parameters that a call supplies."""
        return [*self.keywords(self.schema.get("properties", {}))]

    def keywords(self, values: Json) -> Json:
        """Turn parsed values into the function's keyword arguments."""
        return {"arguments": values} if self.whole else values


class Mismatch(ValueError):
    """Arguments do not fit a JSON schema."""


def read_signature(function: Callable[..., Any], name: str) -> Signature:
    """Build a signature from annotations and a Google, NumPy or Sphinx docstring."""
    doc = docstring_parser.parse(inspect.getdoc(getattr(function, "func", function)) or "")
    described = {param.arg_name: param.description for param in doc.params}
    context = None
    fields: dict[str, Any] = {}
    found = parameters(function, name)
    unbound = bool(found) and found[0].name == "self"
    for parameter in found[unbound:]:
        if takes_context(parameter):
            context = parameter.name
        else:
            # Slots are numbered so that names such as `json` or `_id` cannot clash with pydantic's.
            fields[f"p{len(fields)}"] = _field(parameter, described.get(parameter.name))
    try:
        model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = model.model_json_schema(schema_generator=_WithoutTitles)
    except PydanticUserError as error:
        raise unusable(name, error.message.split(". ")[0].rstrip(".")) from error
    for each in (schema, *schema.get("$defs", {}).values()):
        each.pop("title", None)
    description = (doc.description or "").strip()
    return Signature(description, schema, context, unbound, functools.partial(_parse, model))


def _parse(model: type[BaseModel], arguments: Json) -> Json:
    parsed = model.model_validate_json(to_json(arguments))
    return {str(model.model_fields[slot].alias): value for slot, value in parsed}


def parameters(function: Callable[..., Any], name: str) -> list[inspect.Parameter]:
    """List the parameters that a caller supplies, all of which must be passable by name."""
    # What a partial has bound is the programmer's choice. A model must not see or override it.
    bound = function.keywords if isinstance(function, functools.partial) else {}
    try:
        listed = inspect.signature(function, **_LAZILY).parameters.values()
        found = [_evaluated(each, function) for each in listed if each.name not in bound]
    except Exception as error:  # An annotation is an expression, and may raise anything.
        raise unusable(name, f"its signature cannot be read ({error})") from error
    for parameter in found:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise unusable(name, f"`{parameter.name}` is {parameter.kind.description}")
    return found


def takes_context(parameter: inspect.Parameter) -> bool:
    """Whether a parameter is annotated `ToolContext` or `ToolContext | None`."""
    return ToolContext in (parameter.annotation, *typing.get_args(parameter.annotation))


def _evaluated(parameter: inspect.Parameter, function: Callable[..., Any]) -> inspect.Parameter:
    """Evaluate one annotation. The return type is never needed, so it may be undefined."""
    if parameter.annotation is parameter.empty:
        return parameter
    plain = inspect.unwrap(getattr(function, "func", function))
    plain = plain if inspect.isroutine(plain) or inspect.isclass(plain) else plain.__call__
    holder = SimpleNamespace(__annotations__={"kind": parameter.annotation})
    scopes = getattr(plain, "__globals__", {}), _defining_locals(getattr(plain, "__code__", None))
    hints = typing.get_type_hints(holder, *scopes, include_extras=True)
    return parameter.replace(annotation=hints["kind"])


def _defining_locals(code: CodeType | None) -> dict[str, Any]:
    """Find the names around a nested function, if the function that defined it is still running."""
    frame = inspect.currentframe()
    while frame is not None and not any(each is code for each in frame.f_code.co_consts):
        frame = frame.f_back
    return dict(frame.f_locals) if frame is not None and code is not None else {}


def _field(parameter: inspect.Parameter, description: str | None) -> Any:
    kind = Any if parameter.annotation is parameter.empty else parameter.annotation
    default = parameter.default
    if not isinstance(default, FieldInfo):
        default = Field() if default is parameter.empty else Field(default)
    if description:
        kind = Annotated[kind, Field(description=" ".join(description.split()))]
    return Annotated[kind, default, Field(alias=parameter.name)]


def unusable(name: str, cause: str) -> InvalidInput:
    return InvalidInput(
        f"{name} cannot be a tool: {cause}.",
        code="invalid_tool",
        next_step="Give it named parameters of types that JSON can carry; pass live objects as "
        "deps= and read them from a ToolContext parameter.",
    )
