"""`new`, `check` and `test`."""

import sys
from collections.abc import Sequence

from stead.scaffolding import new_plugin
from stead_frontends.cli.options import Exit
from stead_frontends.cli.plugins import cards
from stead_frontends.cli.plugins.access import managing, pairs
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import line

NO_TESTS = 5
"""The exit code of pytest when it found none."""


def new(screen: Screen, name: str, folder: str | None) -> Exit:
    """Write a plugin."""
    made, place = new_plugin(name, folder), folder or name
    steps = ("test",), ("check",), ("install", "--editable")
    lines = [line("  ", (screen.command("plugins", *step, name=place), "cyan")) for step in steps]
    screen.result({"name": name, "folder": str(made)}, [line(f"Wrote {made}. Next:"), *lines])
    return Exit.DONE


def check(screen: Screen, folder: str, given: Sequence[str]) -> Exit:
    """Show what a user would be asked, once the plugin has proved that it starts."""
    settings = pairs(given)
    with managing(screen) as plugins:
        found = plugins.check(folder, settings=settings)
    lines = [*cards.proposal(found, screen.width())]
    needed = [name for name, each in found.manifest.settings.items() if each.default is None]
    if guessed := [name for name in needed if name not in settings]:
        lines.append(line((f"A stand-in was used for {', '.join(guessed)}. See --set.", "dim")))
    passed = line(("Passed: ", "bold green"), "it starts confined, and adds only what it declares.")
    screen.result(found, [*lines, passed])
    return Exit.DONE


def test(screen: Screen, folder: str, more: Sequence[str]) -> Exit:
    """Run pytest. Its report is the result, unless that is JSON."""
    if folder.startswith("-"):  # The first of pytest's own arguments, with no folder before it.
        folder, more = ".", [folder, *more]
    with managing(screen) as plugins:
        code = plugins.test(
            folder, more, output=sys.stderr if screen.options.json else screen.out.file
        )
    hint = [line("No tests were found. Put them in tests/, in files named test_*.py.")]
    screen.result({"passed": code == 0, "exit_code": code}, hint if code == NO_TESTS else [])
    return Exit.FAILED if code else Exit.DONE
