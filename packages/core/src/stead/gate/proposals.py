"""From a call to all that the gate needs to know about it."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
from pydantic import ValidationError
from pydantic_core import to_json, to_jsonable_python

from stead.gate.actions import ActionState
from stead.gate.calling import Raised, call_hook
from stead.gate.declarations import Declaration
from stead.gate.terms import Subject
from stead.gate.toolbox import Toolbox
from stead.labels import following
from stead.ledger.redaction import MARKER, storable
from stead_sdk import Footprint, Tool, ToolContext, ToolError
from stead_sdk.data import Json, explain
from stead_sdk.effects import EFFECTS
from stead_sdk.signature import Mismatch

MAX_NAMED = 1000
"""Paths and destinations of one call."""


class Invalid(Exception):
    """The call cannot run as it stands."""


@attrs.frozen
class Proposal:
    """A valid call."""

    action: ActionState
    tool: Tool[..., Any]
    declared: Declaration
    subject: Subject
    footprint: Footprint | None
    values: Json
    """The arguments as the tool will get them."""
    private: bool
    """Its footprint function had private data."""


@attrs.frozen(kw_only=True)
class Examiner:
    """Validates the calls of one session, and asks their tools what they would touch."""

    stream: str
    toolbox: Toolbox
    context: Callable[[ActionState], ToolContext]
    workspace: Path | None
    threads: Executor

    async def examine(self, action: ActionState) -> Proposal:
        """Raise `Invalid`, or a `ToolError` if the tool can tell already that it would fail."""
        if not await self.toolbox.find(action):
            raise Invalid(await self.toolbox.why_missing(action))
        name = action.call.name
        declared, tool = self.toolbox.declarations[name], self.toolbox.tools[name]
        values, arguments = self._as_approved(action, *self._validate(action))
        subject = Subject(
            tool=declared.name,
            effect=declared.effect,
            arguments=arguments,
            workspace=self.workspace,
            destinations=tuple(_destinations(declared, arguments)),
        )
        footprint, private = None, False
        if tool.footprint:
            footprint, private = await self._trace(action, tool, values)
            subject = self._widen(subject, footprint)
        if declared.outbound and not subject.destinations:
            subject = attrs.evolve(subject, destinations=declared.outbound)
        if len(subject.destinations + subject.reads + subject.writes) > MAX_NAMED:
            raise Invalid(f"A call names at most {MAX_NAMED:,} paths and destinations.")
        return Proposal(action, tool, declared, subject, footprint, values, private)

    def _validate(self, action: ActionState) -> tuple[Json, Json]:
        name = action.call.name
        if action.call.malformed:
            raise Invalid(f"The arguments could not be read: {action.call.malformed}.")
        if marker := MARKER.search(to_json(action.arguments).decode()):
            raise Invalid(f"The arguments hold {marker[0]}, which stands for a hidden secret.")
        return self._parse(name, action.arguments)

    def _as_approved(self, action: ActionState, values: Json, arguments: Json) -> tuple[Json, Json]:
        """A default or a validator may give something new each time. Keep to what was shown."""
        if action.approval is None or (shown := action.approval.opened.arguments) == arguments:
            return values, arguments
        if action.approval.decided and action.approval.decided.arguments is None:
            with suppress(Invalid):
                frozen, again = self._parse(action.call.name, shown)
                if _unordered(again) == _unordered(shown):
                    return frozen, shown
        return values, arguments

    def _parse(self, name: str, given: Json) -> tuple[Json, Json]:
        """Return some arguments as the tool's own values, and as JSON."""
        try:
            values = self.toolbox.tools[name].signature.parse(given)
            return values, to_jsonable_python(values, fallback=repr, inf_nan_mode="strings")
        except ValidationError as error:
            raise Invalid(f"The arguments are not valid: {explain(error)}.") from error
        except Mismatch as error:
            raise Invalid(f"The arguments are not valid: {error}.") from error
        except Exception as error:
            # The tool's own validators ran, and they may raise anything.
            raise Invalid(f"The arguments could not be checked: {error!r}.") from error

    async def _trace(
        self, action: ActionState, tool: Tool[..., Any], values: Json
    ) -> tuple[Footprint, bool]:
        assert tool.footprint is not None
        context = attrs.evolve(self.context(action), effect=None)
        with following(private=False) as trail:
            try:
                found = await call_hook(
                    tool.footprint, tool, lambda: values, context, self.stream, self.threads
                )
            except Raised as raised:
                error = (
                    ToolError("The tool refused, for a private reason.")
                    if trail.private
                    else raised.args[0]
                )
                if isinstance(error, ToolError):
                    raise error from None
                raise Invalid(f"The tool's footprint function raised {error!r}.") from error
        if not isinstance(found, Footprint):
            raise Invalid(f"The tool's footprint function returned {type(found).__name__}.")
        return found, trail.private

    def _widen(self, subject: Subject, footprint: Footprint) -> Subject:
        return attrs.evolve(
            subject,
            effect=max(subject.effect, footprint.effect or "read", key=EFFECTS.index),
            reads=tuple(map(self._real, footprint.reads)),
            selective=footprint.selective,
            writes=tuple(map(self._real, footprint.writes)),
            command=footprint.command,
            destinations=tuple(dict.fromkeys([*subject.destinations, *footprint.destinations])),
        )

    def _real(self, path: str) -> Path:
        try:
            real = os.path.realpath(Path(self.workspace or "", path))
        except (OSError, ValueError) as error:
            raise Invalid(f"{path[:200]!r} is not a usable path.") from error
        if storable(real) != real:
            raise Invalid(f"{path[:200]!r} leads to a name that is not valid Unicode.")
        return Path(real)


def _destinations(declared: Declaration, arguments: Json) -> Iterator[str]:
    """An `outbound` name is a parameter that holds destinations, or else is one itself."""
    for name in declared.outbound:
        value = arguments.get(name, name)
        for each in value if isinstance(value, list) else [value]:
            if each not in (None, ""):
                yield each if isinstance(each, str) else to_json(each).decode()


def _unordered(value: Any) -> Any:
    """A set is listed in another order in each process."""
    if isinstance(value, dict):
        return {key: _unordered(each) for key, each in value.items()}
    return sorted(map(_unordered, value), key=repr) if isinstance(value, list) else value
