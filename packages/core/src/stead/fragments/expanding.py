"""Giving fragments their values. It is one pass, so a value is never read for more fragments."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

import attrs
from anyio import to_thread

from stead.fragments.syntax import Fragment
from stead_sdk import Passage, SteadError, ToolContext
from stead_sdk.passages import Observation

if TYPE_CHECKING:
    from stead.runtime.services import Services

MAX_FRAGMENTS = 20
MAX_SCRIPTS = 5
MAX_VALUE = 1000

Call = Callable[[str], Awaitable[Any]]
"""Runs a tool with no arguments through the gate, and returns its result or raises."""


@attrs.define
class Reading:
    """One reading of some texts. They share its limits, and a fragment has one value in it."""

    _services: "Services"
    _call: Call
    _elsewhere: Mapping[str, tuple[str, str]] = attrs.Factory(dict)
    """The session and turn in which `call` has run each tool, if not in the reader's own."""
    _seen: dict[str, Observation] = attrs.field(factory=dict, init=False)
    _fragments: int = attrs.field(default=0, init=False)
    _scripts: int = attrs.field(default=0, init=False)

    @classmethod
    def in_tool(cls, services: "Services", context: ToolContext) -> Self:
        """Run scripts as calls of a running tool, unless that is itself the work of a script."""

        def under_script() -> bool:
            with services.journal(context.session_id) as journal:
                callers = journal.state.actions[context.action_id].ancestors
                return any(each.call.name.startswith("script.") for each in callers)

        async def call(tool: str) -> Any:
            if await to_thread.run_sync(under_script):
                raise SteadError("What a named script reads runs no scripts of its own.")
            return await context.call(tool)

        return cls(services, call)

    async def expand(self, text: str, fragments: Sequence[Fragment]) -> Passage:
        """Put in each value, or the reason why there is none."""
        pieces, at, observed = [], 0, {}
        for fragment in fragments:
            if self._fragments >= MAX_FRAGMENTS:
                pieces += [text[at : fragment.start], _TOO_MANY]
                at = fragment.start
                break
            self._fragments += 1
            if (written := fragment.written) not in self._seen:
                self._seen[written] = await self._observe(fragment)
            observed[written] = self._seen[written]
            pieces += [text[at : fragment.start], observed[written].value]
            at = fragment.end
        observations = tuple(observed.values()) or None
        return Passage(text="".join([*pieces, text[at:]]), observations=observations)

    async def _observe(self, fragment: Fragment) -> Observation:
        from stead.sandbox.support import status

        source, tool = None, f"script.{fragment.argument}"
        try:
            if not (sandbox := await to_thread.run_sync(status)).available:
                raise SteadError(f"Fragments need the sandbox, and {sandbox.reason}.")
            if fragment.kind == "script":
                source = self._admit(fragment.argument)
                result = await self._call(tool)
                value = (
                    result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
                )
            else:
                value = _time(fragment, self._services.clock.now())
        except SteadError as error:
            value = f"[{fragment.written} was not expanded. {_last_words(error.message)}]"
        value = self._services.redactor.text(value.strip())
        if len(value) > MAX_VALUE:
            value = f"{value[:MAX_VALUE]} [Cut short at {MAX_VALUE:,} characters.]"
        session, turn = (source and self._elsewhere.get(tool)) or (None, None)
        return Observation(
            fragment=fragment.written, value=value, source=source, session=session, turn=turn
        )

    def _admit(self, name: str) -> str:
        """Return the digest of a script that a fragment may run."""
        from stead.code.scripts import Scripts

        script = Scripts(self._services.records).get(name)
        if not script.read_only:
            raise SteadError(f"The script {name} is not registered as read-only.")
        if self._scripts >= MAX_SCRIPTS:
            raise SteadError(f"One reading runs at most {MAX_SCRIPTS} scripts.")
        self._scripts += 1
        return script.digest


_TOO_MANY = f"[Fragments after the first {MAX_FRAGMENTS} are not expanded.] "


def _last_words(message: str) -> str:
    """A traceback names its cause at the end."""
    flat = " ".join(message.split())
    return flat if len(flat) <= 300 else f"…{flat[-300:]}"


def _time(fragment: Fragment, now: datetime) -> str:
    if fragment.kind not in ("time", "date"):
        raise SteadError("A fragment is time, date or script.")
    try:
        now = now.astimezone(ZoneInfo(fragment.argument) if fragment.argument else None)
    except (KeyError, OSError, ValueError):
        raise SteadError(f"{fragment.argument} is not a time zone, such as Asia/Tokyo.") from None
    return now.isoformat(timespec="seconds") if fragment.kind == "time" else f"{now:%Y-%m-%d}"
