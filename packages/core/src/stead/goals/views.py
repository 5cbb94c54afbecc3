"""What callers are given of a goal."""

from typing import Literal

from stead.goals.compiling import ACCEPT, PLAN
from stead.goals.drafting import find_session
from stead.goals.saved import Revision
from stead.goals.spec import GoalSpec
from stead.graphs.briefs import session_id
from stead.graphs.spending import NOTHING
from stead.graphs.state import RunState, RunStatus
from stead.graphs.views import Run, show_run
from stead.inbox.items import InboxItem
from stead.models.chain import Failure
from stead.models.messages import Usage
from stead.runtime.services import Services
from stead.sessions.budget import Allowance
from stead_sdk.data import Data

OVER = ("completed", "cancelled")


class Goal(Data):
    """A goal, and how far it has got."""

    id: str
    revision: int
    owner: str | None = None
    request: str
    """The words that it began with. Empty if it began as a spec."""
    status: Literal["drafting"] | RunStatus
    """`drafting` with no process behind it means that one died. Resume it."""
    spec: GoalSpec | None = None
    run: Run | None = None
    """None until it has a plan."""
    pending: tuple[InboxItem, ...]
    """What it needs of a person."""
    error: Failure | None = None
    usage: Usage
    """With that of drafting."""
    budget: Allowance | None = None


def show_goal(services: Services, goal: Revision, state: RunState | None) -> Goal:
    """Make the public form of a goal."""
    saved, run = goal.saved, show_run(services, state) if state else None
    counted = state.root.spent if state else {}
    more = (e.usage for name, e in goal.spent(services).items() if name not in counted)
    status: str = run.status if run else "cancelled" if saved.cancelled else "failed"
    pending = run.pending if run else ()
    if saved.drafting is not None and status not in OVER:
        session = find_session(services, goal)
        asked = [item for turn in (session.turns() if session else ()) for item in turn.pending]
        status, pending = "needs_approval" if asked else "drafting", (*pending, *asked)
    return Goal.model_validate(
        {
            "id": goal.id,
            "revision": goal.number,
            "owner": saved.owner,
            "request": saved.request,
            "status": status,
            "spec": saved.spec,
            "run": run,
            "pending": pending,
            "error": run.error if run else saved.error,
            "usage": sum(more, run.usage if run else NOTHING),
            "budget": run.budget if run else saved.budget,
        }
    )


def objection(services: Services, state: RunState) -> str | None:
    """The reason that a person gave for rejecting the present plan or delivery."""
    for task in filter(None, map(state.tasks.get, (PLAN, ACCEPT))):
        if services.store.head(stream := session_id(state.stream, task.path, task.edition)).seq:
            with services.journal(stream) as journal:
                items = [each.item for each in journal.state.actions.values() if each.item]
            if items and items[-1].status == "rejected" and items[-1].decided:
                return items[-1].decided.note
    return None
