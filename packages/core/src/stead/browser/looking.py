"""Going to pages and reading them."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from playwright.async_api import Error, FloatRect, Locator, Page
from playwright.async_api import TimeoutError as PageTimeout

from stead.browser import outline
from stead.browser.accounts import Saved
from stead.browser.tabs import Tab
from stead.browser.targets import account_of, asking, signed_in
from stead.browser.urls import origin_of
from stead.browser.visits import Report, Visit
from stead.browser.windows import MAX_TABS, Interrupted
from stead_sdk import File, Footprint, ToolError

MAX_HEIGHT = 7000
MAX_IMAGE = 3_500_000
"""Providers refuse an image of more than about 5 MB in base64."""


async def open_page(visit: Visit, url: str, saved: Saved | None, new_tab: bool) -> Report:
    window = visit.window
    if window.dialogs:
        raise Interrupted
    identity = await visit.engine.identity(window, saved)
    fresh = new_tab or not window.tabs or window.current.page.context is not identity.context
    if fresh and len(window.tabs) >= MAX_TABS:
        message = f"{MAX_TABS} tabs are open, which is the limit. Use browser.close_tab."
        raise ToolError(message, code="too_many_tabs")
    page = await identity.context.new_page() if fresh else window.current.page
    window.select(tab := visit.focus(next(each for each in window.tabs if each.page is page)))
    try:
        await _go(visit, tab, url)
    except Error as error:
        if fresh and not isinstance(error, PageTimeout):
            await window.discard(tab)
        raise
    return await visit.report(whole=True)


async def judge_back(visit: Visit) -> Footprint:
    tab, site = await _previous(visit)
    return asking(f"Go back to {site}{signed_in(tab)}.", site, *account_of(tab))


async def back(visit: Visit) -> Report:
    tab, _ = await _previous(visit)
    with suppress(Interrupted):
        await visit.window.unblocked(tab.page.go_back(wait_until="domcontentloaded"))
    await visit.settle()
    return await visit.report(whole=True)


async def snapshot(visit: Visit) -> Report:
    visit.focus()
    return await visit.report(whole=True)


async def scroll(visit: Visit, direction: str) -> Report:
    page = visit.focus().page
    await asyncio.wait_for(
        visit.window.unblocked(page.evaluate(_SCROLL, direction)), visit.engine.timeout
    )
    await visit.settle()
    return await visit.report(f"Scrolled: {direction}.")


async def wait(visit: Visit, text: str | None, gone: bool, seconds: float) -> Report:
    window, deadline = visit.window, time.monotonic() + seconds
    visit.focus()
    downloading = text is None and bool(window.downloads.running)
    while time.monotonic() < deadline and not window.dialogs:
        if downloading and not window.downloads.running:
            break
        if text is not None and await _shows(visit, text) == (not gone):
            return await visit.report(f"The text is {'gone' if gone else 'there'}.")
        await asyncio.sleep(0.1)
    missed = f"The text is {'still' if gone else 'not'} there." if text is not None else "Waited."
    return await visit.report(missed)


async def screenshot(visit: Visit, full_page: bool) -> Report:
    window, tab = visit.window, visit.focus()
    async with asyncio.timeout(visit.engine.timeout):
        image = await window.unblocked(_picture(visit, tab, full_page))
    return visit.told(f"A screenshot of {visit.heading(tab)}", "", image)


async def list_tabs(visit: Visit) -> Report:
    current = visit.window.current
    await visit.window.learn_cookies()
    tabs = sorted(visit.window.tabs, key=lambda each: each.number)
    lines = [visit.heading(each) + (" (current)" if each is current else "") for each in tabs]
    return visit.told("", "\n".join(lines))


async def switch_tab(visit: Visit, number: int) -> Report:
    visit.window.select(_numbered(visit, number))
    return await visit.report(whole=True)


async def close_tab(visit: Visit, number: int) -> Report:
    await visit.window.discard(_numbered(visit, number))
    return await visit.report_done(f"Closed tab {number}.")


async def get_download(visit: Visit, ref: str) -> File:
    return visit.window.downloads.get(ref)


async def _go(visit: Visit, tab: Tab, url: str) -> None:
    page, started = tab.page, asyncio.Event()

    def download(_: object) -> None:
        started.set()

    page.on("download", download)
    try:
        await visit.window.unblocked(page.goto(url, wait_until="domcontentloaded"))
        if tab.is_pdf:  # Chromium's viewer shows nothing in a snapshot.
            await asyncio.wait_for(page.evaluate(_SAVE), visit.engine.timeout)
            await asyncio.wait_for(started.wait(), visit.engine.timeout)
    except Interrupted:
        return
    except Error as error:
        if "Download is starting" in error.message:
            await asyncio.wait_for(started.wait(), visit.engine.timeout)
        elif "interrupted by another navigation" not in error.message:
            if not isinstance(error, PageTimeout):
                await visit.settle()  # The error page would interrupt the next navigation.
            raise
    finally:
        page.remove_listener("download", download)
    await visit.settle()


async def _previous(visit: Visit) -> tuple[Tab, str]:
    tab = visit.focus()
    control = await tab.page.context.new_cdp_session(tab.page)
    history = await control.send("Page.getNavigationHistory")
    await control.detach()
    before = history["entries"][: history["currentIndex"]]
    if not before or (site := origin_of(before[-1]["url"])) is None:
        raise ToolError(f"Tab {tab.number} has no page to go back to.", code="no_history")
    visit.window.pin(visit.context.action_id, "", (tab.number, before[-1]["id"]))
    return tab, visit.window.secrecy.clean(site)


async def _shows(visit: Visit, text: str) -> bool | None:
    """It searches what the model would be shown, or it could guess a secret letter by letter."""
    try:
        async with asyncio.timeout(visit.engine.timeout):
            tree = await visit.window.unblocked(visit.focus().read())
    except PageTimeout:
        raise
    except (Error, Interrupted):
        return None
    await visit.window.learn_cookies()
    shown = visit.window.secrecy.clean("\n".join(outline.texts(tree)))
    return " ".join(text.casefold().split()) in " ".join(shown.casefold().split())


async def _picture(visit: Visit, tab: Tab, full_page: bool) -> File:
    page = tab.page
    tree = await tab.read()
    await visit.window.learn_cookies()
    covers = await _covers(visit, page, tree)
    size = page.viewport_size
    assert size is not None
    clip: FloatRect = {"x": 0, "y": 0, "width": size["width"], "height": MAX_HEIGHT}
    shoot = partial(page.screenshot, full_page=full_page, clip=clip, mask=covers)
    if len(content := await shoot()) <= MAX_IMAGE:
        return File(name="screenshot.png", media_type="image/png", content=content)
    if len(content := await shoot(type="jpeg", quality=50)) <= MAX_IMAGE:
        return File(name="screenshot.jpg", media_type="image/jpeg", content=content)
    raise ToolError("The screenshot is too large. Take it without full_page.", code="too_large")


async def _covers(visit: Visit, page: Page, tree: outline.Nodes) -> list[Locator]:
    """The elements to paint over, because they show a secret."""
    secrecy = visit.window.secrecy
    fields = (n for n in outline.walk(tree) if n["role"] in outline.FIELDS and "ref" in n)
    covers = [page.locator(f"aria-ref={n['ref']}") for n in fields if secrecy.found_in(str(n))]
    # A frame that has not loaded would never answer.
    for frame in (each for each in page.frames if each.url):
        text = await frame.evaluate("document.documentElement?.textContent || ''")
        covers += map(frame.get_by_text, secrecy.found_in(f"{text} {tree}"))
    return covers


def _numbered(visit: Visit, number: int) -> Tab:
    for tab in visit.window.tabs:
        if tab.number == number:
            return tab
    raise ToolError(f"There is no tab {number}. browser.tabs lists them.", code="no_tab")


_SAVE = "Object.assign(document.createElement('a'), {href: location.href, download: ''}).click()"
_SCROLL = """direction => {
    let box = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
    const scrolls = each => each.scrollHeight > each.clientHeight
        && /auto|scroll/.test(getComputedStyle(each).overflowY) && each !== document.body;
    while (box && !scrolls(box)) box = box.parentElement;
    box ||= document.scrollingElement;
    const step = box.clientHeight * 0.9, all = box.scrollHeight;
    const top = {up: -step, down: step, top: -all, bottom: all}[direction];
    box.scrollBy({top, behavior: "instant"});
}"""
