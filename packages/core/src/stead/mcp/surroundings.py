"""Which program a local server is, and the folder and the variables that it starts with.

It runs unconfined, and a mere search starts it. So nothing that the agent can write may stand in
for it, unless the user's own entry points there.
"""

import os
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

import attrs

from stead.mcp.grounds import Grounds
from stead.mcp.packages import packages_of
from stead.mcp.servers import Server
from stead.programs import find_program
from stead.sandbox.environment import clean_environment

_ALSO = "TMPDIR XDG_CACHE_HOME SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS"
_PROXIES = re.compile(r"(?:HTTPS?|ALL|NO)_PROXY|NODE_USE_ENV_PROXY", re.IGNORECASE)
_REGISTRIES = re.compile(
    r"npm_config_(?:registry|(?:https?_|no)?proxy|cafile|cache|userconfig|(?:prefer_)?offline)"
    r"|UV_(?:(?:DEFAULT_)?INDEX|(?:EXTRA_)?INDEX_URL|INDEX_STRATEGY|NATIVE_TLS|SYSTEM_CERTS|OFFLINE"
    r"|HTTP_\w+|CACHE_DIR|TOOL_DIR|CONFIG_FILE|EXCLUDE_NEWER|PYTHON_INSTALL_(?:DIR|MIRROR))"
    r"|PIP_(?:(?:EXTRA_)?INDEX_URL|CERT)|COREPACK_NPM_REGISTRY",
    re.IGNORECASE,
)


@attrs.frozen
class Launch:
    """All that is needed to start the process."""

    argv: tuple[str, ...] = attrs.field(repr=False)
    environment: dict[str, str] = attrs.field(repr=False)
    folder: Path


def prepare(name: str, server: Server, grounds: Grounds) -> Launch:
    """Work out how a server starts, or raise `OSError` with why it cannot."""
    workspaces = grounds.workspaces()
    folder = _folder(server, grounds.spare(name), workspaces)
    writable = _Writable([e for e in workspaces if not folder.resolve().is_relative_to(e)])
    usual = clean_environment(_ALSO.split()) | grounds.matching(_PROXIES)
    if packages_of([server.command, *server.args]):
        usual |= grounds.matching(_REGISTRIES)
    program = _program(server.command, folder, usual | server.env)
    if Path(server.command).name == server.command and writable.holds(Path(program).parent):
        raise OSError(
            f"the PATH leads to {program}, in a workspace, where the agent can replace it. "
            "Give the full path of the program that you mean as its command"
        )
    args = [os.path.expanduser(each) if each[:2] == "~/" else each for each in server.args]  # noqa: PTH111
    return Launch((program, *args), writable.taken_from(usual) | server.env, folder)


@attrs.frozen
class _Writable:
    _workspaces: Collection[Path]

    def holds(self, place: str | Path) -> bool:
        """Whoever can write where Stead itself is installed has no need of a server."""
        forms = Path(place), Path(os.path.realpath(place))
        if not forms[0].is_absolute() or forms[1].is_relative_to(Path(sys.prefix).resolve()):
            return False
        return any(form.is_relative_to(each) for form in forms for each in self._workspaces)

    def taken_from(self, variables: Mapping[str, str]) -> dict[str, str]:
        """npx looks for node on the PATH, and uv for Python in the active environment."""
        active = "VIRTUAL_ENV", "CONDA_PREFIX"
        kept = {k: v for k, v in variables.items() if not (k in active and self.holds(v))}
        folders = (each for each in os.get_exec_path(variables) if not self.holds(each))
        return kept | {"PATH": os.pathsep.join(folders)}


def _folder(server: Server, spare: Path, workspaces: Collection[Path]) -> Path:
    if server.cwd:
        if not (folder := Path(server.cwd).expanduser()).is_dir():
            raise OSError(f"its cwd is not a folder: {folder}")
        return folder
    # npx and uv look for a project in every folder above theirs, and a home may be in a workspace.
    if any(spare.resolve().is_relative_to(each) for each in workspaces):
        return Path(spare.anchor)
    spare.mkdir(mode=0o700, parents=True, exist_ok=True)
    return spare


def _program(command: str, folder: Path, environment: dict[str, str]) -> str:
    if Path(command).name != command:
        if not (path := folder / Path(command).expanduser()).is_file():
            hint = ". Its arguments belong in args" if " " in command else ""
            raise OSError(f"there is no program {path}{hint}")
        return str(path)
    if found := find_program(command, variables=environment):
        return found
    raise OSError(f"there is no program {command} on the PATH")
