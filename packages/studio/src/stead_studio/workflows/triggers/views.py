"""What callers are given of triggers and their events."""

from datetime import datetime
from typing import Literal

from stead.models.chain import Failure
from stead_sdk.data import Data, Json
from stead_sdk.effects import DataClass

Fate = Literal[
    "started", "baseline", "duplicate", "filtered", "rejected", "limited", "missed", "own_write"
]
Standing = Literal[
    "new", "active", "failing", "unavailable", "paused", "stopped", "disabled", "finished"
]


class TriggerEvent(Data):
    """Something that a trigger saw, and what became of it."""

    number: int
    """Its place among its trigger's events, from 1."""
    id: str
    """What its source calls it. Repeats are told by this."""
    time: datetime
    fate: Fate
    run: str | None = None
    why: str | None = None
    """The reason that it started nothing."""
    type: str | None = None
    """A webhook's `X-GitHub-Event`."""
    data: Json | None = None
    """It is untrusted. A baseline's and a duplicate's is not kept."""
    data_class: DataClass = "internal"
    depth: int = 0
    """How many runs in a row may have led to this change of a file."""


class TriggerStatus(Data):
    """How one trigger of a workflow stands."""

    workflow: str
    id: str
    kind: str
    about: str
    """What it watches, in a few words."""
    status: Standing
    """`new` awaits its first look, and `stopped` has had too many runs fail."""
    error: Failure | None = None
    """Why it is failing, unavailable or stopped."""
    next: datetime | None = None
    """When a schedule is due."""
    events: int = 0
    secret: str | None = None
    """The name of a webhook's secret."""
    owner: str | None = None


class WebhookReply(Data):
    """The HTTP status and the JSON body to answer a webhook with."""

    status: int
    body: Json
