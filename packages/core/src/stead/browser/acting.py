"""Clicks, keys and answers. A page may take any of them as an order to send or buy."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Dialog, Error

from stead.browser.chromium import first_line
from stead.browser.tabs import Tab
from stead.browser.targets import Target, account_of, find_target, signed_in, site_of, stale
from stead.browser.visits import Report, Visit
from stead.browser.windows import Interrupted
from stead_sdk import Footprint, ToolError

READY_SECONDS = 5
AT_ONCE_SECONDS = 0.5


async def judge(visit: Visit, ref: str, verb: str) -> Footprint:
    """The footprint of acting on an element."""
    return (await find_target(visit, ref)).footprint(verb)


async def click(visit: Visit, ref: str, double: bool) -> Report:
    target = await _reachable(visit, ref)
    press = target.handle.dblclick if double else target.handle.click
    return await _dispatch(visit, target, press, f"Clicked {target.label}.")


async def hover(visit: Visit, ref: str) -> Report:
    target = await _reachable(visit, ref)
    visit.window.select(target.tab)
    return await visit.report_done(f"The pointer is over {target.label}.")


async def enter(visit: Visit, ref: str, text: str, submit: bool) -> Report:
    target = await find_target(visit, ref)
    await _require(visit, target, target.handle.is_editable(), "is read-only or takes no text")
    if fault := await visit.window.unblocked(target.handle.evaluate(_UNFIT, text)):
        raise ToolError(f"Nothing was typed: {target.label} {fault!s:.100}.", code="unfit_element")
    if target.password:
        visit.window.secrecy.learn_passwords([text])

    async def work() -> None:
        await target.handle.fill(text)
        if submit:
            await target.handle.press("Enter")

    done = f"Typed into {target.label}{', and pressed Enter' if submit else ''}."
    return await _dispatch(visit, target, work, done)


async def select(visit: Visit, ref: str, options: list[str]) -> Report:
    target = await find_target(visit, ref)
    await _require(visit, target, target.handle.is_enabled(), "is disabled")
    places = await visit.window.unblocked(target.handle.evaluate(_OPTIONS, options))
    if isinstance(places, str):
        message = f"Nothing was selected: {target.label} {places:.300}."
        raise ToolError(message, code="unfit_element")
    done = f"Selected {', '.join(options) or 'nothing'} in {target.label}."
    return await _dispatch(visit, target, lambda: target.handle.select_option(index=places), done)


async def check(visit: Visit, ref: str, checked: bool) -> Report:
    target = await _reachable(visit, ref)
    word = "checked" if checked else "unchecked"
    try:
        if await visit.window.unblocked(target.handle.is_checked()) == checked:
            return await visit.report(f"Nothing was done: {target.label} is already {word}.")
    except Error as error:
        message = f"Nothing was done: {target.label} is no checkbox, switch or radio button."
        raise ToolError(message, code="unfit_element") from error
    done = f"Clicked {target.label}, to make it {word}."
    return await _dispatch(visit, target, target.handle.click, done)


async def press(visit: Visit, ref: str, key: str) -> Report:
    target = await find_target(visit, ref)
    # Otherwise the key would go to whatever has the focus, which nobody approved.
    fault = "cannot take the keyboard's focus, so name a field, button or link"
    await _require(visit, target, target.handle.evaluate(_FOCUS), fault)
    done = f"Pressed {key} in {target.label}."
    return await _dispatch(visit, target, lambda: target.handle.press(key), done)


async def judge_dialog(visit: Visit, ref: str, accept: bool) -> Footprint:
    dialog, tab = _find_dialog(visit, ref)
    await visit.window.learn_cookies()
    clean = visit.window.secrecy.clean
    site = clean(await site_of(tab.page.main_frame))
    message = json.dumps(clean(dialog.message)[:500], ensure_ascii=False)
    reason = f"{'Accept' if accept else 'Dismiss'} the dialog {message} on {site}{signed_in(tab)}."
    return Footprint(destinations=(site, *account_of(tab)), reason=reason)


async def answer(visit: Visit, ref: str, accept: bool, text: str | None) -> Report:
    dialog, tab = _find_dialog(visit, ref)
    del visit.window.dialogs[ref]
    visit.window.select(tab)
    visit.dispatched = True
    typed = dialog.default_value if text is None else text
    await (dialog.accept(typed) if accept else dialog.dismiss())
    return await visit.report_done(f"{'Accepted' if accept else 'Dismissed'} the dialog.")


def _find_dialog(visit: Visit, ref: str) -> tuple[Dialog, Tab]:
    dialog = visit.window.dialogs.get(ref)
    for tab in visit.window.tabs:
        if dialog and tab.page is dialog.page:
            return dialog, visit.focus(tab)
    raise stale(ref)


async def _reachable(visit: Visit, ref: str) -> Target:
    """Find out by hovering whether a click can land, while that can still be told apart."""
    target = await find_target(visit, ref)
    await _require(visit, target, target.handle.is_enabled(), "is disabled")
    began = time.monotonic()
    try:
        patience = min(READY_SECONDS, visit.engine.timeout) * 1000
        await visit.window.unblocked(target.handle.hover(timeout=patience))
    except Error as error:
        covered = "Timeout" in first_line(error)
        fault = "is covered, moving or out of sight" if covered else "has gone"
        message = f"Nothing was done: {target.label} {fault}. Take a snapshot."
        raise ToolError(message, code="unfit_element") from None
    # Hovering itself changes many pages, so look again only if there was a wait for the element.
    return target if time.monotonic() - began < AT_ONCE_SECONDS else await find_target(visit, ref)


async def _require(visit: Visit, target: Target, asking: Awaitable[bool], fault: str) -> None:
    with suppress(Error):
        if await asyncio.wait_for(visit.window.unblocked(asking), visit.engine.timeout):
            return
    raise ToolError(f"Nothing was done: {target.label} {fault}.", code="unfit_element")


async def _dispatch(
    visit: Visit, target: Target, work: Callable[[], Awaitable[object]], done: str
) -> Report:
    if visit.window.dialogs:
        raise Interrupted
    visit.window.select(tab := target.tab)
    visit.dispatched = True
    try:
        await visit.window.unblocked(work())
    except Interrupted:
        done = f"{done} A dialog opened, which may have cut that short."
    except Error:
        # A pop-up's button often closes it, which Playwright may see before the click's end.
        if not tab.page.is_closed() or tab.crashed or await visit.engine.recover():
            raise
        done = f"{done} The tab then closed itself."
    report = await visit.report_done(done)
    with suppress(Error, Interrupted, TimeoutError):  # Then the pins stay, and refuse.
        after = await asyncio.wait_for(visit.window.unblocked(target.form_now()), READY_SECONDS)
        visit.window.carry_pins(target.form, after)
    return report


_UNFIT = """(element, text) => {
    const field = element.control || element;
    if (field.localName === "select") return "is a list, for browser.select";
    if (field.localName !== "input") return "";
    if (/checkbox|radio|file|button|submit|reset|image/.test(field.type)) return "takes no text";
    if (!/^(number|date|datetime-local|month|week|time|color|range)$/.test(field.type)) return "";
    const trial = field.cloneNode();
    trial.value = text.trim();
    const forms = {date: "2030-01-31", "datetime-local": "2030-01-31T18:30", month: "2030-01",
        week: "2030-W05", time: "18:30", color: "#00aaff"};
    return trial.value === text.trim() ? "" : `takes a value such as ${forms[field.type] || 12}`;
}"""
_OPTIONS = """(element, wanted) => {
    const list = element.control || element;
    if (list.localName !== "select") return "is no plain list, so click it and then its option";
    if (wanted.length !== 1 && !list.multiple) return "takes exactly one option";
    const all = [...list.options], tidy = text => text.replace(/\\s+/g, " ").trim();
    const find = test => all.findIndex(each => test(each) && !each.matches(":disabled"));
    const places = wanted.map(text => {
        const named = find(each => tidy(each.label) === tidy(text));
        return named < 0 ? find(each => each.value === text) : named;
    });
    return places.includes(-1) ? `has no option "${wanted[places.indexOf(-1)]}"` : places;
}"""
_FOCUS = "element => (element.focus(), element.matches(':focus, :focus-within'))"
