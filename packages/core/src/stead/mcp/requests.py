"""Sending one request to a server. Nothing here is ever sent twice."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from stead.mcp import contents
from stead.mcp.link import Link
from stead.mcp.listing import MAX_TOOLS, Definition
from stead_sdk import FailedResult, SteadError, ToolContext, ToolError
from stead_sdk.data import Json

if TYPE_CHECKING:
    from stead.mcp.connection import Connection

_URL_REQUIRED = -32042


async def invoke(link: Link, tool: Definition, arguments: Json, context: ToolContext) -> Any:
    """Call a tool, read a resource or get a prompt, if it is still as the gate saw it."""
    connection = await _connect(link)
    current = link.listing.find(tool.name) if link.listing else None
    if current is None or current.version != tool.version:
        how = "has changed" if current else "no longer offers"
        raise ToolError(
            f"The MCP server {link.name} {how} {tool.name}, so the call was not made. "
            "Search for the tool again.",
            code="tool_changed",
        )
    return await _send(link, connection, context, lambda: _ask(connection, tool, arguments))


async def enumerate_items(link: Link, field: str, context: ToolContext) -> Any:
    """List the `resources`, `resource_templates` or `prompts`."""
    connection = await _connect(link)

    async def work() -> Any:
        items = await connection.every(getattr(connection.client, f"list_{field}"), field)
        found = {field: contents.of_list(items[:MAX_TOOLS])}
        return found | {"incomplete": True} if len(items) > MAX_TOOLS else found

    return await _send(link, connection, context, work)


async def survey(link: Link) -> Json:
    """Ask a server for its tools again."""
    await _connect(link, fresh=True)
    listing = link.listing
    assert listing is not None
    names = [f"{link.name}.{each.name}" for each in listing.definitions]
    found = {"instructions": listing.instructions, "tools": names, "left_out": listing.left_out}
    return {key: value for key, value in found.items() if value or key == "tools"}


async def _connect(link: Link, *, fresh: bool = False) -> "Connection":
    try:
        return await link.connect(fresh=fresh)
    except SteadError as error:
        text = f"{error.message}\nThe call was not made. {error.next_step}"
        raise ToolError(text, code=error.code, next_step=error.next_step) from None


async def _ask(connection: "Connection", tool: Definition, arguments: Json) -> Any:
    from stead.mcp.connection import wire

    client = connection.client
    match tool.verb:
        case "call":
            return contents.of_call(wire(await client.call_tool(tool.remote, arguments)))
        case "read":
            return contents.of_resource(wire(await client.read_resource(arguments["uri"])))
        case "prompt":
            found = await client.get_prompt(arguments["name"], arguments.get("arguments"))
            return contents.of_prompt(wire(found))


async def _send(
    link: Link, connection: "Connection", context: ToolContext, work: Callable[[], Awaitable[Any]]
) -> Any:
    from mcp import MCPError

    from stead.mcp.faults import settle

    connection.evidence.serves(context)
    try:
        with connection.calls.timed(context, link.server.timeout) as call:
            try:
                return await work()
            except MCPError as error:
                if error.code != _URL_REQUIRED:
                    raise
                return await _visit_first(connection, error.data)
    except Exception as error:  # noqa: BLE001 (whatever it is, the request may have arrived)
        connection.changed = True
        return settle(link.name, error, call, connection.evidence, link.grounds.redactor)


async def _visit_first(connection: "Connection", data: Json) -> FailedResult:
    opening = f"The MCP server {connection.name} needs the user to visit a page first"
    for request in data["elicitations"][:5]:
        if (await connection.calls.answer(request | {"mode": "url"}))["action"] != "accept":
            return FailedResult(text=f"{opening}, and they did not.")
    return FailedResult(text=f"{opening}. They now have, so call it again.")
