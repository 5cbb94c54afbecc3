"""The worker's life: set the plugin up, serve Stead's calls, and close it."""

import asyncio
import os
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue

from stead_sdk._worker.calls import Calls, invoke, storable
from stead_sdk._worker.channel import Channel
from stead_sdk._worker.host import RemoteHost, serving
from stead_sdk.additions import invalid
from stead_sdk.data import Json
from stead_sdk.errors import SteadError, ToolError
from stead_sdk.plugin import Plugin

THREADS = 32


def main() -> None:
    """Stead's first request is `setup`. It runs on the main thread with no loop, as imports may."""
    inbox: SimpleQueue[Json] = SimpleQueue()
    channel = Channel(inbox.put)
    request = inbox.get()
    given = request["params"]
    folder = Path(given["folder"]).absolute()
    host = RemoteHost(
        name=given["name"], folder=folder, settings=given["settings"], channel=channel
    )
    try:
        plugin = _load(given["entry"], host.name)
        plugin.setup(host)
        channel.send(id=request["id"], result=host.describe().model_dump(mode="json"))
    except BaseException as error:  # noqa: BLE001 (Stead reports it)
        channel.send(id=request["id"], error=_told(error) | {"trace": _trace(error)})
        os._exit(1)
    asyncio.run(_serve(plugin, host, inbox))


def _load(entry: str, name: str) -> Plugin:
    module, _, attribute = entry.partition(":")
    kind = getattr(import_module(module), attribute, None)
    if not (isinstance(kind, type) and issubclass(kind, Plugin)):
        raise invalid(f"{entry} is not a subclass of Plugin.", "Correct the entry point.")
    plugin = kind()
    if getattr(plugin, "name", None) != name:
        raise invalid(
            f"{entry} is named {getattr(plugin, 'name', None)!r}, and its entry point {name!r}.",
            "Give them the same name.",
        )
    return plugin


async def _serve(plugin: Plugin, host: RemoteHost, inbox: SimpleQueue[Json]) -> None:
    loop, listener = asyncio.get_running_loop(), ThreadPoolExecutor(1)
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    tasks: dict[int, asyncio.Task[None]] = {}
    while True:
        message = await loop.run_in_executor(listener, inbox.get)
        tasks = {number: task for number, task in tasks.items() if not task.done()}
        if "cancel" not in message:
            tasks[message["id"]] = asyncio.create_task(_answer(plugin, host, message))
            await asyncio.sleep(0)  # A task that is cancelled before it starts would not reply.
        elif task := tasks.get(message["cancel"]):
            task.cancel()


async def _answer(plugin: Plugin, host: RemoteHost, request: Json) -> None:
    number, method, params = request["id"], request["method"], request["params"]
    serving.set(number)
    if params.pop("connected", False):
        host.connected.add(number)
    try:
        work = invoke(plugin.close) if method == "close" else getattr(Calls(host), method)(**params)
        host.channel.send(id=number, result=await work)
    except BaseException as error:  # noqa: BLE001 (Stead reports it)
        host.channel.send(id=number, error=_told(error))
    finally:
        host.connected.discard(number)


def _told(error: BaseException) -> Json:
    try:
        words = error.message if isinstance(error, SteadError) else str(error)
    except Exception:  # noqa: BLE001 (its own __str__ is broken)
        words = ""
    told = {"type": type(error).__name__, "message": storable(str(words))[:16_000]}
    if not isinstance(error, SteadError):
        places = [f"{Path(each.filename).name}:{each.lineno}" for each in _frames(error)[-1:]]
        return told | {"place": storable("".join(places))}
    harmless = isinstance(error, ToolError)
    return told | {"code": error.code, "next_step": error.next_step, "harmless": harmless}


def _trace(error: BaseException) -> str:
    return storable("".join(traceback.format_list(_frames(error)[-3:])))[-2000:]


def _frames(error: BaseException) -> list[traceback.FrameSummary]:
    ours = (str(Path(__file__).parents[1]), str(Path(os.__file__).parent), "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    return [each for each in frames if not each.filename.startswith(ours)]
