"""Goals: from some words to a plan, and from an approved plan to checked deliverables."""

from stead.goals.goals import Goals
from stead.goals.spec import GoalSpec
from stead.goals.views import Goal

__all__ = ["Goal", "GoalSpec", "Goals"]
