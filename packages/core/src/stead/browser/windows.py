"""All that one session has open, and what its pages have done since it last looked."""

import asyncio
import itertools
import secrets
import string
import time
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeVar

import attrs
from playwright.async_api import BrowserContext, Dialog, Error, Page, Request, Response

from stead.browser.accounts import Account
from stead.browser.downloads import Downloads
from stead.browser.jars import Cookie
from stead.browser.secrecy import Secrecy
from stead.browser.tabs import Tab
from stead.browser.urls import endpoint_of
from stead_sdk import ToolError

MAX_TABS = 10
MAX_NOTES = 20
MAX_PINS = 1000
PDF = "application/pdf"
NO_PAGE = (
    "No page is open in this session. The browser closes when it is idle, when other sessions "
    "need the room, and when Stead's process ends. Use browser.open."
)

T = TypeVar("T")


class Interrupted(Exception):
    """A dialog has stopped the page."""


@attrs.define
class Identity:
    """A context: one set of cookies, an account's or nobody's."""

    context: BrowserContext
    account: Account | None
    cookies: list[Cookie] | None = None
    """Those of the account's own sites, when they were last looked at."""


class Window:
    """Whoever uses it holds its lock. Its handlers only take note of things."""

    def __init__(self, faults: Mapping[tuple[str, int], str]) -> None:
        self.lock = asyncio.Lock()
        self.used = self.stirred = time.monotonic()
        self.identities: dict[str | None, Identity] = {}
        self.tabs: list[Tab] = []
        """The current one comes last."""
        self.dialogs: dict[str, Dialog] = {}
        self.notes: dict[str, None] = {}
        self.loading: set[Request] = set()
        self.secrecy = Secrecy()
        self.downloads = Downloads(self.secrecy, self.new_ref, self.note)
        self._faults = faults
        # Refs outlive the process in the model's history, so each window has letters of its own.
        self._letters = "".join(secrets.choice(string.ascii_lowercase) for _ in range(4))
        self._refs, self._numbers = itertools.count(1), itertools.count(1)
        self._pins: dict[tuple[str, str], tuple[object, bytes | None]] = {}
        self._asked = asyncio.Event()

    @property
    def current(self) -> Tab:
        if not self.tabs:
            raise ToolError(" ".join([*self.take_notes(), NO_PAGE]), code="no_page")
        return self.tabs[-1]

    def new_ref(self) -> str:
        return f"{self._letters}{next(self._refs)}"

    def note(self, text: str) -> None:
        """Keep something to tell with the next result."""
        if len(self.notes) < MAX_NOTES:
            self.notes[text] = None

    def take_notes(self) -> list[str]:
        notes, self.notes = self.notes, {}
        return [self.secrecy.clean(each)[:1000] for each in notes]

    def pin(self, action: str, ref: str, state: object, form: bytes | None = None) -> None:
        """Hold an action to what it was first judged on, and so to what a person was shown."""
        first_state, first_form = self._pins.setdefault((action, ref), (state, form))
        if state != first_state or form not in (None, first_form):
            raise ToolError(
                "The page changed after this was asked for, so nothing was done. Take a snapshot.",
                code="page_changed",
            )
        if len(self._pins) > MAX_PINS:
            del self._pins[next(iter(self._pins))]

    def carry_pins(self, before: bytes, after: bytes) -> None:
        """Our own input is no change, since a form's fields and button are approved together."""
        for key, (state, form) in self._pins.items():
            if form == before:
                self._pins[key] = state, after

    def void_pins(self) -> None:
        """Refuse every action that has been judged and is yet to run."""
        self._pins = dict.fromkeys(self._pins, (None, None))

    def adopt(self, identity: Identity) -> None:
        """Listen to a new context."""
        context, account = identity.context, identity.account
        self.identities[account.name if account else None] = identity
        context.on("page", partial(self._opened, account))
        context.on("dialog", self._dialog)
        context.on("request", self._requested)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._failed)

    def select(self, tab: Tab) -> None:
        """Make a tab the current one."""
        self.tabs = [*(each for each in self.tabs if each is not tab), tab]

    async def discard(self, tab: Tab) -> None:
        """Close a tab, whatever state it is in."""
        self._closed(tab.page)
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(tab.page.close(), 10)

    async def learn_cookies(self) -> dict[str | None, list[Cookie]]:
        """Bring the secrets up to date, and return the cookies by account."""
        found = {
            name: [Cookie.model_construct(**each) for each in await identity.context.cookies()]
            for name, identity in self.identities.items()
        }
        self.secrecy.learn_cookies(itertools.chain(*found.values()))
        return found

    async def unblocked(self, work: Awaitable[T]) -> T:
        """Wait for work on a page, or raise `Interrupted`: under a dialog it would never end."""
        self._asked.clear()
        task, asked = asyncio.ensure_future(work), asyncio.ensure_future(self._asked.wait())
        try:
            if not self.dialogs:
                await asyncio.wait((task, asked), return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise Interrupted
            return task.result()
        finally:
            task.cancel()
            asked.cancel()

    def _opened(self, account: Account | None, page: Page) -> Awaitable[None] | None:
        tab = Tab(next(self._numbers), page, account, self.secrecy, self.new_ref)
        if len(self.tabs) >= MAX_TABS:
            self.note(f"A pop-up was closed, as {MAX_TABS} tabs are open.")
            return asyncio.ensure_future(self.discard(tab))
        self.tabs.append(tab)
        self.stirred = time.monotonic()
        page.on("framenavigated", tab.navigated)
        page.on("download", self.downloads.take)
        page.on("close", self._closed)
        page.on("crash", partial(self._crashed, tab))
        page.on("filechooser", lambda _: self.note("The page asked for a file. None can be sent."))
        return None

    def _closed(self, page: Page) -> None:
        self.tabs = [each for each in self.tabs if each.page is not page]
        self.dialogs = {ref: each for ref, each in self.dialogs.items() if each.page is not page}
        self.loading.clear()  # Its requests never end.

    async def _crashed(self, tab: Tab, _: Page) -> None:
        tab.crashed = True
        self.note(f"Tab {tab.number} crashed, and was closed.")
        await self.discard(tab)

    async def _dialog(self, dialog: Dialog) -> None:
        if dialog.type in ("confirm", "prompt"):
            self.dialogs[self.new_ref()] = dialog
            self._asked.set()
            return
        if dialog.type == "alert":
            self.note(f"The page showed an alert: {dialog.message}")
        with suppress(Error):
            await dialog.accept()

    def _requested(self, request: Request) -> None:
        if request.resource_type in ("document", "xhr", "fetch", "script"):
            self.loading.add(request)
            self.stirred = time.monotonic()

    def _answered(self, response: Response) -> None:
        if response.request.is_navigation_request():
            with suppress(Error):  # A pop-up's first request has no frame yet.
                for tab in (each for each in self.tabs if each.page.main_frame is response.frame):
                    tab.status = response.status
                    tab.is_pdf = response.headers.get("content-type", "").startswith(PDF)

    def _ended(self, request: Request) -> None:
        if request in self.loading:
            self.loading.discard(request)
            self.stirred = time.monotonic()

    def _failed(self, request: Request) -> None:
        self._ended(request)
        if (place := endpoint_of(request.url)) and (fault := self._faults.get(place)):
            self.note(fault)
