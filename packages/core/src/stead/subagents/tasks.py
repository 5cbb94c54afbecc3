"""What a model may ask of subagents."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from stead_sdk import ToolError
from stead_sdk.data import Json

MAX_PROMPT = 100_000
MAX_TOOLS = 100


class Limits(BaseModel):
    """At most this many model replies, tokens, US dollars or seconds."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    steps: int | None = Field(default=None, gt=0, le=10**9)
    tokens: int | None = Field(default=None, gt=0, le=10**12)
    cost: float | None = Field(default=None, gt=0)
    seconds: float | None = Field(default=None, gt=0)


class Task(BaseModel):
    """One subagent's work."""

    model_config = ConfigDict(extra="forbid")

    prompt: str = Field(
        max_length=MAX_PROMPT, description="The whole task. It sees nothing of this conversation."
    )
    tools: list[Annotated[str, Field(max_length=256)]] | None = Field(
        default=None, max_length=MAX_TOOLS, description="Which of yours it gets. Default: all."
    )
    budget: Limits | None = None
    output: Json | None = Field(default=None, description="A JSON schema for its answer.")


def check_tasks(tasks: Sequence[Task], most: int, tools: Collection[str]) -> None:
    """Refuse the whole call if one task is faulty, so that the model can simply correct it."""
    if not 1 <= len(tasks) <= most:
        raise ToolError(f"Give from 1 to {most} tasks at once, not {len(tasks):,}.")
    for number, task in enumerate(tasks, 1):
        if not task.prompt.strip():
            raise ToolError(f"The prompt of task {number} is empty.")
        if more := [e for e in task.tools or () if not any(fnmatchcase(t, e) for t in tools)]:
            raise ToolError(
                f"Task {number} asks for {', '.join(more)[:500]}, which this session does not "
                f"have. A subagent can have only these: {', '.join(tools)[:2000]}."
            )
        if task.output is not None and (fault := _schema_fault(task.output)):
            raise ToolError(f"The output of task {number} is not a usable JSON schema: {fault}.")


def _schema_fault(schema: Json) -> str | None:
    import jsonschema

    try:
        jsonschema.Draft202012Validator.check_schema(schema)
    except jsonschema.SchemaError as error:
        return str(error.message[:300])
    # One that dangles or loops would show only once the subagent had done its work.
    return "write it out without $ref" if _refers(schema) else None


def _refers(schema: Any) -> bool:
    if isinstance(schema, dict):
        own = any(isinstance(schema.get(key), str) for key in ("$ref", "$dynamicRef"))
        return own or any(map(_refers, schema.values()))
    return isinstance(schema, list) and any(map(_refers, schema))
