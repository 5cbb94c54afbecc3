"""A server on the SDK, which speaks the 2026 protocol. Run as a program, it uses stdio."""

from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.types import ElicitRequest, ElicitRequestURLParams, InputRequiredResult
from pydantic import BaseModel


class Party(BaseModel):
    guests: int


def party(place: str) -> Elicit[Party]:
    return Elicit(f"How many for {place}?", Party)


def build():
    server = MCPServer("modern", log_level="CRITICAL")

    @server.tool()
    def book(place: str, size: Annotated[ElicitationResult[Party], Resolve(party)]) -> str:
        return f"{place} for {size.data.guests}" if size.action == "accept" else size.action

    @server.tool()
    def connect(context: Context) -> str | InputRequiredResult:
        if context.input_responses:
            return context.input_responses["page"].action
        page = ElicitRequestURLParams(message="Connect it.", url="http://127.0.0.1/page")
        return InputRequiredResult(input_requests={"page": ElicitRequest(params=page)})

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "new", name="sprout")
        await context.notify_tools_changed()
        return "grown"

    @server.tool()
    def header(context: Context) -> str:
        return context.headers.get("authorization", "none")

    return server


if __name__ == "__main__":
    build().run()
