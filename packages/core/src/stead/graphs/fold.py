"""`apply`: how each event changes a run.

Invariants:

- A task starts only when all that it needs has ended, and ends only after all that is inside it.
- A completed task never starts again. Only an amendment that changes it replaces it.
- Once the run has ended, only a retry or an amendment is legal.
- An illegal event raises before anything has changed.
"""

from collections.abc import Mapping

from stead.gate.actions import ActionState
from stead.gate.facts import ActionFact, ToolFinished, ToolRequested
from stead.gate.moves import apply_to_action
from stead.graphs import facts, tree
from stead.graphs.definition import Approval, Each, Graph, Node, Wait
from stead.graphs.spending import Spend
from stead.graphs.state import RunState, Task
from stead.ledger.facts import Fact, IllegalEvent, Stamp
from stead.models.chain import Failure

VOIDED = "skipped"
"""A call that a reload voided never ran, so it is made again and uses up no retry."""
CANCELLED = Failure(
    code="cancelled", message="It was cancelled.", next_step="Retry the run to carry it on."
)


def apply(state: RunState, fact: Fact, stamp: Stamp) -> None:
    """Fold one fact into the state, in place."""
    _require(isinstance(fact, facts.RunOpened) == (state.last is None), fact)
    if isinstance(fact, facts.TaskFact):
        task = state.tasks.get(fact.task)
        if task is None or task.ended:
            raise _illegal(fact)
        _move(state, task, fact, stamp)
        if isinstance(fact, facts.TaskReport):
            _mark(task, fact)
            _count(task, fact.spent)
            task.findings = task.findings if fact.findings is None else fact.findings
        task.stamp = stamp
        tree.file(state, task)
    elif isinstance(fact, ActionFact):
        _act(state, fact, stamp)
    else:
        _steer(state, fact, stamp)
    state.last = stamp


def trace(state: RunState, fact: Fact) -> tuple[str | None, int | None]:
    """A task's event follows from its last one, or else from the end of what it waited for."""
    if isinstance(fact, facts.TaskFact):
        task = state.tasks.get(fact.task)
    elif isinstance(fact, ActionFact) and (action := state.actions.get(fact.action)):
        return state.id, action.seq
    else:
        task = state.tasks.get(fact.parent) if isinstance(fact, ToolRequested) else None
    if task is None:
        return state.id, None
    if task.stamp:
        return state.id, task.stamp.seq
    before = [*task.needs, *filter(None, [task.parent])]
    return state.id, max((each.stamp.seq for each in before if each.stamp), default=None)


def _steer(state: RunState, fact: Fact, stamp: Stamp) -> None:
    match fact:
        case facts.RunOpened():
            state.opened, state.terms, state.created = fact, fact.terms, stamp.time
            state.title, state.revision, state.purpose = fact.title, fact.revision, fact.purpose
            root = tree.add(state, facts.ROOT, Node(id="", do=fact.graph, budget=fact.budget), None)
            root.phase, root.started, root.stamp = "running", stamp.time, stamp
            root.tries = 1
            _count(root, fact.spent)
            tree.spread(state, root)
        case facts.RunPaused() if not state.root.ended:
            state.paused = fact.on
        case facts.RunCharged():
            _count(state.root, fact.spent)
        case facts.RunReloaded():
            state.terms = fact.terms
        case facts.ArtifactRecorded() | facts.ArtifactsMissed() if not state.root.ended:
            state.artifacts.append(fact)
        case facts.RunReopened() if state.root.phase in ("failed", "cancelled"):
            _reopen(state, state.root.node.model_copy(update={"budget": fact.budget}))
        case facts.RunAmended() if may_amend(state, fact.graph):
            state.edition, state.title, state.revision = (
                state.edition + 1,
                fact.title,
                fact.revision,
            )
            state.purpose = fact.purpose or state.purpose
            tree.replace(state, fact.graph)
            _count(state.root, fact.spent)
            _reopen(state, Node(id="", do=fact.graph, budget=fact.budget))
        case _:
            raise _illegal(fact)


def _act(state: RunState, fact: ActionFact, stamp: Stamp) -> None:
    action = state.actions.get(fact.action)
    path = fact.parent if isinstance(fact, ToolRequested) else action and action.turn
    task = state.running.get(path or "")
    if task is None or task.stamp is None or task.action is not action:
        raise _illegal(fact)
    if action is not None:
        apply_to_action(action, fact, stamp)
    elif isinstance(fact, ToolRequested):
        task.action = state.actions[fact.action] = ActionState(fact.call, task.path, stamp.seq)
    if isinstance(fact, ToolFinished):
        seconds = max(0.0, (stamp.time - task.stamp.time).total_seconds())
        for each in task.lineage():
            each.used = each.used._replace(seconds=each.used.seconds + seconds)
    task.stamp = stamp


def may_amend(state: RunState, graph: Graph) -> bool:
    """Whether the run can still change, and nothing that the change drops is under way."""
    root = state.root
    if root.phase in ("completed", "cancelled") or (root.stop and not root.ended):
        return False
    return all(task.ended or task.phase == "pending" for task in tree.dropped(state, graph))


def _reopen(state: RunState, node: Node) -> None:
    root, state.artifacts = state.root, []
    root.node, root.phase, root.stop, root.error = node, "running", None, None
    tree.spread(state, root)


def _move(state: RunState, task: Task, fact: facts.TaskFact, stamp: Stamp) -> None:
    busy = task.phase == "running" and not task.open
    match fact:
        case facts.TaskStarted() if task.phase == "pending" and not (task.unmet or task.stop):
            _start(state, task, fact, stamp)
        case facts.TaskWaiting() if busy and not task.holds_others:
            task.phase, task.held = "waiting", fact
        case facts.TaskResumed() if task.phase == "waiting":
            task.phase, task.held = "running", None
        case facts.TaskStopping():
            _stop(state, task, fact.error)
        case facts.TaskWoken() if task.phase in ("sleeping", "backoff"):
            task.phase, task.due = "pending" if task.phase == "backoff" else "running", None
        case facts.TaskWoken() if task.phase == "waiting" and isinstance(task.node.do, Approval):
            task.due = None
        case facts.TaskRetrying() if busy and not task.fell_back:
            task.phase, task.error, task.due, task.stop = "backoff", fact.error, fact.due, None
            task.tries -= fact.error.code == VOIDED
        case facts.TaskFellBack() if busy and task.node.fallback and not task.fell_back:
            task.error, task.fell_back = fact.error, True
            task.due = task.stop = task.stillborn = None
            tree.spread(state, task)
        case facts.TaskEnded() if busy or (fact.status != "completed" and _is_idle(task)):
            _end(state, task, fact)
        case _:
            raise _illegal(fact)


def _is_idle(task: Task) -> bool:
    return task.phase in ("pending", "sleeping", "backoff")


def _start(state: RunState, task: Task, fact: facts.TaskStarted, stamp: Stamp) -> None:
    step, state.has_deps = task.node.do, bool(fact.has_deps)
    task.attempts, task.tries = task.attempts + 1, task.tries + 1
    task.started, task.used_before = task.started or stamp.time, task.used
    task.stillborn, task.action, task.saw = fact.error, None, None
    if fact.error:
        _mark(task, fact)
        task.phase = "running"
        return
    task.began = task.began or fact
    task.phase = "sleeping" if isinstance(step, Wait) else "running"
    task.due = min(filter(None, [fact.due, fact.deadline]), default=None)
    task.late = fact.deadline is not None and task.due != fact.due
    if isinstance(step, Each | Graph):
        tree.spread(state, task)


def _stop(state: RunState, task: Task, error: Failure) -> None:
    for each in task.family():
        if not each.ended:
            each.stop, each.due = error if each is task else CANCELLED, None
            tree.file(state, each)


def _end(state: RunState, task: Task, fact: facts.TaskEnded) -> None:
    task.output, task.note = fact.output, fact.note
    if fact.status == "completed" and task.holds_others:
        _gather(task)
    if fact.status != "completed" or not task.fell_back:
        task.error = fact.error
    task.phase, task.due = fact.status, None
    if task.parent is None:
        state.paused = False
    else:
        tree.release(state, task)


def _gather(task: Task) -> None:
    """A result that only collects other results is not stored a second time."""
    step, inside = task.node.do, [*task.children.values()]
    if task.fell_back and task.backup:
        task.output, inside = task.backup.output, [task.backup]
    elif isinstance(step, Each):
        task.output = [each.output for each in inside]
    elif isinstance(step, Graph) and step.output is None:
        task.output = {e.node.id: e.output for e in inside if e.phase == "completed"}
    else:
        return
    for each in inside:
        _mark(task, each)


def _mark(task: Task, source: facts.Marked | Task) -> None:
    task.untrusted |= bool(source.untrusted)
    task.private |= bool(source.private)
    task.internal |= bool(source.internal)


def _count(task: Task, spent: Mapping[str, Spend] | None) -> None:
    for session, new in (spent or {}).items():
        for each in task.lineage():
            each.used = each.used.moved(task.spent.get(session), new)
        task.spent[session] = new


def _require(legal: bool, fact: Fact) -> None:
    if not legal:
        raise _illegal(fact)


def _illegal(fact: Fact) -> IllegalEvent:
    return IllegalEvent(f"{fact.TYPE} cannot follow the run's earlier events.")
