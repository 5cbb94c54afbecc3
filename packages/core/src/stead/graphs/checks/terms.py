"""What is checked, and what is found. These shapes are stored for good."""

from typing import Literal

from stead_sdk.data import Data, Json


class Check(Data):
    """One condition of a node's acceptance."""

    kind: Literal["file", "schema", "command", "opinion"]
    path: str | None = None
    contains: str | None = None
    json_schema: Json | None = None
    command: str | None = None
    question: str | None = None


class Finding(Data):
    """How one check came out. Only `passed` is a pass."""

    check: str
    """What was checked, in words."""
    verdict: Literal["passed", "failed", "undecided"]
    detail: str = ""
    by_model: bool = False
    """It is a model's opinion."""
    session: str | None = None
    """The id of the session that holds the evidence."""
    action: str | None = None
