"""Which permissions no plugin may have, and which the user is warned of."""

import ipaddress
import os
import site
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import stead_sdk
from stead.home import inside_home
from stead.installing.entries import Build
from stead.models.registry import KEY_VARIABLES
from stead.runtime.services import Services
from stead.sandbox.credentials import credential_paths
from stead_sdk import SteadError
from stead_sdk.manifest import Permissions
from stead_sdk.permissions import split_host

_SYSTEM = ("/proc", "/sys", "/dev")
_POWERFUL = ("shell", "start_process", "ssh", "write_file", "edit_file", "read_file")
_NEARBY = (".local", ".lan", ".home", ".internal", ".home.arpa")


def with_real_paths(permissions: Permissions) -> Permissions:
    """What is approved is where a link leads now, and never where it is pointed later."""
    real = {
        verb: tuple(dict.fromkeys(str(_real(each)) for each in getattr(permissions, verb)))
        for verb in ("read", "write")
    }
    return permissions.model_copy(update=real)


def refuse_hazards(build: Build, services: Services) -> None:
    """Raise for a path that would undo the confinement, or that the sandbox would hide anyway."""
    hidden = [*map(_real, services.confinement.hidden), *map(_real, credential_paths())]
    for verb in ("read", "write"):
        for given in getattr(build.permissions, verb):
            if why := _unfit(_real(given), hidden) or (
                verb == "write" and _unwritable(_real(given))
            ):
                raise SteadError(
                    f"The plugin {build.manifest.name} asks to {verb} {given}, which {why}.",
                    code="permission_refused",
                    next_step="No plugin may. If a setting gives that path, choose another folder.",
                )


def warnings_for(build: Build) -> Iterator[str]:
    """Say what is easily missed in a list of permissions."""
    granted, adds = build.permissions, build.manifest.adds
    yield from _about_paths(build)
    yield from filter(None, map(_about_host, granted.hosts))
    if keys := [name for name in granted.secrets if name in KEY_VARIABLES]:
        yield f"It can read your model provider's key: {', '.join(keys)}."
    if tools := [name for name in _POWERFUL if any(fnmatchcase(name, p) for p in granted.tools)]:
        yield f"It can ask to run {', '.join(tools)}, and sees what they return."
    listens = adds.context or adds.compaction or adds.models or adds.observes
    if listens:
        yield "It is shown parts of your conversations, even when none of its tools is called."
    if adds.instructions:
        yield "It adds its own words to what the model is told in every new session."
    if granted.hosts and (listens or granted.read or granted.write or granted.secrets):
        yield "It can send whatever it reads or is shown to its hosts."
    if build.editable:
        yield f"Whoever can change {build.source} has these permissions. That may be the agent."


def _unfit(path: Path, hidden: list[Path]) -> str | None:
    if inside_home(path):
        return "is Stead's own data"
    if any(path.is_relative_to(each) for each in hidden):
        return "holds credentials, or is hidden from the sandbox"
    if any(path.is_relative_to(each) for each in _SYSTEM):
        return "leads to other processes and to devices"
    return None


def _unwritable(path: Path) -> str | None:
    if _real("~").is_relative_to(path):
        return "holds the files that start your shell and your desktop"
    ours = str(Path(__file__).parents[1]), str(Path(stead_sdk.__file__).parent)
    for folder in map(_real, (sys.prefix, sys.base_prefix, site.getusersitepackages(), *ours)):
        if folder.is_relative_to(path) or path.is_relative_to(folder):
            return "holds code that Stead runs"
    return None


def _about_paths(build: Build) -> Iterator[str]:
    home, programs = _real("~"), [_real(each) for each in os.get_exec_path() if each]
    for given in build.permissions.read:
        if home.is_relative_to(_real(given)):
            yield f"It can read all your files in {given}, but for the usual credential stores."
    for given in build.permissions.write:
        path = _real(given)
        dotted = path.is_relative_to(home) and path.relative_to(home).as_posix().startswith(".")
        runs = any(each.is_relative_to(path) for each in programs) or path.is_relative_to("/etc")
        if dotted or runs or os.path.lexists(path / ".git"):
            yield f"What it writes in {given} may be run later, outside the sandbox."


def _about_host(entry: str) -> str | None:
    _, name, port = split_host(entry)
    ports = ", on every port" if port is None else ""
    try:
        address = ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        here, near = f".{name}".endswith(".localhost"), "." not in name or name.endswith(_NEARBY)
    else:
        if address.is_link_local:
            return f"{entry} is link-local, which is where a cloud machine gets its credentials."
        here, near = address.is_loopback or address.is_unspecified, not address.is_global
    if here or near:
        return f"{entry} is {'this machine' if here else 'on your own network'}{ports}."
    return None


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (it never raises)
