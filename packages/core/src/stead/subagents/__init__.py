"""Subagents: a session hands tasks to child sessions, which work on them in parallel."""

from stead.subagents.plugin import Subagents
from stead.subagents.waiting import resumable, topmost

__all__ = ["Subagents", "resumable", "topmost"]
