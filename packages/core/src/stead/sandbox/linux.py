"""Confinement on Linux: the runtime's side of the launcher.

The launcher runs unconfined for a moment, so nothing that a command can write may reach it. Its
interpreter lies outside what is writable and ignores every venv, variable and working folder, and
its code comes from this process's memory.
"""

import marshal
import os
import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import attrs

assert sys.platform == "linux"
# ruff: noqa: E402 - mypy must meet that line before imports that exist only there

from stead.sandbox import landlock
from stead.sandbox.bounds import Bounds, within
from stead.sandbox.families import Family, Program, pipe
from stead.sandbox.scratch import make_scratch, temp_variables
from stead.sandbox.seccomp import build_filter
from stead.sandbox.support import SandboxStatus
from stead.sandbox.syscalls import ARCHITECTURES, numbers

SYSTEM_PYTHON = Path("/usr/bin/python3")

_PACKAGE = "stead.sandbox.launcher"
_MODULES = "kernel descendants rations removal caller metadata channels broker main"
"""Each imports only from those before it."""
_BOOTSTRAP = """
import marshal, sys
with open(int(sys.argv[1]), "rb") as file:
    modules, plan = marshal.loads(file.read())
for name, code in modules:
    sys.modules[name] = module = type(sys)(name)
    exec(code, vars(module))
module.launch(plan)
"""
_TRIAL = ("/bin/sh", "-c", ": >in && chmod 600 in && ! (: >../out)")


@attrs.frozen
class _Supervised:
    """A family whose first process is the launcher, which outlives all the others."""

    process: subprocess.Popen[bytes]
    _lifeline: ExitStack
    _held: ExitStack

    def kill(self) -> bool:
        self._lifeline.close()
        return self.process.poll() is None

    def close(self) -> None:
        self._lifeline.close()
        self._held.close()


def examine(writable: Collection[Path]) -> SandboxStatus:
    """Find out whether a command that may change these folders can be confined."""
    try:
        mechanism = f"Landlock (ABI {_version()}) and seccomp"
        _interpreter(writable)
    except OSError as error:
        return SandboxStatus(available=False, reason=str(error))
    if (machine := os.uname().machine) != "x86_64":
        reason = f"Stead's tests have not run on {machine}"
        return SandboxStatus(available=True, mechanism=mechanism, reason=reason)
    return SandboxStatus(available=True, mechanism=mechanism, verified=True)


def start(program: Program, bounds: Bounds) -> Family:
    """Start a program confined, or raise OSError."""
    return _launch(program, bounds, _interpreter(bounds.changeable))


def _version() -> int:
    if (machine := os.uname().machine) not in ARCHITECTURES or sys.maxsize < 2**32:
        raise OSError(f"the sandbox needs a 64-bit Python on x86_64 or aarch64; this is {machine}")
    try:
        version = landlock.abi()
    except OSError as error:
        raise OSError(f"this kernel has Landlock off or missing ({error.strerror})") from error
    if version < landlock.RENAMES:
        raise OSError("this kernel's Landlock is too old; the sandbox needs Linux 5.19")
    return version


def _interpreter(writable: Collection[Path]) -> Path:
    fault = OSError("every Python that could launch the sandbox is in a folder open to commands")
    for python, library in _interpreters():
        if within(python, writable) or within(library, writable):
            continue
        if any(folder.is_relative_to(library) for folder in writable):
            continue
        try:
            _try_out(python)
        except OSError as error:
            fault = error
        else:
            return python
    raise fault


def _interpreters() -> Iterator[tuple[Path, Path]]:
    """Offer real interpreters, never a venv's, each with its standard library."""
    if (own := _own_interpreter()) is not None:
        yield own, Path(os.path.realpath(os.__file__)).parent
    if os.access(system := SYSTEM_PYTHON.resolve(), os.X_OK):
        yield system, system.parent.parent / "lib" / system.name


def _own_interpreter() -> Path | None:
    """Ask the kernel, since a command can repoint the links that `sys.executable` goes through."""
    running = Path(os.path.realpath("/proc/self/exe"))
    plain = running.name.startswith("python") and os.access(running, os.X_OK)
    return running if plain and not (running.parent.parent / "pyvenv.cfg").exists() else None


@cache  # Only a success is remembered.
def _try_out(python: Path) -> None:
    with ExitStack() as held:
        folder = make_scratch(held) / "tmp"
        path = {"PATH": os.defpath + ":/run/current-system/sw/bin"}
        family = _launch(Program(_TRIAL, path, subprocess.DEVNULL), Bounds(folder), python)
        held.callback(family.close)
        with suppress(subprocess.TimeoutExpired):
            family.process.wait(30)
        if family.process.returncode != 0:
            raise OSError("a trial command failed in the sandbox, as it does if ptrace is barred")


def _launch(program: Program, bounds: Bounds, python: Path) -> Family:
    with ExitStack() as held, ExitStack() as lifeline, ExitStack() as waiting:
        with ExitStack() as theirs:
            plan = _plan(program, bounds, bounds.scratch or make_scratch(held), theirs)
            plan["lifeline"], _ = pipe(reader=theirs, writer=lifeline)
            report, plan["report"] = pipe(reader=waiting, writer=theirs)
            process = _spawn(python, program, plan, theirs)
        with open(report, "rb", closefd=False) as file:
            said = file.read()
        if said != b"+":
            lifeline.close()
            process.wait()
            cause = said.removeprefix(b"+").decode(errors="replace") or f"{python} failed"
            raise OSError(f"the sandbox's launcher stopped: {cause}")
        return _Supervised(process, lifeline.pop_all(), held.pop_all())


def _plan(program: Program, bounds: Bounds, scratch: Path, owner: ExitStack) -> dict[str, Any]:
    version, machine = _version(), os.uname().machine
    writable = landlock.writable_paths(bounds, scratch / "tmp")
    environment = {**program.environment, **temp_variables(scratch)}
    return {
        "argv": [os.fsencode(word) for word in program.argv],
        "environment": {os.fsencode(name): os.fsencode(text) for name, text in environment.items()},
        "folder": os.fsencode(bounds.workspace),
        "scratch": os.fsencode(scratch),
        "writable": [os.fsencode(path) for path in writable],
        "ruleset": landlock.build_ruleset(bounds, writable, version, owner),
        "filter": build_filter(machine, version, rationed=program.allowance is not None),
        "allowance": program.allowance and attrs.asdict(program.allowance),
        "numbers": numbers(machine),
    }


def _spawn(
    python: Path, program: Program, plan: dict[str, Any], owner: ExitStack
) -> subprocess.Popen[bytes]:
    parcel = owner.enter_context(os.fdopen(os.memfd_create("plan"), "w+b"))
    parcel.write(marshal.dumps((_code(compiled=python == _own_interpreter()), plan), 4))
    parcel.seek(0)
    return subprocess.Popen(
        [python, "-I", "-S", "-B", "-c", _BOOTSTRAP, str(parcel.fileno())],
        stdin=program.input,
        stdout=program.output,
        stderr=program.output,
        pass_fds=(parcel.fileno(), plan["ruleset"], plan["lifeline"], plan["report"]),
        cwd="/",
        env={key: text for key, text in program.environment.items() if key.startswith("STEAD_")},
        start_new_session=True,
    )


@cache
def _code(*, compiled: bool) -> list[tuple[str, object]]:
    return [
        (name, compile(source, name, "exec") if compiled else source) for name, source in _sources()
    ]


@cache  # Read before the first command runs, and never again.
def _sources() -> list[tuple[str, bytes]]:
    folder = files(_PACKAGE)
    names = _MODULES.split()
    return [(f"{_PACKAGE}.{name}", (folder / f"{name}.py").read_bytes()) for name in names]
