"""Holding a decision against the events themselves, since an item's row is only a projection."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import attrs

from stead.gate.actions import ItemState
from stead.gate.facts import ItemDecided
from stead.gate.grants import Expiry, read_scope
from stead.inbox.items import InboxItem
from stead.ledger.facts import Fact
from stead.limits import check_choice
from stead.runtime.services import Services
from stead.sessions.deferrals import follow_up
from stead.sessions.schemas import find_mismatch
from stead.sessions.state import SessionState
from stead.store.protocol import Append
from stead_sdk import Conflict, InvalidInput

if TYPE_CHECKING:
    from stead.policy.scopes import Scope

Reach = Literal["session", "standing"]

_HOW = {"approval": "approve or reject", "review": "resolve", "question": "answer or reject"}


@attrs.frozen
class GrantTerms:
    """What a person asks for beyond the one approval."""

    reach: Reach | None
    scope: "Scope | Mapping[str, Any] | None"
    expires: Expiry

    def draft(
        self, services: Services, stream: str, item: InboxItem, fact: ItemDecided
    ) -> tuple[str, Append]:
        """Return the grant's id, and the write that makes it."""
        self._check(item, fact)
        given = (
            item.scope
            if self.scope is None
            else read_scope(self.scope).model_dump(mode="json", exclude_defaults=True)
        )
        usual = {k: v for k, v in (item.scope or {}).items() if k in ("tool", "data_class")}
        scope = read_scope({"tool": item.tool} | usual | (given or {}))
        with services.journal(stream) as journal:
            snapshot, asked = journal.state.snapshot, journal.state.actions[item.action].items
        return services.grants._draft(
            scope,
            self.expires,
            session=stream if self.reach == "session" else None,
            owner=item.owner,
            by=fact.by,
            item=item.id,
            made_in=stream,
            effect=item.effect,
            version=next(each.opened.version for each in asked if each.opened.item == item.id),
            workspace=snapshot.workspace if item.paths else None,
        )

    def _check(self, item: InboxItem, fact: ItemDecided) -> None:
        if self.reach is None:
            raise InvalidInput('scope and expires need grant="session" or grant="standing".')
        check_choice("grant", self.reach, ("session", "standing"))
        if item.human_only and item.kind == "approval":
            raise InvalidInput(
                f"Item {item.id} asks a person every time, so no grant can cover it.",
                code="human_only",
                next_step="Approve it once.",
            )
        if self.scope is None and (fact.arguments is not None or item.scope is None):
            raise InvalidInput("This grant needs a scope of its own.", code="invalid_scope")


def pending_item(
    state: SessionState, action: str, item_id: str, revision: int | None, now: datetime
) -> ItemState:
    """Return an item that is still open, and at the revision that the person saw."""
    item = next(each for each in state.actions[action].items if each.opened.item == item_id)
    overdue = item.status == "pending" and item.opened.expires and item.opened.expires <= now
    if (status := "expired" if overdue else item.status) != "pending":
        raise Conflict(
            f"Item {item_id} is no longer pending: its status is {status}.",
            code="item_expired" if status == "expired" else "item_closed",
            next_step="Resume its session to go on.",
        )
    if revision not in (None, item.revision):
        raise Conflict(
            f"Item {item_id} is at revision {item.revision}, not {revision!r}.",
            code="stale_revision",
            next_step="Read it again, and decide on what it says now.",
        )
    return item


def decided(state: SessionState, fact: ItemDecided, now: datetime) -> Iterator[Fact]:
    """Yield a decision, if it fits its item, and what follows from it."""
    item = pending_item(state, fact.action, fact.item, fact.revision, now)
    if not item.takes(fact.decision):
        message = f"Item {fact.item} is of kind {item.opened.kind}."
        raise InvalidInput(
            message, code="wrong_decision", next_step=f"Use {_HOW[item.opened.kind]}."
        )
    if fact.answers is not None and len(fact.answers) != (asked := len(item.opened.questions)):
        raise InvalidInput(f"Item {fact.item} needs {asked} answers, not {len(fact.answers)}.")
    if fact.arguments is not None:
        _check_arguments(state, fact)
    yield fact
    yield from follow_up(state)


def check_revision(revision: object) -> int:
    """Accept a revision. None must not pass for "any"."""
    if not isinstance(revision, int):
        raise InvalidInput(f"revision must be the item's revision number, not {revision!r}.")
    return revision


def _check_arguments(state: SessionState, fact: ItemDecided) -> None:
    action = state.actions[fact.action]
    if state.turns[action.turn].accepted.undo:
        raise InvalidInput("The arguments of an undo cannot be edited.", code="invalid_arguments")
    if state.opened.assignment and action.call.name in ("gate.plan", "gate.review"):
        raise InvalidInput(
            "A plan or a delivery is approved as it stands.",
            code="invalid_arguments",
            next_step="Amend the goal to change it.",
        )
    # A catalogue's tool has no schema here. The gate checks the new arguments in any case.
    schema = next((t.parameters for t in state.snapshot.tools if t.name == action.call.name), {})
    if mismatch := find_mismatch(fact.arguments, schema):
        raise InvalidInput(f"The arguments are not valid: {mismatch}.", code="invalid_arguments")
