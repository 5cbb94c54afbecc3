"""Putting a spec in force: a revision and its run, or its amendment, in one commit."""

from pathlib import Path

import attrs

from stead.goals.compiling import PLAN, RESERVED, compile_goal, demands, purpose_of
from stead.goals.drafting import Draft, Drafter
from stead.goals.saved import Revision
from stead.goals.spec import GoalSpec
from stead.graphs import facts, steering, tree
from stead.graphs.definition import Graph
from stead.graphs.endings import failure_of
from stead.graphs.orders import Order
from stead.graphs.state import RunState
from stead.ledger.journal import Journal
from stead.models.chain import Failure
from stead.runtime.backstage import Backstage
from stead.sessions.snapshot import Snapshot
from stead_sdk import Conflict, InvalidInput
from stead_sdk.data import Json

PARALLEL = 4


def _in_each_prompt(spec: GoalSpec) -> object:
    return spec.constraints, spec.protected


@attrs.frozen
class Planner:
    """Each method writes the revision after the one that it is given, or nothing."""

    _backstage: Backstage

    def journal(self, goal: Revision) -> Journal[RunState] | None:
        """That of the goal's run, if it has one yet."""
        return self._backstage.runs._journal(goal.saved.run) if goal.saved.run else None

    async def draft(self, goal: Revision) -> None:
        """Take the draft that a goal waits for as far as it goes."""
        journal = self.journal(goal)
        try:
            made = await Drafter(self._backstage, goal, journal.state if journal else None).draft()
        except InvalidInput as error:
            made = failure_of(error)
        if isinstance(made, Draft):
            foreign = made.untrusted or goal.saved.author == "untrusted"
            learnt = {
                "author": "untrusted" if foreign else "model" if made.by_model else None,
                "data_class": "private" if made.private else goal.saved.data_class,
            }
            informed = attrs.evolve(goal, saved=goal.saved.model_copy(update=learnt))
            try:
                await self.adopt(informed, made.spec, goal.saved.drafting or "")
            except Conflict as error:
                if error.code != "run_ended":
                    raise
                self.give_up(goal, failure_of(error))
        elif made is not None:
            self.give_up(goal, made)

    def give_up(self, goal: Revision, error: Failure) -> None:
        """End a draft that came to nothing. It has still been paid for."""
        services, after = self._backstage.services, goal.next(drafting=None, error=error)
        if (journal := self.journal(goal)) is None:
            after.write(services)
        else:
            charge = facts.RunCharged(spent=goal.spent(services))
            journal.append(lambda _: [charge], also=[after.stage(services)])

    async def adopt(self, goal: Revision, spec: GoalSpec, reason: str) -> None:
        """Make a spec the goal's plan, behind a new plan gate."""
        saved, redact = goal.saved, self._backstage.services.redactor.json
        spec = GoalSpec.model_validate(redact(spec.model_dump(mode="json")))
        old, known = saved.spec, saved.authors or {}
        before = old.tasks if old and _in_each_prompt(old) == _in_each_prompt(spec) else ()
        writers = {e.id: known.get(e.id) if e in before else saved.author for e in spec.tasks}
        authors = {name: author for name, author in writers.items() if author}
        after = goal.next(spec=spec, authors=authors, drafting=None, error=None)
        if (journal := self.journal(goal)) is None:
            self._start(after, spec)
        else:
            await self._amend(after, journal, self._graph(after, journal.state, old), reason)

    async def fund(self, goal: Revision) -> None:
        """Give a run the goal's budget. A plan that is not approved yet must show the new one."""
        after, journal = goal.next(), self.journal(goal)
        assert journal is not None
        state, graph = journal.state, journal.state.root.node.do
        assert isinstance(graph, Graph)
        if state.tasks[PLAN].phase != "completed":
            graph = self._graph(after, state, None)
        await self._amend(after, journal, graph, "Its budget was changed.")

    def _start(self, goal: Revision, spec: GoalSpec) -> None:
        backstage, saved = self._backstage, goal.saved
        folder = Path(saved.workspace) if saved.workspace else None
        terms = backstage.opener.at(folder, saved.owner, None)
        order = Order(
            graph=compile_goal(goal, self._shown(goal, terms)),
            kind="goal",
            title=spec.objective,
            source=goal.id,
            revision=goal.number,
            data_class=saved.data_class,
            owner=saved.owner,
            budget=saved.budget,
            parallel=PARALLEL,
            model=saved.model,
            terms=terms,
            spent=goal.spent(backstage.services) or None,
            purpose=purpose_of(spec),
        )

        def record(run: str) -> Revision:
            return attrs.evolve(goal, saved=saved.model_copy(update={"run": run}))

        backstage.runs._start(order, lambda run: [record(run).stage(backstage.services)])

    async def _amend(
        self, goal: Revision, journal: Journal[RunState], graph: Graph, reason: str
    ) -> None:
        services, spec = self._backstage.services, goal.saved.spec
        assert spec is not None
        fact = facts.RunAmended(
            graph=graph,
            budget=goal.saved.budget,
            title=spec.objective,
            revision=goal.number,
            reason=reason,
            spent=goal.spent(services) or None,
            purpose=purpose_of(spec),
        )
        goal.stage(services)  # If the goal has moved on, no task must be stopped for this.
        await steering.amend(self._backstage, journal, fact, lambda: [goal.stage(services)])

    def _graph(self, goal: Revision, state: RunState, old: GoalSpec | None) -> Graph:
        """A check that has gone is easy to miss in a long plan, so the gate names it."""
        shown, new = self._shown(goal, state.terms), goal.saved.spec
        if old and new and (gone := [e for e in demands(old) if e not in demands(new)]):
            shown["no longer checked"] = gone
        dropped = tree.dropped(state, compile_goal(goal, shown))
        tasks = (each for name, each in state.root.children.items() if name not in RESERVED)
        done = [each for each in tasks if each.phase == "completed"]
        fates = {
            "accepted already, and kept": [e.path for e in done if e not in dropped],
            "no longer accepted": [e.path for e in done if e in dropped],
        }
        return compile_goal(goal, shown | {k: ", ".join(v) for k, v in fates.items() if v})

    def _shown(self, goal: Revision, terms: Snapshot) -> Json:
        saved, reviewer = goal.saved, self._backstage.services.models.purposes.get("review")
        limits = saved.budget.model_dump(exclude_none=True) if saved.budget else {}
        writers = {"model": "a model", "untrusted": "a model that had read untrusted content"}
        return {
            **({"drafted by": writers[saved.author]} if saved.author else {}),
            "workspace": terms.workspace or "none",
            "model": saved.model.name,
            **({"review model": reviewer.name} if reviewer else {}),
            "tools": ", ".join(each.name for each in terms.tools) or "none",
            "budget": ",".join(f"{k}={v:.12g}" for k, v in limits.items()) or "no limit",
        }
