"""What a bundle says of each action: its evidence, its risks, and whether it can be undone."""

import shlex
from collections.abc import Collection, Iterator, Sequence

from stead.delivery.dossier import Deed, Dossier
from stead.delivery.shapes import Approval, Evidence, Undo
from stead.gate.actions import ItemState
from stead.gate.facts import DelegateDecided, ItemClosed, ItemDecided
from stead.ledger.facts import by_type
from stead.sessions.marks import has_files, left_a_mark
from stead.sessions.undo_targets import was_reversed

_DECISIONS = by_type(ItemDecided, DelegateDecided, ItemClosed)
_SHORT = "failed", "invalid", "denied", "rejected", "expired"


def evidence_of(dossier: Dossier, deed: Deed) -> Evidence:
    """Describe one action."""
    action = deed.action
    started, done = action.started, action.finished
    terms = started or (action.item.opened if action.item else None)
    return Evidence(
        action=action.id,
        session=deed.stream,
        seq=action.seq,
        time=deed.time,
        part=_part(dossier, deed),
        parent=action.parent.id if action.parent else None,
        tool=action.call.name,
        arguments=action.arguments,
        effect=terms.effect if terms else None,
        status=action.status,
        rule=" in ".join(filter(None, [started.rule, started.file])) if started else None,
        approvals=tuple(_approval(dossier, deed, each) for each in action.items),
        output=done.text if done else None,
        blob=done.blob if done else None,
        undone=deed.undone,
    )


def doubts_of(deeds: Sequence[Deed]) -> list[str]:
    """The actions that may or may not have happened. A read that was lost leaves no doubt."""
    lost = (e.action for e in deeds if e.action.status == "unknown" and not e.action.was_read)
    return [f"It is unknown whether {each.call.name} ({each.id}) happened." for each in lost]


def risks_of(deeds: Sequence[Deed]) -> Iterator[str]:
    """What a reader who sees only the result would miss."""
    for action in (each.action for each in deeds):
        yield from action.changed.warnings if action.changed else ()
        if any(each.by_delegate for each in action.items):
            yield f"A model, and not a person, decided on {action.call.name} ({action.id})."
    for status in _SHORT:
        if short := [each.action.call.name for each in deeds if each.action.status == status]:
            many = "1 action" if len(short) == 1 else f"{len(short):,} actions"
            yield f"{many} ended as {status}: {', '.join(sorted(set(short))[:10])}."


def undoing_of(deeds: Sequence[Deed]) -> list[str]:
    """Say how much of the work has been taken back, if any has."""
    own = (each for each in deeds if not each.is_undo and left_a_mark(each.action))
    number = sum(each.undone for each in own if not each.action.delegates)
    said = f"{number:,} of its actions {'was' if number == 1 else 'were'} undone afterwards."
    return [said] if number else []


def reversibility(deeds: Sequence[Deed], expired: Collection[str]) -> tuple[list[Undo], list[str]]:
    """What can still be taken back, newest first, and the actions that cannot wholly be."""
    undoable, lasting = [], []
    for deed in reversed(deeds):
        action, session = deed.action, deed.session
        if deed.is_undo or deed.undone or action.delegates or not left_a_mark(action):
            continue
        if session is None:
            lasting.append(action.id)
            continue
        tried = any(each.undo_tried for each in (action, *deed.above))
        handler = bool(action.started and action.started.has_undo) and action.status == "ok"
        handler = handler and not was_reversed(session, action.id)
        files = has_files(action) and action.id not in expired and not tried
        if handler or files:
            command = ["stead", "undo", f"--session={session.name}", f"--action={action.id}"]
            undo = Undo(
                action=action.id,
                session=session.name,
                tool=action.call.name,
                paths=action.changed.paths if action.changed else (),
                command=shlex.join(command),
            )
            undoable.append(undo)
        if not (handler or (files and (action.only_files or action.composite))):
            lasting.append(action.id)
    return undoable, lasting


def _part(dossier: Dossier, deed: Deed) -> str:
    if deed.session is None or deed.stream == dossier.subject:
        return deed.action.turn
    task = deed.session.opened.assignment
    return task.task if task and task.run == dossier.subject else deed.session.name


def _approval(dossier: Dossier, deed: Deed, item: ItemState) -> Approval:
    opened, decided, stream = item.opened, item.decided, deed.stream
    later = dossier.entries[stream][item.created.seq : deed.action.seq]
    name = f'"item":"{opened.item}"'.encode()
    ends = (e.seq for e in later if e.type in _DECISIONS and name in (e.payload or b""))
    seq = next(ends, None)
    return Approval(
        item=opened.item,
        kind=opened.kind,
        reason=opened.reason,
        decision=item.status,
        by=decided.by if decided else None,
        by_model=item.by_delegate,
        note=decided.note if decided else None,
        edited=bool(decided and decided.arguments is not None),
        time=dossier.time_of(stream, seq) if seq else None,
        seq=seq or item.created.seq,
    )
