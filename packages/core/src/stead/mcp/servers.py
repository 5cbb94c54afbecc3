"""One server, and how an entry of `mcpServers` spells it."""

import hashlib
import json
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationError

from stead_sdk import InvalidInput
from stead_sdk.data import Data, Json, explain

PLUGIN = "mcp"
MAX_SERVERS = 64
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")

_Text = Annotated[str, Field(max_length=65_536, pattern=r"^[^\x00]*$")]
_Variable = Annotated[str, Field(pattern=r"^[^=\x00]{1,256}$")]
_Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}$")]

_URL_KEYS = ("url", "serverUrl", "httpUrl")
_KEYS = {"command", "args", "env", "cwd", "headers", "timeout", *_URL_KEYS}
_KEYS |= {"type", "transport", "transportType", "disabled", "enabled"}
_PROSE = {"name", "description", "comment", "_comment", "version", "gallery"}
_TRANSPORTS = {"stdio": "stdio", "local": "stdio", "sse": "sse"}
_TRANSPORTS |= dict.fromkeys(("http", "streamablehttp", "remote"), "http")


class Server(Data):
    """How to reach a server. Its texts may hold `${VARIABLES}`, which are filled in at a start."""

    transport: Literal["stdio", "http", "sse"]
    command: _Text = ""
    args: tuple[_Text, ...] = Field(default=(), max_length=200)
    env: dict[_Variable, _Text] = Field(default={}, max_length=100, repr=False)
    cwd: _Text = ""
    url: _Text = ""
    headers: dict[_Header, _Text] = Field(default={}, max_length=100, repr=False)
    timeout: float = Field(default=120, gt=0, le=86_400)
    """Seconds for one call, without the time that it waits for a person."""
    disabled: bool = False

    @property
    def identity(self) -> str:
        """It changes when another program or address would answer."""
        return digest([self.command, self.args, self.cwd, self.url])


def digest(value: Any) -> str:
    """Fingerprint a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def check_server_name(name: object) -> str:
    """Accept a name that can stand before the dot in a tool's name."""
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise invalid(f"{name!r:.80} is not a name of up to 64 letters, digits, - and _.")
    return name


def read_entry(name: str, entry: object, base: Path) -> Server:
    """Read an entry in any client's dialect. Its relative paths start at `base`."""
    if not isinstance(entry, Mapping):
        raise invalid(f"The server {name} is not an object with a command or a url.")
    given = {key: value for key, value in entry.items() if value not in (None, "", [], {})}
    urls = [given[key] for key in _URL_KEYS if key in given]
    if ("command" in given) + len(urls) != 1:
        raise invalid(f"The server {name} must have either a command or a url, and only one.")
    fields = _remote(name, given, urls[0]) if urls else _local(name, given)
    fields["disabled"] = given.get("disabled", given.get("enabled") is False)
    if (timeout := given.get("timeout")) is not None:
        # Some clients count in milliseconds.
        large = isinstance(timeout, int | float) and timeout >= 1000
        fields["timeout"] = timeout / 1000 if large else timeout
    try:
        server = Server.model_validate(fields)
    except ValidationError as error:
        raise invalid(f"The server {name} is not valid: {explain(error)}.") from None
    return _anchored(server, base)


def ignored_keys(entry: Mapping[str, Any]) -> list[str]:
    """Name what an entry sets that has no meaning here, such as another client's approvals."""
    return [key for key, value in entry.items() if value and key not in _KEYS | _PROSE]


def check_url(name: str, url: str) -> str:
    """Accept a server's address, and return its host. An error does not quote it."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise invalid(f"The url of {name} is not an http:// or https:// address.")


def invalid(message: str, next_step: str | None = None) -> InvalidInput:
    """Make the error for a server that cannot be used as it is given."""
    return InvalidInput(message, code="invalid_server", next_step=next_step)


def _local(name: str, given: Json) -> Json:
    if _transport(name, given) not in (None, "stdio"):
        raise invalid(f"The server {name} has a command, so its type must be stdio.")
    command, args = given["command"], given.get("args", [])
    if not isinstance(args, list | tuple):
        raise invalid(f'The args of {name} must be a list, such as ["-y", "package"].')
    words = command if isinstance(command, list | tuple) else _split(name, command)
    command, *args = map(_word, [*words, *args])
    fields = {"command": command, "args": args, "cwd": _word(given.get("cwd", ""))}
    return {"transport": "stdio", "env": _words(given.get("env", {})), **fields}


def _split(name: str, command: object) -> Sequence[object]:
    """Some clients take a whole command line. But a program's path may have spaces too."""
    if not isinstance(command, str):
        return [command]
    first, _, rest = command.strip().partition(" ")
    a_path = re.match(r"""[^"']*[/\\$]""", first) and not re.match(r"-\S", rest)
    if a_path or not rest:
        return [command.strip()]
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return [*words]
    except ValueError:
        raise invalid(f"The command of {name} has a quote that is not closed.") from None


def _remote(name: str, given: Json, url: object) -> Json:
    if (transport := _transport(name, given)) == "stdio":
        raise invalid(f"The server {name} has a url, so its type must be http or sse.")
    if not isinstance(url, str):
        raise invalid(f"The url of {name} is not text.")
    if "${" not in (url := url.strip()):
        check_url(name, url)
    guess = "sse" if url.partition("?")[0].rstrip("/").endswith("/sse") else "http"
    headers = _words(given.get("headers", {}))
    return {"transport": transport or guess, "url": url, "headers": headers}


def _transport(name: str, given: Json) -> str | None:
    word = given.get("type", given.get("transport", given.get("transportType")))
    if word is None:
        return None
    if found := _TRANSPORTS.get(re.sub(r"[-_ ]", "", str(word).lower())):
        return found
    raise invalid(f"The type of {name} is {word!r:.40}, and not stdio, http or sse.")


def _word(value: object) -> object:
    """People leave the quotes off a port or a switch."""
    if isinstance(value, Path):
        return str(value)
    return json.dumps(value) if isinstance(value, bool | int | float) else value


def _words(values: object) -> object:
    if not isinstance(values, Mapping):
        return values
    return {key: _word(value) for key, value in values.items() if value is not None}


def _anchored(server: Server, base: Path) -> Server:
    """Fix the folder of a server that names a relative path, so that it starts alike anywhere."""
    if server.transport != "stdio" or server.cwd.startswith(("$", "~")):
        return server
    if server.cwd or any(_is_in(base, word) for word in (server.command, *server.args)):
        return server.model_copy(update={"cwd": str(base / server.cwd)})
    return server


def _is_in(base: Path, word: str) -> bool:
    path = word.rpartition("=")[2]
    try:
        like_a_path = re.search(r"[./\\]", path) and not Path(path).is_absolute()
        return bool(like_a_path) and (base / path).exists()
    except OSError:
        return False
