"""Finding out whether an element can take some input, before any is given."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from playwright.async_api import Error

from stead.browser.chromium import first_line
from stead.browser.targets import Target, find_target
from stead.browser.visits import Visit
from stead_sdk import ToolError

READY_SECONDS = 5
AT_ONCE_SECONDS = 0.5

Work = Callable[[], Awaitable[object]]


class Unfit(ToolError):
    """An element cannot take what it was to be given."""

    def __init__(self, target: Target, fault: str) -> None:
        self.fault = f"{target.label} {fault}"
        super().__init__(f"Nothing was done: {self.fault}.", code="unfit_element")


async def check_text(visit: Visit, target: Target, text: str) -> None:
    """Refuse a text that the field cannot hold. A password becomes a secret of the window's."""
    await require(visit, target, target.handle.is_editable(), "is read-only or takes no text")
    if fault := await visit.window.unblocked(target.handle.evaluate(_UNFIT, text)):
        raise Unfit(target, f"{fault!s:.100}")
    if target.password:
        visit.window.secrecy.learn_passwords([text])


async def find_options(visit: Visit, target: Target, options: list[str]) -> list[int]:
    """The places of some options in a list."""
    await require(visit, target, target.handle.is_enabled(), "is disabled")
    places = await visit.window.unblocked(target.handle.evaluate(_OPTIONS, options))
    if isinstance(places, str):
        raise Unfit(target, f"{places:.300}")
    return list(places)


async def needs_toggle(visit: Visit, target: Target, checked: bool) -> bool:
    """Whether a checkbox, switch or radio button is not yet as it is wanted."""
    try:
        if await visit.window.unblocked(target.handle.is_checked()) == checked:
            return False
    except Error:
        raise Unfit(target, "is no checkbox, switch or radio button") from None
    if target.role == "radio" and not checked:
        raise Unfit(target, "is unchecked only by checking another of its group")
    await require(visit, target, target.handle.is_enabled(), "is disabled")
    return True


async def clicking(visit: Visit, target: Target, *, double: bool = False) -> Work:
    """The way to click it. Pages hide their checkboxes under drawn ones, so those get a key."""
    if double or target.kind not in ("checkbox", "radio"):
        handle = (await reach(visit, target)).handle
        return handle.dblclick if double else handle.click
    await require(visit, target, target.handle.is_enabled(), "is disabled")
    await focus(visit, target)
    return partial(target.handle.press, "Space")


async def focus(visit: Visit, target: Target) -> None:
    """Without this a key would go to whatever has the focus, which nobody approved."""
    fault = "cannot take the keyboard's focus, so name a field, button or link"
    await require(visit, target, target.handle.evaluate(_FOCUS), fault)


async def reach(visit: Visit, target: Target) -> Target:
    """Find out by hovering whether a click can land, while that can still be told apart."""
    await require(visit, target, target.handle.is_enabled(), "is disabled")
    began = time.monotonic()
    try:
        patience = min(READY_SECONDS, visit.engine.timeout) * 1000
        await visit.window.unblocked(target.handle.hover(timeout=patience))
    except Error as error:
        covered = "Timeout" in first_line(error)
        fault = "is covered, moving or out of sight" if covered else "has gone"
        raise Unfit(target, f"{fault}. Take a snapshot") from None
    # Hovering itself changes many pages, so look again only if there was a wait for the element.
    waited = time.monotonic() - began >= AT_ONCE_SECONDS
    return await find_target(visit, target.ref) if waited else target


async def require(visit: Visit, target: Target, asking: Awaitable[bool], fault: str) -> None:
    """Refuse, unless the page says yes."""
    with suppress(Error):
        if await asyncio.wait_for(visit.window.unblocked(asking), visit.engine.timeout):
            return
    raise Unfit(target, fault)


_UNFIT = """(element, text) => {
    const field = element.control || element;
    if (field.localName === "select") return "is a list, for browser.fill";
    const most = field.maxLength;
    if (most >= 0 && text.length > most) return `takes at most ${most} characters`;
    if (field.localName !== "input") return "";
    if (/checkbox|radio/.test(field.type)) return "takes true or false, in browser.fill";
    if (/file|button|submit|reset|image/.test(field.type)) return "takes no text";
    if (!/^(number|date|datetime-local|month|week|time|color|range)$/.test(field.type)) return "";
    const trial = field.cloneNode();
    trial.value = text.trim();
    const forms = {date: "2030-01-31", "datetime-local": "2030-01-31T18:30", month: "2030-01",
        week: "2030-W05", time: "18:30", color: "#00aaff"};
    const example = forms[field.type] || trial.value || 12;
    return trial.value === text.trim() ? "" : `takes a value such as ${example}`;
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
