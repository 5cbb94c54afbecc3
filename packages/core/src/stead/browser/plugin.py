"""The plugin that offers the browser's tools."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from stead.home import StrPath
from stead.runtime.backstage import Backstage, Lodging, Resident
from stead_sdk import Host, InvalidInput, Tool
from stead_sdk.data import Json

if TYPE_CHECKING:
    from stead.browser.driver import Driver
    from stead.runtime.services import Services

INSTRUCTIONS = "For pages that need clicks, forms or a login there are browser.* tools."
LONGEST = 86_400


class Browser(Resident):
    """The `browser.*` tools, on the system's Chromium. One instance serves one runtime at a time.

    Args:
        path: Chromium's program. The default is the `browser_path` setting, then the usual places.
        allow: Hosts and networks that are not public, besides those of the `web_allow` setting.
        timeout: The seconds that a page has to load or to respond.
        idle: The seconds after which a session's unused tabs are closed.
        resolver: Gives the addresses of a name, in place of the system's look-up.
    """

    name = "browser"

    def __init__(
        self,
        *,
        path: StrPath | None = None,
        allow: Sequence[str] = (),
        timeout: float = 30,
        idle: float = 1800,
        resolver: Callable[[str], Sequence[str]] | None = None,
    ) -> None:
        for name, value in (("timeout", timeout), ("idle", idle)):
            if not (isinstance(value, int | float) and 0 < value <= LONGEST):
                raise InvalidInput(f"{name} must be a number of seconds, of at most {LONGEST:,}.")
        self._path, self._timeout, self._idle, self._resolver = path, timeout, idle, resolver
        self._allow = (allow,) if isinstance(allow, str) else tuple(allow)
        self._services: Services | None = None
        self._driver: Driver | None = None
        self._tools: list[Tool[..., Any]] = []
        self._lock = threading.Lock()

    def _move_in(self, backstage: Backstage) -> Lodging:
        if self._services is not None:
            raise InvalidInput(
                "This Browser belongs to a runtime that is still open.",
                code="invalid_plugin",
                next_step="Give each runtime a Browser() of its own.",
            )
        self._services = backstage.services
        return Lodging()

    def setup(self, host: Host) -> None:
        host.add_instructions(INSTRUCTIONS)
        host.add_catalog(self._catalog)
        host.observe("session_closed", self._session_closed)

    def close(self) -> None:
        with self._lock:
            driver, self._driver, self._services = self._driver, None, None
        if driver:
            driver.close()

    def _catalog(self) -> list[Tool[..., Any]]:
        with self._lock:
            if self._driver is None and self._services is not None:
                from stead.browser.input_tools import filling, keying, pointing, saving
                from stead.browser.page_tools import going, reading, tabbing

                self._driver = driver = self._make_driver(self._services)
                groups = (going, reading, pointing, filling, keying, tabbing, saving)
                self._tools = [each for group in groups for each in group(driver)]
            return self._tools

    def _make_driver(self, services: "Services") -> "Driver":
        from stead.browser.accounts import Accounts
        from stead.browser.driver import Driver
        from stead.network.guard import Guard, system_resolver

        settings, folder = services.settings, services.folder
        allow = (*settings.web_allow, *self._allow)
        guard = Guard(allow, resolver=self._resolver or system_resolver)
        accounts, path = Accounts(folder.parent, folder.name), self._path or settings.browser_path
        return Driver(accounts, guard, path, self._timeout, self._idle)

    async def _session_closed(self, about: Json) -> None:
        if self._driver:
            await self._driver.close_window(about["session_id"])
