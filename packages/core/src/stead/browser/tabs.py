"""One page, and the refs that the model holds to its elements."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast

import attrs
from playwright.async_api import ElementHandle, Error, Frame, Page
from playwright.async_api import TimeoutError as PageTimeout

from stead.browser import outline
from stead.browser.accounts import Account
from stead.browser.outline import Element, Nodes
from stead.browser.secrecy import Secrecy
from stead_sdk.data import Json

MAX_SNAPSHOT = 200_000
MAX_DEPTH = 100
MAX_FIELDS = 200
FRAME_SECONDS = 3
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
    is_pdf: bool = False
    crashed: bool = False
    refs: dict[str, Element] = attrs.Factory(dict)
    shown: str | None = None
    """The last snapshot of this document that the model was given."""
    _documents: dict[Frame, int] = attrs.Factory(dict)

    def navigated(self, frame: Frame) -> None:
        """Forget the refs of a document that has gone."""
        self._documents[frame] = self._documents.get(frame, 0) + 1
        if frame.parent_frame is None:
            self.refs, self.shown = {}, None

    async def read(self) -> Nodes:
        """Take the tree as it is now, and learn the secrets that it may hold."""
        for _ in range(2):  # The refs of a frame that loaded meanwhile would be stale at once.
            self._documents = {f: n for f, n in self._documents.items() if not f.is_detached()}
            documents = dict(self._documents)
            tree = await self._tree()
            if documents == self._documents:
                break
        await self._date(tree, documents)
        await self._name_boxes(tree, self.page.main_frame, "", documents)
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
        empty = "It is a PDF, which browser.open downloads." if self.is_pdf else "It is empty."
        return told if text else empty

    async def handles(self, element: Element) -> list[ElementHandle]:
        """The element in the page, or nothing if it has gone."""
        if not element.key.startswith("box "):
            return await self.page.locator(f"aria-ref={element.key}").element_handles()
        _, key, place, total, _ = element.key.split(" ", 4)
        frame = await self._frame_in(key) if key else self.page.main_frame
        if frame is None:
            return []
        alike = frame.get_by_role(cast("Any", element.role), name=element.name, exact=True)
        found = await alike.element_handles()
        return [found[int(place)]] if len(found) == int(total) else []

    async def _tree(self) -> Nodes:
        """Playwright waits for every frame until its timeout, and then leaves out the late ones."""
        take = partial(self.page.aria_snapshot_json, mode="ai", depth=MAX_DEPTH)
        loaded = all(frame.url for frame in self.page.frames)
        for seconds in (FRAME_SECONDS if loaded else 0.5, 2 * FRAME_SECONDS):
            with suppress(PageTimeout):
                return cast("Nodes", await take(timeout=seconds * 1000))
        return cast("Nodes", await take())

    async def _date(self, tree: Nodes, documents: dict[Frame, int]) -> None:
        """Mark each node with the number of its frame's document."""
        numbers: dict[str, int] = {}
        for node in (each for each in outline.walk(tree) if "ref" in each):
            if (prefix := node["ref"].partition("e")[0]) not in numbers:
                frame = await self._frame_of(node["ref"]) if numbers else self.page.main_frame
                numbers[prefix] = documents.get(frame, 0) if frame else -1
            node["document"] = numbers[prefix]

    async def _name_boxes(
        self, tree: Nodes, frame: Frame, key: str, documents: dict[Frame, int]
    ) -> None:
        """Playwright gives no ref to a checkbox that is hidden under a drawn one."""
        alike: dict[tuple[str, str], list[Json]] = {}
        for node in outline.walk(tree, frames=False):
            if node["role"] in outline.BOXES:
                alike.setdefault((node["role"], node.get("name", "")), []).append(node)
            elif node["role"] == "iframe" and "ref" in node:
                inner = node.get("children", ())
                needed = any(n["role"] in outline.BOXES for n in outline.walk(inner))
                if needed and (child := await self._frame_in(node["ref"])):
                    await self._name_boxes(inner, child, node["ref"], documents)
        for (role, name), nodes in alike.items():
            for place, node in enumerate(nodes):
                node.setdefault("document", documents.get(frame, 0))
                node.setdefault("ref", f"box {key} {place} {len(nodes)} {role} {name}")

    async def _frame_in(self, key: str) -> Frame | None:
        with suppress(Error):
            for handle in await self.page.locator(f"aria-ref={key}").element_handles():
                return await handle.content_frame()
        return None

    async def _frame_of(self, key: str) -> Frame | None:
        with suppress(Error):
            for handle in await self.page.locator(f"aria-ref={key}").element_handles():
                return await handle.owner_frame()
        return None

    async def _screen(self, field: Json) -> None:
        """Show a field's text only if it is known not to be a password."""
        text = field.pop("text")
        with suppress(KeyError, Error):
            for handle in await self.page.locator(f"aria-ref={field['ref']}").element_handles():
                hidden = (await handle.get_attribute("type") or "").lower() == "password"
                self._secrecy.learn_passwords([text] if hidden else [])
                field["text"] = HIDDEN if hidden else text
                await handle.dispose()
