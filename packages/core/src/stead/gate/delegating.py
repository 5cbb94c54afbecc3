"""Actions whose work is done by other sessions, and which can therefore outlive their process."""

from collections.abc import Awaitable, Callable
from typing import Any, Self

import attrs
from pydantic import Field

from stead.models.messages import Usage
from stead_sdk import Tool
from stead_sdk.data import Data


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Delegating(Tool[..., Any]):
    """A tool whose function only plans. `lead` takes the plan as far as it goes, each time."""

    lead: Callable[[Any], Awaitable[Any]]
    """From a `sessions.suspending.Charge` to the action's next fact."""


class Spent(Data):
    """What some sessions have used of models."""

    usage: Usage = Field(default_factory=lambda: Usage(cost=0.0))
    steps: int = 0
    known_cost: float = 0
    unpriced: bool = False

    def plus(self, more: "Spent") -> Self:
        """Add another's figures."""
        summed = {
            "usage": self.usage + more.usage,
            "steps": self.steps + more.steps,
            "known_cost": self.known_cost + more.known_cost,
            "unpriced": self.unpriced or more.unpriced,
        }
        return self.model_copy(update=summed)

    def since(self, earlier: "Spent | None") -> "Spent":
        """What has been added to an earlier total. What was unknown then is unknown still."""
        old = earlier or Spent()
        new, was = self.usage, old.usage
        usage = Usage(
            input_tokens=new.input_tokens - was.input_tokens,
            output_tokens=new.output_tokens - was.output_tokens,
            cache_read_tokens=new.cache_read_tokens - was.cache_read_tokens,
            cache_write_tokens=new.cache_write_tokens - was.cache_write_tokens,
            cost=None if new.cost is None else new.cost - (was.cost or 0.0),
            complete=new.complete,
        )
        steps, cost = self.steps - old.steps, self.known_cost - old.known_cost
        return Spent(usage=usage, steps=steps, known_cost=cost, unpriced=self.unpriced)
