"""What a goal is to achieve, how that will be known, and the tasks that lead there."""

from typing import Annotated, Any

from pydantic import Field, StringConstraints, model_validator

from stead.graphs.checks.terms import Check
from stead.sessions.intake import MAX_ATTACHMENTS
from stead_sdk.data import Data, Json

MAX_TASKS = 50
MAX_LISTED = 40
MAX_SPEC = 200_000
"""Characters, as JSON or in a file."""

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
FilePath = Annotated[str, StringConstraints(min_length=1, max_length=1024)]


class Criterion(Data):
    """Something that must hold at the end."""

    text: Line
    check: Check | None = None
    """Without one, a model is asked to confirm the text."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"text": given} if isinstance(given, str) else given

    @property
    def proof(self) -> Check:
        """Its check, under its own name."""
        check = self.check or Check(kind="opinion", question=self.text)
        return check.model_copy(update={"title": self.text})


class GoalTask(Data):
    """Work for one agent, which is accepted when its own checks pass."""

    id: str
    prompt: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)
    ]
    needs: tuple[str, ...] = Field(default=(), max_length=MAX_ATTACHMENTS)
    checks: tuple[Check, ...] = Field(default=(), max_length=MAX_LISTED)
    tools: tuple[str, ...] | None = None


class GoalSpec(Data):
    """A goal's plan. Its fields are those of a spec file."""

    objective: Line
    constraints: tuple[Line, ...] = Field(default=(), max_length=MAX_LISTED)
    protected: tuple[FilePath, ...] = Field(default=(), max_length=MAX_LISTED)
    """Files and folders that must be, at the review, as they were before the work."""
    deliverables: tuple[FilePath, ...] = Field(default=(), max_length=MAX_LISTED)
    criteria: tuple[Criterion, ...] = Field(min_length=1, max_length=MAX_LISTED)
    risks: tuple[Line, ...] = Field(default=(), max_length=MAX_LISTED)
    tasks: tuple[GoalTask, ...] = Field(min_length=1, max_length=MAX_TASKS)


def as_document(spec: GoalSpec) -> Json:
    """Write a spec as a person or a model would."""
    return spec.model_dump(mode="json", exclude_defaults=True)


def final_checks(spec: GoalSpec) -> tuple[Check, ...]:
    """Those of the review. Commands come first, since they may change the files."""
    files = [Check(kind="file", path=path) for path in spec.deliverables]
    checks = [*files, *(each.proof for each in spec.criteria)]
    return tuple(sorted(checks, key=lambda each: (each.kind != "command", each.kind == "opinion")))
