"""`board`."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stead import InvalidInput, SteadError
from stead_frontends.cli import board_cards
from stead_frontends.cli.faults import declined
from stead_frontends.cli.memory.access import text_of
from stead_frontends.cli.opening import open_runtime, resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.prompts import decider
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import count, line
from stead_studio.board import Board, Task
from stead_studio.board.tasks import Status

Name = str | None
Fields = dict[str, Any]


def show_all(screen: Screen, status: Status | None, owner: Name) -> Exit:
    """List the tasks."""
    with _opened(screen) as board:
        tasks = board.list(status, owner=owner)
    first = f"There are no tasks. Add one with: {_command(screen, owner, 'add', 'TITLE')}"
    hint = line(f"No task is {status}." if status else first)
    screen.result(tasks, board_cards.table(tasks, screen.width()) or [hint])
    return Exit.DONE


def show(screen: Screen, task: str, owner: Name) -> Exit:
    """Show one, with its comments."""
    with _opened(screen) as board:
        found, comments = board.get(task, owner=owner), board.comments(task, owner=owner)
    value = found.model_dump(mode="json") | {"comments": comments}
    screen.result(value, board_cards.card(found, comments))
    return Exit.DONE


def history(screen: Screen, task: str, owner: Name) -> Exit:
    """List its revisions."""
    with _opened(screen) as board:
        revisions = board.history(task, owner=owner)
    screen.result(revisions, board_cards.revisions(revisions))
    return Exit.DONE


def add(screen: Screen, title: str, fields: Fields, by: Name, owner: Name) -> Exit:
    """Make one."""
    with _opened(screen) as board:
        task = board.add(title, **_given(fields), by=_who(by), owner=owner)
    return _said(screen, task, f"Added {task.id}, which is {task.status}.")


def edit(screen: Screen, task: str, fields: Fields, by: Name, owner: Name) -> Exit:
    """Change one."""
    if not (given := _given(fields)):
        next_step = "Give --title, --description, --after, --requires or --data-class."
        raise InvalidInput("Nothing to change was given.", next_step=next_step)
    with _opened(screen) as board:
        revision = board.get(task, owner=owner).revision
        edited = board.edit(task, revision=revision, **given, by=_who(by), owner=owner)
    return _said(screen, edited, f"Changed {edited.id}, which is {edited.status}.")


def comment(screen: Screen, task: str, text: str, label: Any, by: Name, owner: Name) -> Exit:
    """Remark on one."""
    with _opened(screen) as board:
        made = board.comment(task, text_of(text), by=_who(by), owner=owner, data_class=label)
    screen.result(made, [line(f"Added comment {made.number}.")])
    return Exit.DONE


def attach(screen: Screen, task: str, file: str, more: Fields, by: Name, owner: Name) -> Exit:
    """Keep a file with one."""
    with _opened(screen) as board:
        made = board.attach(task, file, **more, by=_who(by), owner=owner)
    lacks = f" It still needs {', '.join(made.missing)}." if made.missing else ""
    return _said(
        screen, made, f"Attached to {made.id}: {board_cards.artifact(made.artifacts[-1])}.{lacks}"
    )


def save(screen: Screen, task: str, artifact: str, file: str, owner: Name) -> Exit:
    """Write an artifact to a new file."""
    with _opened(screen) as board:
        data, path = board.read(task, artifact, owner=owner), resolved(file)
    try:
        with path.open("xb") as opened:
            opened.write(data)
    except FileExistsError:
        raise InvalidInput(f"{path} exists already.", next_step="Name a new file.") from None
    value = {"path": str(path), "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    screen.result(value, [line(f"Wrote {count(len(data), 'byte')} to {path}")])
    return Exit.DONE


def claim(screen: Screen, task: Name, seconds: float, by: Name, owner: Name) -> Exit:
    """Take one, or the next."""
    terms: Fields = {"by": _who(by), "seconds": seconds, "owner": owner}
    with _opened(screen) as board:
        taken = board.claim_next(**terms) if task is None else board.claim(task, **terms)
    if taken is None:
        next_step = f"`{_command(screen, owner, 'list')}` shows what is claimed or blocked."
        raise SteadError("No task is ready.", code="nothing_ready", next_step=next_step)
    held = taken.claims[-1]
    words = taken.id, f"--token={held.token}"
    return _said(
        screen,
        taken,
        f"Claimed {taken.id} until {board_cards.until(held)}: {taken.title}",
        f"Keep it with:   {_command(screen, owner, 'heartbeat', *words)}",
        f"Finish it with: {_command(screen, owner, 'done', *words)}",
    )


def heartbeat(screen: Screen, task: str, token: int, seconds: float | None, owner: Name) -> Exit:
    """Renew a claim."""
    with _opened(screen) as board:
        held = board.heartbeat(task, token=token, seconds=seconds, owner=owner)
    return _said(screen, held, f"{held.id} is yours until {board_cards.until(held.claims[-1])}.")


def release(
    screen: Screen, task: str, token: int | None, force: bool, by: Name, owner: Name
) -> Exit:
    """End a claim."""
    with _opened(screen) as board:
        freed = board.release(task, token=token, force=force, by=_who(by), owner=owner)
    return _said(screen, freed, f"Nobody holds {freed.id}, which is {freed.status}.")


def done(screen: Screen, task: str, token: int | None, by: Name, owner: Name) -> Exit:
    """Finish one."""
    with _opened(screen) as board:
        ended = board.done(task, token=token, by=_who(by), owner=owner)
        ready = [each.id for each in board.list("ready", owner=owner) if ended.id in each.after]
    return _said(
        screen, ended, f"{ended.id} is done." + f" Now ready: {', '.join(ready)}." * bool(ready)
    )


def reopen(screen: Screen, task: str, by: Name, owner: Name) -> Exit:
    """Take "done" back."""
    with _opened(screen) as board:
        opened = board.reopen(task, by=_who(by), owner=owner)
    return _said(screen, opened, f"{opened.id} is {opened.status}.")


def remove(screen: Screen, task: str, owner: Name) -> Exit:
    """Put one in the trash."""
    with _opened(screen) as board:
        gone = board.trash(task, owner=owner)
    back = _command(screen, owner, "restore", gone.id)
    return _said(screen, gone, f"{gone.id} is in the trash. Bring it back with: {back}")


def restore(screen: Screen, task: str, owner: Name) -> Exit:
    """Bring one back."""
    with _opened(screen) as board:
        back = board.restore(task, owner=owner)
    return _said(screen, back, f"{back.id} is back, and {back.status}.")


def erase(screen: Screen, task: str, owner: Name) -> Exit:
    """Remove one from the disk."""
    with _opened(screen) as board:
        found = board.get(task, owner=owner)
        screen.tell(line(f"{found.id} is {found.status}: {found.title}"))
        if screen.interactive:
            screen.forget_typing()
        if not screen.confirm("Erase it, its comments and its artifacts for good?"):
            raise declined("Nothing was erased.")
        board.erase(found.id, owner=owner)
    said = f"Erased {found.id}. Backups, and sessions that read or wrote it, keep their copies."
    screen.result({"id": found.id, "erased": True}, [line(said)])
    return Exit.DONE


@contextmanager
def _opened(screen: Screen) -> Iterator[Board]:
    with open_runtime(screen.options, more=[Board()]) as runtime:
        plugins = (plugin for _, plugin in runtime._services.plugins._open)
        if (board := next((each for each in plugins if isinstance(each, Board)), None)) is None:
            next_step = "Add Board() to its plugins, or leave --app out."
            message = f"{screen.options.app} has no board."
            raise InvalidInput(message, code="invalid_app", next_step=next_step)
        yield board


def _who(by: Name) -> str:
    return (decider() or "user") if by is None else by


def _given(fields: Fields) -> Fields:
    given = {name: value for name, value in fields.items() if value is not None}
    if "description" in given:
        given["description"] = text_of(given["description"])
    for name in {"after", "requires"} & given.keys():
        given[name] = [*filter(None, given[name])]
    return given


def _said(screen: Screen, task: Task, *lines: str) -> Exit:
    screen.result(task, map(line, lines))
    return Exit.DONE


def _command(screen: Screen, owner: Name, *words: str) -> str:
    return screen.command("board", *words, *([] if owner is None else [f"--owner={owner}"]))
