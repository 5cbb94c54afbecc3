"""What a run is to do. These shapes are stored for good, in the run's first event.

A field described as a template may hold `${{ expression }}`, at any depth.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from stead.graphs.checks.terms import Check
from stead.sessions.budget import Allowance
from stead_sdk.data import Data, Json

MAX_NODES = 5000
MAX_ITEMS = 10_000
MAX_TASKS = 50_000
"""Of one run, with its lists spread out."""
MAX_DEPTH = 12
MAX_OUTPUT = 1_000_000
"""Characters of one node's result, as JSON."""
MAX_PARALLEL = 64
TEN_YEARS = 315_360_000


class Agent(Data):
    """A model works on a prompt, in a session of its own."""

    kind: Literal["agent"] = "agent"
    prompt: str
    """A template."""
    attach: Json | None = None
    """Templates by name. Each value is given to the model as an attached file."""
    tools: tuple[str, ...] | None = None
    """Names, in which `*` stands for anything. The default is all of the run's."""
    model: str | None = None
    output: Json | None = None
    """The schema of its answer, which is otherwise text."""


class Call(Data):
    """One tool, through the gate."""

    kind: Literal["tool"] = "tool"
    tool: str
    arguments: Json = Field(default_factory=dict)
    """A template."""
    tools: tuple[str, ...] | None = None
    """What it may call in turn, as a script does. The default is all of the run's."""
    output_only: bool | None = None
    """It is a command, and its result is its output without the line that has its exit code."""


class Approval(Data):
    """A person decides. A rejection fails the node."""

    kind: Literal["approval"] = "approval"
    question: str
    """A template."""
    details: Any = None
    """A template."""
    gate: Literal["approve", "plan", "review"] = "approve"


class Condition(Data):
    """Its result is true or false."""

    kind: Literal["condition"] = "condition"
    test: str
    """An expression."""


class Value(Data):
    """Its result is a template, filled in."""

    kind: Literal["value"] = "value"
    value: Any = None


class Wait(Data):
    """A durable timer."""

    kind: Literal["wait"] = "wait"
    seconds: float | str | None = None
    """A template."""
    until: str | None = None
    """A template, which gives an ISO time with its offset."""


class Each(Data):
    """A node for each item of a list. Its result is the list of theirs."""

    kind: Literal["map"] = "map"
    over: Any = None
    """A template."""
    node: "Node"
    parallel: int = Field(default=4, ge=1, le=MAX_ITEMS)
    """How many items may have begun and not ended."""


class Graph(Data):
    """Nodes, each of which starts when those that it needs have ended."""

    kind: Literal["graph"] = "graph"
    nodes: "tuple[Node, ...]"
    output: Any = None
    """A template. The default is each completed node's result, by id."""
    input: Json | str | None = None
    """A template. With it, the nodes see this input and nothing else outside their graph."""
    input_schema: Json | None = None
    source: str | None = None
    """The definition that it is a copy of."""
    revision: int | None = None


Step = Agent | Call | Approval | Condition | Value | Wait | Each | Graph
Work = Agent | Call | Approval
"""The steps that need a session."""


class Node(Data):
    """A step, with its place in a graph and what to do if it goes wrong."""

    id: str
    do: Annotated[Step, Field(discriminator="kind")]
    title: str | None = None
    needs: tuple[str, ...] = ()
    join: Literal["all", "any", "always"] = "all"
    """It runs if all that it needs completed, if one did and none failed, or however they ended."""
    when: str | None = None
    """An expression. If it is false, the node is skipped."""
    retries: int = Field(default=0, ge=0, le=100)
    backoff: float = Field(default=1, ge=0, le=86_400)
    """Seconds before the first retry. Each further one waits twice as long, up to a day."""
    timeout: float | None = Field(default=None, gt=0, le=TEN_YEARS)
    """Seconds for one attempt. An agent's or a tool's wait for a person does not count."""
    budget: Allowance | None = None
    """For all its attempts, and all the nodes inside it."""
    fallback: "Node | None" = None
    """Takes its place once its attempts have failed, and has a budget of its own."""
    checks: tuple[Check, ...] = ()
    """An agent's or a tool's attempt fails unless all of them pass."""
    author: Literal["model", "untrusted"] | None = None
    """A model wrote its words and not the user, or one that had read untrusted content did."""
