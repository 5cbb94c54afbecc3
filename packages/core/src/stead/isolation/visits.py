"""One call into a plugin, and what its process may ask for while that call lasts."""

import asyncio
import base64
import re
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import copy_context
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, Literal

import anyio
import attrs
from pydantic import Field

from stead.gate.calling import CutOff
from stead.isolation.answers import blame, bounded, parsed
from stead.isolation.desk import Named
from stead.isolation.installation import Installation
from stead.isolation.processes import Processes
from stead.labels import following, holds_private
from stead.network.guard import Guard
from stead.sandbox.peers import PeerEnded, PeerError
from stead_sdk import Ask, InvalidInput, NotPermitted, SteadError, ToolContext, ToolError
from stead_sdk.context import Verb
from stead_sdk.data import Data, Json
from stead_sdk.manifest import Permissions
from stead_sdk.permissions import resolve_permissions

MAX_FETCHES = 4
"""At once, for one call."""

_NOW_PRIVATE = "The session is private now, so a new call will be given such answers."

Network = Literal["none", "read", "any"]


class _Fetch(Data):
    url: str
    method: str
    headers: dict[str, str]
    text: str | None = None
    content: str | None = None
    payload: Any = None


class _Call(Data):
    tool: str = Field(max_length=256)
    arguments: Json


@attrs.define(kw_only=True)
class Visit:
    """By default the process may ask for nothing, and is the one for ordinary data."""

    _processes: Processes
    _private: bool = False
    _gated: bool = False
    """The gate has judged it as using the plugin's paths, so it may write to them."""
    _network: Network = "none"
    _allow: tuple[str, ...] = ()
    """The user's `web_allow`."""
    _context: ToolContext | None = None
    _linked: bool = False
    """It may call tools and ask the user."""
    _doubts: int = attrs.field(default=0, init=False)
    """Requests that may have changed something, and had no answer."""
    _slots: asyncio.Semaphore = attrs.field(
        factory=lambda: asyncio.Semaphore(MAX_FETCHES), init=False
    )

    async def call(self, method: str, seconds: float, /, **params: Any) -> Any:
        """Return the answer. Only if nothing can have happened is the error a `ToolError`."""
        lane = self._processes.lane(private=self._private, gated=self._gated)
        own = anyio.CapacityLimiter(2)  # A setup that hangs must not use up the loop's threads.
        in_thread = partial(anyio.to_thread.run_sync, limiter=own)
        serve = partial(self._serve, asyncio.get_running_loop())
        params["connected"] = self._network != "none"
        lane.enter()
        try:
            peer = await in_thread(self._processes.peer, lane, abandon_on_cancel=True)
            return await peer.call(
                method, params, timeout=seconds, serve=serve, pauses=("call", "ask")
            )
        except InvalidInput as error:
            raise ToolError(error.message, code=error.code) from None
        except (PeerError, PeerEnded) as error:
            raise self._failure(error) from None
        finally:
            if lane.leave():
                with anyio.CancelScope(shield=True):
                    await in_thread(lane.rest)

    def call_sync(self, method: str, seconds: float, /, **params: Any) -> Any:
        """The twin of `call`, for what never has the network."""
        peer = self._processes.peer(self._processes.lane(private=self._private, gated=False))
        try:
            return peer.call_sync(method, params, timeout=seconds)
        except (PeerError, PeerEnded) as error:
            raise self._failure(error) from None

    def _failure(self, error: PeerError | PeerEnded) -> Exception:
        if isinstance(error, PeerEnded):
            kind = PluginLost if error.sent else ToolError
            return kind(error.message, code="plugin_failed")
        cause = blame(error, placed=self._processes.installation.editable)
        if isinstance(cause, ToolError) and self._doubts:
            return PluginFailed(f"{cause.message} But a request of its may have arrived.")
        return cause

    def _serve(self, loop: asyncio.AbstractEventLoop, method: str, params: Any) -> Any:
        self._processes.standing()
        context = self._context
        if method == "fetch":
            wanted = self._permitted(parsed(params, _Fetch))
            return asyncio.run_coroutine_threadsafe(self._fetch(wanted), loop)
        if context and method == "may_read":
            with following(private=False) as trail:
                allowed = context.may_read(Path(parsed(params, Named).name))
            return allowed and (self._private or not trail.private)
        if context and method == "read_result":
            return context.read_result(parsed(params, Named).name)
        if context and self._linked and method in ("call", "ask", "tools"):
            return self._link(context, method, params)
        raise NotPermitted(f"Only a tool that is running can use {method!r:.40}.")

    def _permitted(self, wanted: _Fetch) -> _Fetch:
        if self._network == "none":
            raise NotPermitted(
                "The plugin has no network here.",
                next_step="Fetch from a tool, or from a model, search, trigger or channel.",
            )
        if self._network == "read" and wanted.method.upper() not in ("GET", "HEAD"):
            raise NotPermitted(
                f"A call that only reads may GET or HEAD, and not {wanted.method:.20}.",
                next_step="Declare a graver effect for the tool.",
            )
        return wanted

    async def _fetch(self, wanted: _Fetch) -> Json:
        from stead.plugins.fetching import fetch

        body = wanted.text if wanted.content is None else base64.b64decode(wanted.content)
        guard = _guard(self._processes.installation, self._allow)
        doubt = wanted.method.upper() not in ("GET", "HEAD")
        async with self._slots:
            self._doubts += doubt
            try:
                response = await fetch(
                    wanted.url,
                    method=wanted.method,
                    headers=wanted.headers,
                    body=body,
                    json=wanted.payload,
                    guard=guard,
                )
            except ToolError:
                self._doubts -= doubt
                raise
            self._doubts -= doubt
        return response.model_dump(mode="json")

    def _link(self, context: ToolContext, method: str, params: Any) -> Future[Any]:
        verb: Verb = "tools"
        request: Json = {}
        if method == "call":
            verb, request = "call", parsed(params, _Call).model_dump()
            if not self._may_call(request["tool"]):
                raise NotPermitted(
                    f"{request['tool']} is not among the plugin's permissions.tools."
                )
        elif method == "ask":
            verb, request = "ask", bounded(parsed(params, Ask)).model_dump(mode="json")
        answer: Future[Any] = Future()
        inner = context.link(verb, request)
        answer.add_done_callback(lambda _: inner.cancel())
        here = copy_context()
        inner.add_done_callback(lambda _: here.run(self._pass_on, verb, answer, inner))
        return answer

    def _pass_on(self, verb: Verb, answer: Future[Any], inner: Future[Any]) -> None:
        with suppress(InvalidStateError):
            if inner.cancelled():
                answer.cancel()
            elif holds_private() and not self._private:
                message = "The answer is private, and was withheld from the plugin."
                answer.set_exception(SteadError(message, code="private", next_step=_NOW_PRIVATE))
            elif error := inner.exception():
                answer.set_exception(error)
            elif verb == "tools":
                answer.set_result([e for e in inner.result() if self._may_call(e["name"])])
            else:
                answer.set_result(inner.result())

    def _may_call(self, tool: str) -> bool:
        """`call_tool` stands for every tool of every catalogue."""
        patterns = self._processes.installation.permissions.tools
        return tool != "call_tool" and any(fnmatchcase(tool, each) for each in patterns)


class PluginFailed(SteadError):
    """The plugin failed midway, so what it was asked to do may have happened."""

    code = "plugin_failed"
    next_step = "If its process has ended, its next use starts another."


class PluginLost(PluginFailed, CutOff):
    """Its process ended during the call, so nobody can say how far that got."""


def _guard(installation: Installation, allow: tuple[str, ...]) -> Guard:
    """A host that the user typed may be on their own network. One that the author chose may not."""
    manifest, settings = installation.manifest, installation.settings
    typed = [
        entry
        for entry in manifest.permissions.hosts
        if (whole := re.fullmatch(r"\{([^{}]+)\}(:.+)?", entry))
        and settings[whole[1]] != manifest.settings[whole[1]].default
    ]
    asked = Permissions(hosts=tuple(typed))
    chosen = resolve_permissions(manifest.model_copy(update={"permissions": asked}), settings)
    return Guard.approved(installation.permissions.hosts, chosen=chosen.hosts, allow=allow)
