"""`list`, `show`, `accept`, `enable`, `disable` and `remove`."""

from collections.abc import Sequence

from stead.installing import PluginInfo
from stead_frontends.cli.faults import declined
from stead_frontends.cli.options import Exit
from stead_frontends.cli.plugins import cards
from stead_frontends.cli.plugins.access import managing
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, line


def show_all(screen: Screen) -> Exit:
    """List the plugins."""
    with managing(screen) as plugins:
        found = plugins.list()
    rows = [
        [
            (each.name, "cyan"),
            (brief(each.version, 24), ""),
            cards.state(each),
            (_about(each), "dim"),
        ]
        for each in found
    ]
    command = screen.command("plugins", "install", "SOURCE")
    lines = columns(rows, screen.width()) or [
        line(f"There are no plugins. Add one with: {command}")
    ]
    for problem in (each.problem for each in found if each.enabled and each.problem):
        lines.append(line((brief(problem.message, 400), "red"), " ", problem.next_step))
    screen.result(found, lines)
    return Exit.DONE


def show(screen: Screen, name: str) -> Exit:
    """Describe one."""
    with managing(screen) as plugins:
        info = plugins.get(name)
    screen.result(info, [*cards.plugin(info, screen.width()), *cards.follow_up(screen, info)])
    return Exit.DONE


def accept(screen: Screen, name: str, tools: Sequence[str] | None, revoke: bool) -> Exit:
    """Accept some tools' effects, or take that back."""
    with managing(screen) as plugins:
        info = plugins.revoke(name, tools) if revoke else plugins.accept(name, tools)
    lines = [*cards.effects(info, info.accepted, screen.width())]
    said = f"Accepted for {info.name}:" if lines else f"No tool of {info.name} is accepted."
    screen.result(info, [line(said), *lines, *cards.follow_up(screen, info)])
    return Exit.DONE


def enable(screen: Screen, name: str) -> Exit:
    """Turn one on. A package is not confined, so that asks."""
    with managing(screen) as plugins:
        info = plugins.get(name)
        if info.kind == "package" and (info.problem or not info.enabled):
            screen.tell(*cards.plugin(info, screen.width()))
            if not screen.confirm(f"Let {info.name} run unconfined, in Stead's own process?"):
                raise declined("It was not enabled.")
        info = plugins.enable(name)
    where = " It runs unconfined, in Stead's own process." * (info.kind == "package")
    screen.result(info, [line(f"Enabled {info.name}.{where}"), cards.reload_note(screen)])
    return Exit.DONE


def disable(screen: Screen, name: str) -> Exit:
    """Turn one off."""
    with managing(screen) as plugins:
        info = plugins.disable(name)
    screen.result(info, [line(f"Disabled {info.name}."), cards.reload_note(screen)])
    return Exit.DONE


def remove(screen: Screen, name: str, purge: bool) -> Exit:
    """Remove one. Only the erasure of its data cannot be made good, so only that asks."""
    if purge and not screen.confirm(f"Erase all that {brief(name)} has stored, for good?"):
        raise declined("Nothing was removed.")
    with managing(screen) as plugins:
        plugins.remove(name, purge=purge)
    command = screen.command("plugins", "remove", name, "--purge")
    said = " and its data." if purge else f". Its data is kept, until: {command}"
    screen.result(
        {"name": name, "purged": purge}, [line(f"Removed {name}{said}"), cards.reload_note(screen)]
    )
    return Exit.DONE


def _about(info: PluginInfo) -> str:
    if info.kind == "package":
        return brief(f"(in process) from the package {info.source}")
    return brief(f"{'(editable) ' * (info.kind == 'editable')}{info.description or info.source}")
