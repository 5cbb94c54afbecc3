"""Clicks, keys and answers. A page may take any of them as an order to send or buy."""

import asyncio
import json
from contextlib import suppress

from playwright.async_api import Dialog, Error

from stead.browser.readiness import READY_SECONDS, Work, check_text, clicking, focus, reach
from stead.browser.tabs import Tab
from stead.browser.targets import Target, account_of, asking, find_target, signed_in, site_of, stale
from stead.browser.visits import Report, Visit
from stead.browser.windows import Interrupted
from stead_sdk import Footprint


async def judge(visit: Visit, ref: str, verb: str) -> Footprint:
    """The footprint of acting on an element."""
    target = await find_target(visit, ref)
    return asking(f"{verb} {target.label} on {target.place}.{target.onward}", *target.destinations)


async def click(visit: Visit, ref: str, double: bool) -> Report:
    target = await find_target(visit, ref)
    press = await clicking(visit, target, double=double)
    return await dispatch(visit, target, press, f"Clicked {target.label}.")


async def hover(visit: Visit, ref: str) -> Report:
    target = await reach(visit, await find_target(visit, ref))
    visit.window.select(target.tab)
    return await visit.report_done(f"The pointer is over {target.label}.")


async def enter(visit: Visit, ref: str, text: str, submit: bool) -> Report:
    target = await find_target(visit, ref)
    await check_text(visit, target, text)

    async def work() -> None:
        await target.handle.fill(text)
        if submit:
            await target.handle.press("Enter")

    done = f"Typed into {target.label}{', and pressed Enter' if submit else ''}."
    return await dispatch(visit, target, work, done)


async def press(visit: Visit, ref: str, key: str) -> Report:
    target = await find_target(visit, ref)
    await focus(visit, target)
    done = f"Pressed {key} in {target.label}."
    return await dispatch(visit, target, lambda: target.handle.press(key), done)


async def judge_dialog(visit: Visit, ref: str, accept: bool) -> Footprint:
    dialog, tab = _find_dialog(visit, ref)
    await visit.window.learn_cookies()
    clean = visit.window.secrecy.clean
    site = clean(await site_of(tab.page.main_frame))
    message = json.dumps(clean(dialog.message)[:500], ensure_ascii=False)
    reason = f"{'Accept' if accept else 'Dismiss'} the dialog {message} on {site}{signed_in(tab)}."
    return asking(reason, site, *account_of(tab))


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


async def dispatch(visit: Visit, target: Target, work: Work, done: str) -> Report:
    """Give the page its input, and report."""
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
    await carry_pins(visit, target)
    return report


async def carry_pins(visit: Visit, target: Target) -> None:
    """Let other approvals for the element's form outlast the input that it was given."""
    with suppress(Error, Interrupted, TimeoutError):  # Then the pins stay, and refuse.
        after = await asyncio.wait_for(visit.window.unblocked(target.form_now()), READY_SECONDS)
        visit.window.carry_pins(target.form, after)
