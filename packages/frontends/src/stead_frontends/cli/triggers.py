"""`triggers`."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from stead import Config, Runtime
from stead_frontends.cli.daemon import warn_if_no_daemon
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import line
from stead_frontends.cli.workflows import opened
from stead_studio.workflows import Workflows
from stead_studio.workflows.triggers import TriggerEvent, TriggerStatus

Name = str | None
STYLES = {
    **dict.fromkeys(("active", "started"), "green"),
    **dict.fromkeys(("failing", "stopped", "rejected"), "red"),
    **dict.fromkeys(("unavailable", "paused", "limited", "missed"), "yellow"),
}
IDLE = ("disabled", "paused", "finished")


def show_all(screen: Screen, workflow: Name, owner: Name) -> Exit:
    """List the triggers."""
    with opened(screen) as (runtime, workflows):
        found = workflows.triggers.list(workflow, owner=owner)
        hint = line("There are no triggers. A workflow takes them in its `triggers:` list.")
        screen.result(found, [*_table(screen, found), *_troubles(screen, found)] or [hint])
        _warn_if_unserved(screen, runtime, found)
    return Exit.DONE


def events(screen: Screen, workflow: str, trigger: Name, options: dict[str, Any]) -> Exit:
    """List one's events."""
    with opened(screen, tools=False) as (_, workflows):
        found = workflows.triggers.events(workflow, trigger, **options)
    rows = [*map(_event_row, found)]
    screen.result(found, columns(rows) or [line("There are no such events.")])
    return Exit.DONE


def pause(screen: Screen, workflow: str, trigger: Name, owner: Name) -> Exit:
    """Pause one."""
    with opened(screen, tools=False) as (_, workflows):
        status = workflows.triggers.pause(workflow, trigger, owner=owner)
    screen.result(status, _table(screen, [status]))
    return Exit.DONE


def resume(screen: Screen, workflow: str, trigger: Name, owner: Name) -> Exit:
    """Resume one."""
    with opened(screen) as (runtime, workflows):
        status = workflows.triggers.resume(workflow, trigger, owner=owner)
        screen.result(status, [*_table(screen, [status]), *_troubles(screen, [status])])
        _warn_if_unserved(screen, runtime, [status])
    return Exit.DONE


def retry(screen: Screen, workflow: str, trigger: Name, event: int, owner: Name) -> Exit:
    """Decide again on an event."""
    with opened(screen) as (runtime, workflows):
        found = workflows.triggers.retry(workflow, trigger, event=event, owner=owner)
        screen.result(found, columns([_event_row(found)]))
        if found.run:
            warn_if_no_daemon(screen, runtime)
    return Exit.DONE if found.run else Exit.FAILED


def secret(screen: Screen, workflow: str, trigger: Name, rotate: bool, owner: Name) -> Exit:
    """Make a webhook's secret. Nothing else is on stdout, so that it can be piped."""
    with opened(screen, tools=False) as (runtime, workflows):
        value = workflows.triggers.make_secret(workflow, trigger, rotate=rotate, owner=owner)
        listed = workflows.triggers.list(workflow, owner=owner)
        status = next(each for each in listed if trigger in (None, each.id))
        screen.result({"name": status.secret, "secret": value}, [line(value)])
        screen.note(f"Give it to the sender of {status.about}. It is kept as {status.secret}.")
        _warn_if_unserved(screen, runtime, [status])
    return Exit.DONE


def warn_after_save(
    screen: Screen, runtime: Runtime, workflows: Workflows, name: str, owner: str | None
) -> None:
    """Say on stderr what keeps the triggers of a workflow that was just saved from working."""
    found = workflows.triggers.list(name, owner=owner)
    for each in _troubles(screen, found):
        screen.err.print(Text.assemble(("Warning: ", "bold yellow"), each))
    _warn_if_unserved(screen, runtime, found)


def _warn_if_unserved(screen: Screen, runtime: Runtime, found: Sequence[TriggerStatus]) -> None:
    live = {each.kind for each in found if each.status not in IDLE}
    if "webhook" in live and not Config(runtime.home, runtime.profile).get("webhook_listen"):
        command = screen.command("config", "set", "webhook_listen", "8787")
        text = f"The daemon takes webhooks only after `{command}` and a restart."
        screen.err.print(line(("Warning: ", "bold yellow"), text))
    if live:
        warn_if_no_daemon(screen, runtime)


def _table(screen: Screen, found: Sequence[TriggerStatus]) -> list[Text]:
    def row(each: TriggerStatus) -> list[tuple[str, str]]:
        due = f", next at {each.next.astimezone():%Y-%m-%d %H:%M %Z}" if each.next else ""
        status = each.status, STYLES.get(each.status, "dim")
        counted = f"{each.events:,} event{'s' * (each.events != 1)}", "dim"
        return [(each.workflow, "bold"), (each.id, ""), status, counted, (each.about + due, "")]

    return columns([*map(row, found)], screen.width())


def _troubles(screen: Screen, found: Sequence[TriggerStatus]) -> Iterator[Text]:
    for each in found:
        if error := each.error:
            owner = ("--owner", each.owner) if each.owner else ()
            verb = {"secret_not_found": "secret", "trigger_stopped": "resume"}.get(error.code)
            command = verb and screen.command("triggers", verb, each.workflow, each.id, *owner)
            step = f"{error.next_step[:-1]} with `{command}`." if command else error.next_step
            yield line((f"{each.workflow} {each.id}: ", "bold"), f"{error.message} {step}")


def _event_row(event: TriggerEvent) -> list[tuple[str, str]]:
    name = event.id if len(event.id) <= 40 else f"{event.id[:19]}…{event.id[-20:]}"
    return [
        (str(event.number), "bold"),
        (f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}", "dim"),
        (event.fate, STYLES.get(event.fate, "dim")),
        (name, ""),
        (event.run or event.why or "", ""),
    ]
