"""Keeping sessions in order: rename, pin, archive, export and delete."""

import json
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal

from rich.text import Text

from stead import Conflict, Session
from stead_frontends.cli import cards
from stead_frontends.cli.faults import declined
from stead_frontends.cli.opening import find_info, find_session, open_runtime, resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import brief, count, line, visible

if TYPE_CHECKING:
    from stead.custody import Erasure


def rename(screen: Screen, name: str, new: str) -> Exit:
    """Rename a session."""
    return _change(screen, name, lambda session: session.rename(new), f"Renamed {name} to {new}.")


def pin(screen: Screen, name: str, on: bool) -> Exit:
    """Pin or unpin a session."""
    said = f"{'Pinned' if on else 'Unpinned'} {name}."
    return _change(screen, name, lambda session: session.pin(on), said)


def archive(screen: Screen, name: str, on: bool) -> Exit:
    """Archive or unarchive a session."""
    said = f"Archived {name}. A new prompt brings it back." if on else f"Unarchived {name}."
    return _change(screen, name, lambda session: session.archive(on), said)


def export(
    screen: Screen, name: str, form: Literal["markdown", "json"] | None, output: str | None
) -> Exit:
    """Write a conversation to stdout or to a file."""
    form = form or ("json" if screen.options.json else "markdown")
    with open_runtime(screen.options) as runtime:
        text = find_session(screen, runtime, name).export(form)
    about = {"session": name, "format": form}
    if output is not None:
        path = _save(screen, output, text)
        screen.result(about | {"output": path}, [line(f"Wrote {path}.")])
    elif screen.options.json:
        screen.result(json.loads(text) if form == "json" else about | {"text": text})
    elif form == "json":
        # In ASCII, which every stdout can carry and which cannot steer a terminal.
        screen.write(json.dumps(json.loads(text), indent=2) + "\n")
    else:
        screen.write(visible(text))
    return Exit.DONE


def delete(screen: Screen, name: str) -> Exit:
    """Erase a session, and list the copies that remain."""
    with open_runtime(screen.options) as runtime:
        info, session = find_info(screen, runtime, name), find_session(screen, runtime, name)
        title = f": {brief(info.title, 40)}" if info.title else ""
        screen.tell(line(f"Session {name} has {count(info.turns, 'turn')}{title}"))
        _confirm_erasure(screen, "Erase it for good?")
        erasure = _erase(screen, session)
    screen.result(erasure, _erased(screen, name, erasure))
    return Exit.DONE


def delete_run(screen: Screen, run_id: str) -> Exit:
    """Erase a run, and list the copies that remain."""
    with open_runtime(screen.options) as runtime:
        run = runtime.runs.get(run_id)
        screen.tell(
            line(f"The {run.kind} {run.id} ", cards.status(run.status), f": {brief(run.title, 60)}")
        )
        _confirm_erasure(screen, "Erase it and its sessions for good?")
        erasure = runtime.runs.delete(run.id)
    screen.result(erasure, _erased(screen, run.id, erasure))
    return Exit.DONE


def delete_goal(screen: Screen, name: str) -> Exit:
    """Erase a goal, and list the copies that remain."""
    with open_runtime(screen.options) as runtime:
        goal = runtime.goals.get(name)
        title = brief(goal.spec.objective if goal.spec else goal.request, 60)
        screen.tell(line(f"The goal {goal.id} ", cards.status(goal.status), f": {title}"))
        _confirm_erasure(screen, "Erase it, its drafts and its run for good?")
        erasure = runtime.goals.delete(goal.id)
    screen.result(erasure, _erased(screen, goal.id, erasure))
    return Exit.DONE


def _confirm_erasure(screen: Screen, question: str) -> None:
    screen.note("Its files stay as they are, and its actions can no longer be undone.")
    if screen.interactive:
        screen.forget_typing()
    if not screen.confirm(question):
        raise declined("Nothing was erased.")


def _erase(screen: Screen, session: Session) -> "Erasure":
    try:
        return session.delete()
    except Conflict as error:
        if error.code != "session_busy":
            raise
        # The library knows only the stream's id here.
        cancel = screen.command("sessions", "cancel", name=session.name)
        raise Conflict(
            f"Session {session.name!r} is running, so nothing was erased.",
            code=error.code,
            next_step=f"Let the turn end, or stop it with `{cancel}`.",
        ) from error


def _change(screen: Screen, name: str, change: Callable[[Session], None], said: str) -> Exit:
    with open_runtime(screen.options) as runtime:
        change(session := find_session(screen, runtime, name))
        screen.result(session.info(), [line(said)])
    return Exit.DONE


def _save(screen: Screen, output: str, text: str) -> str:
    path = resolved(output)
    if path.is_file() and not screen.confirm(f"Replace {visible(str(path))}?"):
        raise declined("Nothing was written.")
    # A conversation is as private as the home that it came from.
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text.encode())
    return str(path)


def _erased(screen: Screen, name: str, erasure: "Erasure") -> Iterator[Text]:
    parts = (erasure.events, "event"), (erasure.records, "record"), (erasure.blobs, "blob")
    yield line(f"Erased {name}: {', '.join(count(*part) for part in parts)}.")
    if not erasure.copies:
        yield line("Stead knows of no other copy on this machine.")
        return
    yield line(("Copies that remain:", "bold yellow"))
    for copy in erasure.copies:
        yield line((f"  {copy.kind} ", "bold"), copy.where)
        yield from cards.prose(copy.note, screen.width())
