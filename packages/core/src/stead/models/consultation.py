"""One call to a model, through retries and fallback."""

import random
from abc import abstractmethod
from collections.abc import Sequence

import attrs

from stead.clock import Clock
from stead.ledger.redaction import Redactor
from stead.models.base import TRANSIENT, Ability, Model, ModelError, Reply, Request
from stead.models.chain import Failure, Share
from stead.models.messages import Usage
from stead_sdk import SteadError

RETRIES = 3
LONGEST_WAIT = 60.0
"""A server that asks for a longer wait than this is given up on."""

_BILLED = ("model_stream_broken", "model_context_truncated", "model_reply_too_large")
"""Failures that come after the model has worked."""


class Composite(Model):
    """A model made of others, each of whose calls is retried and tallied by itself."""

    @abstractmethod
    async def _consult(self, request: Request, tally: "Consultation") -> Reply:
        """Reply, with the usage of the last call alone."""


@attrs.define
class Consultation:
    """One call, through retries and fallback. Its tally is true even if it is cancelled."""

    clock: Clock
    redactor: Redactor
    usage: Usage = attrs.Factory(lambda: Usage(cost=0.0))
    setbacks: list[Failure] = attrs.Factory(list)
    shares: list[Share] = attrs.Factory(list)
    """Of each whole answer, in order."""
    in_flight: bool = False

    async def ask(
        self, models: Sequence[Model], request: Request, needs: set[Ability]
    ) -> tuple[Model, Reply]:
        """Return the first whole reply, or raise the first able model's last error."""
        able = [model for model in dict.fromkeys(models) if needs <= model.abilities]
        if not able:
            raise _unsupported(models[0], needs)
        errors: list[ModelError] = []
        for model in able:
            if model is not models[0]:
                request.emit("notice", f"Falling back to {model.name}.")
            try:
                if isinstance(model, Composite):
                    return model, await model._consult(request, self)
                return model, await self.retry(model, request)
            except ModelError as error:
                if error.code == "model_context_too_long":
                    raise
                errors.append(error)
        raise errors[0]

    def failure(self, error: SteadError) -> Failure:
        """Make an error fit to store."""
        message, next_step = self.redactor.text(error.message), self.redactor.text(error.next_step)
        return Failure(code=error.code, message=message[:2000], next_step=next_step)

    def shared(self, replier: Model) -> tuple[Share, ...] | None:
        """The shares, unless the model that replied is the only one that answered."""
        alone = [each.model for each in self.shares] == [replier.name]
        return None if alone else tuple(self.shares)

    def absorb(self, other: "Consultation", label: str) -> None:
        """Add the tally of a call made on the side, which has ended or been cut off."""
        self.usage += other.usage + Usage(complete=False) if other.in_flight else other.usage
        self.shares += other.shares
        self.setbacks += (
            e.model_copy(update={"message": label + e.message}) for e in other.setbacks
        )

    async def retry(self, model: Model, request: Request) -> Reply:
        """Ask one model, again after each failure that may pass."""
        retries = 0
        while True:
            try:
                return await self._attempt(model, request)
            except ModelError as error:
                self.setbacks.append(self.failure(error))
                wait = error.retry_after or 0.5 * 2**retries * random.uniform(1, 1.25)
                if error.code not in TRANSIENT or retries == RETRIES or wait > LONGEST_WAIT:
                    raise
                request.emit("retry", f"{self.setbacks[-1].message} Retrying in {wait:.1f} s.")
            retries += 1
            await self.clock.sleep(wait)

    async def _attempt(self, model: Model, request: Request) -> Reply:
        self.in_flight = True
        try:
            reply = await model.respond(request)
        except Exception as error:
            self.in_flight = False
            if not isinstance(error, SteadError):
                raise ModelError(f"{model.name} failed with {error!r}.") from error
            if error.code in _BILLED:
                self.usage += Usage(complete=False)
            if isinstance(error, ModelError):
                raise
            raise ModelError(error.message, code=error.code, next_step=error.next_step) from error
        self.in_flight = False
        usage = reply.usage
        if usage.cost is None and usage.complete:
            usage = usage.model_copy(update={"cost": model.cost(usage)})
        self.usage += usage
        self.shares.append(Share(model=model.name, usage=usage))
        return reply


def _unsupported(model: Model, needs: set[Ability]) -> ModelError:
    return ModelError(
        f"{model.name} cannot take {' or '.join(sorted(needs - model.abilities))}.",
        code="model_unsupported",
        next_step="Choose a model that can, or add one to the fallback list.",
    )
