"""A memory at work in a runtime."""

from functools import partial

import attrs
from anyio import to_thread

from stead.fragments.expanding import Reading
from stead.fragments.unattended import Unattended
from stead.memory.nodes import CHANGES, MESSAGES
from stead_memory import context, deciding, feeding, revoked
from stead_memory.allowance import Purse, Reflection
from stead_memory.budget import ContextBudget
from stead_memory.cursors import Cursors
from stead_memory.mind import SESSIONS, Mind
from stead_memory.reconciling import reconcile
from stead_memory.reflecting import Reflector
from stead_memory.rewriting import rewrites_of
from stead_memory.tools import Tools
from stead_memory.upkeep import Upkeep
from stead_sdk import Host, Passage
from stead_sdk.data import Json


@attrs.define
class Serving:
    """What a memory adds to a runtime's sessions."""

    mind: Mind
    budget: ContextBudget
    limits: Reflection | None
    rewrite: bool
    reflector: Reflector = attrs.field(init=False)
    upkeep: Upkeep = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        services = self.mind.stage.services
        purse = Purse(services, self.limits or Reflection())
        self.reflector = Reflector(self.mind, Cursors(services, self.mind.key), purse)
        self.upkeep = Upkeep(self.reflector, self.limits)

    def register(self, host: Host) -> None:
        """Add the tools, the providers and the observers, and start the upkeep."""
        for each in Tools(self.mind, self.rewrite).all():
            host.add_tool(each)
        host.add_instructions(partial(context.working_set, self.mind, self.budget))
        host.add_context(self._recall)
        host.track_passages(partial(revoked.withdrawals, self.mind))
        host.observe("turn_ended", self.upkeep.turn_ended)
        host.observe("compacting", self.upkeep.now)
        host.observe("session_closed", self.upkeep.now)
        self.upkeep.start()

    async def _recall(self, about: Json) -> list[Passage]:
        mind, thread = self.mind, partial(to_thread.run_sync, abandon_on_cancel=True)
        await deciding.settle(mind)
        has_any = await thread(self._prepare, about)
        await deciding.settle(mind)
        if (
            not (has_any and self.budget.recall and about["prompt"])
            or about["clearance"] == "public"
        ):
            return []
        rewrites = []
        if self.rewrite:
            rewrites = await rewrites_of(mind, about["prompt"], about["session_id"], about["owner"])
        self.upkeep.vectors_wanted = True
        hits = await thread(context.fresh_hits, mind, about, rewrites)
        scripts = Unattended(mind.stage, about["session_id"])
        reading = Reading(mind.stage.services, scripts, scripts.turns)
        return await context.recall(hits, reading, self.budget, about["window"])

    def _prepare(self, about: Json) -> bool:
        """Catch up, and say whether there can be anything to recall. If not, no model is loaded."""
        mind = self.mind
        feeding.catch_up(mind)
        reconcile(mind)
        others = mind.index.marks(SESSIONS).keys() - {about["session_id"]}
        return bool(others or mind.ground.last(CHANGES) or mind.ground.last(MESSAGES))
