"""A run as a kind of stream: its events, its fold, and the rows that follow from it."""

import hashlib
import json
from collections.abc import Iterator
from datetime import datetime

from stead.gate import facts as gate
from stead.graphs import facts
from stead.graphs.fold import apply, trace
from stead.graphs.state import RunState, RunStatus
from stead.ledger.chain import format_time
from stead.ledger.facts import Fact, Rules, by_type
from stead.scheduler.timers import timer
from stead.store.protocol import Row
from stead_sdk.data import Data

PROJECTION = "runs"
REQUESTS = "run_requests"
WAITS = "run_waits"
TIMER = "run"


class RunInfo(Data):
    """One line of the list of runs."""

    id: str
    kind: str
    """`goal`, `workflow`, `job`, `batch` or `delegation`. Expect more."""
    title: str
    status: RunStatus
    """`waiting` is for a timer. `running` with no process behind it means that one died."""
    source: str | None = None
    """The goal, workflow or job that it is a run of."""
    revision: int | None = None
    """The revision of that which it is pinned to."""
    owner: str | None = None
    workspace: str | None = None
    parent: str | None = None
    """The action that delegated it, as `SESSION_ID#ACTION`."""
    created: datetime
    ended: datetime | None = None
    wakes: datetime | None = None
    """When its next timer is due."""


def describe(state: RunState) -> RunInfo:
    """Sum a run up."""
    opened, root = state.opened, state.root
    return RunInfo(
        id=state.id,
        kind=opened.kind,
        title=state.title,
        status=state.status,
        source=opened.source,
        revision=state.revision,
        owner=opened.owner,
        workspace=state.terms.workspace,
        parent=opened.parent,
        created=state.created,
        ended=root.stamp.time if root.ended and root.stamp else None,
        wakes=state.wakes,
    )


def request_key(owner: str | None, request_id: str) -> str:
    """Name the row that only one run can have."""
    return hashlib.sha256(json.dumps([owner, request_id]).encode()).hexdigest()[:32]


def _summarise(state: RunState) -> Row:
    """Most commits of a long run leave this row as it was."""
    moving = state.status, state.wakes, state.edition, state.root.stamp
    if state.summary is None or state.summary[0] != moving:
        info = describe(state)
        body, rank = info.model_dump_json(exclude_defaults=True), format_time(info.created)
        row = Row(PROJECTION, info.id, state.stream, body, info.owner, info.kind, info.status, rank)
        state.summary = moving, row
    return state.summary[1]


def _project(state: RunState, fact: Fact) -> Iterator[Row]:
    stream = state.stream
    if isinstance(fact, facts.RunOpened) and fact.request_id is not None:
        key = request_key(fact.owner, fact.request_id)
        yield Row(REQUESTS, key, stream, json.dumps(fact.fingerprint))
    elif isinstance(fact, facts.TaskWaiting | facts.TaskResumed):
        body = json.dumps(fact.watch or {}) if isinstance(fact, facts.TaskWaiting) else None
        yield Row(WAITS, f"{state.id}\t{fact.task}", stream, body, state="waiting")
    if state.has_had_timers:
        yield timer(stream, TIMER, state.id, state.wakes)


RUN = Rules(
    prefix="run/",
    facts=by_type(
        facts.RunOpened,
        facts.RunAmended,
        facts.RunCharged,
        facts.RunPaused,
        facts.RunReloaded,
        facts.RunReopened,
        facts.ArtifactRecorded,
        facts.ArtifactsMissed,
        facts.TaskStarted,
        facts.TaskResumed,
        facts.TaskStopping,
        facts.TaskWaiting,
        facts.TaskRetrying,
        facts.TaskWoken,
        facts.TaskFellBack,
        facts.TaskEnded,
        gate.ToolRequested,
        gate.ToolStarted,
        gate.ToolFinished,
    ),
    initial=RunState,
    apply=apply,
    summarise=_summarise,
    project=_project,
    trace=trace,
)
