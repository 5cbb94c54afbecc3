"""A file of tool, script and shell steps, run with no model."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from stead.code.reports import Fault, ScriptRun, StepResult
from stead.code.sources import read_source
from stead.code.steps.progress import Progress
from stead.code.steps.unfinished import default_request, digest, session_for
from stead.home import StrPath
from stead.limits import check_name, check_owner, check_text
from stead.sessions.gating import open_toolbox
from stead.sessions.listing import find_row
from stead_sdk import InvalidInput, Tool

if TYPE_CHECKING:
    from stead.code.steps.document import Step
    from stead.runtime.runtime import Runtime

MAX_FAULTS = 100
MAX_REQUEST_ID = 200

OnStep = Callable[[StepResult], object]


class ScriptFile:
    """A YAML or JSON file of steps. It is read once, here, so what is checked is what runs.

    Args:
        runtime: Has the tools. Script steps need `Code()` among its plugins.
        path: The file.
        session: The session to work in. By default its name follows from the request id.
        request_id: A run with the same one carries on, and repeats no step that has ended. By
            default it is that of a run of this file which was killed or waits for a person, and
            else new. With a `session` it follows from the file's path.
        owner: The session's end user.

    Attributes:
        session: The name of the session, which the first run creates.
        request_id: As given, or the default.
    """

    def __init__(
        self,
        runtime: "Runtime",
        path: StrPath,
        *,
        session: str | None = None,
        request_id: str | None = None,
        owner: str | None = None,
    ) -> None:
        self._runtime, self._path, self._owner = runtime, Path(path), check_owner(owner)
        self._text = read_source(path)
        if request_id is None:
            place = os.path.realpath(path)
            named = session is not None
            request_id = (
                f"file_{digest(place)}" if named else default_request(runtime, place, owner)
            )
        self.request_id = request_id
        check_text(check_name(self.request_id, "A request id"), "The request id", MAX_REQUEST_ID)
        self.session = session_for(self.request_id, owner) if session is None else session

    async def check(self) -> list[Fault]:
        """Find all that is wrong with the file, by line. Nothing runs, and nothing is stored."""
        return (await self._read())[1]

    def check_sync(self) -> list[Fault]:
        """The blocking twin of `check`."""
        return self._runtime._services.portal.call(self.check)

    async def run(
        self, *, retry: bool = False, on_step: OnStep | None = None, deps: Any = None
    ) -> ScriptRun:
        """Check the file, and then run its steps until one fails or waits for a person.

        Args:
            retry: Try again the step at which an earlier run of this request failed.
            on_step: Told of each step as it ends or starts to wait.
            deps: Handed to tools as `ToolContext.deps`.

        Raises:
            InvalidInput: The file has faults, so no step ran.
        """
        steps, faults = await self._read()
        if faults:
            listed = "".join(f"\nLine {each.line}: {each.message}" for each in faults)
            raise InvalidInput(
                f"{self._path} cannot run.{listed}",
                code="invalid_script_file",
                next_step="No step was run. Correct the file.",
            )
        session = self._runtime.session(self.session, owner=self._owner)
        progress = Progress(session, self.request_id, retry, deps)
        results = await progress.through(steps, on_step or (lambda result: None))
        status = [each.status for each in results if each.status != "not_run"][-1]
        return ScriptRun(
            status=status,
            session=self.session,
            request_id=self.request_id,
            steps=tuple(results),
            pending=progress.last.pending if progress.last else (),
        )

    def run_sync(
        self, *, retry: bool = False, on_step: OnStep | None = None, deps: Any = None
    ) -> ScriptRun:
        """The blocking twin of `run`."""
        run = partial(self.run, retry=retry, on_step=on_step, deps=deps)
        return self._runtime._services.portal.call(run)

    async def _read(self) -> "tuple[list[Step], list[Fault]]":
        from stead.code.steps import checking, document, nodes, syntax

        faults = nodes.Faults()
        try:
            root = nodes.compose(self._text, is_json=self._path.suffix.lower() == ".json")
        except nodes.Unreadable as fault:
            return [], [Fault(line=fault.line, message=fault.message)]
        steps = document.read_steps(root, faults)
        tools = await self._tools({step.tool for step in steps})
        steps = [checking.check_step(step, tools, faults) for step in steps]
        runtime, known = self._runtime, [step for step in steps if step.tool in tools]
        await anyio.to_thread.run_sync(
            syntax.check_syntax, known, runtime._services, runtime.workspace, faults
        )
        found = sorted(dict.fromkeys(faults.found), key=lambda each: each[0])[:MAX_FAULTS]
        return steps, [Fault(line=line, message=message) for line, message in found]

    async def _tools(self, wanted: set[str]) -> dict[str, Tool[..., Any]]:
        """Those that `Session.call` reaches. A catalogue is woken only for a tool still missing."""
        services = self._runtime._services
        if services.find_session(self.session) is None:
            state = self._runtime._opener.imagine(self._owner)
        else:
            with services.journal(find_row(services, self.session, self._owner).stream) as journal:
                state = journal.state
        toolbox, catalogs = open_toolbox(services, state), services.plugins.catalogs
        tools = {**catalogs.commands(state.snapshot)}
        tools |= {name: toolbox.tools[name] for name in toolbox.declarations}
        for name in sorted(wanted):
            if name not in tools:
                tools = {**await catalogs.listed(state.snapshot, name), **tools}
        return tools
