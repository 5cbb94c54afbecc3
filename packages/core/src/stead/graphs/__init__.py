"""The durable graph engine behind goals, workflows, jobs, batches and subagents."""

from stead.graphs.checks.terms import Finding
from stead.graphs.rules import RunInfo
from stead.graphs.runs import Runs
from stead.graphs.views import Run, RunNode

__all__ = ["Finding", "Run", "RunInfo", "RunNode", "Runs"]
