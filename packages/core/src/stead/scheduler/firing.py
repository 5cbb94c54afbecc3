"""Starting a job's occurrence, in the same commit that moves its timer."""

from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from stead.graphs.definition import Agent, Graph, Node
from stead.graphs.endings import failure_of
from stead.graphs.expressions import quote
from stead.graphs.orders import Order
from stead.graphs.spending import least, left_of, overrun
from stead.runtime.backstage import Backstage
from stead.scheduler import reporting
from stead.scheduler.abilities import Unable, check_ability
from stead.scheduler.books import Book, Entry, Terms
from stead.scheduler.schedules import settle
from stead.store.protocol import Append
from stead_sdk import Conflict, InvalidInput, SteadError

KIND = "job"
CORRECTION = timedelta(hours=3)
"""A clock that goes back further than this was wrong before, so its jobs are planned afresh."""


def fire_due(backstage: Backstage, book: Book) -> None:
    """Settle the times that have come. A process that could not run the job leaves them due."""
    terms, standing, now = book.terms, book.standing, backstage.services.clock.now()
    if standing.status != "active" or standing.due is None or standing.due > now:
        return
    busy = standing.going is not None
    if standing.going is not None and reporting.tell_if_stuck(backstage, book, standing.going):
        return  # The timer is still due, for the next look.
    if busy and (terms.catch_up == "all" or terms.schedule.after(now) is None):
        return  # It takes its turn once that run has ended.
    _check_or_tell(backstage, book, standing.due)
    arrears = settle(terms.schedule, standing.due, now, terms.catch_up, terms.catch_up_limit)
    following = arrears.run[1] if len(arrears.run) > 1 else arrears.next
    book = book.skipping(arrears.missed, "missed").moved(due=following, planned=now)
    if not arrears.run:
        text = f"The job {terms.name} did not run, as no daemon was running when it was due."
        if following is None:
            reporting.tell(backstage, book, book.entries[book.number - 1], "missed", text)
        else:
            book.commit()
        return
    entry = book.draft(arrears.run[0])
    if busy:
        book.noting(entry, skipped="overlapped").commit()
    elif why := _spent(book):
        _refuse(backstage, book, entry.model_copy(update={"skipped": "over_budget"}), why)
    else:
        _start(backstage, book, entry)


def fire_now(backstage: Backstage, book: Book) -> int:
    """Start an occurrence outside the schedule, and return its number."""
    if book.standing.going is not None:
        run = book.entry(book.standing.going).run
        raise Conflict(
            f"The job {book.terms.name} has a run that has not ended, {run}.",
            code="job_busy",
            next_step="Resume or cancel that run first.",
        )
    if why := _spent(book):
        next_step = "Wait for the next period, or add the job again with a higher period budget."
        raise SteadError(why, code="budget_exhausted", next_step=next_step)
    check_ability(backstage.services, book.terms)
    _start(backstage, book, entry := book.draft(backstage.services.clock.now(), by_hand=True))
    return entry.number


def replan(book: Book) -> None:
    """Work a timer out again from the present, which is long before it was set."""
    now = book.services.clock.now()
    if book.standing.planned and book.standing.planned > now + CORRECTION:
        due = (book.standing.due and book.terms.schedule.after(now)) or book.standing.due
        book.moved(due=due, planned=now).commit()


def _start(backstage: Backstage, book: Book, entry: Entry) -> None:
    now, staged = backstage.services.clock.now(), list[str]()

    def also(run: str) -> list[Append]:
        staged.append(run)
        return book.noting(entry, fired=now, run=run, open=True).moved(going=entry.number).appends()

    try:
        run = backstage.runs._start(_order(book, entry), also)
    except InvalidInput as error:
        failed = entry.model_copy(update={"fired": now, "ended": now, "ending": "failed"})
        reporting.fail(backstage, book, failed, failure_of(error), private=False)
        return
    if not staged:
        # The clock has gone back over it. Had another process just fired it, this would conflict.
        book.noting(entry, skipped="repeated").commit()
    elif run not in staged:
        raise Conflict(f"The job {book.terms.name} was fired by another process just now.")


def _order(book: Book, entry: Entry) -> Order:
    terms = book.terms
    prompt = f"{terms.prompt}\n\n{_circumstances(terms, entry.due, book.services.clock.now())}"
    work = Node(id="work", do=Agent(prompt=quote(prompt)))
    return Order(
        graph=Graph(nodes=(work,), output="${{ nodes.work }}"),
        kind=KIND,
        title=f"{terms.name}: {terms.prompt}",
        source=terms.name,
        request_id=None if entry.by_hand else f"{terms.key} {entry.due.isoformat()}",
        data_class=terms.data_class,
        owner=terms.owner,
        budget=least(terms.budget, left_of(terms.period_budget, reporting.used_now(book))),
        workspace=terms.workspace,
        tools=terms.tools,
        model=terms.model,
    )


def _circumstances(terms: Terms, due: datetime, now: datetime) -> str:
    zone = ZoneInfo(terms.schedule.tz)
    then, here = (f"{each.astimezone(zone):%A %Y-%m-%d %H:%M}" for each in (due, now))
    late = "" if then == here else f" It was due on {then}."
    return (
        f"(This is a scheduled job, and nobody is watching. It is {here} in {zone.key}.{late} "
        "Your answer is passed on to the user.)"
    )


def _spent(book: Book) -> str | None:
    terms = book.terms
    why = overrun(terms.period_budget, reporting.used_now(book), f"The job {terms.name}")
    return f"{why.message.removesuffix('.')} for this {terms.period}." if why else None


def _refuse(backstage: Backstage, book: Book, entry: Entry, why: str) -> None:
    period = reporting.period_of(book.terms, backstage.services.clock.now())
    if book.standing.warned == period:
        book.noting(entry).commit()
        return
    text = f"{why} It does not run until the next."
    reporting.tell(backstage, book.moved(warned=period), entry, "over_budget", text)


def _check_or_tell(backstage: Backstage, book: Book, due: datetime) -> None:
    """The time stays due for a process that can run it. The destination hears of that once."""
    try:
        check_ability(backstage.services, book.terms)
    except Unable as error:
        if book.terms.to and book.standing.held != due:
            entry, text = book.draft(due, skipped="held"), f"{error.message} {error.next_step}"
            with suppress(Unable):
                reporting.tell(backstage, book.moved(held=due), entry, "failure", text)
        raise
