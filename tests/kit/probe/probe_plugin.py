"""A plugin that reports what its host does."""

from datetime import date

from stead_sdk import (
    CallFailed,
    FailedResult,
    Footprint,
    Happening,
    Plugin,
    Polled,
    Question,
    SteadError,
    ToolContext,
    ToolError,
    tool,
)


def shapes(day: date, count: int = 1):
    return {"weekday": day.isoweekday(), "day": day, "pair": (count, {count}), 7: float("inf")}


def stumble(how: str):
    if how == "midway":
        return FailedResult(text="Half done.")
    raise ToolError("Not today.") if how == "cleanly" else KeyError(how)


def relay(context: ToolContext, name: str, arguments: dict):
    try:
        return context.call_sync(name, arguments)
    except CallFailed as error:
        return error.status
    except SteadError as error:
        return error.code


async def consult(context: ToolContext):
    return await context.ask([Question(text="Which?")])


def judge(room: str):
    if room == "roof":
        raise ToolError("Not the roof.")
    return Footprint(effect="irreversible" if room == "hall" else None)


def book(context: ToolContext, room: str):
    return {"effect": context.effect, "nights": (1, 2)}


def ticks(cursor):
    seen = [Happening(id=each, data={"at": date(2020, 1, n)}) for n, each in enumerate("aba", 1)]
    return Polled() if cursor else Polled(happenings=seen, cursor="3")


class Probe(Plugin):
    name = "probe"

    def setup(self, host):
        def keep(key: str, revision: int, size: int = 0):
            data = {"on": date(2020, 1, 2)} | ({"bulk": "x" * size} if size else {})
            try:
                host.write_record("thing", key, data, revision=revision)
            except SteadError as error:
                return [
                    type(error).__name__,
                    error.code,
                    error.message.partition("probe.thing ")[2],
                ]
            return host.read_record("thing", key).model_dump(exclude={"time"})

        async def post(url: str, title: str = "Tea"):
            try:
                response = await host.fetch(
                    url, method="post", headers={"Title": title}, json={"é": 1}
                )
            except ToolError as error:
                return error.code
            return [response.url, response.status, response.text]

        def look_ahead(url: str):
            host.fetch_sync(url)
            return Footprint()

        def peek(name: str):
            try:
                return [len(host.secret(name) or ""), host.settings["level"], host.folder.is_dir()]
            except ToolError as error:
                return error.code

        for function in (stumble, keep, post, relay, consult):
            host.add_tool(function)
        host.add_tool(tool(shapes, effect="read"))
        host.add_tool(tool(post, name="post_reading", effect="read"))
        host.add_tool(tool(post, name="post_early", footprint=look_ahead))
        host.add_tool(tool(peek, effect="read"))
        host.add_tool(tool(stumble, name="launch", effect="irreversible"))
        host.add_tool(tool(relay, name="relay_reading", effect="read"))
        host.add_tool(tool(book, footprint=judge, undo=lambda room, result: [room, result]))
        host.add_trigger("ticks", ticks)
