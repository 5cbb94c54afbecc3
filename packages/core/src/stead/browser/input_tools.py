"""The tools that act on a page. Any input may set off a script that submits, so all ask."""

from collections.abc import Callable
from typing import Any, Literal

import anyio

from stead.browser.driver import Driver
from stead.browser.entries import Entries, Ref, Text
from stead.workspace.paths import writes_path
from stead.workspace.writing import write_bytes
from stead_sdk import Tool, ToolContext, tool

# Nothing that copies or pastes: all sessions would share one clipboard.
Key = Literal[
    "Enter", "Control+Enter", "Shift+Enter", "Tab", "Shift+Tab", "Escape", "Space", "Backspace",
    "Delete", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End", "PageUp",
    "PageDown",
]  # fmt: skip


def pointing(driver: Driver) -> list[Tool[..., Any]]:
    """Those of the mouse."""

    @tool(name="browser.click", effect="irreversible", footprint=_judge(driver, "Click"))
    async def click(ctx: ToolContext, ref: Ref, double: bool = False) -> Any:
        """Click a button, link or other element of the browser page. Returns what changed."""
        return await driver.do(ctx, "acting.click", ref, double)

    @tool(name="browser.hover", effect="write", footprint=_judge(driver, "Point at"))
    async def hover(ctx: ToolContext, ref: Ref) -> Any:
        """Move the mouse over an element of the browser page, as for a menu."""
        return await driver.do(ctx, "acting.hover", ref)

    return [click, hover]


def filling(driver: Driver) -> list[Tool[..., Any]]:
    """The one for forms."""

    async def judge_fill(ctx: ToolContext, fields: Entries, click: str | None) -> Any:
        return await driver.do(ctx, "filling.judge", fields, click)

    @tool(name="browser.fill", effect="irreversible", footprint=judge_fill)
    async def fill(ctx: ToolContext, fields: Entries, click: Ref | None = None) -> Any:
        """Fill in a whole browser form: text, select lists, checkboxes, radio buttons.

        Give fields as [{"ref": ..., "value": text or true}], and click to submit.

        Args:
            fields: In the order in which to fill them in. A text replaces what was there.
            click: A button to click afterwards, if every field took its value.
        """
        return await driver.do(ctx, "filling.fill", fields, click)

    return [fill]


def keying(driver: Driver) -> list[Tool[..., Any]]:
    """Those of the keyboard."""

    async def judge_type(ctx: ToolContext, ref: str, submit: bool) -> Any:
        verb = "Type, and press Enter, in" if submit else "Type into"
        return await driver.do(ctx, "acting.judge", ref, verb)

    @tool(name="browser.type", effect="irreversible", footprint=judge_type)
    async def enter(ctx: ToolContext, ref: Ref, text: Text, submit: bool = False) -> Any:
        """Type in one browser field, as to search, replacing its text. `submit` presses Enter."""
        return await driver.do(ctx, "acting.enter", ref, text, submit)

    @tool(name="browser.press", effect="irreversible", footprint=_judge(driver, "Press a key in"))
    async def press(ctx: ToolContext, ref: Ref, key: Key) -> Any:
        """Press a key in a field, button or link of the browser page."""
        return await driver.do(ctx, "acting.press", ref, key)

    async def judge_dialog(ctx: ToolContext, ref: str, accept: bool) -> Any:
        return await driver.do(ctx, "acting.judge_dialog", ref, accept)

    @tool(name="browser.dialog", effect="irreversible", footprint=judge_dialog)
    async def dialog(ctx: ToolContext, ref: Ref, accept: bool, text: Text | None = None) -> Any:
        """Accept or dismiss a browser page's confirm or prompt dialog. `text` answers a prompt."""
        return await driver.do(ctx, "acting.answer", ref, accept, text)

    return [enter, press, dialog]


def saving(driver: Driver) -> list[Tool[..., Any]]:
    """The one way from a download into the workspace."""

    @tool(name="browser.save_download", footprint=writes_path)
    async def save_download(ctx: ToolContext, ref: Ref, path: str) -> str:
        """Save a file that the browser downloaded at a path in the workspace, replacing any."""
        file = await driver.do(ctx, "looking.get_download", ref)
        return await anyio.to_thread.run_sync(write_bytes, ctx, path, file.content)

    return [save_download]


def _judge(driver: Driver, verb: str) -> Callable[..., Any]:
    async def judge(ctx: ToolContext, ref: str) -> Any:
        return await driver.do(ctx, "acting.judge", ref, verb)

    return judge
