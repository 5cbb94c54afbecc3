"""All that one attempt needs to know, copied out of a run whose state moves on meanwhile."""

import hashlib
import re
from typing import Any

import attrs

from stead.gate.actions import ActionState
from stead.gate.terms import highest
from stead.graphs.checks.terms import Check
from stead.graphs.definition import Agent, Approval, Call, Work
from stead.graphs.expressions import as_text
from stead.graphs.facts import RunOpened
from stead.graphs.scope import Scope
from stead.graphs.spending import Spend
from stead.graphs.state import RunState, Task
from stead.ids import run_id
from stead.models.chain import Failure
from stead.sessions.rules import SESSION
from stead.sessions.snapshot import Snapshot
from stead_sdk.effects import DataClass

MAX_NAMED = 150

_LINK = re.compile(r"https?://\S+")


@attrs.frozen(kw_only=True)
class Brief:
    """One attempt at a task that needs a session."""

    stream: str
    opened: RunOpened
    terms: Snapshot
    path: str
    edition: int
    attempt: int
    step: Work
    """With its templates filled in, as are the paths of the checks."""
    checks: tuple[Check, ...]
    said: tuple[str, ...]
    untrusted: bool
    data_class: DataClass
    last_error: Failure | None
    spent: dict[str, Spend]
    begun: ActionState | None
    """A call that began in the run's own stream, and has no outcome there."""

    @property
    def parent(self) -> str:
        """What its requests come from."""
        return f"{self.stream}#{self.path}"

    def request_id(self, key: str) -> str:
        """Name a request of this attempt."""
        return f"{key} {self.attempt}"

    def session_id(self, role: str = "") -> str:
        """The stream of one of the task's sessions."""
        return session_id(self.stream, self.path, self.edition, role)

    def session_name(self, role: str = "") -> str:
        """What that session is called at first."""
        path = self.path
        if len(path) > MAX_NAMED:
            path = f"{path[:MAX_NAMED]}~{self.session_id()[-8:]}"
        edition = f"@{self.edition + 1}" if self.edition else ""
        return f"{run_id(self.stream)}.{path}{edition}{role and '+'}{role}"


def session_id(stream: str, path: str, edition: int, role: str = "") -> str:
    """It follows from the task, so that no crash and no renaming can lose a task its session."""
    digest = hashlib.sha256(f"{stream} {path} {edition} {role}".encode())
    return SESSION.prefix + digest.hexdigest()[:16]


def make_brief(state: RunState, task: Task, scope: Scope) -> Brief:
    """Fill a task's templates in, or raise `bad_expression`."""
    step, opened = task.node.do, state.opened
    assert isinstance(step, Work)
    filled: dict[str, Any]
    match step:
        case Agent():
            filled = {"prompt": as_text(scope.fill(step.prompt)), "attach": scope.fill(step.attach)}
        case Call():
            filled = {"arguments": scope.fill(step.arguments)}
        case Approval():
            question = as_text(scope.fill(step.question))
            filled = {"question": question, "details": scope.fill(step.details)}
    checks = tuple(
        each.model_copy(update={"path": each.path and as_text(scope.fill(each.path))})
        for each in task.node.checks
    )
    foreign = opened.untrusted == "all" or task.node.author == "untrusted"
    own = (
        () if foreign or task.node.author else _own_words(step, filled, trusted=not scope.untrusted)
    )
    read: DataClass = "private" if scope.private else "internal" if scope.internal else "public"
    return Brief(
        stream=state.stream,
        opened=opened,
        terms=state.terms,
        path=task.path,
        edition=task.edition,
        attempt=task.attempts,
        step=step.model_copy(update=filled),
        checks=checks,
        said=own if opened.said is None else opened.said,
        untrusted=foreign or scope.untrusted,
        data_class=highest(opened.data_class, read),
        last_error=task.error,
        spent=dict(task.spent),
        begun=task.action,
    )


def _own_words(step: Work, filled: dict[str, Any], *, trusted: bool) -> tuple[str, ...]:
    """The links in these may be read unasked, as those in a user's message may."""
    if isinstance(step, Call):  # Else a retry would ask, having read the last attempt's error.
        given = (filled["arguments"] if trusted else step.arguments).values()
        return tuple(each for each in given if isinstance(each, str) and _LINK.fullmatch(each))
    if not isinstance(step, Agent):
        return ()
    words = filled["prompt"] if trusted else step.prompt
    return (words,) if "://" in words else ()
