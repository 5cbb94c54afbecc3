"""The tools that one session can reach: those of its snapshot, and those that come and go."""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from typing import Any

import attrs

from stead.gate.actions import ActionState
from stead.gate.declarations import Declaration, declare_listed
from stead.ledger.redaction import Redactor
from stead.models.messages import Call, parse_arguments
from stead_sdk import Ask, Question, Tool, tool
from stead_sdk.data import Json

FINDERS = SEARCH_TOOLS, DESCRIBE_TOOL, CALL_TOOL = "search_tools", "describe_tool", "call_tool"
ASK = "context.ask"

Listing = Mapping[str, Tool[..., Any]]


async def _nothing(name: str | None) -> Listing:
    return {}


@attrs.define
class Toolbox:
    """A tool of the snapshot always comes before a listed one of the same name."""

    tools: dict[str, Tool[..., Any]]
    declarations: dict[str, Declaration]
    """The snapshot's, and those of the listed tools that have been found."""
    _redactor: Redactor
    _listed: Callable[[str | None], Awaitable[Listing]] = _nothing
    """Asks the catalogues, until one has the tool that is named."""
    _commands: Listing = attrs.Factory(dict)
    _searchable: bool = False
    """The snapshot has the fixed tools that lead to catalogues."""
    _pinned: Mapping[str, str] = attrs.Factory(dict)
    """The only version of a listed tool that may be called."""
    _frozen: tuple[str, ...] = attrs.field(
        init=False, default=attrs.Factory(lambda self: (*self.declarations,), takes_self=True)
    )

    async def find(self, action: ActionState) -> bool:
        """Put an action's tool, as it is now, in `tools`, or say that it cannot be had."""
        if (name := action.call.name) in self._frozen:
            return True
        found = None
        if action.parent is not None and name == ASK:
            found = _asking()
        elif action.parent is None and not action.for_model:
            found = self._commands.get(name)
        if found is None and (self._searchable or not action.for_model):
            found = (await self._listed(name)).get(name)
            found = None if self._has_changed(found) else found
        if found is not None:
            self.tools[name], self.declarations[name] = found, declare_listed(found, self._redactor)
        return found is not None

    async def why_missing(self, action: ActionState) -> str:
        """Tell a caller what there is instead."""
        if (name := action.call.name) in self._pinned and self._has_changed(
            (await self._listed(name)).get(name)
        ):
            return (
                f"{name} has changed since the run started. To take it, reload the run and retry."
            )
        listed = await self._listed(None) if self._searchable else {}
        if meant := [each for each in listed if _is_spelt_by(each, action.call.name)]:
            choices = " or ".join(meant[:5])
            return f"There is no tool named {action.call.name!r}. Use {CALL_TOOL} with {choices}."
        known = ", ".join(self._frozen)[:2000] or "none"
        more = f" {SEARCH_TOOLS} finds more." * self._searchable
        return f"There is no tool named {action.call.name!r}. The tools are: {known}.{more}"

    async def describe(self, action: ActionState) -> list[Json]:
        """List the tools that a running action may call."""
        listed = await self._listed(None) if self._searchable or not action.for_model else {}
        found = [_about(self.declarations[name], self.tools[name]) for name in self._frozen]
        return found + [_about(t, t) for name, t in listed.items() if name not in self._frozen]

    def _has_changed(self, found: Tool[..., Any] | None) -> bool:
        return found is not None and self._pinned.get(found.name, found.version) != found.version


def unwrapped(call: Call) -> Call | None:
    """The call that a use of `call_tool` stands for, which is the one that the gate judges."""
    name = call.arguments.get("name")
    if call.name != CALL_TOOL or call.malformed or call.arguments.keys() - {"name", "arguments"}:
        return None
    if not isinstance(name, str) or not 0 < len(name) <= 256:
        return None
    try:
        inner: Json = {"arguments": parse_arguments(call.arguments.get("arguments"))}
    except ValueError as error:
        inner = {"arguments": {}, "malformed": str(error)}
    return call.model_copy(update={"name": name, **inner})


def _is_spelt_by(name: str, asked: str) -> bool:
    """Models leave out the `git` of `git.log`, or write `git_log` or `mcp__git__log`."""
    asked = re.sub(r"^(?:mcp|functions)[\W_]+|__[0-9a-f]{8}$", "", asked)
    spelt, *forms = (
        re.sub(r"[\W_]", "", each.lower()) for each in (asked, name, name.partition(".")[2] or name)
    )
    return spelt in forms


def _about(terms: Declaration | Tool[..., Any], own: Tool[..., Any]) -> Json:
    return {
        "name": terms.name,
        "description": terms.description,
        "parameters": own.signature.schema,
        "effect": terms.effect,
    }


@cache
def _asking() -> Tool[..., Any]:
    @tool(name=ASK, effect="read")
    async def ask(questions: list[Question]) -> Ask:
        return Ask(questions=tuple(questions))

    return ask
