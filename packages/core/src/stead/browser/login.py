"""The visible window in which a person signs in. No model is near it, so it is not guarded."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import anyio

from stead.browser.chromium import find_chromium, first_line, launched, new_context
from stead.browser.jars import Jar
from stead.browser.urls import check_url
from stead.profiles.files import MAX_SIZE
from stead_sdk import SteadError

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

LOOK_SECONDS = 0.25


async def sign_in(chosen: str | None, url: str | None, jar: Jar) -> Jar:
    """Show a window, and return what the sites left in it once the person has closed it."""
    program = find_chromium(chosen)
    if url is not None:
        check_url(url := url if "://" in url else f"https://{url}")
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise SteadError(
            "There is no display to show a browser window on.",
            code="no_display",
            next_step="Sign in on another machine, export the cookies, and run "
            "`stead browser import ACCOUNT FILE` here.",
        )
    from playwright.async_api import Error

    async with launched(program, (), headless=False) as browser:
        try:
            context = await new_context(browser, jar, no_viewport=True)
            page = await context.new_page()
        except Error as error:
            message = f"The window did not open: {first_line(error)}."
            raise SteadError(message, code="browser_not_started") from error
        if url:
            with suppress(Error):  # The window shows the person what went wrong.
                await page.goto(url, wait_until="commit")
        return await _until_closed(context, jar)


async def _until_closed(context: "BrowserContext", jar: Jar) -> Jar:
    from playwright.async_api import Error

    # Quitting the whole program takes the context along, so the last cookies seen must do.
    with suppress(Error):
        while context.pages:
            jar = Jar.model_validate({"cookies": await context.cookies(), "origins": jar.origins})
            await anyio.sleep(LOOK_SECONDS)
        for databases in (True, False):
            whole = Jar.model_validate(await context.storage_state(indexed_db=databases))
            if len(whole.model_dump_json().encode()) < MAX_SIZE * 0.9:
                return whole
    return jar
