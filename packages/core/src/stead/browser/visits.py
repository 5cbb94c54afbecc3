"""One tool call's hold on its session's window, and the report that it ends with."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import attrs
from playwright.async_api import Error
from playwright.async_api import TimeoutError as PageTimeout

from stead.browser.chromium import first_line
from stead.browser.engine import Engine
from stead.browser.outline import Nodes
from stead.browser.tabs import Tab
from stead.browser.windows import NO_PAGE, Interrupted, Window
from stead_sdk import FailedResult, File, SteadError, ToolContext, ToolError, WithFiles

QUIET_SECONDS = 0.1
SETTLE_SECONDS = 3
SPARE_SECONDS = 90
"""For starting Chromium and for waiting, on top of the steps that have timeouts of their own."""
UNATTENDED = (
    "If the process ends whenever it must ask, the user can grant the site first: "
    "stead grants add --tool 'browser.*' --host SITE"
)

Report = str | WithFiles


class MayHaveHappened(SteadError):
    """The page was given a click or a key, and then failed. It is no `ToolError`."""

    code = "browser_unknown"
    next_step = "Look at the site before you do it again."


@attrs.define
class Visit:
    """Errors leave it as `ToolError` only while nothing has been dispatched."""

    engine: Engine
    window: Window
    context: ToolContext
    tab: Tab | None = None
    """The one to close if it hangs."""
    dispatched: bool = False

    def focus(self, tab: Tab | None = None) -> Tab:
        """Work on a tab, by default the current one."""
        self.tab = tab or self.window.current
        self.tab.page.set_default_timeout(self.engine.timeout * 1000)
        return self.tab

    async def settle(self) -> None:
        """Give the page a moment to finish what it has begun."""
        window, start = self.window, time.monotonic()
        while (now := time.monotonic()) - start < SETTLE_SECONDS and not window.dialogs:
            busy = window.loading or window.downloads.running
            if not busy and now - max(start, window.stirred) > QUIET_SECONDS:
                break
            await asyncio.sleep(0.02)

    async def report(self, done: str = "", *, whole: bool = False) -> Report:
        """Say what was done, what the pages did, and what the current one shows."""
        window = self.window
        page = await self._look(whole) if window.tabs else "No tab is open."
        if not window.tabs:
            await self.engine.keep_cookies(window)
        return self.told(done, page)

    async def report_partial(self, done: str) -> FailedResult:
        """Report an action that stopped halfway. Any download waits for the next result."""
        await self.settle()
        try:
            page = await self._look(whole=False) if self.window.tabs else "No tab is open."
        except (Error, TimeoutError) as error:
            page = await self.explain(error)
        lines = (self.window.secrecy.clean(done), *self.window.take_notes(), page)
        return FailedResult(text="\n".join(lines))

    async def report_done(self, done: str, *, settled: bool = False) -> Report:
        """Report an action that has happened. If input broke the page, its outcome is unknown."""
        tab = self.tab
        if not settled:
            await self.settle()
        try:
            report = await self.report(done)
        except (Error, TimeoutError) as error:
            if self.dispatched:
                raise
            return f"{done} After that: {await self.explain(error)}"
        if self.dispatched and tab and tab.crashed:
            raise MayHaveHappened(f"It was sent to the page. Then tab {tab.number} crashed.")
        return report

    def told(self, done: str, page: str = "", *more: File) -> Report:
        """Put a result together, with the notes and downloads that are waiting."""
        downloads, lines = self.window.downloads.report()
        parts = (self.window.secrecy.clean(done), *lines, *self.window.take_notes(), page)
        text, files = "\n".join(filter(None, parts)), (*more, *downloads)
        return WithFiles(text=text, files=files) if files else text

    def heading(self, tab: Tab) -> str:
        """A tab in one line."""
        account = f"account {tab.account.name}" if tab.account else "no account"
        status = f", HTTP {tab.status}" if tab.status and tab.status >= 400 else ""
        url = self.window.secrecy.clean(tab.page.url)[:2000]
        return f"Tab {tab.number} ({account}{status}): {url}"

    async def explain(self, error: Exception) -> str:
        """Recover from a fault, and say what it was."""
        if await self.engine.recover():
            return "The browser crashed, and its tabs are gone. browser.open starts it again."
        if isinstance(error, TimeoutError | PageTimeout) and self.tab:
            await self.window.discard(self.tab)
            return (
                f"Tab {self.tab.number} did not respond in {self.engine.timeout:g} seconds, and "
                "was closed."
            )
        with suppress(Error):
            await self.window.learn_cookies()
        cause = self.window.secrecy.clean(first_line(error))[:500] or type(error).__name__
        return " ".join([*self.window.take_notes(), f"The browser said: {cause}."])

    async def _look(self, whole: bool) -> str:
        window = self.window
        try:
            tab, title, tree = await self._read()
        except Interrupted:
            await self.engine.keep_cookies(window)
            ref, dialog = next(iter(window.dialogs.items()))
            message = window.secrecy.clean(dialog.message)[:2000]
            return f"A {dialog.type} dialog [ref={ref}] waits for browser.dialog: {message}"
        # After the reading, so that every cookie that the page could have printed is known.
        await self.engine.keep_cookies(window)
        others = [f"{len(window.tabs)} tabs are open."] if len(window.tabs) > 1 else []
        named = f"Title: {window.secrecy.clean(title)[:300]}"
        return "\n".join([self.heading(tab), *others, named, tab.describe(tree, whole=whole)])

    async def _read(self) -> tuple[Tab, str, Nodes]:
        """A page that moves on while it is being read is read again."""
        for _ in range(3):
            try:
                return await self._read_once()
            except PageTimeout:
                raise
            except Error:
                await self.settle()
                if not self.window.tabs:
                    raise
        return await self._read_once()

    async def _read_once(self) -> tuple[Tab, str, Nodes]:
        tab = self.focus()
        async with asyncio.timeout(self.engine.timeout):
            tree = await self.window.unblocked(tab.read())
            return tab, await self.window.unblocked(tab.page.title()), tree


@asynccontextmanager
async def visiting(engine: Engine, context: ToolContext, *, create: bool) -> AsyncIterator[Visit]:
    """Hold a session's window. Reads of one batch start together, and take their turns here."""
    session = context.session_id
    window = await engine.window(session) if create else engine.find(session)
    if window is None:
        raise ToolError(f"Nothing was done. {NO_PAGE} {UNATTENDED}", code="no_page")
    async with window.lock:
        visit = Visit(engine, window, context)
        window.loading.clear()
        try:
            async with asyncio.timeout(4 * engine.timeout + SPARE_SECONDS):
                await engine.check_accounts(window)
                yield visit
        except Interrupted:
            message = "A dialog is open. browser.snapshot shows it, and browser.dialog answers it."
            raise ToolError(message, code="dialog_open") from None
        except SteadError as error:
            if visit.dispatched and isinstance(error, ToolError):
                raise MayHaveHappened(f"It was sent to the page. {error.message}") from None
            raise
        except Exception as error:  # noqa: BLE001 (Playwright raises a bare one if its driver dies)
            cause = await visit.explain(error)
            if visit.dispatched:
                raise MayHaveHappened(f"It was sent to the page. {cause}") from None
            raise ToolError(cause, code="browser_failed") from None
        finally:
            window.used = time.monotonic()
