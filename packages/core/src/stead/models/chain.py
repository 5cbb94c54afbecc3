"""Which models a runtime has, and what is stored about them."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from stead.ledger.redaction import Redactor, real_keys
from stead.models import registry
from stead.models.base import Effort, Model
from stead.models.messages import Usage
from stead_sdk import InvalidInput, SteadError
from stead_sdk.data import Data

if TYPE_CHECKING:
    from stead.models.provided import Offer

Purpose = Literal["compaction", "review", "advice", "reflection"]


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
