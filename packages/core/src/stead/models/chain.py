"""Which models a runtime has, and the retries and fallback between them."""

import random
import threading
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import attrs

from stead.clock import Clock
from stead.ledger.redaction import Redactor, real_keys
from stead.models import registry
from stead.models.base import TRANSIENT, Ability, Effort, Model, ModelError, Reply, Request
from stead.models.messages import Usage
from stead_sdk import InvalidInput, SteadError
from stead_sdk.data import Data

if TYPE_CHECKING:
    from stead.models.provided import Offer

Purpose = Literal["compaction", "review", "advice", "reflection"]

RETRIES = 3
LONGEST_WAIT = 60.0
"""A server that asks for a longer wait than this is given up on."""

_BILLED = ("model_stream_broken", "model_context_truncated", "model_reply_too_large")
"""Failures that come after the model has worked."""


class Failure(Data):
    """An error as data, with the same fields as `SteadError`."""

    code: str
    message: str
    next_step: str

    def __str__(self) -> str:
        return f"{self.message} {self.next_step} [{self.code}]"


class Share(Data):
    """What one of several models used for its answer."""

    model: str
    usage: Usage


class Composite(Model):
    """A model made of others, each of whose calls is retried and tallied by itself."""

    @abstractmethod
    async def _consult(self, request: Request, tally: "Consultation") -> Reply:
        """Reply, with the usage of the last call alone."""


class Choice(Data):
    """The model that a session remembers."""

    name: str
    by_name: bool
    """If false it was an object with its own address, which the name alone must not replace."""
    own: bool | None = None
    """It is the session's alone: the runtime has another model of that name."""


class Roster:
    """The models of one runtime. Each name is built once, and its key learnt for redaction."""

    def __init__(
        self, environ: Mapping[str, str], cache: Path, effort: Effort | None, redactor: Redactor
    ) -> None:
        self._environ = environ
        self._cache = cache
        self._effort = effort
        self._redactor = redactor
        self._lock = threading.Lock()
        self._known: dict[str, Model] = {}
        self._pinned: dict[str, Model] = {}
        self._all: list[Model] = []
        self._offers: Mapping[str, Offer] | None = None
        """None until the plugins are set up."""
        self.fallback: Sequence[Model] = ()
        self.purposes: dict[str, Model] = {}

    def adopt(self, model: str | Model, *, shared: bool = True) -> Model:
        """Return the model for a name or an object. The first of a name keeps that name."""
        if not isinstance(model, str | Model):
            raise InvalidInput(f"A model is a `provider:name` string or a Model, not {model!r}.")
        with self._lock:
            if isinstance(model, str):
                model = self._build(model)
            if shared:
                self._known.setdefault(model.name, model)
            if model not in self._all:
                self._all.append(model)
                self._redactor.learn(real_keys(model.secrets))
            return model

    def take_offers(self, offers: Mapping[str, "Offer"], wanted: Iterable[object]) -> None:
        """Learn the plugins' providers, and check that the `wanted` names all have one."""
        self._offers = offers
        for each in wanted:
            if isinstance(each, str):
                self.adopt(each)

    @property
    def providers(self) -> list[str]:
        """Those that plugins add."""
        return list(self._offers or ())

    def _build(self, name: str) -> Model:
        if registry.is_mixture(name):
            return self._mix(name)
        known = self._known.get(name)
        if not registry.left_to_plugins(name) or (known and not known.by_name):
            return known or registry.resolve(
                name, self._environ, cache=self._cache, effort=self._effort
            )
        from stead.models.provided import ProvidedModel

        if self._offers is not None:
            self._find_offer(name)
        return known or ProvidedModel(name, self._find_offer)

    def _mix(self, name: str) -> Model:
        from stead.models.mixture import Mixture

        names = registry.members(name)
        known = self._known.get(registry.mixture_name(names))
        if known and not known.by_name:
            return known
        # Shared, so that a local model is loaded once however many seats it has.
        members = [self._known.setdefault(each, self._build(each)) for each in names]
        made = Mixture(members[0], members[1:])
        made.by_name = all(each.by_name for each in members)
        return known or made

    def _find_offer(self, name: str) -> "Offer":
        if offer := (self._offers or {}).get(name.partition(":")[0]):
            return offer
        raise registry.not_provided(name, self.providers)

    def assign(self, purpose: str, model: str | Model) -> None:
        """Give a purpose its own model."""
        self.purposes[check_purpose(purpose)] = self.adopt(model)

    def choose(self, model: Model) -> Choice:
        """Say how a session is to remember a model."""
        own = self._known.get(model.name, model) is not model
        return Choice(name=model.name, by_name=model.by_name, own=own or None)

    def pin(self, stream: str, model: Model) -> None:
        """Keep a model for one session, where no other can come by it."""
        self._pinned[stream] = model

    def share_pin(self, stream: str, branch: str) -> None:
        """Let a branch use the model that is kept for its parent."""
        if stream in self._pinned:
            self._pinned[branch] = self._pinned[stream]

    def recall(self, choice: Choice, stream: str, session: str) -> Model:
        """Find the model that a session remembers."""
        pinned, known = self._pinned.get(stream), self._known.get(choice.name)
        if pinned is not None and pinned.name == choice.name:
            return pinned
        if choice.own or (not choice.by_name and (known is None or known.by_name)):
            raise SteadError(
                f"Session {session!r} uses the model object {choice.name}, which is missing here.",
                code="session_incompatible",
                next_step="Pass that model to Runtime, or switch with set_model or --model.",
            )
        for name in () if known else registry.members(choice.name):
            prefix = name.partition(":")[0]
            if registry.left_to_plugins(name) and prefix not in self.providers:
                raise SteadError(
                    f"Session {session!r} uses {name}, and no plugin here provides {prefix}.",
                    code="session_incompatible",
                    next_step="Add that plugin, or switch with set_model or --model.",
                )
        return known or self.adopt(choice.name)

    def close(self) -> None:
        """Free what the models hold."""
        for model in self._all:
            model.close()


def check_purpose(purpose: str) -> str:
    """Accept the name of a purpose."""
    if purpose not in get_args(Purpose):
        raise InvalidInput(f"{purpose!r} is not a purpose: use {', '.join(get_args(Purpose))}.")
    return purpose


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
