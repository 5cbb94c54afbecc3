"""A server as a child process. It is not confined, but it ends when the runtime does."""

import os
import sys
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

from stead.mcp.evidence import Evidence
from stead.mcp.servers import Server
from stead.programs import find_program
from stead.sandbox.environment import clean_environment

if sys.platform == "win32":
    from stead.mcp.stdio_windows import running
else:
    from stead.mcp.stdio_posix import running

# Without these npx and uvx cannot download behind a company's proxy. None holds a secret.
_ALSO = "TMPDIR XDG_CACHE_HOME SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS"


def stdio(server: Server, spare: Path, evidence: Evidence) -> AbstractAsyncContextManager[Any]:
    """Make the transport. With no `cwd` the server runs in `spare`, and never in a workspace.

    npx and python would run what the agent has written there in place of the server.
    """
    folder = Path(server.cwd).expanduser() if server.cwd else spare
    if not server.cwd:
        spare.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif not folder.is_dir():
        raise OSError(f"its cwd is not a folder: {folder}")
    environment = clean_environment(_ALSO.split()) | server.env
    args = [os.path.expanduser(each) if each[:2] == "~/" else each for each in server.args]  # noqa: PTH111
    argv = [_program(server.command, folder, environment), *args]
    return running(argv, environment, folder, evidence)


def _program(command: str, folder: Path, environment: dict[str, str]) -> str:
    hint = ". Its arguments belong in args" if " " in command else ""
    if Path(command).name != command:
        if not (path := folder / Path(command).expanduser()).is_file():
            raise OSError(f"there is no program {path}{hint}")
        return str(path)
    if found := find_program(command, variables=environment):
        return found
    raise OSError(f"there is no program {command} on the PATH{hint}")
