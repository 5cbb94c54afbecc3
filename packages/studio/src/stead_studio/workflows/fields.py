"""The kinds of value in a workflow's document."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
)

from stead.durations import parse_duration
from stead.graphs.checks.terms import Check
from stead.graphs.definition import MAX_PARALLEL
from stead.sessions.budget import Allowance
from stead_sdk import InvalidInput
from stead_sdk.data import Data


def _seconds(value: object) -> float:
    try:
        return parse_duration(value)
    except InvalidInput as error:
        raise ValueError(error.message) from None


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def not_blank(text: str) -> str:
    """Refuse a text that says nothing."""
    if not text.strip():
        raise ValueError("It is empty.")
    return text


Length = WithJsonSchema({"type": ["number", "string"], "examples": ["30s", "1h30m", "2 days"]})
_ONE_OR_MORE = {"type": ["string", "array"], "items": {"type": "string"}}

Duration = Annotated[float, BeforeValidator(_seconds), Length]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed), WithJsonSchema(_ONE_OR_MORE)]
Text = Annotated[str, AfterValidator(not_blank)]
Written = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
"""Text, which YAML may take for something else."""
Parallel = Annotated[int, Field(ge=1, le=MAX_PARALLEL, strict=True)]


class Part(Data):
    """A mapping that has no keys but its own."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Budget(Allowance, Part):
    """Limits. One that is left out does not apply."""

    steps: int | None = Field(default=None, ge=0, strict=True)
    """Replies from the model."""
    tokens: int | None = Field(default=None, ge=0, strict=True)
    cost: float | None = Field(default=None, ge=0, strict=True)
    """US dollars."""
    seconds: Duration | None = None
    """Time spent in models and tools. Waiting does not count."""


class NodeCheck(Check, Part):
    """A condition of a node's acceptance."""

    timeout: Annotated[Duration, Field(gt=0, le=3600), Length] | None = None
    """For the command."""
