"""Confinement on macOS: a Seatbelt profile, through sandbox-exec. It has never run on a Mac."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import attrs

assert sys.platform != "win32"
# ruff: noqa: E402 - mypy must meet that line before imports that exist only there

from stead.sandbox.allowances import Allowance
from stead.sandbox.bounds import Bounds
from stead.sandbox.families import Family, Program, Session
from stead.sandbox.scratch import make_scratch, temp_variables
from stead.sandbox.support import SandboxStatus

SANDBOX_EXEC = "/usr/bin/sandbox-exec"

# Of the rules that match, the last one decides.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
{reading}
(deny file-read-data (subpath "/dev"))
(allow file-read-data (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read-data file-write-data (literal "/dev/null") (literal "/dev/zero"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local unix-socket (subpath (param "TEMP"))))
(allow network-outbound (remote unix-socket (subpath (param "TEMP"))))"""
_READ_ALL = "(allow file-read*)"
_READ_NAMED = '(allow file-read-metadata)\n(allow file-read-data (literal "/"))'
"""The loader opens the root folder."""
_SHOWN = "allow file-read*"
_OPEN = "allow file-read* file-write*"
_SHUT = "deny file-read-data file-read-xattr file-write*"


def examine() -> SandboxStatus:
    """Say whether sandbox-exec is there."""
    if not os.access(SANDBOX_EXEC, os.X_OK):
        return SandboxStatus(available=False, reason=f"{SANDBOX_EXEC} is missing")
    reason = "Stead's Seatbelt profile has not been tested on macOS"
    return SandboxStatus(available=True, mechanism="Seatbelt", reason=reason)


def start(program: Program, bounds: Bounds) -> Family:
    """Start a program under the profile. If it is refused, sandbox-exec runs nothing."""
    with ExitStack() as held:
        scratch = bounds.scratch or make_scratch(held)
        argv = [SANDBOX_EXEC, *_options(bounds, scratch / "tmp"), "--", *program.argv]
        argv = [*_rationing(program.allowance), *argv]
        environment = {**program.environment, **temp_variables(scratch)}
        confined = attrs.evolve(program, argv=argv, environment=environment)
        return Session.start(confined, bounds.workspace, held)


def _rationing(allowance: Allowance | None) -> list[str]:
    """macOS enforces no limit on memory, and counts processes only by user."""
    if allowance is None:
        return []
    limits = f"ulimit -c 0 -f {allowance.file_size // 1024} -n {allowance.open_files}"
    script = f'{limits} && exec /usr/bin/nice -n {allowance.niceness} "$@"'
    return ["/bin/bash", "-c", script, "bash"]


def _options(bounds: Bounds, temp: Path) -> list[str]:
    """Paths are passed as parameters, so that no name can be read as part of the profile."""
    rules = _rules(bounds, temp)
    lines = [f'({verb} (subpath (param "P{n}")))' for n, (verb, _) in enumerate(rules)]
    values = [f"-DP{n}={path}" for n, (_, path) in enumerate(rules)]
    base = _BASE.format(reading=_READ_ALL if bounds.readable is None else _READ_NAMED)
    return ["-p", "\n".join([base, *lines]), f"-DTEMP={temp}", *values]


def _rules(bounds: Bounds, temp: Path) -> Sequence[tuple[str, Path]]:
    """Deeper paths come later and so win. What is exposed was approved, and is left open."""
    opened = [(_OPEN, path) for path in (*bounds.changeable, temp)]
    shut = [(_SHUT, path) for path in bounds.hidden if not path.is_relative_to(bounds.workspace)]
    opened += [(_SHOWN, path) for path in bounds.shown]
    if bounds.readable is not None:
        opened += [(_SHOWN, path) for path in bounds.readable]
        shut = [rule for rule in shut if rule[1] != Path("/dev")]  # The base has seen to it.
    return sorted(opened + shut, key=lambda rule: (len(rule[1].parts), rule))
