"""`deps`."""

from collections.abc import Callable, Iterator

from rich.text import Text

from stead.dependencies import Dependencies, Package
from stead_frontends.cli.opening import open_runtime
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import count, line


def show_all(screen: Screen, npm: bool) -> Exit:
    """List the packages."""
    with open_runtime(screen.options) as runtime:
        packages = Dependencies(runtime, npm=npm).list()
    rows = [[(each.name, "cyan"), (each.version, ""), (_why(each), "dim")] for each in packages]
    command = screen.command("deps", "install", *["--npm"] * npm, "NAME")
    hint = line(f"There are no {_kind(npm)}s. Add one with: {command}")
    screen.result(packages, columns(rows) or [hint])
    return Exit.DONE


def install(screen: Screen, packages: list[str], npm: bool) -> Exit:
    """Add some."""
    return _change(screen, npm, lambda dependencies: dependencies.install(packages))


def remove(screen: Screen, names: list[str], npm: bool) -> Exit:
    """Take some out."""
    return _change(screen, npm, lambda dependencies: dependencies.remove(names))


def _change(screen: Screen, npm: bool, change: Callable[[Dependencies], list[Package]]) -> Exit:
    with open_runtime(screen.options) as runtime:
        before = (dependencies := Dependencies(runtime, npm=npm)).list()
        if screen.live:
            screen.note("Building the new set…")
        after = change(dependencies)
    total = line(f"The profile has {count(len(after), _kind(npm))}.")
    screen.result(after, [*_differences(before, after), total])
    return Exit.DONE


def _differences(before: list[Package], after: list[Package]) -> Iterator[Text]:
    old, new = ({(each.name, each.version) for each in side} for side in (before, after))
    for name, version in sorted(old ^ new, key=lambda each: (each[0], each in new)):
        sign = ("+ ", "green") if (name, version) in new else ("- ", "red")
        yield line(sign, f"{name} {version}")


def _why(package: Package) -> str:
    return f"asked for as {package.requested}" if package.requested else "needed by another"


def _kind(npm: bool) -> str:
    return "npm package" if npm else "Python package"
