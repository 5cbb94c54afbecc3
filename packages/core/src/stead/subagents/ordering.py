"""From a call of `delegate` to the order for its run."""

from stead.gate.actions import ActionState
from stead.graphs.definition import Agent, Graph, Node
from stead.graphs.expressions import quote
from stead.graphs.orders import Order
from stead.graphs.spending import Tally, least, left_of
from stead.runtime.services import Services
from stead.sessions.budget import Allowance
from stead.sessions.state import SessionState, TurnState
from stead.subagents.family import KIND, parent_of
from stead.subagents.tasks import Task
from stead_sdk import ToolContext, ToolError, tool


# A run gives a tool that takes no context no other tools, and this one hands them on.
@tool
def delegate(context: ToolContext, tasks: list[Task]) -> Graph:
    """Hand independent tasks to subagents, which work in parallel, and get their answers.

    They share your workspace and what is left of your budget.
    """
    nodes = (
        Node(
            id=f"task{number}",
            title=" ".join(task.prompt[:200].split())[:80],
            do=Agent(
                prompt=quote(task.prompt),
                tools=None if task.tools is None else tuple(task.tools),
                output=task.output,
            ),
            budget=Allowance(**dict(task.budget or ())),
        )
        for number, task in enumerate(tasks, 1)
    )
    return Graph(nodes=tuple(nodes))


def make_order(
    services: Services, state: SessionState, action: ActionState, graph: Graph, depth: int
) -> Order:
    """Give the run the session's terms and exposure, and what is left of its turn's budget."""
    left, exposure = _left(services, state.turns[action.turn]), state.exposure
    # They work at the same time, so each may take all the seconds. The rest is one pool.
    each = Allowance(seconds=left.seconds)
    nodes = (n.model_copy(update={"budget": least(each, n.budget or each)}) for n in graph.nodes)
    prompts = "\n".join(node.do.prompt for node in graph.nodes if isinstance(node.do, Agent))
    return Order(
        graph=graph.model_copy(update={"nodes": tuple(nodes)}),
        kind=KIND,
        title="; ".join(node.title or "" for node in graph.nodes),
        untrusted="all" if exposure.untrusted else None,
        data_class=exposure.data_class,
        said=exposure.links_in(prompts),
        owner=state.owner,
        request_id=parent_of(state, action),
        budget=left.model_copy(update={"seconds": None}),
        parallel=len(graph.nodes),
        model=state.model,
        pack=exposure.pack,
        terms=state.snapshot,
        parent=parent_of(state, action),
        repeat_interrupted=state.opened.repeat_interrupted,
        depth=depth,
    )


def _left(services: Services, turn: TurnState) -> Allowance:
    """A model keeps a step in which to read the answers. A bare call has the runtime's budget."""
    direct = turn.accepted.direct
    used = Tally(turn.steps + (not direct), turn.usage.total_tokens, turn.known_cost, turn.seconds)
    left = left_of(services.budget if direct else turn.accepted.budget, used)
    if left.steps == 0:
        raise ToolError("The turn's budget has no step to spare for a subagent.")
    return left
