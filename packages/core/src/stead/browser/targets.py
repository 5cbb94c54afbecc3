"""From a ref to the very element that the model saw, and what a person is told about it."""

import asyncio
import hashlib
import json
import re
from collections.abc import Sequence

import attrs
from playwright.async_api import ElementHandle, Frame

from stead.browser import outline
from stead.browser.tabs import Tab
from stead.browser.urls import origin_of
from stead.browser.visits import Visit
from stead_sdk import Footprint, ToolError
from stead_sdk.data import Json

# Forms' own properties are shadowed by fields with the same names, so those are not used.
_SURROUNDINGS = """element => {
    const control = element.closest("button, input, select, textarea") || element.control;
    const form = control?.form || element.closest("form");
    const read = name => control?.getAttribute("form" + name)
        ?? (form && Element.prototype.getAttribute.call(form, name));
    const whole = text => URL.parse(text || document.URL, document.baseURI)?.href || "";
    const link = element.closest("a[href], area[href]")?.getAttribute("href");
    const box = form || element.closest("dialog, [role=dialog], [role=alertdialog]");
    const fields = form ? [...element.getRootNode().querySelectorAll("input, select, textarea")]
        .filter(each => each.form === form) : [];
    return {
        link: link == null ? "" : whole(link),
        action: form ? whole(read("action")) : "",
        method: String(read("method") || "get").toUpperCase(),
        password: element.type === "password" || element.control?.type === "password",
        kind: (element.control || element).localName === "select" ? "select"
            : element.localName === "input" ? element.type : "",
        text: box ? String(box.innerText).slice(0, 100000) : "",
        fields: fields.map(each => [each.name, each.value.slice(0, 100000), each.checked]),
    };
}"""
_IN_THE_PAGE = re.compile(r"https?:|javascript:|blob:|data:|about:blank|$")


@attrs.frozen
class Target:
    """An element that is still as it was shown."""

    ref: str
    tab: Tab
    handle: ElementHandle
    role: str
    name: str
    sites: tuple[str, ...]
    """The origin of its frame, then that of the page around it."""
    link: str
    action: str
    method: str
    password: bool
    kind: str
    """`select`, the type of an `input`, or nothing."""
    form: bytes
    """A digest of the text and the fields of the form or dialog that it is in."""

    async def form_now(self) -> bytes:
        return _digest(await self.handle.evaluate(_SURROUNDINGS))

    @property
    def label(self) -> str:
        name = json.dumps(self.name[:150], ensure_ascii=False)
        return f"the {self.role} {name}" if self.name else f"an unnamed {self.role}"

    @property
    def place(self) -> str:
        """Where it is, in words."""
        return f"{', inside '.join(self.sites)}{signed_in(self.tab)}"

    @property
    def destinations(self) -> tuple[str, ...]:
        onward = filter(None, map(origin_of, (self.link, self.action)))
        return (*self.sites, *onward, *account_of(self.tab))

    @property
    def onward(self) -> str:
        """Where it leads, in sentences that each follow a space."""
        link = f" It links to {self.link}." if self.link else ""
        return link + (f" Its form goes to {self.action} by {self.method}." if self.action else "")


def asking(reason: str, *destinations: str) -> Footprint:
    """What the gate judges, and a person reads, of an action on an open page."""
    return Footprint(destinations=tuple(dict.fromkeys(destinations)), reason=reason)


async def find_target(visit: Visit, ref: str) -> Target:
    """Look the element up afresh. It is refused unless all is as when the call was first judged."""
    return (await find_targets(visit, [ref]))[0]


async def find_targets(visit: Visit, refs: Sequence[str]) -> list[Target]:
    """The same for several elements of one tab, which is read only once."""
    window = visit.window
    tab = next((each for each in window.tabs if refs[0] in each.refs), None)
    if tab is None:
        visit.focus()
        raise stale(refs[0])
    visit.focus(tab)
    async with asyncio.timeout(visit.engine.timeout):
        present = set(outline.elements_in(await window.unblocked(tab.read())))
        found = [await _locate(visit, tab, ref, present) for ref in refs]
    await window.learn_cookies()
    return [await _target(visit, tab, ref, *each) for ref, each in zip(refs, found, strict=True)]


async def _locate(
    visit: Visit, tab: Tab, ref: str, present: set[outline.Element]
) -> tuple[ElementHandle, Frame, Json]:
    if (element := tab.refs.get(ref)) is None or element not in present:
        raise stale(ref)
    handles = await visit.window.unblocked(tab.handles(element))
    if not handles or (frame := await handles[0].owner_frame()) is None:
        raise stale(ref)
    return handles[0], frame, await visit.window.unblocked(handles[0].evaluate(_SURROUNDINGS))


async def _target(
    visit: Visit, tab: Tab, ref: str, handle: ElementHandle, frame: Frame, facts: Json
) -> Target:
    if (element := tab.refs.get(ref)) is None:
        raise stale(ref)
    state = [tab.page.url, frame.url, facts["link"], facts["action"], facts["method"]]
    form = _digest(facts)
    # Once a call has given input of its own, the form is expected to differ.
    visit.window.pin(visit.context.action_id, ref, state, None if visit.dispatched else form)
    if not _IN_THE_PAGE.match(link := str(facts["link"])):
        raise ToolError("That link leaves the web, so it is refused.", code="invalid_url")
    clean = visit.window.secrecy.clean
    sites = dict.fromkeys([await site_of(frame), await site_of(tab.page.main_frame)])
    return Target(
        ref=ref,
        tab=tab,
        handle=handle,
        role=element.role,
        name=clean(element.name),
        sites=tuple(map(clean, sites)),
        link=_brief(clean(link)),
        action=_brief(clean(str(facts["action"]))),
        method="POST" if facts["method"] == "POST" else "GET",
        password=bool(facts["password"]),
        kind=str(facts["kind"]),
        form=form,
    )


async def site_of(frame: Frame) -> str:
    """The origin behind a frame. A blank one belongs to whoever made it."""
    if origin := origin_of(frame.url):
        return origin
    if frame.parent_frame:
        return await site_of(frame.parent_frame)
    if opener := await frame.page.opener():
        return await site_of(opener.main_frame)
    raise ToolError("This tab shows no web page. Use browser.open.", code="no_page")


def account_of(tab: Tab) -> tuple[str, ...]:
    """An account counts as a destination, so that a grant for a site alone does not cover it."""
    return (f"account:{tab.account.name}",) if tab.account else ()


def signed_in(tab: Tab) -> str:
    return f", signed in with the account {tab.account.name}" if tab.account else ""


def stale(ref: str) -> ToolError:
    """Make the error for a ref that names nothing now."""
    return ToolError(
        f"The ref {ref} is stale: the page or that element has changed, or there was no such ref. "
        "Nothing was done. Take a snapshot for the current refs.",
        code="stale_ref",
    )


def _digest(facts: Json) -> bytes:
    return hashlib.sha256(json.dumps([facts["text"], facts["fields"]]).encode()).digest()


def _brief(url: str) -> str:
    """A URL for a person to read, with its real host first and whole."""
    if (origin := origin_of(url)) is None:
        return ""
    rest = re.sub(r"^[^/]*//[^/?#]*", "", url)
    return origin + (rest if len(rest) <= 200 else f"{rest[:200]}...")
