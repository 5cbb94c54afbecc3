"""Whether a redirect may be followed, given that the gate saw only the first URL."""

from typing import TYPE_CHECKING

import attrs

from stead.gate.judge import default_for
from stead.gate.terms import Subject
from stead.network.requests import Request, prepare
from stead_sdk import SearchResults, ToolError
from stead_sdk.data import Json

if TYPE_CHECKING:
    from stead.runtime.services import Services


@attrs.define
class Redirects:
    """It decides nothing for the gate: what the gate might not simply allow is handed back."""

    _services: "Services"
    _stream: str
    _arguments: Json
    _held: str | None = attrs.field(default=None, init=False)
    _handed: bool = attrs.field(default=False, init=False)

    def follows(self, request: Request) -> bool:
        """Whether to go on to a URL now. It reads the session and its packs, so it blocks."""
        with self._services.journal(self._stream) as journal:
            exposure, snapshot = journal.state.exposure, journal.state.snapshot
            book = self._services.rulebook(snapshot, exposure.pack)
            first, then = (
                Subject(
                    tool="web_fetch",
                    effect="read",
                    arguments=self._arguments | {"url": url},
                    workspace=book.workspace,
                    destinations=(url,),
                    data_class=exposure.data_class,
                )
                for url in (self._arguments["url"], str(request.url))
            )
            # A URL that the model wrote may carry data, and an open redirect would pass it on.
            self._handed = not exposure.untrusted or exposure.follows_link(
                first, self._arguments, {}
            )
        default = default_for("read")
        before, now = (book.decide(each, default) or default for each in (first, then))
        if _same_site(prepare(self._arguments["url"]), request):
            follows = now.verdict == "allow" or now == before
        else:
            follows = now.verdict == "allow" and self._handed and self._services.policy is None
        self._held = None if follows else str(request.url)
        return follows

    def handed_back(self) -> SearchResults | None:
        """Tell the model of a redirect that was not followed, so that its next call is judged."""
        if self._held is None:
            return None
        text = f"Not read: the page redirects to another address. To go on, fetch {self._held}"
        if not self._handed:
            raise ToolError(text, code="redirected")
        return SearchResults(text=text, links=(self._held,))


def _same_site(first: Request, then: Request) -> bool:
    secured = (first.port, then.port, then.url.scheme) == (80, 443, "https")
    return first.host == then.host and (first.port == then.port or secured)
