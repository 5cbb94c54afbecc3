"""Filling in the `${VARIABLES}` of a server."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from stead.mcp.servers import Server
from stead_sdk import SteadError

Lookup = Callable[[str], str | None]

REFERENCE = re.compile(
    r"\$\{(?:input:(?P<input>[\w.-]+)|(?:env:)?(?P<name>[A-Za-z_]\w*|/)"
    r"(?::-(?P<default>\$\{\w+\}|[^{}]*))?)\}",
    re.ASCII,
)


def as_variable(text: str) -> str:
    """Spell a name as the name of a variable."""
    return re.sub(r"^(?=\d)|[^A-Z0-9]", "_", text.upper())


def unset(server: Server, lookup: Lookup) -> list[str]:
    """Name the variables that a server needs and that have no value."""
    missing: list[str] = []
    rewrite(server, lambda _, text: fill(text, lookup, missing))
    return list(dict.fromkeys(missing))


def named(server: Server) -> list[str]:
    """Name all the variables that a server is given."""
    asked: dict[str, str | None] = {}
    unset(server, asked.setdefault)
    return list(asked)


def filled(name: str, server: Server, lookup: Lookup) -> Server:
    """Give a server its values. The result holds secrets."""
    if missing := unset(server, lookup):
        raise SteadError(
            f"The MCP server {name} needs a value for {', '.join(missing)}.",
            code="secret_not_found",
            next_step=f"Run: stead secrets set {missing[0]}",
        )
    return rewrite(server, lambda _, text: fill(text, lookup, []))


def rewrite(server: Server, change: Callable[[str, str], str]) -> Server:
    """Pass each text of a server through a function, which is told the text's field or key."""
    update = {key: change(key, getattr(server, key)) for key in ("command", "cwd", "url")}
    return server.model_copy(
        update={
            **update,
            "args": tuple(change("args", each) for each in server.args),
            "env": {key: change(key, value) for key, value in server.env.items()},
            "headers": {key: change(key, value) for key, value in server.headers.items()},
        }
    )


def fill(text: str, lookup: Lookup, missing: list[str]) -> str:
    """Fill in one text. A variable with no value is left out, and added to `missing`."""

    def value(match: re.Match[str]) -> str:
        name = match["name"] or as_variable(match["input"])
        if name in ("/", "pathSeparator"):
            return os.sep
        found = str(Path.home()) if name == "userHome" else lookup(name)
        if not found and match["default"] is not None:
            return fill(match["default"], lookup, missing)
        if found is None:
            missing.append(name)
        return found or ""

    return REFERENCE.sub(value, text)
