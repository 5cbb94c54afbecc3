"""Checking what a caller asks of a goal."""

from typing import Any

import attrs

from stead.gate.terms import highest
from stead.goals.reading import Given, read_spec
from stead.goals.saved import Revision, Saved
from stead.goals.spec import GoalSpec, as_document
from stead.graphs.orders import check_budget
from stead.graphs.rules import request_key
from stead.home import StrPath
from stead.ids import new_id
from stead.labels import holds_private
from stead.limits import check_choice, check_owner, check_text
from stead.runtime.backstage import Backstage
from stead.runtime.services import Services
from stead.runtime.setup import check_workspace
from stead.sessions.budget import Allowance, Budget
from stead.sessions.intake import fingerprint
from stead.sessions.requests import check_request_id
from stead_sdk import Conflict, InvalidInput
from stead_sdk.effects import DATA_CLASSES, DataClass

MAX_WORDS = 20_000


@attrs.frozen
class Wish:
    """Words for a model to draft from, or else a spec."""

    words: str
    spec: GoalSpec | None
    request_id: str | None

    @classmethod
    def of(
        cls,
        services: Services,
        goal: Revision,
        words: str,
        spec: Given | None,
        request_id: str | None,
    ) -> "Wish":
        """Check and clean it."""
        words = services.redactor.text(check_text(words, "The goal's text", MAX_WORDS)).strip()
        if words and spec is not None:
            raise InvalidInput("Give either words or a spec, not both.", next_step="Leave one out.")
        housed = goal.saved.workspace is not None
        read = None if spec is None else read_spec(spec, has_workspace=housed)
        return cls(words, read, check_request_id(request_id))

    def is_repeat(self, goal: Revision) -> bool:
        """Whether a goal has had this request already. A reused id is refused."""
        if (first := (goal.saved.requests or {}).get(self.request_id or "")) is None:
            return False
        if first != self._fingerprint():
            raise Conflict(
                f"Request id {self.request_id!r} was already used, for {goal.id}.",
                code="request_conflict",
                next_step="Use a new request id for a new request.",
            )
        return True

    def noted(self, goal: Revision) -> Revision:
        """Remember it, as of the goal's next write."""
        own = {self.request_id: self._fingerprint()} if self.request_id else {}
        return changed(goal, requests=(goal.saved.requests or {}) | own or None)

    def _fingerprint(self) -> str:
        return fingerprint([self.words, self.spec and as_document(self.spec)])


def changed(goal: Revision, **changes: Any) -> Revision:
    """The same revision, with changes for its next write to carry."""
    return attrs.evolve(goal, saved=goal.saved.model_copy(update=changes))


def merged(old: Allowance | None, new: Budget | None) -> Allowance | None:
    """Raising one limit must not lift the others."""
    check_budget(new)
    limits = [each.model_dump(exclude_none=True) for each in (old, new) if each]
    return Allowance(**{k: v for each in limits for k, v in each.items()}) if limits else None


def new_goal(
    backstage: Backstage,
    *,
    model: str | None,
    workspace: StrPath | None,
    budget: Budget | None,
    data_class: DataClass | None,
    owner: str | None,
    request_id: str | None,
) -> Revision:
    """Make revision 0. A request id decides the goal's id, so that a repeat finds it."""
    models, owner = backstage.services.models, check_owner(owner)
    check_choice("data_class", data_class, DATA_CLASSES)
    saved = Saved(
        owner=owner,
        workspace=backstage.opener.at(check_workspace(workspace), owner, None).workspace,
        model=models.choose(models.adopt(model or backstage.model)),
        budget=merged(None, budget),
        data_class=highest(data_class or "internal", "private" if holds_private() else None),
    )
    key = check_request_id(request_id)
    return Revision((f"goal_{request_key(owner, key)}" if key else new_id("goal"))[:21], 0, saved)
