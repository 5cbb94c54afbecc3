"""The tools of code mode. Nothing here starts a process or imports much until one is called."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from stead.code.limits import Limits
from stead.code.scripts import PREFIX, Script, Scripts
from stead.code.sources import Language
from stead_sdk import Footprint, SteadError, Tool, ToolContext, ToolError, tool
from stead_sdk.data import Json

if TYPE_CHECKING:
    from stead.code.running import Runs
    from stead.runtime.services import Services

INLINE = "code.run_script"

_RUN_CODE = (
    "Run sandboxed code that calls tools: tools.read_file(path=...), or in JS "
    "await tools.read_file({path}). Returns prints and the last value. Python keeps variables. "
    "No network or workspace; `files` are copied in."
)


class CodeTools:
    """Those of one runtime."""

    def __init__(self, services: "Services", limits: Limits) -> None:
        self._services, self._limits = services, limits
        self._lock = threading.Lock()
        self._runs: Runs | None = None
        self._made: dict[tuple[str, str, str], Tool[..., Any]] = {}

    def run_code(self) -> Tool[..., Any]:
        """Make the model's tool."""

        @tool(description=_RUN_CODE, footprint=_reads_files, composite=True)
        async def run_code(
            context: ToolContext,
            code: str,
            language: Language = "python",
            files: Sequence[str] = (),
        ) -> Any:
            return await self._running().code(context, code, language, files)

        return run_code

    def run_script(self) -> Tool[..., Any]:
        """Make the command behind a script file's inline steps."""

        @tool(name=INLINE, composite=True)
        async def run_script(
            context: ToolContext, code: str, language: Language, args: Json
        ) -> Any:
            """Run a script in a process of its own."""
            return await self._running().script(context, code, language, args)

        return run_script

    def catalog(self) -> list[Tool[..., Any]]:
        """The registered scripts as they are now, and the tools that code seldom needs."""
        scripts = {
            (s.name, s.digest, s.description): s for s in Scripts(self._services.records).list()
        }
        self._made = made = {
            key: self._made.get(key) or self._named(s) for key, s in scripts.items()
        }
        return [self._installer, self._saver, *made.values()]

    def close(self) -> None:
        """Kill whatever was started."""
        if self._runs is not None:
            self._runs.close()

    def _named(self, script: Script) -> Tool[..., Any]:
        properties = script.parameters.get("properties", {}).items()
        defaults = {
            k: v["default"] for k, v in properties if isinstance(v, dict) and "default" in v
        }

        async def run(context: ToolContext, arguments: Json) -> Any:
            args = defaults | arguments
            return await self._running().script(context, script.source, script.language, args)

        return tool(
            run,
            name=PREFIX + script.name,
            description=script.description or f"Run the user's script {script.name}.",
            effect="read" if script.read_only else "write",
            version=script.digest,
            composite=True,
            parameters=script.parameters,
        )

    @cached_property
    def _installer(self) -> Tool[..., Any]:
        services = self._services

        def footprint(npm: bool = False) -> Footprint:
            index = services.settings.npm_registry if npm else services.settings.python_index
            host = urlsplit(index or "").hostname or ("registry.npmjs.org" if npm else "pypi.org")
            reason = "It downloads packages that all of this profile's scripts can then import."
            return Footprint(destinations=(host,), reason=reason)

        @tool(effect="irreversible", footprint=footprint)
        def install_packages(packages: list[str], npm: bool = False) -> str:
            """Install Python or npm packages (dependencies, libraries) for run_code and scripts.

            Args:
                packages: Such as pandas or pandas>=2, and for npm lodash or lodash@4.
                npm: They are for JavaScript or TypeScript.
            """
            from stead.dependencies import Dependencies

            try:
                now = Dependencies._of(services, npm=npm).install(packages)
            except SteadError as error:
                raise ToolError(f"{error.message} {error.next_step}", code=error.code) from error
            return "Installed: " + ", ".join(f"{p.name} {p.version}" for p in now if p.requested)

        return install_packages

    @cached_property
    def _saver(self) -> Tool[..., Any]:
        @tool(footprint=_saves_file)
        def save_file(context: ToolContext, name: str, path: str | None = None) -> str:
            """For code in run_code: copy a file that it made, such as a chart, to the workspace.

            Args:
                name: The file in the scratch folder. It may be binary.
                path: Where it goes, replacing any file there. By default the same name.
            """
            return self._running().save(context, name, path or name)

        return save_file

    def _running(self) -> "Runs":
        from stead.code.running import Runs

        with self._lock:
            self._runs = self._runs or Runs(self._services, self._limits)
            return self._runs


def _saves_file(context: ToolContext, name: str, path: str | None = None) -> Footprint:
    from stead.workspace.paths import writes_path

    return writes_path(context, path or name)


def _reads_files(context: ToolContext, files: Sequence[str] = ()) -> Footprint:
    if not files:
        return Footprint()
    from stead.code.copying import reads_files

    return reads_files(context, files)
