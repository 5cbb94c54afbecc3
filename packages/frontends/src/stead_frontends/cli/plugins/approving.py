"""The commands that may need the user's approval: `install`, `update`, `rollback` and `set`."""

from collections.abc import Sequence
from typing import Any

import attrs
from rich.text import Text

from stead.installing import InstalledPlugins, PluginInfo, Proposal
from stead_frontends.cli.options import Exit
from stead_frontends.cli.plugins import cards
from stead_frontends.cli.plugins.access import managing, pairs
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import line


@attrs.define
class _Question:
    """Shows a proposal and asks, and remembers whether it came to that."""

    _screen: Screen
    _words: str
    asked: bool = False

    def __call__(self, proposal: Proposal) -> bool:
        screen, self.asked = self._screen, True
        screen.tell(*cards.proposal(proposal, screen.width()), Text())
        if screen.interactive:
            screen.forget_typing()
        return screen.confirm(self._words.format(proposal.name))


def install(
    screen: Screen, source: str, where: dict[str, Any], given: Sequence[str], accept: bool
) -> Exit:
    """Install one."""
    question, settings = _Question(screen, "Install {}?"), pairs(given)
    with managing(screen) as plugins:
        _announce(screen)
        info = plugins.install(source, approve=question, settings=settings, accept=accept, **where)
        return _conclude(screen, plugins, info, "Installed" if question.asked else None)


def update(screen: Screen, name: str, ref: str | None, given: Sequence[str], accept: bool) -> Exit:
    """Fetch one again."""
    question, settings = _Question(screen, "Update {}?"), pairs(given)
    with managing(screen) as plugins:
        _announce(screen)
        info = plugins.update(name, approve=question, ref=ref, settings=settings, accept=accept)
        return _conclude(screen, plugins, info, "Updated to" if question.asked else None)


def rollback(screen: Screen, name: str) -> Exit:
    """Go back a version."""
    with managing(screen) as plugins:
        info = plugins.rollback(name, approve=_Question(screen, "Roll {} back to this?"))
    done = line(f"Rolled back to {info.name} {info.version}.")
    screen.result(info, [done, *cards.follow_up(screen, info), cards.reload_note(screen)])
    return Exit.DONE


def change(screen: Screen, name: str, given: Sequence[str]) -> Exit:
    """Change settings."""
    question, settings = _Question(screen, "Change what {} may do?"), pairs(given)
    with managing(screen) as plugins:
        info = plugins.set(name, settings, approve=question)
        info = _offer_effects(screen, plugins, info) if question.asked else info
    done = line(f"Set {', '.join(settings)} for {info.name}, from the next start of Stead.")
    more = [*cards.follow_up(screen, info), cards.reload_note(screen)] if question.asked else []
    screen.result(info, [done, *more])
    return Exit.DONE


def _announce(screen: Screen) -> None:
    if screen.live:
        screen.note("Copying and scanning it, and fetching any dependencies. None of it runs yet.")


def _conclude(screen: Screen, plugins: InstalledPlugins, info: PluginInfo, did: str | None) -> Exit:
    named = f"{info.name} {info.version}"
    if did is None:
        screen.result(info, [line(f"{named} is up to date."), *cards.follow_up(screen, info)])
        return Exit.DONE
    done = [line(f"{did} {named}.")]
    if screen.live:  # Before the second question, which may be left unanswered.
        screen.tell(done.pop())
    info = _offer_effects(screen, plugins, info)
    screen.result(info, [*done, *cards.follow_up(screen, info), cards.reload_note(screen)])
    return Exit.DONE


def _offer_effects(screen: Screen, plugins: InstalledPlugins, info: PluginInfo) -> PluginInfo:
    """The second question, which `--yes` does not answer."""
    if not (info.unaccepted and screen.interactive) or screen.options.yes:
        return info
    screen.tell(Text(), line("Every call of these asks you, until you accept its effect:"))
    screen.tell(*cards.effects(info, info.unaccepted, screen.width()))
    screen.forget_typing()
    if not screen.confirm("Take the author's word, and let reads and writes run unasked?"):
        return info
    return plugins.accept(info.name, digest=info.digest)
