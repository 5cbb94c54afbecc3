"""Runs Python that arrives on descriptor 0, in one namespace, and passes its tool calls back."""

import builtins
import datetime
import importlib
import itertools
import json
import linecache
import os
import site
import socket
import sys
import threading
import traceback
import types
from contextlib import suppress
from typing import Any

sys.path.insert(0, _HERE := os.path.dirname(__file__))  # noqa: PTH120
cells: Any = importlib.import_module("cells")
del sys.path[0], sys.modules["cells"]

MAX_MESSAGE = 24 << 20
MAX_SHOWN = 1_000_000


class CallFailed(Exception):
    """A tool call did not succeed. `status` says how it ended."""

    def __init__(self, message: str, status: str = "failed") -> None:
        super().__init__(message)
        self.status = status


class Channel:
    """One request at a time, from any thread, and only while a run lasts."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=os.dup(0))
        self._lines = self._socket.makefile("rb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._lock, self._ids, self.process = threading.Lock(), itertools.count(1), os.getpid()
        self._run: int | None = None

    def begin(self) -> Any:
        """Wait for the next request, and return its parameters."""
        request = self._receive()
        self._run = request["id"]
        return request["params"]

    def end(self, result: Any) -> None:
        """Answer the run, once any call that another thread has made is over."""
        with self._lock:
            line, self._run = encode({"id": self._run, "result": result}), None
            self._socket.sendall(line)

    def ask(self, method: str, params: Any) -> Any:
        """Make a request of Stead."""
        if os.getpid() != self.process:
            raise CallFailed("Another process cannot call tools. Use threads.", "denied")
        with self._lock:
            if self._run is None:
                raise CallFailed("Tools can be called only while the code is running.", "skipped")
            head = {"id": next(self._ids), "within": self._run, "method": method}
            self._socket.sendall(encode(head | {"params": params}))
            reply = self._receive()
        if error := reply.get("error"):
            raise CallFailed(error["message"], error.get("status", "failed"))
        return reply.get("result")

    def _receive(self) -> Any:
        message = json.loads(self._lines.readline() or "{}")
        if "id" not in message:  # Stead has gone, or has withdrawn the run.
            os._exit(0)
        return message


class Tools:
    """Call a tool as tools.read_file(path="a"), tools.git.git_log() or tools["odd name"]()."""

    def __init__(self, channel: Channel, name: str = "") -> None:
        self.__channel, self.__name = channel, name

    def __getitem__(self, name: str) -> "Tools":
        if not isinstance(name, str):
            raise TypeError("A tool's name is text. dir(tools) lists them.")
        return Tools(self.__channel, f"{self.__name}.{name}" if self.__name else name)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in dir(self) if each.isidentifier()]
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        request = {"tool": self.__name, "positional": positional, "named": named}
        return self.__channel.ask("call", request)

    def __dir__(self) -> list[str]:
        start = f"{self.__name}." if self.__name else ""
        names = self.__channel.ask("names", None)
        return [each.removeprefix(start) for each in names if each.startswith(start)]

    def __repr__(self) -> str:
        return f"<tool {self.__name}>" if self.__name else f"<tools: {', '.join(dir(self))}>"


def encode(message: Any) -> bytes:
    """Make a line of JSON."""
    text = json.dumps(message, ensure_ascii=False, allow_nan=False, default=_plain)
    if len(line := text.encode(errors="replace")) > MAX_MESSAGE:
        raise ValueError(f"A value of {len(line):,} bytes is over the limit of {MAX_MESSAGE:,}.")
    return line + b"\n"


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike) or type(value).__name__ in ("Decimal", "UUID"):
        return str(value)
    if isinstance(value, set | frozenset | range):
        return list(value)
    if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays.
        return value.tolist()
    hint = " Write it to a file, and call tools.save_file(name)." * isinstance(value, bytes)
    raise TypeError(f"A value of type {type(value).__name__} has no JSON form.{hint}")


def outcome(run: dict[str, Any], namespace: dict[str, Any]) -> dict[str, Any]:
    """Run some code, and say how it ended."""
    source, name = run["source"], run["name"]
    linecache.cache[name] = len(source), None, [f"{each}\n" for each in source.split("\n")], name
    try:
        value = cells.execute(source, name, namespace)
        if run["json"]:
            # NaN is how pandas spells a missing value. JavaScript makes it null too.
            text = json.dumps(value, default=_plain)
            return {"value": json.loads(encode(json.loads(text, parse_constant=lambda _: None)))}
        if value is None:
            return {}
        shown = value if isinstance(value, str) and value else repr(value)
        cut = f"\n[{len(shown) - MAX_SHOWN:,} more characters were not kept.]"
        return {"value": shown[:MAX_SHOWN] + cut * (len(shown) > MAX_SHOWN)}
    except SystemExit as ended:
        return {} if ended.code in (None, 0) else {"error": f"SystemExit: {ended.code}"[:20_000]}
    except BaseException as error:  # noqa: BLE001 (it is the script's own)
        return {"error": _explain(error), "kind": type(error).__name__}


def _explain(error: BaseException) -> str:
    """Format a traceback with the script's own frames, and the last of a library's."""
    pending = [report := traceback.TracebackException.from_exception(error)]
    for each in pending:
        frames = [frame for frame in each.stack if not frame.filename.startswith(_HERE)]
        each.stack[:] = [f for f in frames[:-1] if f.filename.startswith("<")] + frames[-1:]
        pending += filter(None, [each.__cause__, each.__context__, *(each.exceptions or ())])
    text = "".join(report.format()).rstrip()
    return text if len(text) <= 20_000 else f"{text[:10_000]}\n[...]\n{text[-10_000:]}"


def _help(subject: Any) -> None:
    if not isinstance(subject, Tools):
        importlib.import_module("pydoc").help(subject)
    elif name := vars(subject)["_Tools__name"]:
        sys.stdout.write(f"{vars(builtins)['tools'].describe_tool(name=name)}\n")
    else:
        sys.stdout.write(f"{subject!r}\n")


def use_libraries(folder: str, before: str | None) -> None:
    """Import from another set of packages. What is imported already stays as it is."""
    if before:
        sys.path[:] = [each for each in sys.path if not each.startswith(before)]
    if folder:
        site.addsitedir(folder)
    importlib.invalidate_caches()


def main() -> None:
    """Serve runs until Stead goes."""
    channel, libraries, streams = Channel(), None, (sys.stdout, sys.stderr)
    tools: Any = Tools(channel)
    vars(builtins).update(tools=tools, CallFailed=CallFailed, exit=sys.exit, quit=sys.exit)
    vars(builtins).update(cells.BUILTINS, help=_help, display=print)
    script = types.ModuleType("__main__")
    sys.modules.update(tools=tools, _stead_kernel=sys.modules["__main__"], __main__=script)
    os.environ["HOME"] = folder = os.path.join(os.environ["TMPDIR"], "scratch")  # noqa: PTH118
    os.mkdir(folder)  # noqa: PTH102 (importing pathlib would slow every start)
    os.chdir(folder)
    sys.path.append(folder)
    channel.begin()
    channel.end(folder)
    while True:
        run = channel.begin()
        if run["libraries"] != libraries:
            use_libraries(run["libraries"], libraries)
            libraries = run["libraries"]
        if run["json"]:
            vars(script)["args"] = run["args"]
        result = outcome(run, vars(script))
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):  # The script may have closed or replaced it.
                stream.flush()
        sys.stdout, sys.stderr = streams
        if os.getpid() != channel.process:
            os._exit(0)  # A fork of the script must not answer too.
        channel.end(result)


if __name__ == "__main__":
    main()
