"""Running code for a tool, and wording what came of it."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from stead.code.copying import read_files
from stead.code.interpreters import Interpreter, Outcome
from stead.code.kernels import Kernels
from stead.code.limits import Limits
from stead.code.sources import MAX_SOURCE, Language
from stead.dependencies.sets import Sets
from stead.labels import holds_private, note_private
from stead.runtime.services import Services
from stead.workspace.writing import write_bytes
from stead_sdk import FailedResult, ToolContext, ToolError
from stead_sdk.data import Json

GONE = "Its variables are gone, and it was not run again."

_APART = (
    "Code runs in a scratch folder, with no network and no workspace. Use tools, or name files to "
    "copy in with run_code's `files`."
)
_INSTALL = "The tool install_packages(packages{}) or `stead deps install{} NAME` adds a package."
_HINTS = {
    "no_stripper": (
        'Write JavaScript, or call install_packages(["amaro@1"], npm=true), or have the user run: '
        "stead deps install --npm amaro@1"
    ),
    "ModuleNotFoundError": _INSTALL.format("", ""),
    **dict.fromkeys(
        ("ERR_MODULE_NOT_FOUND", "MODULE_NOT_FOUND"), _INSTALL.format(", npm=true", " --npm")
    ),
    **dict.fromkeys(("FileNotFoundError", "PermissionError", "URLError", "gaierror"), _APART),
    **dict.fromkeys(("ENOENT", "EACCES", "EPERM", "fetch"), _APART),
}


class Runs:
    """All the code that one runtime runs."""

    def __init__(self, services: Services, limits: Limits) -> None:
        self._services, self._limits = services, limits
        self._kernels = Kernels(services.store, limits)
        self._running: dict[str, list[Interpreter]] = {}
        """By session. The last is the one whose calls are being served."""

    async def code(
        self, context: ToolContext, source: str, language: Language, files: Sequence[str]
    ) -> str | FailedResult:
        """Run the model's code, and return all that it has to show."""
        self._kernels.claim(context.session_id, context.action_id)
        copies = await anyio.to_thread.run_sync(read_files, context, files) if files else {}
        notes: list[str] = []
        if language == "python":
            outcome = await self._in_kernel(context, _checked(source), copies, notes)
        else:
            outcome = await self._afresh(context, source, language, copies, None)
        if outcome.made:
            notes.append(
                f"Only in the scratch folder: {', '.join(sorted(outcome.made)[:10])}. "
                "In code, tools.save_file(name) copies a file to the workspace."
            )
        text = _report(outcome, notes)
        return FailedResult(text=text) if outcome.error else text or "There was no output."

    async def script(
        self, context: ToolContext, source: str, language: Language, args: Json
    ) -> Any:
        """Run a script in a process of its own, and return its value, or else what it printed."""
        outcome = await self._afresh(context, source, language, {}, args)
        if outcome.error:
            return FailedResult(text=_report(outcome, []))
        return outcome.printed.removesuffix("\n") if outcome.value is None else outcome.value

    def save(self, context: ToolContext, name: str, path: str) -> str:
        """Copy a file of the code that is running in a session to its workspace."""
        if not (running := self._running.get(context.session_id)):
            message = "Only code can call this, for a file in its own scratch folder."
            raise ToolError(message, code="no_code_running")
        return running[-1].hand_over(name, partial(write_bytes, context, path))

    def close(self) -> None:
        """Kill the kernels."""
        self._kernels.close()

    async def _in_kernel(
        self, context: ToolContext, source: str, copies: Mapping[Path, bytes], notes: list[str]
    ) -> Outcome:
        session, start = context.session_id, partial(self._start, "python", context)
        kernel, lost = await anyio.to_thread.run_sync(self._kernels.take, session, start)
        try:
            if kernel.private:
                note_private()
            outcome = await self._run(kernel, context, source, copies, None)
        finally:
            kernel.private |= holds_private()
            self._kernels.give_back(session, kernel)
        if lost:
            notes.append(f"This is a new kernel: the last one's variables are gone, as {lost}.")
        elif outcome.kind == "NameError":
            since = "this run" if kernel.runs == 1 else f"its {kernel.runs} runs"
            notes.append(f"The kernel knows only {since}. Any variables from before are gone.")
        return outcome

    async def _afresh(
        self,
        context: ToolContext,
        source: str,
        language: Language,
        copies: Mapping[Path, bytes],
        args: Json | None,
    ) -> Outcome:
        source = _checked(source)
        interpreter = await anyio.to_thread.run_sync(self._start, language, context)
        try:
            return await self._run(interpreter, context, source, copies, args)
        finally:
            await interpreter.aclose()

    async def _run(
        self,
        interpreter: Interpreter,
        context: ToolContext,
        source: str,
        copies: Mapping[Path, bytes],
        args: Json | None,
    ) -> Outcome:
        (running := self._running.setdefault(context.session_id, [])).append(interpreter)
        try:
            return await interpreter.run(context, source, copies, args)
        finally:
            running.remove(interpreter)
            if not running:
                del self._running[context.session_id]

    def _start(self, language: Language, context: ToolContext) -> Interpreter:
        services = self._services
        sets = Sets(services.records, services.folder, "python" if language == "python" else "npm")
        return Interpreter.start(
            language, context.confinement, context.workspace, sets, self._limits
        )


def _checked(source: str) -> str:
    if len(source) > MAX_SOURCE:
        message = f"The code has {len(source):,} characters; the limit is {MAX_SOURCE:,}."
        raise ToolError(message, code="too_large")
    return source


def _report(outcome: Outcome, notes: list[str]) -> str:
    error = f"{outcome.error} {GONE}" if outcome.died else outcome.error
    value = outcome.value if isinstance(outcome.value, str) else None
    said = [f"[{each}]" for each in (_HINTS.get(outcome.kind), *notes) if each]
    return "\n".join(filter(None, [outcome.printed.removesuffix("\n"), value, error, *said]))
