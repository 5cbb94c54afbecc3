"""All that the author of a Stead tool or plugin needs."""

from stead_sdk.context import ToolContext
from stead_sdk.effects import Confinement, Footprint
from stead_sdk.errors import (
    CallFailed,
    Conflict,
    InvalidInput,
    NotFound,
    NotPermitted,
    SteadError,
    ToolError,
)
from stead_sdk.http import Response
from stead_sdk.passages import Observation, Passage, Withdrawal
from stead_sdk.plugin import Host, Plugin, Record
from stead_sdk.providers import (
    Happening,
    ModelCall,
    ModelMessage,
    ModelReply,
    ModelRequest,
    Polled,
    SearchHit,
)
from stead_sdk.results import Ask, FailedResult, File, Question, SearchResults, WithFiles
from stead_sdk.skills import Skill
from stead_sdk.tools import Tool, tool

__all__ = [
    "Ask",
    "CallFailed",
    "Confinement",
    "Conflict",
    "FailedResult",
    "File",
    "Footprint",
    "Happening",
    "Host",
    "InvalidInput",
    "ModelCall",
    "ModelMessage",
    "ModelReply",
    "ModelRequest",
    "NotFound",
    "NotPermitted",
    "Observation",
    "Passage",
    "Plugin",
    "Polled",
    "Question",
    "Record",
    "Response",
    "SearchHit",
    "SearchResults",
    "Skill",
    "SteadError",
    "Tool",
    "ToolContext",
    "ToolError",
    "WithFiles",
    "Withdrawal",
    "tool",
]
