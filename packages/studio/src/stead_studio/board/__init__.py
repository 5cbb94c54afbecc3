"""A board of tasks that people, programs and agents share."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Artifact", "Board", "Claim", "Comment", "Task"]

if TYPE_CHECKING:
    from stead_studio.board.board import Board
    from stead_studio.board.tasks import Artifact, Claim, Comment, Task
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{'board' if name == 'Board' else 'tasks'}"), name)
