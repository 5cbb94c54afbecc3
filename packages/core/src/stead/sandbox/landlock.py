"""The Landlock ruleset for a command. Building it restricts nothing: the launcher enters it.

Landlock only allows, and a folder's rights reach all that is below it. So a folder that holds
something hidden gets no rule, and each of its other entries gets one.
"""

import os
import stat
import struct
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

assert sys.platform == "linux"
# ruff: noqa: E402 - mypy must meet that line before imports that exist only there

from stead.sandbox.bounds import Bounds, within
from stead.sandbox.launcher.kernel import system_call

# The first ABI that has each of these.
RENAMES, TRUNCATION, TCP, DEVICE_IOCTLS, SCOPES, UNIX_PATHS = 2, 3, 4, 5, 6, 9

_CREATE_RULESET, _ADD_RULE = 444, 445
_ASK_VERSION = _PATH_BENEATH = 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_MAKE_LINK, _REFER = 1 << 12, 1 << 13
_TRUNCATE, _IOCTL_DEV, _RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
_UP_TO_RENAMES = (1 << 14) - 1

_READ = _EXECUTE | _READ_FILE | _READ_DIR
_WRITE = _UP_TO_RENAMES & ~_MAKE_DEVICES | _TRUNCATE
_WRITE_PLAINLY = _WRITE & ~(_MAKE_LINK | _REFER)
"""No link can be made or moved in, since an unconfined git would later write through it."""
_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE

# The rest of /dev holds raw disks and other people's terminals.
_DEVICES = ("null", "zero", "full", "random", "urandom")
_ABOUT_THE_MACHINE = ("/proc/cpuinfo", "/proc/meminfo")


def abi() -> int:
    """Return the version of the kernel's Landlock, or raise OSError."""
    return system_call(_CREATE_RULESET, 0, 0, _ASK_VERSION)


def writable_paths(bounds: Bounds, temp: Path) -> list[str]:
    """List the trees that can be changed, with what is hidden cut out of the extra ones."""
    extra = [path for root in bounds.writable for path in _around(root, bounds.hidden)]
    return [str(bounds.workspace), str(temp), *extra]


def build_ruleset(bounds: Bounds, writable: list[str], version: int, owner: ExitStack) -> int:
    """Return the descriptor of a ruleset, which `owner` closes."""
    later = ((TRUNCATION, _TRUNCATE), (DEVICE_IOCTLS, _IOCTL_DEV), (UNIX_PATHS, _RESOLVE_UNIX))
    handled = _UP_TO_RENAMES | sum(right for since, right in later if version >= since)
    # Both TCP rights and both scopes, none of which any rule grants.
    wanted = struct.pack("QQQ", handled, 3 * (version >= TCP), 3 * (version >= SCOPES))
    ruleset = system_call(_CREATE_RULESET, wanted, len(wanted), 0)
    owner.callback(os.close, ruleset)
    readable = (Path("/"),) if bounds.readable is None else bounds.readable
    for root in (*readable, *bounds.shown):
        for path in _around(root, {*bounds.hidden, Path("/dev")}):
            _allow(ruleset, path, _READ)
    for path in () if bounds.readable is None else _ABOUT_THE_MACHINE:
        _allow(ruleset, path, _READ)
    for path in (*writable, *(f"/dev/{name}" for name in _DEVICES)):
        rights = _WRITE_PLAINLY if within(Path(path), bounds.repository) else _WRITE
        if bounds.shared and Path(path) == bounds.workspace:
            rights &= ~_REFER
        _allow(ruleset, path, rights & handled)
    return ruleset


def _around(root: Path, hidden: Collection[Path]) -> Iterator[str]:
    """Cover all of `root` but `hidden` with the fewest paths."""
    shut = set(map(str, hidden))
    on_the_way = {str(folder) for path in hidden for folder in path.parents}
    waiting = [str(root)]
    while waiting:
        if (path := waiting.pop()) in shut:
            continue
        if path not in on_the_way:
            yield path
            continue
        with suppress(OSError), os.scandir(path) as entries:
            waiting.extend(entry.path for entry in entries if not entry.is_symlink())


def _allow(ruleset: int, path: str, rights: int) -> None:
    """Add a rule, unless the path has gone or has come to lead elsewhere. That only allows less."""
    with suppress(OSError), ExitStack() as opened:
        target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        opened.callback(os.close, target)
        if os.readlink(f"/proc/self/fd/{target}") == path:  # noqa: PTH115 - faster
            rights &= rights if stat.S_ISDIR(os.fstat(target).st_mode) else _OF_A_FILE
            system_call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
