"""Permission given ahead of time. A grant is a record, and revoking it puts it in the trash."""

import builtins
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from stead.clock import Clock
from stead.gate.declarations import Declaration
from stead.gate.terms import Subject
from stead.ids import new_id
from stead.limits import check_name, check_owner
from stead.records.records import Records
from stead.store.protocol import Append
from stead_sdk import InvalidInput, NotFound, Record
from stead_sdk.data import Json
from stead_sdk.effects import EFFECTS

if TYPE_CHECKING:
    from stead.policy.grant import Grant
    from stead.policy.scopes import Scope

KIND = "stead:grant"
DEPUTY = "stead:deputy"
"""A record named for a session that delivers a job's message, and so has that job's grant."""
USUAL_LIFE = timedelta(days=30)
LONGEST_LIFE = timedelta(days=366)

Expiry = datetime | timedelta | None


class Grants:
    """A profile's grants. Get it from `Runtime.grants`.

    A grant answers what would have asked. It never covers a payment, a human-only action or a
    denial. With `owner=`, `list` and `revoke` treat other owners' grants as absent.
    """

    def __init__(self, records: Records, clock: Clock) -> None:
        self._records = records
        self._clock = clock

    def add(
        self,
        scope: "Scope | Mapping[str, Any]",
        *,
        expires: Expiry = None,
        owner: str | None = None,
        by: str | None = None,
    ) -> "Grant":
        """Make a standing grant, for the sessions of exactly this owner.

        Args:
            scope: What it covers. It must name a tool or a host.
            expires: A time with a zone, or how long from now. The default is 30 days.
            owner: The end user.
            by: Who gave it.
        """
        by = None if by is None else check_name(by, "by")
        grant = self._make(read_scope(scope), expires, owner=check_owner(owner), by=by)
        return _read(self._records.write(KIND, grant.id, _stored(grant), revision=0))

    def list(self, *, owner: str | None = None, ended: bool = False) -> builtins.list["Grant"]:
        """List the grants in force, oldest first. `ended` adds the expired and the revoked."""
        records = [*self._records.list(KIND)]
        records += self._records.list(KIND, trashed=True) if ended else ()
        grants = (_read(each) for each in records if owner in (None, each.data.get("owner")))
        shown = (each for each in map(self._dated, grants) if ended or each.status == "active")
        return sorted(shown, key=lambda grant: grant.created)

    def revoke(self, grant_id: str, *, owner: str | None = None) -> "Grant":
        """End a grant. No action starts under it afterwards, in any process."""
        record = self._records.get(KIND, grant_id)
        if record is None or owner not in (None, record.data.get("owner")):
            raise NotFound(
                f"There is no grant {grant_id!r}.",
                code="grant_not_found",
                next_step="List the grants to see their ids.",
            )
        if not record.trashed:
            record = self._records.trash(KIND, grant_id, revision=record.revision)
        return _read(record)

    def _covering(
        self, subject: Subject, declared: Declaration, stream: str, owner: str | None
    ) -> Iterator["Grant"]:
        """Yield the grants in force that cover a call."""
        deputy = self._records._peek(DEPUTY, stream) if stream else None
        holders = None, stream, deputy and deputy.data["of"]
        for record in self._records.list(KIND):
            if record.data.get("owner") == owner and record.data.get("session") in holders:
                grant = self._dated(_read(record))
                if grant.status == "active" and _covers(grant, subject, declared):
                    yield grant

    def _draft(self, scope: "Scope", expires: Expiry, **terms: Any) -> tuple[str, Append]:
        """Return the id of a new grant and the write that makes it, to commit with a decision."""
        grant = self._make(scope, expires, **terms)
        return grant.id, self._records._draft(KIND, grant.id, _stored(grant))

    def _make(self, scope: "Scope", expires: Expiry, **terms: Any) -> "Grant":
        from stead.policy.grant import Grant
        from stead.policy.scopes import listed

        if not (scope.tool or scope.host):
            raise InvalidInput("A grant's scope must name a tool or a host.", code="invalid_scope")
        if "payment" in listed(scope.effect):
            raise InvalidInput(
                "No grant can cover a payment: a person approves each one.",
                code="invalid_scope",
                next_step="Leave that effect out, and decide each payment in the inbox.",
            )
        now = self._clock.now()
        if expires is not None or terms.get("session") is None:
            expires = _deadline(USUAL_LIFE if expires is None else expires, now)
        return Grant(id=new_id("grant"), scope=scope, created=now, expires=expires, **terms)

    def _dated(self, grant: "Grant") -> "Grant":
        over = grant.status == "active" and grant.expires and grant.expires <= self._clock.now()
        return grant.model_copy(update={"status": "expired"}) if over else grant


def read_scope(scope: "Scope | Mapping[str, Any]") -> "Scope":
    """Accept a scope, or its fields."""
    from pydantic import ValidationError

    from stead.policy.scopes import Scope
    from stead_sdk.data import explain

    try:
        return Scope.model_validate(scope)
    except ValidationError as error:
        message = f"The scope is not valid: {explain(error)}."
        raise InvalidInput(message, code="invalid_scope") from error


def _covers(grant: "Grant", subject: Subject, declared: Declaration) -> bool:
    if grant.workspace not in (None, str(subject.workspace)):
        return False
    if grant.effect is not None and (
        EFFECTS.index(subject.effect) > EFFECTS.index(grant.effect)
        or grant.version != declared.version
    ):
        return False
    if subject.data_class == "private" and grant.scope.data_class is None:
        return False
    return grant.scope.covers(subject)


def _deadline(expires: object, now: datetime) -> datetime:
    if isinstance(expires, datetime) and expires.tzinfo is not None:
        expires = expires - now
    if not isinstance(expires, timedelta):
        raise InvalidInput("expires must be a timedelta, or a datetime that has a time zone.")
    if not timedelta(0) < expires <= LONGEST_LIFE:
        raise InvalidInput(f"A grant must expire in the future, within {LONGEST_LIFE.days} days.")
    return now + expires


def _stored(grant: "Grant") -> Json:
    return grant.model_dump(mode="json", exclude={"status"}, exclude_defaults=True)


def _read(record: Record) -> "Grant":
    from stead.policy.grant import Grant

    return Grant.model_validate(record.data | {"status": "revoked" if record.trashed else "active"})
