"""The part of the harness that asks a plugin for all that is not a tool."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from stead_sdk.additions import Additions
from stead_sdk.data import Json
from stead_sdk.errors import NotFound
from stead_sdk.passages import Passage, Withdrawal
from stead_sdk.plugin import Topic
from stead_sdk.providers import ModelMessage, ModelReply, ModelRequest, Polled, SearchHit
from stead_sdk.skills import Skill
from stead_sdk.testing.calling import invoke
from stead_sdk.testing.loop import Loop
from stead_sdk.testing.network import Reach
from stead_sdk.testing.wire import as_data, as_json, as_text

T = TypeVar("T")

_ACTION: Json = {
    "id": "act_test",
    "tool": "test",
    "arguments": {},
    "effect": "read",
    "status": "ok",
    "result": "",
    "data_class": "internal",
    "undone": False,
    **dict.fromkeys(("blob", "rule", "file", "parent")),
    **dict.fromkeys(("outbound", "destinations", "changed", "files"), ()),
}
_NEWS: dict[Topic, Json] = {
    "tool_finished": _ACTION,
    "turn_ended": {"turn": "turn_test", "status": "completed"},
    "compacted": {"summary": ""},
}
"""Stand-ins for what a runtime tells observers, besides which session it is."""


class Providers:
    """These methods block, even in an async test, and raise whatever the plugin raises."""

    _added: Additions
    _loop: Loop
    _about: Json
    """The `session`, `session_id` and `owner`."""

    def skills(self) -> list[Skill]:
        """List the plugin's skills."""
        return [*self._added.skills.values()]

    def instructions(self, **about: Any) -> str:
        """Return what it adds to the system prompt. `about` changes what a provider is given."""
        given = {"owner": self._about["owner"], "window": None, "workspace": None, "root": None}
        found = (
            self._ask(each, as_json(given | about)) if callable(each) else each
            for each in self._added.instructions
        )
        return "\n\n".join(each.text for content in found for each in _passages(content))

    def context(self, prompt: str, **about: Any) -> list[Passage]:
        """Return what it attaches to a turn. Plain text comes as a passage with no ref."""
        given: Json = self._about | {"window": None, "clearance": "internal", "refs": []}
        given |= {"prompt": prompt, **about}
        found = (self._ask(each, as_json(given)) for each in self._added.contexts)
        return [each for content in found for each in _passages(content)]

    def withdrawals(self, **about: Any) -> list[Withdrawal]:
        """Return what it takes back from the session."""
        given = as_json(self._about | {"since": None, "keys": []} | about)
        found = self._ask(self._added.withdrawn, given) if self._added.withdrawn else ()
        return [as_data(each, Withdrawal, "track_passages") for each in found]

    def notify(self, topic: Topic, **news: Any) -> None:
        """Tell its observers of a topic. The fields that are not given get stand-ins."""
        given = self._about | _NEWS.get(topic, {})
        if topic == "tool_finished":
            del given["session_id"]  # An action names its session, and has no id for it.
        for wanted, observer in self._added.observers:
            if wanted == topic:
                self._ask(observer, as_json(given | news))

    def search(self, name: str, query: str, limit: int = 10) -> list[SearchHit]:
        """Ask one of its web searches."""
        hits = self._ask(find("search", self._added.searches, name), query, limit, reach="any")
        return [as_data(each, SearchHit, f"The search {name}") for each in hits]

    def respond(self, provider: str, request: str | ModelRequest) -> ModelReply:
        """Ask one of its models. Text is the one user message to a model named `test`."""
        if isinstance(request, str):
            said = ModelMessage(role="user", text=request)
            request = ModelRequest(model="test", system="", messages=(said,))
        respond, _ = find("model provider", self._added.models, provider)
        reply = self._ask(respond, as_data(request, ModelRequest, "The test"), reach="any")
        return as_data(reply, ModelReply, f"The model provider {provider}")

    def summarise(self, conversation: str) -> str | None:
        """Return the first summary that it gives, or None if it leaves that to the model."""
        for each in self._added.compactions:
            if (summary := self._ask(each, conversation)) is not None:
                return as_text(summary, "The compaction provider")
        return None

    def poll(self, trigger: str, cursor: str | None = None) -> Polled:
        """Ask one of its triggers what has happened since a cursor."""
        return self._poll(find("trigger", self._added.triggers, trigger), trigger, cursor)

    def receive(self, channel: str, cursor: str | None = None) -> Polled:
        """Ask one of its channels for the messages since a cursor."""
        return self._poll(find("channel", self._added.channels, channel)[1], channel, cursor)

    def send(self, channel: str, to: str, text: str) -> str:
        """Send on one of its channels, and return the receipt."""
        receipt = self._ask(
            find("channel", self._added.channels, channel)[0], to, text, reach="any"
        )
        return as_text(receipt, f"The channel {channel}")

    def _poll(self, poller: Callable[..., Any], name: str, cursor: str | None) -> Polled:
        polled = as_data(self._ask(poller, cursor, reach="any"), Polled, name)
        first = {each.id: each for each in reversed(polled.happenings)}
        kept = tuple(each for each in polled.happenings if first[each.id] is each)
        cursor = cursor if polled.cursor is None else polled.cursor
        return Polled(happenings=kept, cursor=cursor, more=polled.more)

    def _ask(self, provider: Callable[..., Any], *arguments: Any, reach: Reach = "none") -> Any:
        return self._loop.run(invoke(reach, provider, *arguments))


def find(kind: str, added: Mapping[str, T], name: str) -> T:
    """Look up one of a plugin's additions."""
    if name not in added:
        known = f"It has: {', '.join(added) or 'none'}."
        raise NotFound(f"The plugin has no {kind} {name!r}.", next_step=known)
    return added[name]


def _passages(content: Any) -> list[Passage]:
    if isinstance(content, str):
        return [Passage(text=content)] if content else []
    return [as_data(each, Passage, "A provider") for each in content or ()]
