"""Task graphs that people write down, save and run again."""

from stead_studio.workflows.plugin import Workflows
from stead_studio.workflows.saved import InvalidWorkflow, Workflow

__all__ = ["InvalidWorkflow", "Workflow", "Workflows"]
