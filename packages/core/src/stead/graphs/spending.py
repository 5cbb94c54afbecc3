"""What tasks have used, against what they may."""

from typing import NamedTuple, Self

from stead.gate.actions import ActionState
from stead.gate.delegating import Spent
from stead.models.chain import Failure
from stead.models.messages import Usage
from stead.sessions.budget import Allowance
from stead.sessions.marks import has_files
from stead.sessions.state import SessionState

NOTHING = Usage(cost=0.0)


class Spend(Spent):
    """All that one session has used so far."""

    seconds: float = 0
    made: bool | None = None
    """It may have made artifacts."""

    @classmethod
    def of(cls, state: SessionState) -> Self:
        """Add a session up. A call to the model that is in flight counts as a step."""
        turns = state.turns.values()
        return cls(
            usage=sum((turn.usage for turn in turns), NOTHING),
            steps=sum(turn.steps + turn.asking for turn in turns),
            seconds=sum(turn.seconds for turn in turns),
            known_cost=sum(turn.known_cost for turn in turns),
            unpriced=any(turn.unpriced for turn in turns),
            made=any(map(_may_have_made, state.actions.values())) or None,
        )


def _may_have_made(action: ActionState) -> bool:
    return action.delegates or has_files(action) or bool(action.finished and action.finished.files)


class Tally(NamedTuple):
    """Amounts in the units of a budget."""

    steps: int = 0
    tokens: int = 0
    cost: float = 0
    seconds: float = 0
    unpriced: int = 0
    """How many sessions have used a model whose price is unknown."""

    def moved(self, old: Spend | None, new: Spend) -> "Tally":
        """Count a session's latest figures in place of its last ones."""
        old = old or Spend()
        return Tally(
            self.steps + new.steps - old.steps,
            self.tokens + new.usage.total_tokens - old.usage.total_tokens,
            self.cost + new.known_cost - old.known_cost,
            self.seconds + new.seconds - old.seconds,
            self.unpriced + new.unpriced - old.unpriced,
        )


UNUSED = Tally()
THE_RUN = "The run"
UNITS = {"steps": "steps", "tokens": "tokens", "cost": "dollars", "seconds": "seconds"}


def left_of(budget: Allowance, used: Tally) -> Allowance:
    """What remains of a budget."""
    limits = {name: getattr(budget, name) for name in UNITS}
    return Allowance(
        **{name: max(0, it - getattr(used, name)) for name, it in limits.items() if it is not None}
    )


def least(*budgets: Allowance) -> Allowance:
    """The tightest of each limit."""
    given = {name: [getattr(each, name) for each in budgets] for name in UNITS}
    return Allowance(
        **{
            name: min((e for e in them if e is not None), default=None)
            for name, them in given.items()
        }
    )


def overrun(budget: Allowance, used: Tally, whose: str) -> Failure | None:
    """Say why no model may be called under a budget, if none may."""
    if budget.cost is not None and used.unpriced:
        return Failure(
            code="cost_unknown",
            message=f"{whose} has a cost budget, but the model's price or usage is unknown.",
            next_step="Give the model prices=, or limit tokens instead.",
        )
    for name, unit in UNITS.items():
        if (limit := getattr(budget, name)) is not None and getattr(used, name) >= limit:
            return exhausted(whose, limit, unit)
    return None


def exhausted(whose: str, limit: float, unit: str) -> Failure:
    """Make the error for a spent budget. A retry can raise only the run's."""
    advice = "Raise the budget. What has been completed is kept."
    return Failure(
        code="budget_exhausted",
        message=f"{whose} used up its budget of {limit:,.10g} {unit}.",
        next_step=advice if whose == THE_RUN else "Give the node a larger budget in a new run.",
    )
