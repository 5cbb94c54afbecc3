"""What the model and the person are told about an action that did not simply run."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic_core import to_json

from stead.gate.actions import ActionState, ItemState
from stead.gate.declarations import Declaration
from stead.gate.facts import ItemKind, ItemOpened, Resolution, ToolFinished, ToolStarted
from stead.models.messages import USER, Origin, Status
from stead.store.blobs import Blobs
from stead_sdk.data import Json

CRASHED = (
    "The run ended before the outcome was recorded. "
    "Work that it handed to another process or service may still be running."
)

MAX_LISTED = 30

_RESOLVED: dict[str, tuple[Status, str]] = {
    "happened": ("ok", "found that it happened. Its output was lost. Do not do it again."),
    "not_happened": ("failed", "found that it did not happen."),
    "unknown": ("unknown", "could not tell if it happened. The outcome is unknown. Do not retry."),
}


def not_run(action: ActionState, status: Status, why: str) -> ToolFinished:
    """End an action that never started."""
    return ToolFinished(action=action.id, status=status, text=f"Not run ({status}). {why}")


def abandoned_read(action: ActionState) -> ToolFinished:
    """End a read that was cut off. It changed nothing, so there is nothing to review."""
    return ToolFinished(action=action.id, status="skipped", text="Cut off (skipped). No result.")


def abandoned_composite(action: ActionState) -> ToolFinished:
    """End a composite action that was cut off. Its children say all that it did."""
    text = (
        "It was interrupted, and will not be run again. What it held in memory, such as "
        f"variables, is gone. {account_of(action)}"
    )
    return ToolFinished(
        action=action.id, status="failed", text=text, partial=True, origin=tool_origin(action)
    )


def account_of(action: ActionState) -> str:
    """Say how an action's own calls ended. If there were many, reads are only counted."""
    calls = action.children
    if not calls:
        return "It had called no tool."
    counts = ", ".join(f"{n} {status}" for status, n in Counter(c.status for c in calls).items())
    listed = [
        f"{number}. {each.call.name} {_arguments(each, 200)}: {each.status}"
        for number, each in enumerate(calls, 1)
        if len(calls) <= MAX_LISTED or not (each.was_read and each.status == "ok")
    ]
    if len(listed) > MAX_LISTED:
        listed[5 : 5 - MAX_LISTED] = [f"({len(listed) - MAX_LISTED} more)"]
    advice = "Do not repeat those that are ok or unknown."
    return "\n".join([f"Its calls ({counts}):", *listed, advice])


def asides(calls: Iterable[ActionState]) -> list[str]:
    """What people did about some nested calls, which their caller's result does not say."""
    told = []
    for each in calls:
        if each.edited is not None and each.started:
            told.append((each, f"A person changed the arguments to {_arguments(each, 2000)}."))
        if each.doubts and each.finished and not each.was_read:
            told.append((each, each.finished.text if each.disclosed else each.status))
    return [f"[Its call to {each.call.name}: {words}]" for each, words in told]


def _arguments(action: ActionState, limit: int) -> str:
    return "(private)" if action.secret else to_json(action.arguments).decode()[:limit]


def whole_result(done: ToolFinished, blobs: Blobs) -> tuple[str, Any]:
    """Return all of an output, as text and as the value that the tool returned."""
    text = blobs.get(done.blob).decode() if done.blob else done.text
    try:
        return text, json.loads(text) if done.format == "json" else text
    except (ValueError, RecursionError):
        return text, text  # It was cut at the size limit, or a secret in it was redacted.


def open_item(
    action: ActionState,
    kind: ItemKind,
    declared: Declaration | ToolStarted,
    reason: str,
    **details: Any,
) -> ItemOpened:
    """Ask a person about an action."""
    terms: Json = {"arguments": action.arguments, "effect": declared.effect} | details
    return ItemOpened(
        action=action.id,
        # Derived rather than random, so that deciding stays a pure function of the events.
        item=f"{action.id.removeprefix('act_')[:12]}-{action.seq}",
        kind=kind,
        tool=action.call.name,
        outbound=declared.outbound or (),
        version=declared.version,
        reason=reason,
        **terms,
    )


def tool_origin(action: ActionState) -> Origin:
    """Whatever a tool returns may have been written by anyone."""
    return Origin(source="tool", name=action.call.name, untrusted=True)


def open_review(action: ActionState) -> ItemOpened:
    """Ask a person what became of an action whose outcome is unknown."""
    assert action.started is not None
    tries = [f"It was started {action.attempts} times."] if action.attempts > 1 else []
    reason = " ".join(
        ["It started, and its outcome is unknown.", *tries, *dict.fromkeys(action.doubts)]
    )
    return open_item(
        action, "review", action.started, reason, destinations=action.started.destinations or ()
    )


def resolved(
    action: ActionState, resolution: Resolution | str, finder: str, note: str | None, origin: Origin
) -> ToolFinished:
    """End an action whose outcome a person, or its own tool, has looked into."""
    status, finding = _RESOLVED[resolution]
    text = f"The action was interrupted. {finder} {finding} {note or ''}".strip()
    by: Literal["tool", "person"] = "person" if origin == USER else "tool"
    return ToolFinished(
        action=action.id,
        status=status,
        text=text,
        note=edit_note(action),
        origin=origin,
        confirmed_by=None if status == "unknown" else by,
    )


def edit_note(action: ActionState) -> str | None:
    """The model must not believe that its own arguments ran, if a person changed them."""
    if action.edited is None:
        return None
    return f"A person changed the arguments to {to_json(action.edited).decode()[:2000]} beforehand."


def settled(action: ActionState, item: ItemState) -> ToolFinished:
    """Turn anything but an approval into the action's result."""
    note = item.decided.note if item.decided else None
    match item.status:
        case "answered":
            return _answered(action, item)
        case "rejected" | "voided" if item.opened.kind == "question":
            text = f"The questions were not answered. {note or ''}".strip()
            return ToolFinished(action=action.id, status="rejected", text=text)
        case "expired" if item.opened.kind == "question":
            text = "Nobody answered in time."
            return ToolFinished(action=action.id, status="expired", text=text)
        case "rejected":
            why = f"Their reason: {note}" if note else "Do not try it again unasked."
            who = "The user's delegate" if item.by_delegate else "A person"
            return not_run(action, "rejected", f"{who} rejected it. {why}")
        case "expired":
            return not_run(action, "expired", "Nobody approved it in time.")
        case "voided":
            return not_run(action, "skipped", "The request for approval was withdrawn.")
        case _:
            return resolved(action, item.status, "A person reviewed it and", note, USER)


def texts_in(value: object) -> Iterator[str]:
    """Yield every text among some JSON's values."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


def _answered(action: ActionState, item: ItemState) -> ToolFinished:
    """The result quotes the questions, so it is as trusted and as private as they are."""
    questions, private = item.opened.questions, item.opened.private
    pairs = zip(questions, (item.decided and item.decided.answers) or (), strict=False)
    text = "\n\n".join(f"Q: {question.text}\nA: {answer}" for question, answer in pairs)
    if item.by_delegate:
        text = f"The user had another model answer for them.\n\n{text}"
    asked = {each for question in questions for each in (question.text, *question.options)}
    origin = Origin(
        source="model" if item.by_delegate else "user",
        untrusted=not asked <= set(texts_in(action.arguments)),
    )
    return ToolFinished(action=action.id, status="ok", text=text, origin=origin, private=private)
