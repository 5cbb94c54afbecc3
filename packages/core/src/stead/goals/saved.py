"""A goal as it is stored: one record, of which each draft and amendment makes a revision."""

from typing import Any, Literal, Self

import attrs

from stead.goals.spec import GoalSpec
from stead.graphs.briefs import session_id
from stead.graphs.spending import Spend
from stead.models.chain import Choice, Failure
from stead.records.history import Written
from stead.runtime.services import Services
from stead.sessions.budget import Allowance
from stead.store.protocol import Append
from stead_sdk import Record
from stead_sdk.data import Data
from stead_sdk.effects import DataClass

KIND = "goal"

Author = Literal["model", "untrusted"]


class Saved(Data):
    """The data of the record."""

    owner: str | None = None
    request: str = ""
    """The user's words, unless it began as a spec."""
    workspace: str | None = None
    model: Choice
    budget: Allowance | None = None
    """Once there is a run, that has the last word."""
    data_class: DataClass = "internal"
    spec: GoalSpec | None = None
    author: Author | None = None
    """The least trusted writer that any revision has had. Editing a draft does not launder it."""
    authors: dict[str, Author] | None = None
    """By task, what that was when the task last changed."""
    run: str | None = None
    drafting: str | None = None
    """The words that the latest draft is to meet, until it has been adopted or has failed."""
    drafts: int = 0
    """How many have been begun. Each has a session."""
    error: Failure | None = None
    """Why the latest came to nothing."""
    cancelled: bool = False
    """Before it had a run."""
    requests: dict[str, str] | None = None
    """The fingerprint that goes with each request id."""

    @property
    def is_embedded(self) -> bool:
        """Whether its model may be too small to plan, or to find its task among other words."""
        return self.model.name.startswith("local:")


@attrs.frozen
class Revision:
    """A goal as of one revision. Revision 0 is not stored yet."""

    id: str
    number: int
    saved: Saved

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(record.id, record.revision, Saved.model_validate(record.data))

    def next(self, **changes: Any) -> Self:
        """Make the revision after it, without storing that."""
        return attrs.evolve(
            self, number=self.number + 1, saved=self.saved.model_copy(update=changes)
        )

    def stage(self, services: Services) -> Append:
        """Return its write, or raise `stale_revision` if the record has moved on."""
        data = services.redactor.json(self.saved.model_dump(mode="json", exclude_none=True))
        fact = Written(kind=KIND, id=self.id, data=data, data_class=self.saved.data_class)
        return services.records._stage(fact, self.number - 1)

    def write(self, services: Services) -> Self:
        """Store it alone."""
        services.store.commit(self.stage(services))
        return self

    def draft_session(self, number: int) -> str:
        """The stream in which one of its drafts is made."""
        return session_id(self.id, "draft", number)

    def spent(self, services: Services) -> dict[str, Spend]:
        """What each of its drafts has used."""
        spent = {}
        for stream in map(self.draft_session, range(1, self.saved.drafts + 1)):
            if services.store.head(stream).seq:
                with services.journal(stream) as journal:
                    spent[stream] = Spend.of(journal.state)
        return spent
