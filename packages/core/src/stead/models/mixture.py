"""A model that asks several others, and has one more merge their answers."""

from collections.abc import Iterable
from functools import partial

import anyio
import attrs

from stead.clock import Clock
from stead.ledger.redaction import Redactor, real_keys
from stead.limits import check_list
from stead.models import registry
from stead.models.base import Emit, Model, ModelError, Reply, Request
from stead.models.consultation import Composite, Consultation
from stead.models.messages import Reasoning, Usage, text_of
from stead.models.seats import Seat, Table, advice
from stead_sdk import InvalidInput

MAX_ADVISERS = 8
MAX_ADVICE = 16_000
"""Characters of one adviser's answer."""
ADVICE_SHARE = 0.15
"""Of the window, for all the advice of one step. A transcript may fill 80% before it is cut."""


class Mixture(Composite):
    """Asks its advisers in parallel at each step, then has its merger reply with their answers.

    Only the merger streams and calls tools. By name it is `mixture:MERGER+ADVISER+ADVISER`.

    Args:
        merger: The model that writes the reply.
        advisers: From 1 to 8 models. One may be given twice, or be the merger too.
        timeout: How many seconds an adviser has, with its retries, before it is left out.
    """

    def __init__(self, merger: Model, advisers: Iterable[Model], *, timeout: float = 300) -> None:
        self._merger, self._advisers = merger, tuple(check_list(advisers, "advisers"))
        self._members, self._timeout = (merger, *self._advisers), timeout
        _check(self._members, timeout)
        self.name = registry.mixture_name(each.name for each in self._members)
        self.abilities = merger.abilities
        self.secrets = _secrets(self._members)

    async def respond(self, request: Request) -> Reply:
        """Reply outside a session. The usage is that of all the members."""
        tally = Consultation(Clock(), Redactor())
        tally.redactor.learn(real_keys(self.secrets))
        return attrs.evolve(await self._consult(request, tally), usage=tally.usage)

    def window(self) -> int | None:
        """The smallest of the members' windows that are known."""
        return min(filter(None, (each.window() for each in self._members)), default=None)

    def cost(self, usage: Usage) -> float | None:
        """The price if every member used this much, and None if any price is unknown."""
        if usage.cost is not None:
            return usage.cost
        costs = [each.cost(usage) for each in self._members]
        return None if None in costs else sum(filter(None, costs), 0.0)

    def _unready(self) -> ModelError | None:
        return self._merger._unready()

    def close(self) -> None:
        """Free what the members hold."""
        for each in dict.fromkeys(self._members):
            each.close()

    async def _consult(self, request: Request, tally: Consultation) -> Reply:
        table: Table | None = request.prefix.get(self.name)
        # Two objects with one name may differ in their members.
        if table is None or table.mixture is not self:
            table = request.prefix[self.name] = Table(self, self._merger, self._advisers)
        answers: dict[int, Reasoning] = {}
        async with anyio.create_task_group() as group:
            for number, seat in enumerate(table.advisers):
                group.start_soon(self._advise, number, seat, request, tally, answers)
        given = [answers[number] for number in sorted(answers)]
        reply = await tally.retry(self._merger, table.merger.request(request, given))
        return attrs.evolve(reply, parts=(*given, *reply.parts))

    async def _advise(
        self,
        number: int,
        seat: Seat,
        request: Request,
        tally: Consultation,
        answers: dict[int, Reasoning],
    ) -> None:
        own, name = Consultation(tally.clock, tally.redactor), seat.model.name
        asked = attrs.evolve(seat.request(request), emit=partial(_hushed, request.emit))
        try:
            text = tally.redactor.text(await self._answer(seat.model, asked, own))
            answers[number] = advice(name, text, self._room())
        except ModelError as error:
            failure = own.failure(error)
            if failure not in own.setbacks:
                own.setbacks.append(failure)
            request.emit("notice", f"Going on without the adviser {name}. {failure.message}")
        finally:
            tally.absorb(own, f"Adviser {name}: ")

    async def _answer(self, model: Model, request: Request, tally: Consultation) -> str:
        with anyio.move_on_after(self._timeout):
            reply = await tally.retry(model, request)
            if not (text := text_of(reply.parts).strip()) or reply.finish == "refused":
                raise ModelError("It refused, or answered without words.")
            return f"{text} [cut off]" if reply.finish == "length" else text
        raise ModelError(
            f"It gave no answer in {self._timeout:g} seconds.",
            code="model_unreachable",
            next_step="Give the mixture a longer timeout, or a quicker adviser.",
        )

    def _room(self) -> int:
        window = self._merger.window()
        # At four characters to a token.
        share = window and int(window * 4 * ADVICE_SHARE / len(self._advisers))
        return min(share or MAX_ADVICE, MAX_ADVICE)


def _hushed(emit: Emit, kind: str, text: str) -> None:
    """Progress, such as a download's, is shown. An adviser's words and retries are not."""
    if kind == "notice":
        emit("notice", text)


def _secrets(members: Iterable[Model]) -> dict[str, str]:
    """Two members of one provider have different keys under the same label."""
    found: dict[str, str] = {}
    for member in members:
        for label, value in member.secrets.items():
            if value not in found.values():
                found[f"{label}_{len(found) + 1}" if label in found else label] = value
    return found


def _check(members: tuple[Model, ...], timeout: float) -> None:
    by_name = "Pass model objects, or name it all, as in mixture:MERGER+ADVISER+ADVISER."
    if not 1 <= (count := len(members) - 1) <= MAX_ADVISERS:
        message = f"A mixture has a merger and 1 to {MAX_ADVISERS} advisers, not {count}."
        raise InvalidInput(message, code="invalid_mixture", next_step=by_name)
    for member in members:
        if not isinstance(member, Model):
            message = f"A member of a mixture is a Model, not {member!r:.80}."
            raise InvalidInput(message, code="invalid_mixture", next_step=by_name)
        if registry.is_mixture(member.name):
            message = "A mixture cannot be a member of another."
            raise InvalidInput(message, code="invalid_mixture", next_step="List its members.")
    if not isinstance(timeout, int | float) or not 0 < timeout <= 3600:
        message = f"timeout must be over 0 and at most 3,600 seconds, not {timeout!r:.40}."
        raise InvalidInput(message, code="invalid_mixture")
