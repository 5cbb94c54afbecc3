"""A conversation as a document.

In Markdown, whatever anyone wrote stands in a code block or span that it cannot close. So it
can neither pass for a heading of ours, nor make a viewer run a script or fetch an image.
"""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from stead.custody.conversation import Conversation, Round, Step, read_conversation
from stead.limits import check_choice

if TYPE_CHECKING:
    from stead.runtime.services import Services

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def export_session(
    services: "Services",
    stream: str,
    format: Literal["markdown", "json"],  # noqa: A002 (the caller's own word)
) -> str:
    """Write a whole conversation out, with what compaction has summarised."""
    check_choice("format", str(format), ("markdown", "json"))
    conversation = read_conversation(services.store, services.clock, stream)
    return as_json(conversation) if format == "json" else as_markdown(conversation)


def as_json(conversation: Conversation) -> str:
    """Write it for programs, with every character as it was."""
    return conversation.model_dump_json(indent=2) + "\n"


def as_markdown(conversation: Conversation) -> str:
    """Write it for people."""
    return "\n\n".join(_blocks(conversation)) + "\n"


def _blocks(conversation: Conversation) -> Iterator[str]:
    info = conversation.session
    yield f"# Session {_span(info.name)}"
    owner = f" for {_span(info.owner)}" if info.owner else ""
    yield f"Opened {info.created:%Y-%m-%d %H:%M} UTC{owner}. The model is {_span(info.model)}."
    if conversation.history:
        yield "## Before the first turn"
        for step in conversation.history:
            yield from _step(step)
    for number, turn in enumerate(conversation.turns, start=1):
        yield from _turn(number, turn)


def _turn(number: int, turn: Round) -> Iterator[str]:
    yield f"## Turn {number}: {turn.status.replace('_', ' ')}{', rewound' * turn.rewound}"
    for step in turn.steps:
        yield from _step(step)
    if turn.error:
        yield f"### Error {_span(turn.error.code)}"
        yield _fenced(turn.error.message)


def _step(step: Step) -> Iterator[str]:
    blob, when = step.blob, f"{step.time:%Y-%m-%d %H:%M:%S}"
    if step.kind == "action":
        action = step.action
        name, status = (action.tool, f": {action.status}") if action else (step.text, "")
        heading = "#### Inner action" if action and action.parent else "### Action"
        yield f"{heading} {_span(name)}{status} ({when})"
        arguments = action.arguments if action else step.arguments
        yield _fenced(json.dumps(arguments, indent=2, ensure_ascii=False), "json")
        if action and action.result is not None:
            yield _fenced(action.result)
            blob = action.blob
    else:
        yield f"### {step.kind.capitalize()} ({when})"
        yield _fenced(step.text)
    if blob:
        yield f"The whole of it is the blob {_span(blob)}."


def _fenced(text: str, language: str = "text") -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{_visible(text)}\n{fence}"


def _span(text: str) -> str:
    ticks, space = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{space}{' '.join(_visible(text).split())}{space}{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])


def _visible(text: str) -> str:
    """Spell out what could steer a terminal, or reorder the text around it."""
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
