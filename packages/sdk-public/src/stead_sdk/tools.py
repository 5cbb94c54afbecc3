"""Plain functions as tools."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar, overload

import attrs

from stead_sdk.data import Json
from stead_sdk.effects import EFFECTS, Effect
from stead_sdk.errors import InvalidInput
from stead_sdk.schemas import given_signature
from stead_sdk.signature import Signature, read_signature, takes_context
from stead_sdk.signature import parameters as list_parameters

MAX_NAME = 200

P = ParamSpec("P")
R = TypeVar("R")


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Tool(Generic[P, R]):
    """A function and what it declares about itself. Make one with `tool`.

    Calling it calls the plain function, past the gate. To go through the gate use
    `Session.call`.
    """

    function: Callable[P, R]
    name: str
    description: str
    effect: Effect
    idempotent: bool
    outbound: tuple[str, ...]
    version: str | None
    reconcile: Callable[..., Any] | None
    footprint: Callable[..., Any] | None
    undo: Callable[..., Any] | None
    defer: bool
    composite: bool
    signature: Signature = attrs.field(repr=False)

    def __attrs_post_init__(self) -> None:
        for name in ("__module__", "__name__", "__qualname__", "__doc__"):
            vars(self)[name] = getattr(self.function, name, self.name)
        vars(self)["__wrapped__"] = self.function

    def __get__(self, instance: object, owner: type | None = None) -> "Tool[..., R]":
        if instance is None or not self.signature.unbound:
            return self
        signature = attrs.evolve(self.signature, unbound=False)
        return attrs.evolve(self, function=MethodType(self.function, instance), signature=signature)

    def __reduce__(self) -> str:
        return str(vars(self)["__qualname__"])

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


@overload
def tool(
    function: Callable[P, R],
    /,
    *,
    effect: Effect = ...,
    name: str | None = ...,
    description: str | None = ...,
    idempotent: bool = ...,
    outbound: str | Sequence[str] = ...,
    version: str | int | None = ...,
    reconcile: Callable[..., Any] | None = ...,
    footprint: Callable[..., Any] | None = ...,
    undo: Callable[..., Any] | None = ...,
    defer: bool = ...,
    composite: bool = ...,
    parameters: Json | None = ...,
) -> Tool[P, R]: ...


@overload
def tool(
    *,
    effect: Effect = ...,
    name: str | None = ...,
    description: str | None = ...,
    idempotent: bool = ...,
    outbound: str | Sequence[str] = ...,
    version: str | int | None = ...,
    reconcile: Callable[..., Any] | None = ...,
    footprint: Callable[..., Any] | None = ...,
    undo: Callable[..., Any] | None = ...,
    defer: bool = ...,
    composite: bool = ...,
    parameters: Json | None = ...,
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...


def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    effect: Effect = "write",
    name: str | None = None,
    description: str | None = None,
    idempotent: bool = False,
    outbound: str | Sequence[str] = (),
    version: str | int | None = None,
    reconcile: Callable[..., Any] | None = None,
    footprint: Callable[..., Any] | None = None,
    undo: Callable[..., Any] | None = None,
    defer: bool = False,
    composite: bool = False,
    parameters: Json | None = None,
) -> Any:
    """Turn a sync or async function into a tool.

    Args:
        function: Its annotations give the schema and its docstring the descriptions.
        effect: `"read"`, `"write"`, `"irreversible"` or `"payment"`. The last two ask first.
        name: What the model calls it. The default is the function's name.
        description: Replaces the docstring's.
        idempotent: A repeat with the same `ToolContext.action_id` does no harm.
        outbound: Where the tool sends data: the name of a parameter that holds the destination,
            such as `"to"`, or a fixed destination.
        version: Change it when the meaning changes, so that old approvals cannot run new code.
        reconcile: Looks at the world after an unknown outcome. It takes any of the tool's
            parameters, and returns `"happened"`, `"not_happened"` or `"unknown"`, alone or
            paired with a note.
        footprint: Says what one call would touch, before it runs. It takes any of the tool's
            parameters, changes nothing, and returns a `Footprint`.
        undo: Takes a call back. It takes any of the tool's parameters, and `result` for what the
            call returned.
        defer: While a call waits for approval the conversation goes on, and the outcome reaches
            the model later.
        composite: All that it does, it does through `ToolContext.call`. After a crash it is
            neither repeated nor reviewed: the model is told which of its calls finished.
        parameters: A JSON schema to use in place of the annotations. The function and its hooks
            then take all the arguments as one dictionary, named `arguments`.
    """
    if effect not in EFFECTS:
        raise _invalid(f"effect={effect!r} is not one of {', '.join(EFFECTS)}.")

    def build(function: Callable[..., Any]) -> Tool[..., Any]:
        called = _name(function, name)
        if parameters is None:
            signature = read_signature(function, called)
        else:
            signature = given_signature(function, called, parameters)
        for role, hook in (("reconcile", reconcile), ("footprint", footprint), ("undo", undo)):
            if hook is not None:
                _check_hook(role, hook, called, signature)
        return Tool(
            function=function,
            name=called,
            description=description or signature.description,
            effect=effect,
            idempotent=idempotent,
            outbound=_destinations(outbound),
            version=None if version is None else str(version),
            reconcile=reconcile,
            footprint=footprint,
            undo=undo,
            defer=bool(defer),
            composite=bool(composite),
            signature=signature,
        )

    return build if function is None else build(function)


def name_of(given: str | Callable[..., Any]) -> str:
    """Return the name of a tool that is given by name, as a `Tool`, or as its plain function."""
    if isinstance(given, Tool):
        return given.name
    return _name(given, None) if callable(given) else given


def _name(function: Callable[..., Any], name: str | None) -> str:
    if isinstance(function, Tool):
        raise _invalid(f"{function.name} is a tool already.")
    if not callable(function):
        raise _invalid(f"A tool is made from a function, not from {function!r}.")
    inner = function.func if isinstance(function, functools.partial) else function
    called: str = name or getattr(inner, "__name__", type(inner).__name__)
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise _invalid(f"{called} is a generator, but a tool must return its result.")
    if len(called) > MAX_NAME or not called.isprintable():
        raise _invalid(f"A tool's name is at most {MAX_NAME} printable characters: {called!r}.")
    return called


def _destinations(outbound: object) -> tuple[str, ...]:
    names = (outbound,) if isinstance(outbound, str) else outbound
    if not isinstance(names, Iterable):
        raise _invalid(f"outbound names a parameter or a destination, and cannot be {outbound!r}.")
    return tuple(map(str, names))


def _check_hook(role: str, hook: Callable[..., Any], name: str, signature: Signature) -> None:
    known = {*signature.names, *(["result"] if role == "undo" else [])}
    for parameter in list_parameters(hook, f"The {role} function of {name}"):
        optional = parameter.default is not parameter.empty
        if not (optional or takes_context(parameter) or parameter.name in known):
            raise _invalid(f"{role} takes `{parameter.name}`, which {name} does not.")


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_tool", next_step="Correct the tool's declaration.")
