"""`mcp`."""

from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_group, perform
from stead_frontends.cli.options import Exit

Name = Annotated[str, Argument(metavar="NAME", help="The server's name.")]
Effect = Literal["read", "write", "irreversible", "payment"]


def _mcp_list(context: Context) -> Exit:
    """List the servers."""
    return perform(context, "mcp.show_all")


def _mcp_import(
    context: Context,
    file: Annotated[str, Argument(metavar="FILE", help="JSON with mcpServers or servers in it.")],
) -> Exit:
    """Save the servers in another client's file. It starts none of them."""
    return perform(context, "mcp.import_file", file)


def _mcp_test(context: Context, name: Name) -> Exit:
    """Connect to a server and list its tools."""
    return perform(context, "mcp.test", name)


def _mcp_accept(
    context: Context,
    name: Name,
    effect: Annotated[
        Effect,
        Option(
            "--effect", metavar="EFFECT", help="read or write run; irreversible or payment ask."
        ),
    ],
    tools: Annotated[
        list[str] | None, Argument(metavar="TOOL", help="The default is all that it has now.")
    ] = None,
) -> Exit:
    """Rate what tools do. Until then they ask every time."""
    return perform(context, "mcp.accept", name, tools or [], effect)


def _mcp_login(
    context: Context,
    name: Name,
    scope: Annotated[
        list[str] | None, Option("--scope", metavar="SCOPE", help="One more. May be repeated.")
    ] = None,
) -> Exit:
    """Log in to a server with OAuth."""
    return perform(context, "mcp.login", name, scope or [])


def _mcp_remove(context: Context, name: Name) -> Exit:
    """Forget a server, with its ratings and its secrets."""
    return perform(context, "mcp.remove", name)


def register(app: Typer) -> None:
    """Add the commands."""
    commands = _mcp_list, _mcp_import, _mcp_test, _mcp_accept, _mcp_login, _mcp_remove
    add_group(app, "mcp", "Give the agent the tools of MCP servers.", *commands)
