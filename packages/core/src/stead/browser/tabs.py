"""One page, and the refs that the model holds to its elements."""

import asyncio
from collections.abc import Callable

import attrs
from playwright.async_api import Error, Frame, Page

from stead.browser import outline
from stead.browser.accounts import Account
from stead.browser.outline import Element, Nodes
from stead.browser.secrecy import Secrecy
from stead_sdk.data import Json

MAX_SNAPSHOT = 200_000
MAX_DEPTH = 100
MAX_FIELDS = 200
HIDDEN = "[REDACTED:PASSWORD]"


@attrs.define(eq=False)
class Tab:
    """A ref is given out once, so an old one can only ever be stale."""

    number: int
    page: Page
    account: Account | None
    _secrecy: Secrecy
    _new_ref: Callable[[], str]
    status: int | None = None
    """Of the response that gave the page."""
    crashed: bool = False
    refs: dict[str, Element] = attrs.Factory(dict)
    shown: str | None = None
    """The last snapshot of this document that the model was given."""

    def navigated(self, frame: Frame) -> None:
        """Forget the refs of a document that has gone."""
        if frame.parent_frame is None:
            self.refs, self.shown = {}, None

    async def read(self) -> Nodes:
        """Take the tree as it is now, and learn the secrets that it may hold."""
        tree: Nodes = await self.page.aria_snapshot_json(mode="ai", depth=MAX_DEPTH)
        filled = [n for n in outline.walk(tree) if n["role"] == "textbox" and n.get("text")]
        await asyncio.gather(*map(self._screen, filled[:MAX_FIELDS]))
        for node in filled[MAX_FIELDS:]:
            del node["text"]
        fields = self.page.locator("input[type=password i]")
        values = await fields.evaluate_all("all => all.slice(0, 100).map(each => each.value)")
        self._secrecy.learn_passwords(map(str, values))
        return tree

    def describe(self, tree: Nodes, *, whole: bool) -> str:
        """Write a snapshot, or what has changed since the last one."""
        known = {element: ref for ref, element in self.refs.items()}
        self.refs = {known.get(each) or self._new_ref(): each for each in outline.elements_in(tree)}
        by_key = {element.key: ref for ref, element in self.refs.items()}
        text = self._secrecy.clean("\n".join(outline.render(tree, by_key.__getitem__)))
        if len(text) > MAX_SNAPSHOT:
            text = f"{text[:MAX_SNAPSHOT]}\n[Cut at the limit of {MAX_SNAPSHOT:,} characters.]"
        before, self.shown = self.shown, text
        told = text if whole or before is None else outline.changes(before, text)
        return told or "The page is empty."

    async def _screen(self, field: Json) -> None:
        """Show a field's text only if it is known not to be a password."""
        try:
            found = self.page.locator(f"aria-ref={field['ref']}")
            kinds = await found.evaluate_all("all => all.map(each => String(each.type))")
        except (KeyError, Error):
            kinds = []
        if not kinds:
            del field["text"]
        elif kinds == ["password"]:
            self._secrecy.learn_passwords([field["text"]])
            field["text"] = HIDDEN
