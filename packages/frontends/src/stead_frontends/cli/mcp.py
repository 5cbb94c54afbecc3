"""`mcp`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.text import Text

from stead.mcp import SavedServers
from stead.mcp.malware import Finding
from stead.mcp.reports import Imported, ServerInfo, ToolInfo
from stead_frontends.cli.opening import open_runtime, resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, count, line, quoted
from stead_sdk.effects import Effect

_STYLES = {"added": "green", "replaced": "green", "kept": "yellow", "refused": "red"}


def show_all(screen: Screen) -> Exit:
    """List the servers."""
    with _saved(screen) as saved:
        servers = saved.list()
    rows = [[(s.name, "cyan"), (_state(s), ""), (_target(s), "dim")] for s in servers]
    hint = f"There are no MCP servers. Add some with: {screen.command('mcp', 'import', 'FILE')}"
    screen.result(servers, columns(rows, screen.width()) or [line(hint)])
    return Exit.DONE


def import_file(screen: Screen, file: str) -> Exit:
    """Save a file's servers. Only taking the place of another is asked about."""
    with _saved(screen) as saved:
        results = saved.import_file_sync(path := resolved(file), replace=screen.options.yes)
        kept = [each.name for each in results if each.status == "kept"]
        if kept and screen.interactive and screen.confirm(f"Replace {', '.join(kept)}?"):
            again = saved.import_file_sync(path, replace=True)
            results = [b if a.status == "kept" else a for a, b in zip(results, again, strict=True)]
    lines = [each for result in results for each in _imported(screen, result)]
    if any(each.secrets for each in results):
        lines.append(line((f"{path.name} is unchanged, and still holds those secrets.", "dim")))
    if new := [each.name for each in results if each.status in ("added", "replaced")]:
        lines.append(line(("A local server runs unconfined, with all your rights.", "dim")))
        lines.append(line(f"Nothing was started. Next: {screen.command('mcp', 'test', new[0])}"))
    screen.result(results, lines)
    return Exit.FAILED if any(e.status in ("kept", "refused") for e in results) else Exit.DONE


def test(screen: Screen, name: str) -> Exit:
    """Connect to one."""
    with _saved(screen) as saved:
        found = saved.test_sync(name)
    lines = [line(f"{name} speaks MCP {found.protocol} and has {count(len(found.tools), 'tool')}.")]
    lines += _tools(screen, found.tools)
    lines += [line((f"Left out: {brief(each)}", "yellow")) for each in found.left_out]
    if found.malware:
        lines.append(_malware(found.malware))
    if not all(each.rated for each in found.tools):
        command = screen.command("mcp", "accept", name, "TOOL...", "--effect", "read")
        lines.append(line(f"An unrated tool asks every time. To rate some: {command}"))
    screen.result(found, lines)
    return Exit.DONE


def accept(screen: Screen, name: str, tools: list[str], effect: Effect) -> Exit:
    """Rate tools."""
    with _saved(screen) as saved:
        rated = saved.accept_sync(name, tools, effect=effect)
    done = line(f"Rated {count(len(rated), 'tool')} of {name} as {effect}.")
    raised = [line(f"{e.name} counts as {e.effect}. {e.reason}") for e in rated if e.reason]
    screen.result(rated, [done, *raised])
    return Exit.DONE


def login(screen: Screen, name: str, scopes: list[str]) -> Exit:
    """Log in to one."""

    def show(url: str) -> None:
        screen.tell(line("Within five minutes, open this in a browser on this machine:"), line(url))

    with _saved(screen) as saved:
        saved.login_sync(name, show, scopes=scopes)
    done = line(f"Logged in to {name}. Next: {screen.command('mcp', 'test', name)}")
    screen.result({"name": name, "logged_in": True}, [done])
    return Exit.DONE


def remove(screen: Screen, name: str) -> Exit:
    """Forget one."""
    with _saved(screen) as saved:
        removed = saved.remove(name)
    screen.result(removed, [line(f"Removed {name}.")])
    return Exit.DONE


@contextmanager
def _saved(screen: Screen) -> Iterator[SavedServers]:
    with open_runtime(screen.options) as runtime:
        yield SavedServers(runtime)


def _imported(screen: Screen, result: Imported) -> Iterator[Text]:
    yield line((result.name, "cyan"), ": ", (result.status, _STYLES.get(result.status, "")))
    notes = [brief(each, 600) for each in result.notes]
    if result.status == "kept":
        notes.append("Add --yes to replace it.")
    if result.secrets:
        notes.append(f"Moved to the profile's secrets: {', '.join(result.secrets)}")
    notes += [f"It needs: {screen.command('secrets', 'set', each)}" for each in result.unset]
    yield from (line(f"  {each}") for each in notes)
    if result.malware and result.status != "refused":
        yield Text("  ") + _malware(result.malware)


def _malware(found: Finding) -> Text:
    style = "dim" if found.status == "none found" else "yellow"
    return line((f"Malware look-up: {found.status}. {found.detail}", style))


def _state(server: ServerInfo) -> str:
    notes = ["not tested"]
    if server.disabled:
        notes = ["disabled"]
    elif server.unset:
        notes = [f"needs {server.unset[0]}"]
    elif server.tools is not None:
        notes = [count(server.tools, "tool"), f"{server.rated:,} rated"]
    if server.malware and server.malware.status != "none found":
        notes.append("MALWARE" if server.malware.status == "malware" else "malware not checked")
    return ", ".join(notes)


def _target(server: ServerInfo) -> str:
    return brief(server.url or quoted([server.command or "", *server.args]))


def _tools(screen: Screen, tools: Sequence[ToolInfo]) -> list[Text]:
    rows = [
        [
            (f"  {each.name}", "cyan"),
            (each.effect, "") if each.rated else ("unrated", "yellow"),
            (brief(each.description, 100), "dim"),
        ]
        for each in tools
    ]
    return columns(rows, screen.width())
