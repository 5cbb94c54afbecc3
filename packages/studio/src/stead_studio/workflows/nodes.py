"""The nodes of a workflow. The published schema is made from this, docstrings included."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    Tag,
)

from stead.graphs.validation import ID, Place
from stead_sdk.data import Json
from stead_studio.workflows.fields import (
    Budget,
    Duration,
    Length,
    Names,
    NodeCheck,
    Parallel,
    Part,
    Text,
    Written,
    not_blank,
)

BY_ID = Field(min_length=1, json_schema_extra={"propertyNames": {"pattern": f"^{ID.pattern}$"}})


class Common(Part):
    """What every node may have."""

    title: str | None = None
    needs: Names = ()
    """Nodes to wait for, besides those that it reads."""
    join: Literal["all", "any", "always"] = "all"
    """It runs if all that it needs completed, if one did and none failed, or however they ended."""
    when: Written | None = None
    """An expression. If it is false, the node is skipped."""
    retries: int = Field(default=0, ge=0, le=100, strict=True)
    backoff: Annotated[Duration, Field(le=86_400), Length] = 1
    """The pause before the first retry. It doubles each time."""
    timeout: Annotated[Duration, Field(gt=0), Length] | None = None
    """For one attempt."""
    budget: Budget | None = None
    fallback: "Node | None" = None
    """Takes its place once its attempts have failed, and sees `error`."""


class Checked(Common):
    """A node that acts."""

    checks: tuple[NodeCheck, ...] = ()
    """An attempt fails unless all of them pass."""


class Calling(Checked):
    """A node that takes arguments."""

    arguments: Json = Field(default_factory=dict)
    """Templates by name. Code finds them in `args`."""


class AgentNode(Checked):
    """A model works on a prompt."""

    agent: Text
    """The prompt, a template."""
    attach: Json | None = None
    """Templates by name, given to the model as data and not as instructions."""
    tools: Names | None = None
    """The default is the workflow's."""
    model: str | None = None
    output: Json | None = None
    """The JSON Schema of its answer, which is otherwise text."""


class ToolNode(Calling):
    """One call of a tool."""

    tool: Text


class ScriptNode(Calling):
    """A registered script."""

    script: Text


class PythonNode(Calling):
    """Sandboxed Python. Its result is its last value."""

    python: Text


class JavaScriptNode(Calling):
    """Sandboxed JavaScript."""

    javascript: Text


class TypeScriptNode(Calling):
    """Sandboxed TypeScript."""

    typescript: Text


class ShellNode(Checked):
    """A command in the workspace. Its result is its output."""

    shell: Annotated[Written, AfterValidator(not_blank)]
    env: dict[str, Written] = Field(default_factory=dict)
    """Templates by name, which the command has as variables."""


class ConditionNode(Common):
    """Chooses between nodes. Its result is true or false."""

    condition: Written
    """An expression."""
    then: Names = ()
    """Nodes that run only if it is true."""
    otherwise: Names = Field(default=(), alias="else")
    """Nodes that run only if it is false."""


class ApprovalNode(Common):
    """A person decides, in the inbox. A rejection fails the node."""

    approval: Text
    """The question, a template."""
    details: Any = None
    """What to show with it, a template."""


class WaitNode(Common):
    """A durable timer."""

    wait: Annotated[str, Length]
    """A length of time, or a template."""


class UntilNode(Common):
    """A durable timer that ends at a time."""

    until: Text
    """An ISO time with its offset, or a template."""


class MapNode(Common):
    """A node for each item of a list. Its result is the list of theirs."""

    map: Any
    """A list of templates, or an expression that gives a list."""
    each: "Node"
    """It sees `item` and `index`."""
    parallel: Parallel = 4


class GroupNode(Common):
    """Several nodes that count as one."""

    nodes: Annotated[dict[str, "Node"], BY_ID]
    output: Any = None
    """A template. The default is each completed node's result, by id."""


class WorkflowNode(Common):
    """Another saved workflow. Its result is that one's output."""

    workflow: Text
    input: Json = Field(default_factory=dict)
    """Templates by name."""


class ValueNode(Common):
    """Gives a name to a value."""

    value: Any
    """A template."""


KINDS: dict[str, type[Common]] = {
    "agent": AgentNode, "tool": ToolNode, "script": ScriptNode, "python": PythonNode,
    "javascript": JavaScriptNode, "typescript": TypeScriptNode, "shell": ShellNode,
    "condition": ConditionNode, "approval": ApprovalNode, "wait": WaitNode, "until": UntilNode,
    "map": MapNode, "nodes": GroupNode, "workflow": WorkflowNode, "value": ValueNode,
}  # fmt: skip


def _tag(value: object) -> str | None:
    """The brackets tell it from a key, in the place of an error."""
    kinds = [key for key in value if key in KINDS] if isinstance(value, dict) else []
    return f"<{kinds[0]}>" if len(kinds) == 1 else None


if TYPE_CHECKING:
    Node = Common
else:
    Node = Annotated[
        reduce(or_, (Annotated[model, Tag(f"<{key}>")] for key, model in KINDS.items())),
        Discriminator(_tag, custom_error_type="kind", custom_error_message="It has no kind"),
    ]


def kind_of(node: Common) -> str:
    """The key that says what a node does."""
    return next(key for key, model in KINDS.items() if type(node) is model)


def walk(nodes: Mapping[str, Common], place: Place = ()) -> Iterator[tuple[Place, Common]]:
    """Yield every node with its place, however deep it is."""
    left = [((*place, "nodes", name), node) for name, node in nodes.items()]
    for here, node in left:
        yield here, node
        if isinstance(node, GroupNode):
            yield from walk(node.nodes, here)
        inner = ((key, getattr(node, key, None)) for key in ("each", "fallback"))
        left += [((*here, key), each) for key, each in inner if each is not None]
