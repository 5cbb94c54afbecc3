"""The tools that go to pages and read them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from stead.browser.accounts import Saved
from stead.browser.driver import Driver
from stead.browser.urls import check_url, origin_of
from stead_sdk import Footprint, SteadError, Tool, ToolContext, ToolError, tool

Seconds = Annotated[float, Field(gt=0, le=60)]
Sought = Annotated[str, Field(min_length=1, max_length=1000)]


def going(driver: Driver) -> list[Tool[..., Any]]:
    """Those that load a page."""

    def judge_open(ctx: ToolContext, url: str, account: str | None) -> Footprint:
        driver.check()
        check_url(url)
        if _saved(driver, ctx, account) is None:
            return Footprint()
        reason = f"Open {origin_of(url.lower())}, signed in with the account {account}."
        return Footprint(effect="irreversible", destinations=(f"account:{account}",), reason=reason)

    @tool(name="browser.open", effect="read", outbound="url", footprint=judge_open)
    async def open_page(
        ctx: ToolContext, url: str, account: str | None = None, new_tab: bool = False
    ) -> Any:
        """Navigate to a web page in a real browser. Returns a snapshot with element refs.

        Args:
            url: An http or https address.
            account: One of browser.accounts, to be signed in. Give it each time.
            new_tab: Keep the current tab as it is.
        """
        check_url(url)
        saved = _saved(driver, ctx, account)
        return await driver.do(ctx, "looking.open_page", url, saved, new_tab, create=True)

    async def judge_back(ctx: ToolContext) -> Any:
        return await driver.do(ctx, "looking.judge_back")

    @tool(name="browser.back", effect="write", footprint=judge_back)
    async def back(ctx: ToolContext) -> Any:
        """Go back to the previous page of the current browser tab."""
        return await driver.do(ctx, "looking.back")

    return [open_page, back]


def reading(driver: Driver) -> list[Tool[..., Any]]:
    """Those that send nothing of the model's."""

    @tool(name="browser.snapshot", effect="read")
    async def snapshot(ctx: ToolContext) -> Any:
        """Read the whole of the current browser page as an accessibility tree, with refs."""
        return await driver.do(ctx, "looking.snapshot")

    @tool(name="browser.screenshot", effect="read")
    async def screenshot(ctx: ToolContext, full_page: bool = False) -> Any:
        """Take a picture of the current browser page."""
        return await driver.do(ctx, "looking.screenshot", full_page)

    @tool(name="browser.scroll", effect="read")
    async def scroll(ctx: ToolContext, to: Literal["down", "up", "bottom", "top"] = "down") -> Any:
        """Scroll the browser page, for a screenshot or to make it load more."""
        return await driver.do(ctx, "looking.scroll", to)

    @tool(name="browser.wait", effect="read")
    async def wait(
        ctx: ToolContext, text: Sought | None = None, gone: bool = False, seconds: Seconds = 10
    ) -> Any:
        """Wait until a text is on the browser page, or is gone. With no text, for a download."""
        return await driver.do(ctx, "looking.wait", text, gone, seconds)

    @tool(name="browser.accounts", effect="read")
    def accounts(ctx: ToolContext) -> str:
        """List the accounts that the user has logged in to for the browser, and their sites."""
        found = driver.accounts.list(owner=ctx.owner)
        lines = [f"{each.name}: {', '.join(each.sites[:20])}" for each in found]
        return "\n".join(lines) or "There are none. The user adds one with `stead browser login`."

    return [snapshot, screenshot, scroll, wait, accounts]


def tabbing(driver: Driver) -> list[Tool[..., Any]]:
    """Those that change which page later calls mean are writes, so that they keep their order."""

    @tool(name="browser.tabs", effect="read")
    async def tabs(ctx: ToolContext) -> Any:
        """List the browser's tabs and pop-ups. browser.open makes a new one."""
        return await driver.do(ctx, "looking.list_tabs")

    @tool(name="browser.switch_tab", idempotent=True)
    async def switch_tab(ctx: ToolContext, tab: int) -> Any:
        """Make a browser tab the current one, by its number."""
        return await driver.do(ctx, "looking.switch_tab", tab)

    @tool(name="browser.close_tab", idempotent=True)
    async def close_tab(ctx: ToolContext, tab: int) -> Any:
        """Close a browser tab, by its number."""
        return await driver.do(ctx, "looking.close_tab", tab)

    @tool(name="browser.close", idempotent=True)
    async def close(ctx: ToolContext) -> str:
        """Close all this session's browser tabs, and forget its cookies and downloads."""
        await driver.close_window(ctx.session_id)
        return "The browser is closed."

    return [tabs, switch_tab, close_tab, close]


def _saved(driver: Driver, ctx: ToolContext, account: str | None) -> Saved | None:
    if account is None:
        return None
    try:
        saved = driver.accounts._read(account, ctx.owner)
    except SteadError as error:
        raise ToolError(f"{error.message} {error.next_step}", code=error.code) from None
    if saved is None:
        message = f"There is no account {account}. browser.accounts lists them."
        raise ToolError(message, code="account_not_found")
    return saved
