"""One plugin, set up on a fake host."""

import asyncio
import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from itertools import count
from pathlib import Path
from typing import Any, Self

from stead_sdk.additions import as_tool, invalid, named
from stead_sdk.context import ToolContext
from stead_sdk.data import Json
from stead_sdk.effects import Footprint
from stead_sdk.errors import InvalidInput
from stead_sdk.manifest import Manifest
from stead_sdk.plugin import Host, Plugin
from stead_sdk.project import read_manifest, resolve_permissions, resolve_settings
from stead_sdk.testing.calling import Attempt, invoke
from stead_sdk.testing.host import FakeHost, storable
from stead_sdk.testing.loading import import_plugin
from stead_sdk.testing.loop import Loop
from stead_sdk.testing.network import FakeNetwork, reaching
from stead_sdk.testing.providers import Providers, find
from stead_sdk.testing.session import FakeSession
from stead_sdk.testing.sockets import without_sockets
from stead_sdk.tools import Tool


class Harness(Providers):
    """A plugin under test. Use it with `with`.

    Args:
        plugin: It is set up at once, and is refused nothing. `load` holds one to its manifest.
        settings: The values that the user would give.
        secrets: The profile's secrets, by name. The environment is never read.
        workspace: For `ToolContext.workspace`.
        owner: For `ToolContext.owner`.

    Attributes:
        host: What the plugin was given. Read and write its records and its folder here.
        network: Canned responses for `Host.fetch`, and the requests that were sent.
        session: Canned tools and answers for `ToolContext.call` and `ask`.
    """

    host: Host
    network: FakeNetwork
    session: FakeSession

    def __init__(
        self,
        plugin: Plugin,
        *,
        settings: Mapping[str, Any] | None = None,
        secrets: Mapping[str, str] | None = None,
        workspace: str | os.PathLike[str] | None = None,
        owner: str | None = None,
    ) -> None:
        self._set_up(plugin, None, settings, secrets, workspace, owner)

    def _set_up(
        self,
        plugin: Plugin,
        manifest: Manifest | None,
        settings: Mapping[str, Any] | None,
        secrets: Mapping[str, str] | None,
        workspace: str | os.PathLike[str] | None,
        owner: str | None,
    ) -> None:
        within = nullcontext if manifest is None else without_sockets
        name, granted = _name_of(plugin, manifest), None
        if manifest is not None:
            settings = resolve_settings(manifest, settings)
            granted = resolve_permissions(manifest, settings)
        self.network = FakeNetwork(None if granted is None else granted.hosts)
        self.session = FakeSession(None if granted is None else granted.tools)
        self._about = {"session": "test", "session_id": "session/test", "owner": owner}
        self._workspace = None if workspace is None else Path(workspace).resolve()
        self._numbers = count(1)
        self._latest: dict[str, Attempt] = {}
        self._undoable: list[Attempt] = []
        with ExitStack() as closing:
            self.host = host = FakeHost(
                name=name,
                folder=Path(closing.enter_context(tempfile.TemporaryDirectory())).resolve(),
                settings=settings or {},
                secrets=secrets or {},
                permissions=granted,
                network=self.network,
            )
            self._added, self._loop = host, Loop(within)
            closing.callback(self._loop.close)
            with reaching("none"), within():
                plugin.setup(host)
            closing.callback(plugin.close)
            if manifest is not None:
                host.describe().check(manifest)
            self._closing = closing.pop_all()

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        *,
        settings: Mapping[str, Any] | None = None,
        secrets: Mapping[str, str] | None = None,
        workspace: str | os.PathLike[str] | None = None,
        owner: str | None = None,
    ) -> Self:
        """Import the plugin that a folder's `pyproject.toml` names, and hold it to that manifest.

        Undeclared additions, secrets, hosts and tools are refused, as they are once the plugin is
        installed. So are sockets, and `Host.fetch` where it has no network. Paths are not confined.
        """
        manifest = read_manifest(folder)
        with ExitStack() as importable:
            with without_sockets():
                plugin = import_plugin(Path(folder), manifest, importable)
            harness = cls.__new__(cls)
            harness._set_up(plugin, manifest, settings, secrets, workspace, owner)
            importable.push(harness._closing)
            harness._closing = importable.pop_all()
        return harness

    def tools(self) -> dict[str, Tool[..., Any]]:
        """Return the tools, the commands, and what the catalogues hold now, by name."""
        return self._loop.run(self._tools())

    async def call(
        self, tool: str, arguments: Json | None = None, *, action_id: str | None = None
    ) -> Any:
        """Run a tool or a command as if it were approved, and return its result as JSON.

        `Ask`, `SearchResults`, `WithFiles` and passages keep their types. Pass the same
        `action_id` twice to test a repeat.

        Raises:
            CallFailed: Its `status` is `invalid`, `failed` or `unknown`, as in a runtime.
        """
        return await asyncio.wrap_future(self._loop.start(self._call(tool, arguments, action_id)))

    def call_sync(
        self, tool: str, arguments: Json | None = None, *, action_id: str | None = None
    ) -> Any:
        """The blocking twin of `call`."""
        return self._loop.run(self._call(tool, arguments, action_id))

    def footprint(self, tool: str, arguments: Json | None = None) -> Footprint:
        """Ask what a call would touch, without running it."""
        return self._loop.run(self._loop.run(self._prepare(tool, arguments, None)).footprint())

    def undo(self) -> Any:
        """Take back the latest call that succeeded and is not a read, with its tool's `undo`."""
        if not self._undoable:
            raise InvalidInput("There is no call to take back.", next_step="Make one first.")
        if (attempt := self._undoable[-1]).tool.undo is None:
            raise InvalidInput(f"{attempt.tool.name} has no undo.", next_step="Give it undo=.")
        result = self._loop.run(attempt.undo())
        self._undoable.remove(attempt)
        return result

    def reconcile(self, tool: str, arguments: Json | None = None) -> str:
        """Ask a tool what became of a call: `happened`, `not_happened` or `unknown`.

        With no arguments it is asked about its latest call, under that call's `action_id`.
        """
        attempt = self._latest.get(tool) if arguments is None else None
        attempt = attempt or self._loop.run(self._prepare(tool, arguments, None))
        if attempt.tool.reconcile is None:
            raise InvalidInput(f"{tool} has no reconcile.", next_step="Give it reconcile=.")
        return self._loop.run(attempt.reconcile())

    def close(self) -> None:
        """Close the plugin, and delete its folder."""
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def _tools(self) -> dict[str, Tool[..., Any]]:
        lists = [await invoke("none", each) for each in reversed(self._added.catalogs)]
        listed = [as_tool(each) for tools in lists for each in tools]
        return {each.name: each for each in listed} | self._added.tools | self._added.commands

    async def _prepare(self, name: str, arguments: Json | None, action_id: str | None) -> Attempt:
        fixed = self._added.tools | self._added.commands
        tool = find("tool", fixed if name in fixed else await self._tools(), name)
        action_id = action_id or f"act_{next(self._numbers)}"
        context = ToolContext(action_id=action_id, workspace=self._workspace, **self._about)
        return Attempt(tool, storable(arguments or {}, "The arguments"), context, self.session)

    async def _call(self, name: str, arguments: Json | None, action_id: str | None) -> Any:
        self._latest[name] = attempt = await self._prepare(name, arguments, action_id)
        result = await attempt.run()
        if attempt.tool.effect != "read":
            self._undoable.append(attempt)
        return result


def _name_of(plugin: Plugin, manifest: Manifest | None) -> str:
    if not isinstance(plugin, Plugin):
        raise invalid(f"{plugin!r} is not an instance of Plugin.")
    name = named(getattr(plugin, "name", ""))
    if manifest is not None and name != manifest.name:
        message = f"The plugin's name is {name}, but its entry point is named {manifest.name}."
        raise invalid(message, "Give both the same name.")
    return name
