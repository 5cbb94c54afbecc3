"""The one way to add to Stead. What crosses `Host` is JSON."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from stead_sdk.data import Data, Json
from stead_sdk.effects import DataClass
from stead_sdk.errors import InvalidInput
from stead_sdk.http import Response
from stead_sdk.passages import Passage, Withdrawal
from stead_sdk.providers import CompactionProvider, ModelProvider, Poller, SearchProvider, Sender
from stead_sdk.skills import Skill
from stead_sdk.tools import Tool

Topic = Literal["tool_finished", "turn_ended", "compacting", "compacted", "session_closed"]
Content = str | Sequence[Passage] | None
ContextProvider = Callable[[Json], Content | Awaitable[Content]]
InstructionsProvider = Callable[[Json], Content]
WithdrawalsProvider = Callable[[Json], Sequence[Withdrawal]]
Observer = Callable[[Json], object]
Tools = Sequence[Tool[..., Any]]
Catalog = Callable[[], Tools | Awaitable[Tools]]


class Record(Data):
    """One immutable revision of a stored object."""

    kind: str
    id: str
    revision: int
    data: Json
    trashed: bool
    time: datetime
    data_class: DataClass = "internal"


class Host(Protocol):
    """What a plugin may do. Stead implements it and hands it to `Plugin.setup`."""

    @property
    def settings(self) -> Mapping[str, Any]:
        """The values of the settings that the plugin's manifest declares."""

    @property
    def folder(self) -> Path:
        """A folder of the plugin's own in the profile, which outlives updates."""

    def add_tool(self, tool: Tool[..., Any]) -> None:
        """Offer a tool to the sessions that open from now on."""

    def add_catalog(self, catalog: Catalog) -> None:
        """Offer tools that cost the prompt nothing, behind fixed search, describe and call tools.

        The function returns a list of tools. It is asked at each use, so they may come and go.
        """

    def add_command(self, tool: Tool[..., Any]) -> None:
        """Offer a tool to the user and not to the model. It passes the gate like any other."""

    def add_skill(self, skill: Skill) -> None:
        """Offer a skill, such as `Skill.read(folder)`."""

    def add_model(
        self, provider: str, respond: ModelProvider, *, window: int | None = None
    ) -> None:
        """Serve the models named `provider:...`, whose context holds `window` tokens."""

    def add_search(self, name: str, search: SearchProvider) -> None:
        """Offer a web search, given the query and the most hits wanted. A setting chooses it."""

    def add_compaction(self, summarise: CompactionProvider) -> None:
        """Summarise a conversation, given as text. Returning None leaves it to the model."""

    def add_trigger(self, name: str, poll: Poller) -> None:
        """Offer a source of events. `poll` is given its last cursor, or None at the first look."""

    def add_channel(self, name: str, *, send: Sender, receive: Poller) -> None:
        """Offer a place to talk. `send` is given a recipient and a text, and returns a receipt."""

    def add_instructions(self, text: str | InstructionsProvider) -> None:
        """Add text to the system prompt of the sessions that open from now on.

        A provider is asked once for each snapshot, and is given `owner`, `window`, `workspace`
        and the `root` of its project.
        """

    def add_context(self, provider: ContextProvider) -> None:
        """Attach text to each turn's user message.

        The provider is given `session`, `session_id`, `owner`, `prompt`, `window`, the model's
        `clearance`, and the `refs` that it has already. It returns text, passages or None.
        """

    def track_passages(self, withdrawn: WithdrawalsProvider) -> None:
        """Have citations of this plugin's passages checked, and take passages back.

        Before every call to a model, `withdrawn` is given `session_id`, `owner`, the `keys` already
        dealt with, and `since`, the time from which the session may hold content, or None.
        """

    def observe(self, topic: Topic, observer: Observer) -> None:
        """Be told of something once it is committed. An observer cannot change or fail it."""

    def secret(self, name: str) -> str | None:
        """Read one of the profile's secrets. Its value is redacted from all that is stored."""

    async def fetch(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
    ) -> Response:
        """Make an HTTP request. For an installed plugin it is the only way to the network.

        Raises:
            ToolError: It was refused, or could not be sent.
        """

    def fetch_sync(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
    ) -> Response:
        """The twin of `fetch`, for code that is not async."""

    def read_record(self, kind: str, record_id: str) -> Record | None:
        """Read one of this plugin's records."""

    def write_record(self, kind: str, record_id: str, data: Json, *, revision: int) -> Record:
        """Write one of this plugin's records, naming the revision read, or 0 to create it.

        Raises:
            Conflict: Someone wrote it in between.
        """


class Plugin(ABC):
    """A bundle of what `Host` takes. Install it, or pass it to `Runtime(plugins=)`."""

    name: str
    """Unique in a runtime. The plugin's records are kept under it."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for method in ("setup", "close"):
            if inspect.iscoroutinefunction(getattr(cls, method)):
                raise InvalidInput(
                    f"{cls.__name__}.{method} is async, so it would never run.",
                    code="invalid_plugin",
                    next_step="Make it a plain function. Its tools may still be async.",
                )

    @abstractmethod
    def setup(self, host: Host) -> None:
        """Register what the plugin adds. Called for each runtime, and each sandboxed process."""

    def close(self) -> None:  # noqa: B027 (most plugins hold nothing)
        """Free what the plugin holds. Called when a runtime that it was passed to closes."""
