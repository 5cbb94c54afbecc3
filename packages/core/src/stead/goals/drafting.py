"""Having a model draft a spec.

Each answer is a turn with a fixed request id, in a session whose id follows from the goal. So a
draft can be gone through from its start after any crash, and what was answered is not asked again.
"""

import itertools
from pathlib import Path

import attrs

from stead.goals import asking, sketching
from stead.goals.answers import read_answer
from stead.goals.compiling import RESERVED
from stead.goals.faults import examine, word
from stead.goals.saved import KIND, Revision
from stead.goals.spec import GoalSpec
from stead.graphs import spending
from stead.graphs.orders import as_terms
from stead.graphs.state import RunState
from stead.graphs.validation import Fault
from stead.ledger.projections import read_row
from stead.models.chain import Failure
from stead.runtime.backstage import Backstage
from stead.runtime.services import Services
from stead.sessions import rules
from stead.sessions.budget import Allowance, Budget
from stead.sessions.facts import SessionOpened
from stead.sessions.intake import Attachment
from stead.sessions.session import Session
from stead.sessions.snapshot import Snapshot
from stead.sessions.views import Turn
from stead.store.protocol import Query
from stead_sdk import Conflict

ANSWERS = 3
"""The first, and two corrections."""
STEPS = Allowance(steps=20)
"""For each answer, with the looks at the workspace that lead to it."""
LOOKING = ("read_file", "search_files")


@attrs.frozen
class Draft:
    """A sound spec, with what its writer had read."""

    spec: GoalSpec
    untrusted: bool
    private: bool
    by_model: bool = True


def find_session(services: Services, goal: Revision) -> Session | None:
    """Open the session of a goal's latest draft, if that has one."""
    rows = services.store.rows(Query(rules.PROJECTION, goal.draft_session(goal.saved.drafts)))
    infos = (read_row(rules.SessionInfo, row) for row in rows)
    return next((Session(services, each, lambda state: state.snapshot) for each in infos), None)


@attrs.frozen
class Drafter:
    """Makes the draft that a goal waits for."""

    _backstage: Backstage
    _goal: Revision
    _run: RunState | None

    async def draft(self) -> Draft | Failure | None:
        """None means that it waits for a person, or that the goal has moved on meanwhile."""
        saved, terms = self._goal.saved, self._terms()
        if sketching.is_sketched(saved):
            plain = examine(sketching.sketch(saved), has_workspace=saved.workspace is not None)
            if isinstance(plain, GoalSpec):
                return Draft(plain, untrusted=False, private=False, by_model=False)
        session, faults = self._open(terms), list[Fault]()
        tasks = self._run.root.children.values() if self._run else ()
        done = [e.path for e in tasks if e.phase == "completed" and e.path not in RESERVED]
        prompt = asking.opening(saved, [each.name for each in terms.tools], done)
        attached = self._failures()
        for number in range(ANSWERS):
            turn = await self._ask(session, number, prompt, attached)
            if not isinstance(turn, Turn):
                return turn
            if turn.error and turn.error.code == "budget_exhausted":
                # If that was the goal's own budget, the next request is refused.
                faults, prompt, attached = [Fault((), turn.error.message)], asking.ENOUGH, []
                continue
            if turn.status != "completed":
                return turn.error
            if isinstance(found := self._read(turn.text), GoalSpec):
                with self._backstage.services.journal(session.id) as journal:
                    seen = journal.state.exposure
                return Draft(found, seen.untrusted, seen.data_class == "private")
            faults, prompt, attached = found, asking.correction(found), []
        if refusal := self._refusal():
            return refusal
        remedy = "Reword the change" if self._run else "Start the goal with a stronger model"
        return Failure(
            code="draft_invalid",
            message=f"{saved.model.name} gave no valid plan in {ANSWERS} tries. {word(faults[0])}",
            next_step=f"{remedy}, or write its spec yourself.",
        )

    async def _ask(
        self, session: Session, number: int, prompt: str, attached: list[Attachment]
    ) -> Turn | Failure | None:
        """Ctrl-C cancels a turn, so one that is found cancelled is asked again."""
        services, turns = self._backstage.services, {e.request_id: e for e in session.turns()}
        keys = (f"answer {number + 1}.{again}" for again in itertools.count(1))
        key = next(e for e in keys if e not in turns or turns[e].status != "cancelled")
        latest = services.records._peek(KIND, self._goal.id)
        if latest is None or latest.revision != self._goal.number:
            return None
        if known := turns.get(key):
            return known if known.status in ("completed", "failed") else await session.resume()
        if refusal := self._refusal():
            return refusal
        budget, used = self._goal.saved.budget or Allowance(), self._used()
        left = spending.least(spending.left_of(budget, used), services.budget, STEPS)
        return await session.run(
            prompt,
            request_id=key,
            attachments=attached,
            budget=Budget(**dict(left)),
            data_class=self._goal.saved.data_class,
        )

    def _refusal(self) -> Failure | None:
        return spending.overrun(self._goal.saved.budget or Allowance(), self._used(), "The goal")

    def _used(self) -> spending.Tally:
        used, counted = spending.Tally(), dict[str, spending.Spend]()
        if self._run is not None:
            used, counted = self._run.root.used, self._run.root.spent
        for stream, spend in self._goal.spent(self._backstage.services).items():
            used = used.moved(counted.get(stream), spend)
        return used

    def _read(self, answer: str) -> GoalSpec | list[Fault]:
        try:
            document = read_answer(answer)
        except ValueError as error:
            return [Fault((), f"The answer is not JSON: {error}.")]
        return examine(document, has_workspace=self._goal.saved.workspace is not None)

    def _failures(self) -> list[Attachment]:
        """An amendment is often meant to get past one. A private one stays with its task."""
        tasks = self._run.tasks.values() if self._run else ()
        said = [
            f"{each.path}: {each.error.message}"
            for each in tasks
            if each.phase == "failed" and each.error and not (each.private or each.children)
            if each.findings or each.error.code == "tool_failed"
        ]
        return [Attachment("\n".join(said).encode(), "failures")] if said else []

    def _terms(self) -> Snapshot:
        if self._run is not None:
            return self._run.terms
        saved = self._goal.saved
        folder = Path(saved.workspace) if saved.workspace else None
        return as_terms(self._backstage.opener.at(folder, saved.owner, None))

    def _open(self, terms: Snapshot) -> Session:
        """Only a first draft looks around: a run's data class cannot rise once it has begun."""
        services, goal = self._backstage.services, self._goal
        stream, name = goal.draft_session(goal.saved.drafts), f"{goal.id}.draft{goal.saved.drafts}"
        if not services.store.head(stream).seq:
            able = "tools" in services.models.recall(goal.saved.model, stream, name).abilities
            reads = [e.name for e in terms.tools if e.name in LOOKING and e.effect == "read"]
            narrow = terms.narrowed(reads if able and self._run is None else ())
            opened = SessionOpened(
                name=name,
                owner=goal.saved.owner,
                snapshot=narrow.model_copy(update={"system": asking.SYSTEM, "backstage": True}),
                model=goal.saved.model,
                repeat_interrupted=True,
                kind="background",
            )
            services.create_session(opened, stream)
        if (session := find_session(services, goal)) is None:
            raise Conflict(f"There is already a session {name!r}.", code="name_taken")
        return session
