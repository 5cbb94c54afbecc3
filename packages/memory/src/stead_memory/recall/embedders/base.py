"""What the index asks of an embedding model."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec

from stead_sdk import SteadError

_QUESTIONS = "Where did I park?", "How do volcanoes form?", "Rename the second column."
_PASSAGES = "The choir meets on Fridays.", "Interest is paid yearly.", "Soak the beans overnight."


class Embedder(ABC):
    """Turns texts into vectors. It may be called from several threads."""

    name: str
    """Vectors made under different names are never compared."""
    remote: bool = False
    """Whether texts leave this process. Private documents are then not embedded."""
    modules: tuple[str, ...] = ("numpy",)
    """What must be installed for it to run."""

    @abstractmethod
    def embed(self, texts: Sequence[str], query: bool) -> Sequence[Sequence[float]]:
        """One vector for each text, which is a query or else a passage."""

    @property
    def floor(self) -> float:
        """The cosine of unrelated texts, which is near 0 for some models and 0.7 for others."""
        return 0.0

    def reads(self, text: str) -> bool:
        """Whether the model knows the text's script. If not, its vector would be noise."""
        return True

    def lack(self) -> str | None:
        """Say what is not installed, without loading anything."""
        try:
            require(*self.modules)
        except SteadError as error:
            return f"Recall is by words alone. {error.message} {error.next_step}"
        return None

    def close(self) -> None:  # noqa: B027 (most embedders hold nothing)
        """Free what it holds. It may be used again."""


class Measured(Embedder):
    """A model of any make, whose floor has to be measured."""

    @functools.cached_property
    def floor(self) -> float:
        from stead_memory.recall.matrix import unit

        questions, passages = unit(self.embed(_QUESTIONS, True)), unit(self.embed(_PASSAGES, False))
        return min(max(float((questions @ passages.T).mean()), 0.0), 0.9)


def require(*modules: str) -> None:
    """Raise an error that gives the install command, unless all of `modules` can be imported."""
    if missing := [module for module in modules if find_spec(module) is None]:
        from stead.extras import install_command

        raise SteadError(
            f"Embeddings need the `memory` extra, and {missing[0]} is not installed.",
            code="missing_extra",
            next_step=f"Run: {install_command('memory')}",
        )
