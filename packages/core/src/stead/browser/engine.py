"""One runtime's Chromium: started on first use, shared by its sessions, and ended when idle."""

import asyncio
import tempfile
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import attrs
from playwright.async_api import Browser, CDPSession, Error

from stead.browser.accounts import Accounts, Saved
from stead.browser.chromium import launched, new_context
from stead.browser.downloads import MAX_DOWNLOAD
from stead.browser.jars import Cookie, Jar
from stead.browser.proxy import Proxy
from stead.browser.windows import Identity, Window
from stead.network.guard import Guard
from stead_sdk import SteadError, ToolError

MAX_WINDOWS = 8
MAX_IDENTITIES = 4
PATROL_SECONDS = 0.25
LINGER_SECONDS = 30
"""Without it, a service with short sessions would start Chromium for each."""
CONFINED = (
    "--proxy-bypass-list=<-loopback>",
    # Only the proxy looks names up, and WebRTC may not go round it over UDP.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)


@attrs.frozen
class _Running:
    browser: Browser
    control: CDPSession
    proxy_url: str
    downloads: Path
    closing: AsyncExitStack


class Engine:
    """It lives on the plugin's own loop."""

    def __init__(
        self, program: str, guard: Guard, accounts: Accounts, timeout: float, idle: float
    ) -> None:
        self.timeout, self.accounts = timeout, accounts
        self._program, self._idle = program, idle
        self._proxy = Proxy(guard)
        self._windows: dict[str, Window] = {}
        self._running: _Running | None = None
        self._last_closed = 0.0
        self._changing, self._wanted = asyncio.Lock(), asyncio.Event()
        self._patrol = asyncio.create_task(self._keep_watch())

    def find(self, session: str) -> Window | None:
        return self._windows.get(session)

    async def window(self, session: str) -> Window:
        """A session's window. A new one may cost the least recently used its place."""
        while session not in self._windows and len(self._windows) >= MAX_WINDOWS:
            idle = [name for name, each in self._windows.items() if not each.lock.locked()]
            if not idle:
                message = f"{MAX_WINDOWS} other sessions are using the browser. Try again soon."
                raise ToolError(message, code="browser_busy")
            await self.close_window(min(idle, key=lambda name: self._windows[name].used))
        if session not in self._windows:
            self._windows[session] = Window(self._proxy.faults)
            self._wanted.set()
        return self._windows[session]

    async def close_window(self, session: str) -> None:
        if window := self._windows.pop(session, None):
            self._last_closed = time.monotonic()
            for name in list(window.identities):
                await _drop(window, name)

    async def identity(self, window: Window, saved: Saved | None) -> Identity:
        """A window's context for an account, or for none."""
        running = await self._start()
        name, jar = (saved.account.name, saved.jar) if saved else (None, Jar())
        if name not in window.identities:
            if name and len(window.identities.keys() - {None}) >= MAX_IDENTITIES - 1:
                message = f"A session uses at most {MAX_IDENTITIES - 1} accounts at a time."
                raise ToolError(f"{message} browser.close frees them.", code="too_many_accounts")
            window.secrecy.learn_jar(jar)
            window.secrecy.learn_passwords([self._proxy.password])
            proxy = {"server": running.proxy_url, "bypass": "<-loopback>", "username": "stead"}
            proxy["password"] = self._proxy.password
            context = await new_context(running.browser, jar, proxy=proxy)
            window.adopt(identity := Identity(context, saved.account if saved else None))
            identity.cookies = _own(identity, (await window.learn_cookies())[name])
        return window.identities[name]

    async def check_accounts(self, window: Window) -> None:
        """Close the tabs of any account that has been removed or replaced."""
        for account in [each.account for each in window.identities.values() if each.account]:
            saved = None
            with suppress(SteadError):
                saved = self.accounts._read(account.name, account.owner)
            if saved is None or saved.account != account:
                window.note(f"The account {account.name} has changed, so its tabs were closed.")
                await _drop(window, account.name)

    async def keep_cookies(self, window: Window) -> None:
        """Learn the cookies, and store those that an account's own sites have renewed."""
        for name, cookies in (await window.learn_cookies()).items():
            identity = window.identities[name]
            if identity.account and (own := _own(identity, cookies)) != identity.cookies:
                try:
                    await asyncio.to_thread(self.accounts._refresh, identity.account, own)
                    identity.cookies = own
                except SteadError as error:
                    window.note(f"The account's new cookies were not saved ({error.code}).")

    async def recover(self) -> bool:
        """If Chromium or Playwright has died or hangs, clear it away and say so."""
        if (running := self._running) is None:
            return False
        with suppress(Exception):  # Playwright raises a bare Exception when its driver has gone.
            await asyncio.wait_for(running.control.send("Browser.getVersion"), 10)
            return False
        async with self._changing:
            if self._running is running:
                await self._stop()
        return True

    async def close(self) -> None:
        async with self._changing:
            self._patrol.cancel()
            await self._stop()

    async def _start(self) -> _Running:
        async with self._changing:
            if self._running and not self._running.browser.is_connected():
                await self._stop()
            if self._running is None:
                async with AsyncExitStack() as stack:
                    self._running = await self._launch(stack)
            return self._running

    async def _launch(self, stack: AsyncExitStack) -> _Running:
        folder = tempfile.TemporaryDirectory(prefix="stead-browser-", ignore_cleanup_errors=True)
        downloads = Path(stack.enter_context(folder))
        url = await self._proxy.start()
        stack.push_async_callback(self._proxy.stop)
        # What Chromium asks for outside our contexts has no password, so it gets nowhere.
        flags = (f"--proxy-server={url}", *CONFINED)
        starting = launched(self._program, flags, downloads_path=downloads)
        browser = await stack.enter_async_context(starting)
        control = await browser.new_browser_cdp_session()
        return _Running(browser, control, url, downloads, stack.pop_all())

    async def _stop(self) -> None:
        running, self._running = self._running, None
        for window in self._windows.values():
            window.identities, window.tabs, window.dialogs = {}, [], {}
        if running:
            with suppress(Exception):  # It is already gone.
                await running.closing.aclose()

    async def _keep_watch(self) -> None:
        while True:
            if not (self._running or self._windows):
                self._wanted.clear()
                await self._wanted.wait()
            await asyncio.sleep(PATROL_SECONDS)
            for session, window in list(self._windows.items()):
                if time.monotonic() - window.used > self._idle and not window.lock.locked():
                    await self.close_window(session)
            async with self._changing:
                unused = time.monotonic() - self._last_closed
                if not self._windows and unused > min(self._idle, LINGER_SECONDS):
                    await self._stop()
            if running := self._running:
                with suppress(Exception):  # The next action deals with a browser that has died.
                    await asyncio.wait_for(_curb_downloads(running), 10)


async def _curb_downloads(running: _Running) -> None:
    """Playwright reports no progress, but Chromium names each partial file by its download's id."""
    for path in running.downloads.glob("*.crdownload"):
        if path.stat().st_size > MAX_DOWNLOAD:
            listed = await running.control.send("Target.getBrowserContexts")
            for context in listed["browserContextIds"]:
                with suppress(Error):
                    which = {"guid": path.stem, "browserContextId": context}
                    await running.control.send("Browser.cancelDownload", which)


async def _drop(window: Window, name: str | None) -> None:
    context = window.identities.pop(name).context
    window.tabs = [each for each in window.tabs if each.page.context is not context]
    with suppress(Exception):  # A browser that has died has closed it.
        await asyncio.wait_for(context.close(), 10)


def _own(identity: Identity, cookies: list[Cookie]) -> list[Cookie]:
    """Other sites' cookies end with the session, or they would follow the account to the next."""
    sites = identity.account.sites if identity.account else ()
    own = (each for each in cookies if each.domain.lstrip(".") in sites)
    return sorted(own, key=lambda each: (each.domain, each.path, each.name))
