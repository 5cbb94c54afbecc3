"""Adding, pausing, resuming and removing a job. Each raises `Conflict` if it has just moved."""

from contextlib import suppress
from itertools import count

import attrs

from stead.runtime.backstage import Backstage
from stead.runtime.services import Services
from stead.scheduler import destinations, reporting
from stead.scheduler.books import Book, Standing, Terms
from stead.scheduler.schedules import forgo
from stead_sdk import Conflict, NotFound


def store(services: Services, terms: Terms, *, named: bool) -> Book:
    """Write a new job with its grant. A name that was made up for it gets a number if need be."""
    stem = terms.name
    for number in count(2):
        before = Book.read(services, terms.name)
        free = before and before.standing.status == "removed" and before.terms.owner == terms.owner
        if before is None or (named and free):
            break
        if named:
            message = f"There is already a job {stem!r}."
            raise Conflict(message, code="name_taken", next_step="Remove it, or use another.")
        terms = terms.model_copy(update={"name": f"{stem}-{number}"})
    grants = []
    if terms.to is not None:
        scope, whose = destinations.scope_for(terms.to), {"job": terms.name, "owner": terms.owner}
        grant, append = services.grants._draft(scope, None, session=terms.key, **whose)
        terms, grants = terms.model_copy(update={"grant": grant}), [append]
    standing = Standing(due=terms.schedule.after(terms.created), planned=terms.created)
    book = before or Book(services, terms, standing, 1)
    book = attrs.evolve(book, terms=terms, standing=standing)
    book.commit([book.terms_append(), *grants])
    return book


def pause(book: Book) -> Book:
    """Clear its timer."""
    return _set(book.moved(status="paused"))


def resume(book: Book) -> Book:
    """Set its timer, and record the times that went by."""
    if book.standing.status == "active":
        return book
    schedule, due, now = book.terms.schedule, book.standing.due, book.services.clock.now()
    # A one-off whose time has passed is left to its catch-up rule.
    if due and due <= now and (following := schedule.after(now)):
        book = book.skipping(forgo(schedule, due, now), "paused")
        book = book.moved(due=following, planned=now)
    return _set(book.moved(status="active", failures=0))


def remove(backstage: Backstage, book: Book) -> Book:
    """The grant goes first, so that a crash cannot leave one without a job."""
    terms, due, now = book.terms, book.standing.due, book.services.clock.now()
    if terms.grant:
        with suppress(NotFound):
            book.services.grants.revoke(terms.grant)
    for number in book.unended():
        reporting.call_off(backstage, book.entry(number))
    if due and due <= now:
        active = book.standing.status == "active"
        book = book.skipping(forgo(terms.schedule, due, now), "missed" if active else "paused")
    book = book.moved(status="removed", due=None, planned=None)
    book.commit([book.terms_append()])
    return book


def _set(book: Book) -> Book:
    book.commit()
    return book
