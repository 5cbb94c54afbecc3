"""Running one call of a tool as the gate would, except that nothing asks for approval."""

import asyncio
import inspect
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import attrs
from pydantic import ValidationError

from stead_sdk.context import ToolContext
from stead_sdk.data import Json, explain
from stead_sdk.effects import EFFECTS, Effect, Footprint
from stead_sdk.errors import CallFailed, ToolError
from stead_sdk.passages import Passage
from stead_sdk.results import Ask, FailedResult, SearchResults, WithFiles
from stead_sdk.signature import Mismatch, parameters, takes_context
from stead_sdk.testing.network import Reach, reaching
from stead_sdk.testing.session import FakeSession
from stead_sdk.testing.wire import as_data, as_json
from stead_sdk.tools import Tool


async def invoke(
    reach: Reach, function: Callable[..., Any], /, *arguments: Any, **keywords: Any
) -> Any:
    """Call a sync function in a thread, or an async one here."""
    call = partial(function, *arguments, **keywords)
    with reaching(reach):
        value = call() if inspect.iscoroutinefunction(call) else await asyncio.to_thread(call)
        value = await value if inspect.isawaitable(value) else value
        return list(value) if isinstance(value, Iterator) else value


@attrs.define(eq=False)
class Attempt:
    """One call, kept so that its hooks can be called later."""

    tool: Tool[..., Any]
    arguments: Json
    context: ToolContext
    session: FakeSession
    result: Any = None

    async def run(self) -> Any:
        """Return the result, or raise `CallFailed`."""
        values, context = self._parse(), await self._judged()
        bound = {self.tool.signature.context: context} if self.tool.signature.context else {}
        keywords = bound | self.tool.signature.keywords(values)
        work = partial(invoke, self._reach, self.tool.function, **keywords)
        self.result = await _outcome(work, context.effect)
        return self.result

    async def footprint(self) -> Footprint:
        """Ask what the call would touch. A tool with no such function names nothing."""
        if self.tool.footprint is None:
            self._parse()
            return Footprint()
        found = await self._hook("none", self.tool.footprint, self.context)
        return as_data(found, Footprint, f"The footprint function of {self.tool.name}")

    async def undo(self) -> Any:
        """Call the tool's `undo` with what the call was given and what it returned."""
        assert self.tool.undo is not None
        action_id = f"{self.context.action_id}_undo"
        context = attrs.evolve(self.context, effect=self.tool.effect, action_id=action_id)
        result = as_json(getattr(self.result, "text", self.result))
        work = partial(self._hook, self._reach, self.tool.undo, context, result=result)
        return await _outcome(work, context.effect)

    async def reconcile(self) -> str:
        """Call the tool's `reconcile`, and return its finding without the note."""
        assert self.tool.reconcile is not None
        found = await self._hook("read", self.tool.reconcile, self.context)
        finding = found[0] if isinstance(found, tuple) and len(found) == 2 else found
        if finding not in ("happened", "not_happened", "unknown"):
            raise TypeError(f"The reconcile function of {self.tool.name} returned {found!r}.")
        return str(finding)

    @property
    def _reach(self) -> Reach:
        return "read" if self.tool.effect == "read" else "any"

    async def _judged(self) -> ToolContext:
        try:
            footprint = await self.footprint()
        except AssertionError:
            raise
        except ToolError as error:
            raise CallFailed(f"Error: {error}") from error
        except Exception as error:
            message = f"The tool's footprint function raised {error!r}."
            raise CallFailed(message, status="invalid") from error
        effect = max(self.tool.effect, footprint.effect or "read", key=EFFECTS.index)
        paths = map(self._real, (*footprint.reads, *footprint.writes))
        approved = footprint.human_only or effect == "payment"
        link = partial(self.session._serve, effect, [])
        return attrs.evolve(
            self.context, effect=effect, paths=tuple(paths), approved=approved, link=link
        )

    def _real(self, path: str) -> Path:
        return Path(os.path.realpath(Path(self.context.workspace or "", path)))

    def _parse(self) -> Json:
        try:
            return self.tool.signature.parse(self.arguments)
        except (ValidationError, Mismatch) as error:
            fault = explain(error) if isinstance(error, ValidationError) else error
            raise CallFailed(f"The arguments are not valid: {fault}.", status="invalid") from error

    async def _hook(
        self, reach: Reach, hook: Callable[..., Any], context: ToolContext, **more: Any
    ) -> Any:
        values = more | self.tool.signature.keywords(self._parse())
        wanted = {
            each.name: context if takes_context(each) else values[each.name]
            for each in parameters(hook, self.tool.name)
            if takes_context(each) or each.name in values
        }
        return await invoke(reach, hook, **wanted)


async def _outcome(work: Callable[[], Any], effect: Effect | None) -> Any:
    try:
        value = await work()
    except AssertionError:  # A gap in the test must not pass for a failure of the tool.
        raise
    except ToolError as error:
        raise CallFailed(f"Error: {error}") from error
    except (Exception, SystemExit) as error:
        status = "unknown" if effect in ("irreversible", "payment") else "failed"
        raise CallFailed(f"Error: {type(error).__name__}: {error}", status=status) from error
    if isinstance(value, FailedResult):
        raise CallFailed(value.text)
    if isinstance(value, Ask | SearchResults | WithFiles):
        return as_data(value, type(value), "The tool")
    if isinstance(value, list) and value and all(isinstance(each, Passage) for each in value):
        return [as_data(each, Passage, "The tool") for each in value]
    return as_json(value)
