"""One confined process that runs scripts, with its scratch folder and its packages."""

import asyncio
import os
import subprocess
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import anyio
import attrs
from pydantic import ValidationError

from stead.code.bridge import Bridge
from stead.code.limits import MAX_OUTPUT, Limits
from stead.code.scratch import Scratch
from stead.code.sources import Language
from stead.dependencies.sets import Sets
from stead.programs import find_program
from stead.sandbox.peers import Allowance, Peer, PeerEnded, PeerError, python_command
from stead.sandbox.support import require_confinement
from stead_sdk import Confinement, SteadError, ToolContext, ToolError
from stead_sdk.data import Data, Json

_GUESTS = Path(__file__).with_name("guests")
_FONTS = Path("/etc/fonts")
"""Without it, every chart comes with an error and none of the system's fonts."""
_OLDEST_NODE = 20
_START_SECONDS = 60
# Node.js does not start if OpenSSL's settings are somewhere that it may not read.
_ENVIRONMENT = {"OPENSSL_CONF": os.devnull}


class _Reply(Data):
    value: Any = None
    error: str | None = None
    kind: str = ""


@attrs.frozen
class Outcome:
    """How a run ended."""

    printed: str
    value: Any = None
    error: str | None = None
    kind: str = ""
    """The class or the code of the error."""
    made: tuple[str, ...] = ()
    """Names in the scratch folder that the run wrote and did not save."""
    died: bool = False


@attrs.define(eq=False)
class Interpreter:
    """It has no network and cannot see the workspace, so all that it does is a call of a tool."""

    _peer: Peer
    _language: Language
    _scratch: Scratch
    _sets: Sets
    _limits: Limits
    _held: ExitStack
    _libraries: Path | None = None
    _saved: set[str] = attrs.Factory(set)
    runs: int = 0
    private: bool = False
    """It has had private data, which any of its variables may hold."""

    @classmethod
    def start(
        cls,
        language: Language,
        confinement: Confinement,
        workspace: Path | None,
        sets: Sets,
        limits: Limits,
    ) -> Self:
        """Block until it runs, or raise `ToolError`."""
        with ExitStack() as held:
            try:
                require_confinement("Code")
                argv, own = _python() if language == "python" else _node(workspace)
                peer = Peer.start(
                    argv,
                    name="The Python process" if language == "python" else "The Node.js process",
                    confinement=confinement,
                    own=[_GUESTS, sets.root, *own],
                    environment=_ENVIRONMENT,
                    allowance=Allowance(memory=limits.memory_mb << 20, tail=MAX_OUTPUT),
                )
                held.callback(peer.kill)
                folder = _folder_of(peer)
            except SteadError as error:
                raise ToolError(error.message, code=error.code) from error
            return cls(peer, language, Scratch(folder), sets, limits, held.pop_all())

    @property
    def alive(self) -> bool:
        """Whether it can take a run."""
        return self._peer.alive

    async def run(
        self, context: ToolContext, source: str, files: Mapping[Path, bytes], args: Json | None
    ) -> Outcome:
        """Run some code once. With `args` its value comes back as JSON, and otherwise as text."""
        before = await anyio.to_thread.run_sync(self._prepare, files)
        self.runs += 1
        name = f"<run {self.runs}>" if args is None else "<script>"
        request = {"source": source, "language": self._language, "name": name}
        more = {"libraries": str(self._libraries or ""), "args": args, "json": args is not None}
        try:
            # Not `call`, which would let a cancelled script go on for a moment.
            reply = _Reply.model_validate(await self._answer(context, request | more))
        except (PeerEnded, PeerError, ValidationError) as ended:
            await self.aclose()
            return Outcome(self._printed(), error=self._explain(ended), died=True)
        except BaseException:
            await self.aclose()
            raise
        after = await anyio.to_thread.run_sync(self._scratch.listing)
        made = tuple(n for n in after.keys() - self._saved if before.get(n) != after[n])
        return Outcome(self._printed(), reply.value, reply.error, reply.kind, made)

    def hand_over(self, name: str, write: Callable[[bytes], str]) -> str:
        """Have a file of the scratch folder written elsewhere."""
        said = write(self._scratch.get(name))
        self._saved.add(Path(name).parts[0])
        return said

    def check(self, source: str, language: Language) -> Outcome:
        """Have Node.js parse some code without running it."""
        self._prepare({})
        request = {"source": source, "language": language, "libraries": str(self._libraries or "")}
        reply = _Reply(**self._peer.call_sync("check", request, timeout=self._limits.seconds))
        return Outcome("", error=reply.error, kind=reply.kind)

    def close(self) -> None:
        """Kill it, and let go of its packages."""
        self._peer.kill()
        self._held.close()

    async def aclose(self) -> None:
        """The twin of `close`, which no cancellation cuts short."""
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.close)

    async def _answer(self, context: ToolContext, request: Json) -> Any:
        serve = Bridge(context, self._peer.kill).serve
        ask = partial(self._peer.request, serve=serve, pauses=("call", "names"))
        return await asyncio.wrap_future(ask("run", request, timeout=self._limits.seconds))

    def _prepare(self, files: Mapping[Path, bytes]) -> dict[str, int]:
        """A set that was ever in use stays leased, since modules imported from it live on."""
        if self._libraries is None or self._libraries.name != self._sets.current().folder:
            self._libraries = self._sets.lease(self._held)
        if self._libraries is not None and not self._libraries.is_dir():
            flag = " --npm" * (self._language != "python")
            message = "The profile's packages are not on this machine, as after a restore."
            raise ToolError(f"{message} The user must run: stead deps install{flag}")
        self._saved.clear()
        self._scratch.put(files)
        return self._scratch.listing()

    def _printed(self) -> str:
        text, dropped = self._peer.take_output()
        return (
            f"[The first {dropped:,} bytes of output were not kept.]\n{text}" if dropped else text
        )

    def _explain(self, ended: Exception) -> str:
        if not isinstance(ended, PeerEnded):
            return "The process was stopped for an answer of the wrong form."
        if ended.timed_out:
            return f"The code was stopped at its time limit of {self._limits.seconds:g} s."
        return ended.message


def _folder_of(peer: Peer) -> Path:
    """It is in the temp folder, which goes even if Stead is killed. No script has run to lie."""
    try:
        return Path(peer.call_sync("folder", timeout=_START_SECONDS))
    except PeerEnded as ended:
        said = f"{ended.message} No code had run. {peer.take_output()[0][-2000:]}"
        raise ToolError(said.rstrip(), code="peer_not_started") from ended


def _python() -> tuple[list[str], list[Path]]:
    return [*python_command(), str(_GUESTS / "kernel.py")], [_FONTS] * _FONTS.is_dir()


def _node(workspace: Path | None) -> tuple[list[str], list[Path]]:
    if (found := find_program("node", outside=workspace)) is None:
        message = f"JavaScript needs Node.js {_OLDEST_NODE} or later on the PATH. Use Python."
        raise ToolError(message, code="missing_program")
    node = _real_node(found)
    shared = node.parent.parent / "lib"
    flags = ["--experimental-vm-modules", "--no-warnings"]
    own = [shared] if any(shared.glob("libnode*")) else []
    return [str(node), *flags, str(_GUESTS / "runner.mjs")], own


@cache
def _real_node(found: str) -> Path:
    """What is on the PATH may be a version manager's shim, which could not run confined."""
    words = [found, "-p", "process.versions.node + ' ' + process.execPath"]
    try:
        said = subprocess.check_output(
            words, cwd="/", stdin=subprocess.DEVNULL, text=True, timeout=30
        )
        version, path = said.strip().split(" ", 1)
        major = int(version.partition(".")[0])
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise ToolError(f"{found} does not work: {error}", code="missing_program") from error
    if major < _OLDEST_NODE:
        message = f"JavaScript needs Node.js {_OLDEST_NODE} or later, not {version}. Use Python."
        raise ToolError(message, code="missing_program")
    return Path(path)
