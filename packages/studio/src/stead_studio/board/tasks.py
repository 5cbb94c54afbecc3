"""Tasks, as they are stored and as they are shown."""

from datetime import datetime
from typing import Literal, get_args

from stead_sdk.data import Data
from stead_sdk.effects import DataClass

Status = Literal["ready", "blocked", "claimed", "done", "trashed"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Claim(Data):
    """One worker's hold on a task."""

    token: int
    """Rises with each claim of the task, so that of an earlier worker is refused."""
    by: str
    started: datetime
    expires: datetime
    seconds: float
    """How far a heartbeat puts off its expiry."""
    session_id: str | None = None
    """Set if the worker is an agent."""
    ended: Literal["expired", "released", "revoked", "done"] | None = None
    """None while it holds."""


class Artifact(Data):
    """A file that is kept with a task."""

    name: str
    sha256: str
    size: int
    by: str
    time: datetime
    token: int | None = None
    """Of the claim under which it was attached."""
    redacted: bool = False
    """A known secret was taken out, so it differs from the file that was given."""


class Comment(Data):
    """A remark on a task."""

    number: int
    by: str
    text: str
    time: datetime


class Content(Data):
    """What a revision of a task holds."""

    title: str
    description: str = ""
    after: tuple[str, ...] = ()
    """The tasks that must be done first."""
    requires: tuple[str, ...] = ()
    """The names of the artifacts that it needs to be done."""
    artifacts: tuple[Artifact, ...] = ()
    """Oldest first. Of several with one name, the last counts."""
    claims: tuple[Claim, ...] = ()
    """The last 20, oldest first."""
    change: str
    """What this revision did, such as `claimed`."""
    changed_by: str


class Task(Content):
    """A task at one moment."""

    id: str
    revision: int
    status: Status
    """A task whose claim has expired is `ready` again."""
    blocked_by: tuple[str, ...]
    """Those of `after` that are not done."""
    missing: tuple[str, ...]
    """Those of `requires` that are not attached."""
    claim: Claim | None = None
    """The claim that holds now."""
    updated: datetime
    data_class: DataClass


class Stored(Content):
    """The data of a task's record. Its last claim may have been renewed, or have run out."""

    done: bool = False
    erased: bool = False
    """Only its number is left, which no other task may get, and whether it was done."""
