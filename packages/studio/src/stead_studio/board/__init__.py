"""A board of tasks that people, programs and agents share."""

from stead_studio.board.board import Board
from stead_studio.board.tasks import Artifact, Claim, Comment, Task

__all__ = ["Artifact", "Board", "Claim", "Comment", "Task"]
