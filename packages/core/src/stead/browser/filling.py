"""Filling in a form with one call, and so with one approval that shows every value."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from playwright.async_api import Error

from stead.browser import readiness
from stead.browser.acting import carry_pins, dispatch
from stead.browser.entries import Entry
from stead.browser.targets import Target, asking, find_target, find_targets
from stead.browser.visits import Report, Visit
from stead.browser.windows import Interrupted
from stead_sdk import FailedResult, Footprint, ToolError

MAX_REASON = 1700
"""The gate cuts a reason at 2,000 characters, and puts words of its own first."""

Wanted = str | bool | list[int]
"""A text, a state, or the places of options."""


async def judge(visit: Visit, entries: Sequence[Entry], click: str | None) -> Footprint:
    """Nobody is asked about a form that cannot be filled in."""
    fields, button = await _prepare(visit, entries, click)
    targets = [target for target, _ in fields]
    start = f"Fill in a form on {targets[0].place}:"
    end = targets[0].onward
    if button:
        onward = "" if button.onward == end else button.onward
        end += f" Then click {button.label}.{onward}"
    room = (MAX_REASON - len(start) - len(end)) // len(entries)
    shown = (_shown(*pair, room) for pair in zip(targets, entries, strict=True))
    places = [place for each in filter(None, (*targets, button)) for place in each.destinations]
    return asking(f"{start} {'; '.join(shown)}.{end}", *places)


async def fill(visit: Visit, entries: Sequence[Entry], click: str | None) -> Report | FailedResult:
    """The button is clicked only if every field holds what a person was shown."""
    fields, _ = await _prepare(visit, entries, click)
    first, done = fields[0][0], 0
    visit.window.select(first.tab)
    try:
        for entry in entries:
            if visit.dispatched:  # The input so far may have changed the page.
                target = await find_target(visit, entry.ref)
                fields[done] = target, await _check(visit, target, entry)
            await _give(visit, *fields[done])
            done += 1
        await visit.settle()
        await _confirm(visit, fields)
        if click:
            press = await readiness.clicking(visit, button := await find_target(visit, click))
    except (ToolError, Interrupted) as error:
        if not visit.dispatched:
            raise
        visit.window.void_pins()  # A click that was approved beside it would send half a form.
        return await visit.report_partial(_stopped(error, done, len(entries), click))
    words = f"Filled in {first.label if done == 1 else f'{done} fields'}"
    if click:
        words += f", and clicked {button.label}."
        report = await dispatch(visit, button, press, words)
    else:
        report = await visit.report_done(f"{words}.", settled=True)
    await carry_pins(visit, first)
    return report


async def _prepare(
    visit: Visit, entries: Sequence[Entry], click: str | None
) -> tuple[list[tuple[Target, Wanted]], Target | None]:
    refs = [each.ref for each in entries]
    if len(set(refs)) < len(refs):
        raise ToolError("Nothing was done: a field is named twice.", code="unfit_element")
    targets = await find_targets(visit, [*refs, click] if click else refs)
    button = targets.pop() if click else None
    pairs = zip(targets, entries, strict=True)
    fields = [(target, await _check(visit, target, entry)) for target, entry in pairs]
    for each in targets:
        if (each.sites, each.onward) != (targets[0].sites, targets[0].onward):
            raise readiness.Unfit(each, "is in another form or site's frame. Give it its own call")
    if button and button.sites != targets[0].sites:
        raise readiness.Unfit(button, "is in another site's frame. Click it afterwards")
    return fields, button


async def _check(visit: Visit, target: Target, entry: Entry) -> Wanted:
    if isinstance(value := entry.value, bool):
        await readiness.needs_toggle(visit, target, value)
        return value
    if isinstance(value, list) or target.kind == "select":
        options = value if isinstance(value, list) else [str(value)]
        return await readiness.find_options(visit, target, options)
    await readiness.check_text(visit, target, str(value))
    return str(value)


async def _give(visit: Visit, target: Target, wanted: Wanted) -> None:
    work: readiness.Work
    if isinstance(wanted, str):
        work = partial(target.handle.fill, wanted)
    elif isinstance(wanted, list):
        work = partial(target.handle.select_option, index=wanted)
    elif await readiness.needs_toggle(visit, target, wanted):
        work = await readiness.clicking(visit, target)
    else:
        return
    if visit.window.dialogs:
        raise Interrupted
    visit.dispatched = True
    await visit.window.unblocked(work())


async def _confirm(visit: Visit, fields: Sequence[tuple[Target, Wanted]]) -> None:
    for target, wanted in fields:
        with suppress(Error):  # The page has moved on, and the button's ref with it.
            holds = visit.window.unblocked(target.handle.evaluate(_HOLDS, wanted))
            if not await asyncio.wait_for(holds, visit.engine.timeout):
                raise ToolError(f"The page did not keep the value of {target.label}.")


def _stopped(error: Exception, done: int, total: int, click: str | None) -> str:
    cause = "A dialog opened, and the next field may have been set."
    if isinstance(error, readiness.Unfit):
        cause = f"Then {error.fault}."
    elif isinstance(error, ToolError):
        moved = error.code in ("stale_ref", "page_changed")
        cause = "Then the page changed, and the next ref was stale." if moved else error.message
    return f"Stopped after {done} of {total} fields{', and did not click' * bool(click)}. {cause}"


def _shown(target: Target, entry: Entry, room: int) -> str:
    """A field and its value. The arguments, which are shown too, have the value whole."""
    name = _quoted(target.name, room // 2 - 3) if target.name else f"unnamed {target.role}"
    if isinstance(entry.value, bool):
        return f"{name} = {'checked' if entry.value else 'unchecked'}"
    return f"{name} = {_quoted(entry.value, room - len(name) - 5)}"


def _quoted(value: object, room: int) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= room else text[: max(room - 2, 1)].rstrip("\\") + '…"'


# A page may respell a value, as it does a telephone number.
_HOLDS = """(element, wanted) => {
    const field = element.control || element;
    const bare = text => text.toLowerCase().replace(/[\\s()/]|(?<=\\d)-/g, "");
    const text = String(field.value ?? field.innerText);
    if (typeof wanted === "string") return bare(text) === bare(wanted);
    if (Array.isArray(wanted)) return wanted.every(place => field.options[place]?.selected);
    const state = field.localName === "input" ? field.checked
        : field.closest("[aria-checked]")?.getAttribute("aria-checked");
    return (String(state) === "true") === wanted;
}"""
