"""Plugins' commands, as they are typed in a chat."""

import json
import shlex
import uuid
from collections.abc import Collection, Sequence
from typing import Any

from stead import InvalidInput, Runtime, Session, Turn
from stead.plugins.extensions import Command
from stead_frontends.cli.faults import interruptible
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.turns import ENDED, Attendant
from stead_sdk.effects import DataClass


def find_command(commands: Sequence[Command], word: str) -> Command | None:
    """Find `/PLUGIN.NAME`, or `/NAME` if only one plugin has it."""
    name = word.removeprefix("/")
    exact = [each for each in commands if each.name == name]
    full = [each for each in commands if f"{each.plugin}.{each.name}" == name]
    short = [each for each in commands if each.name == f"{each.plugin}.{name}"]
    found = exact or full or short
    if len({each.name for each in found}) > 1:
        choices = " or ".join(f"/{each.name}" for each in found)
        raise InvalidInput(f"Several plugins have {word}.", next_step=f"Type {choices}.")
    return next(iter(found), None)


def spelling(command: Command, taken: Collection[str]) -> str:
    """How a command is typed, given that the chat's own come first."""
    plain = f"/{command.name}"
    return f"/{command.plugin}.{command.name}" if plain in taken else plain


def read_arguments(command: Command, text: str) -> dict[str, Any]:
    """Read a JSON object, `NAME=VALUE` pairs, or the value of the only required parameter."""
    known = command.parameters.get("properties", {})
    main = command.parameters.get("required") or [*known]
    if not text:
        return {}
    if isinstance(whole := _parsed(text), dict) and whole.keys() <= known.keys():
        return whole
    if len(main) == 1 and not any(text.startswith(f"{name}=") for name in known):
        return {main[0]: _value(known.get(main[0], {}), text)}
    pairs = [word.partition("=") for word in _words(text)]
    if not pairs or not all(name in known and equals for name, equals, _ in pairs):
        shape = " ".join([f"/{command.name}", *(f"{name}=VALUE" for name in known)])
        raise InvalidInput(
            f"The arguments of /{command.name} cannot be read.",
            next_step=f"Type {shape}" + (', with "quotes" around spaces.' if known else " alone."),
        )
    return {name: _value(known[name], value) for name, _, value in pairs}


def run_command(
    screen: Screen,
    runtime: Runtime,
    name: str,
    arguments: dict[str, Any],
    session: Session,
    data_class: DataClass | None,
) -> Turn:
    """See a call through, and return its own turn. Ctrl-C passes on only once all is told."""
    request, stopped = f"chat_{uuid.uuid4().hex}", False

    def own() -> Turn | None:
        return next((each for each in session.turns() if each.request_id == request), None)

    try:
        with interruptible(screen, lambda: None):
            turn = session.call_sync(name, arguments, request_id=request, data_class=data_class)
    except KeyboardInterrupt:
        if (found := own()) is None:
            raise
        settled = found.status in (*ENDED, "needs_review")
        turn, stopped = found if settled else session.cancel(found.id), True
        if turn.status == "cancelled":
            raise
        screen.note(f"It was too late to cancel /{name}.")
    if turn.status == "queued":
        screen.note(f"/{name} is stored, and runs after the turn before it.")
    shown = Attendant(screen, runtime, session).attend()
    if (stopped or shown.status == "cancelled") and not screen.interactive:
        raise KeyboardInterrupt
    return shown if shown.id == turn.id else own() or turn


def _words(text: str) -> list[str]:
    """Only double quotes group, so that apostrophes and backslashes stay text."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape, lexer.quotes = True, "", "", '"'
    try:
        return [*lexer]
    except ValueError:
        return []


def _value(schema: Any, text: str) -> Any:
    """What may be text stays text, so that 007 and null are not changed."""
    options = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    if any(isinstance(each, dict) and each.get("type") == "string" for each in options):
        return text
    return _parsed(text)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
