"""What a running tool may know about its call."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal, Protocol

import attrs

from stead_sdk.data import Json
from stead_sdk.effects import Confinement, Effect
from stead_sdk.errors import ToolError
from stead_sdk.results import Question

Verb = Literal["call", "ask", "tools"]


def _no_results(reference: str) -> str:
    raise ToolError(f"There is no stored result {reference!r} in this session.")


class Link(Protocol):
    """A running tool's way back into its session. Both sides of it are JSON."""

    def __call__(self, verb: Verb, request: Json, /) -> Future[Any]:
        """Begin a request, from any thread. Cancelling the future withdraws it."""


def no_link(verb: Verb, request: Json, /) -> Future[Any]:
    """The link of a hook, which has none."""
    raise ToolError("Only a tool that is running can call tools or ask the user.")


@attrs.frozen(kw_only=True)
class ToolContext:
    """Given to a tool that has a parameter of this type. The model never sees that parameter."""

    action_id: str
    """The same on every attempt at this action. Use it as an idempotency key."""
    session: str
    """The session's name."""
    session_id: str = ""
    """The session's id, which no other session ever has."""
    owner: str | None = None
    """The end user whom the session belongs to."""
    workspace: Path | None = None
    """The session's folder."""
    deps: Any = attrs.field(default=None, repr=False)
    """The live objects passed to `run`, `resume` or `call`. They are never stored."""
    result_limit: int = 16_000
    """How many characters of a result the model is shown at once."""
    for_program: bool = False
    """A script or another tool gets the result, so it should be whole and hold no remarks."""
    private: bool = False
    """The session has had private data, so the arguments may hold some."""
    read_result: Callable[[str], str] = attrs.field(default=_no_results, repr=False)
    """Returns the whole of a long text in this session, given the reference in its preview."""
    effect: Effect | None = None
    """The effect under which the gate let this call run. None in a `footprint` function."""
    approved: bool = False
    """A person approved this very call, and it was one that only a person may."""
    paths: tuple[Path, ...] = ()
    """The footprint's paths as the gate judged them, with their links followed then."""
    confinement: Confinement = attrs.Factory(Confinement)
    """The user's settings for any process that the tool confines."""
    may_read: Callable[[Path], bool] = attrs.field(default=lambda path: True, repr=False)
    """Whether the policy lets this call read a file that it comes across but did not name."""
    link: Link = attrs.field(default=no_link, repr=False)
    """What the methods below go through. The runtime or the test kit sets it."""

    async def call(self, tool: str, arguments: Json | None = None) -> Any:
        """Run another of the session's tools through the gate, and return its whole result.

        It waits for any approval, for as long as the `live_wait_seconds` setting allows.

        Raises:
            CallFailed: It failed, was refused, or its outcome is unknown.
        """
        request = {"tool": tool, "arguments": arguments or {}}
        return await asyncio.wrap_future(self.link("call", request))

    def call_sync(self, tool: str, arguments: Json | None = None) -> Any:
        """The twin of `call`, for a tool that is not async."""
        return self._blocking("call", {"tool": tool, "arguments": arguments or {}})

    async def ask(self, questions: Sequence[Question]) -> list[str]:
        """Put questions in the inbox and wait for the answers, as `call` waits for an approval.

        A tool that can end with its questions should return `Ask`, which outlives the process.

        Raises:
            CallFailed: The user declined, or did not answer in time.
        """
        return list(await asyncio.wrap_future(self.link("ask", _asking(questions))))

    def ask_sync(self, questions: Sequence[Question]) -> list[str]:
        """The twin of `ask`, for a tool that is not async."""
        return list(self._blocking("ask", _asking(questions)))

    async def tools(self) -> list[Json]:
        """The `name`, `description`, `parameters` and `effect` of each tool that `call` reaches."""
        return list(await asyncio.wrap_future(self.link("tools", {})))

    def _blocking(self, verb: Verb, request: Json) -> Any:
        if asyncio._get_running_loop() is not None:
            raise ToolError(f"An async tool must await {verb}(), or it would block its own call.")
        return self.link(verb, request).result()


def _asking(questions: Sequence[Question]) -> Json:
    return {"questions": [each.model_dump(mode="json") for each in questions]}
