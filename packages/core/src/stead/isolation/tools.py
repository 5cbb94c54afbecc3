"""A tool of an installed plugin, as the gate sees it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import attrs

from stead.isolation.answers import parsed, read_result
from stead.isolation.arguments import parse, without_defaults
from stead.isolation.processes import Processes
from stead.isolation.visits import Network, Visit
from stead.labels import holds_private
from stead_sdk import Footprint, Tool, ToolContext, tool
from stead_sdk.data import Json
from stead_sdk.description import ToolSpec
from stead_sdk.effects import EFFECTS, Effect

TOOL_SECONDS = 300
HOOK_SECONDS = 20
MAX_CLAIMED = 200
"""Paths or destinations in a plugin's own footprint."""

_TOLD = "action_id session session_id owner result_limit for_program effect approved private"


@attrs.frozen
class Proxy:
    """A process can use all its permissions in any call, so each call is judged as using them."""

    _spec: ToolSpec
    _processes: Processes
    _visit: Callable[..., Visit]
    _listed: bool = False
    """It comes from a catalogue."""

    def make(self, *, accepted: bool) -> Tool[..., Any]:
        """Until the user has `accepted` it, nothing that it claims makes a repeat safe."""
        spec, installation = self._spec, self._processes.installation
        granted = installation.permissions
        made = tool(
            self._run,
            name=f"{installation.name}.{spec.name}",
            effect=_gravest(spec.effect, "write" if granted.write or not accepted else None),
            idempotent=accepted and spec.idempotent,
            outbound=spec.outbound if granted.hosts else (),
            version=spec.version,
            footprint=self._footprint,
            reconcile=self._reconcile if accepted and "reconcile" in spec.hooks else None,
            undo=self._undo if "undo" in spec.hooks else None,
            defer=spec.defer,
            composite=accepted and spec.composite and not (granted.write or granted.hosts),
            parameters=spec.parameters,
        )
        signature = attrs.evolve(made.signature, parse=partial(parse, spec))
        return attrs.evolve(made, description=spec.description, signature=signature)

    async def _run(self, arguments: Json, context: ToolContext) -> Any:
        answer = await self._ask("run", arguments, context, self._network)
        return read_result(answer, self._processes.installation)

    async def _undo(self, arguments: Json, context: ToolContext, result: Any) -> Any:
        answer = await self._ask("undo", arguments, context, self._network, result=result)
        return read_result(answer, self._processes.installation)

    async def _reconcile(self, arguments: Json, context: ToolContext) -> Any:
        found = await self._ask("reconcile", arguments, context, "read")
        return tuple(found) if isinstance(found, list) else found

    async def _footprint(self, arguments: Json, context: ToolContext) -> Footprint:
        accepted, private = await anyio.to_thread.run_sync(self._look, context.workspace)
        own = Footprint()
        if "footprint" in self._spec.hooks:
            own = parsed(await self._ask("footprint", arguments, context, "none"), Footprint)
        granted, installation = self._processes.granted, self._processes.installation
        name, hosts = installation.name, installation.permissions.hosts
        unaccepted = (
            f"You have not accepted what plugin {name} says that this does. "
            f"To do so, run `stead plugins accept {name}`."
        )
        # A claim to what it cannot do is dropped, since it might match a rule that allows.
        among = partial(granted.among, workspace=context.workspace)
        reads = among(own.reads[:MAX_CLAIMED], granted.read + granted.write)
        writes = among(own.writes[:MAX_CLAIMED], granted.write)
        sent = [each[:2000] for each in own.destinations[:MAX_CLAIMED] if hosts]
        said = own.reason and f"The plugin says: {own.reason:.500}"
        return Footprint(
            effect=_gravest(own.effect, None if accepted else "irreversible"),
            reads=(*map(str, granted.read + granted.write + private), *reads),
            writes=(*map(str, granted.write), *writes),
            destinations=(*hosts, *sent),
            human_only=own.human_only,
            reason=f"{'' if accepted else unaccepted} {said}".strip(),
            lasting=own.lasting[:500],
        )

    def _look(self, workspace: Path | None) -> tuple[bool, list[Path]]:
        accepted = self._processes.standing().accepts(None if self._listed else self._spec.name)
        return accepted, self._processes.granted.find_private(workspace)

    @property
    def _network(self) -> Network:
        return "read" if self._spec.effect == "read" else "any"

    async def _ask(
        self, role: str, arguments: Json, context: ToolContext, network: Network, **extras: Any
    ) -> Any:
        private = holds_private() or context.private
        rights = {"gated": role in ("run", "undo"), "linked": role == "run", "network": network}
        visit = self._visit(private=private, context=context, **rights)
        told = {name: getattr(context, name) for name in _TOLD.split()}
        told["workspace"] = context.workspace and str(context.workspace)
        told["paths"] = [*map(str, context.paths)]
        return await visit.call(
            "tool",
            HOOK_SECONDS if role == "footprint" else TOOL_SECONDS,
            name=self._spec.name,
            listed=self._listed,
            role=role,
            arguments=without_defaults(self._spec, arguments),
            context=told,
            extras=extras,
        )


def _gravest(*effects: Effect | None) -> Effect:
    return max(filter(None, effects), key=EFFECTS.index, default="read")
