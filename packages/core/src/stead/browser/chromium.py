"""Finding the system's Chromium, and starting it so that it calls nobody of its own accord."""

import os
import re
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import anyio

from stead.browser.jars import Jar
from stead.extras import install_command, require_extra
from stead.home import StrPath
from stead_sdk import ToolError

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext

OLDEST_PLAYWRIGHT = (1, 66)
PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%LocalAppData%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)
_FEATURES_OFF = (
    "AutofillServerCommunication",  # It sends the shape of every form to Google.
    # Each context would start a process for an address bar.
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    # Chromium heeds only the last such list, so those that Playwright turns off are named again.
    "AimEnabled",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
    "SuppressFullscreenFromUnfocusedView",
    "TcpPortRandomizationWin",
    "ThirdPartyStoragePartitioning",
    "msEdgeUpdateLaunchServicesPreferredVersion",
    "msForceBrowserSignIn",
)
QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--disable-quic",
    "--no-pings",
    f"--disable-features={','.join(_FEATURES_OFF)}",
)
_PASSED_ON = re.compile(
    r"PATH|HOME|USER|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY"
    r"|XDG_\w+|DBUS_\w+|FONTCONFIG_\w+|LD_LIBRARY_PATH|CHROME_DEVEL_SANDBOX|SYSTEM(ROOT|DRIVE)"
    r"|WINDIR|(LOCAL)?APPDATA|USERPROFILE|PROGRAM(FILES.*|DATA)",
    re.IGNORECASE,
)


def find_chromium(chosen: StrPath | None) -> str:
    """Return the program to run, or say how to install whatever is missing."""
    require_extra("browser", "The browser", "playwright")
    version = metadata.version("playwright")
    if tuple(map(int, version.split(".")[:2])) < OLDEST_PLAYWRIGHT:
        message = f"Playwright {version} is too old. Run: {install_command('browser')}"
        raise ToolError(message, code="missing_extra", next_step="Install it, and try again.")
    names = [str(Path(chosen).expanduser())] if chosen else map(os.path.expandvars, PROGRAMS)
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    cause = f"browser_path is {chosen}, which is no program" if chosen else "Chromium was not found"
    raise ToolError(
        f"{cause}. Install it (`apt install chromium`, `brew install --cask google-chrome` or "
        "`winget install Google.Chrome`), or run: stead config set browser_path PROGRAM",
        code="missing_browser",
        next_step="Install it, and try again.",
    )


@asynccontextmanager
async def launched(program: str, flags: Sequence[str], **options: Any) -> AsyncIterator["Browser"]:
    """Run Chromium. It hangs on a pipe from Playwright, as that does from us, so neither stays."""
    from playwright.async_api import Error, async_playwright

    with anyio.CancelScope(shield=True):
        playwright = await async_playwright().start()
    try:
        try:
            browser = await playwright.chromium.launch(
                executable_path=program,
                args=[*QUIET, *flags],
                # Chromium refuses to start its sandbox as root.
                chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
                env={name: text for name, text in os.environ.items() if _PASSED_ON.fullmatch(name)},
                handle_sigint=False,
                timeout=60_000,
                **options,
            )
        except Error as error:
            raise _not_started(program, error.message) from error
        yield browser
    finally:
        with anyio.CancelScope(shield=True):
            await playwright.stop()


async def new_context(browser: "Browser", jar: Jar, **options: Any) -> "BrowserContext":
    """Open a context that keeps nothing on disk, holding what is in a jar."""
    from playwright.async_api import Error

    state = jar.model_dump(mode="json", exclude_none=True)
    storage = cast("Any", {"cookies": [], "origins": state["origins"]})
    context = await browser.new_context(storage_state=storage, **options)
    try:
        await context.add_cookies(state["cookies"])
    except Error:
        for cookie in state["cookies"]:  # One that Chromium refuses must not cost the others.
            with suppress(Error):
                await context.add_cookies([cookie])
    return context


def first_line(error: Exception) -> str:
    """Playwright's cause, without the name of its own method or its log, which quotes the page."""
    line = str(error).partition("\n")[0]
    return re.sub(r"^\w+\.\w+: (Error: )?", "", line).rstrip(".")


def _not_started(program: str, log: str) -> ToolError:
    if re.search(r"sandboxing failed|No usable sandbox", log):
        cause = (
            "Its sandbox is not available here, and Stead does not run it without. Allow user "
            "namespaces, or install the chromium-sandbox package."
        )
    else:
        cause = " ".join(re.findall(r"\[err\] (.*)", log)[-3:])[:600] or log.partition("\n")[0]
    return ToolError(
        f"{program} did not start. {cause}",
        code="browser_not_started",
        next_step="Check that it runs by itself, or set browser_path.",
    )
