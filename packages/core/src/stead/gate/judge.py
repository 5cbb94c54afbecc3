"""Weighing all that has a say on a call: packs, the program's policy, fixed rules and grants.

The strictest verdict stands. A grant can answer `ask`, and nothing else.
"""

import copy
import inspect
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import attrs

from stead.gate.exposure import Exposure
from stead.gate.grants import Grants
from stead.gate.policy import ASKS_BY_DEFAULT, Action, Explanation, Policy
from stead.gate.proposals import Proposal
from stead.gate.rulebook import Rulebook
from stead.gate.terms import VERDICTS, Decision, SessionPack, Subject, highest
from stead.home import HOME_MARKER
from stead.ledger.redaction import Redactor
from stead_sdk import SteadError
from stead_sdk.effects import DataClass, Effect

log = logging.getLogger("stead")

UNTRUSTED = "untrusted_content"


@attrs.frozen
class Judgement:
    """A verdict, with the call as it was judged."""

    explanation: Explanation
    subject: Subject
    reads: DataClass
    """The class of what the call brings into the session."""


@attrs.frozen(kw_only=True)
class Judge:
    """Judges the calls of one session. It changes nothing."""

    stream: str
    session: str
    owner: str | None
    model: str
    rulebook: Callable[[SessionPack | None], Rulebook]
    policy: Policy | None
    grants: Grants
    redactor: Redactor

    async def judge(self, proposal: Proposal, exposure: Exposure) -> Judgement:
        """Decide on a call."""
        subject, default = proposal.subject, default_for(proposal.subject.effect)
        try:
            book = self.rulebook(exposure.pack)
        except SteadError as error:
            broken = Decision(verdict="deny", rule=error.code, reason=error.message)
            return Judgement(self._explain(broken, [broken], subject), subject, "internal")
        reads, guard = self._classify(proposal, book)
        written = book.class_of(*subject.writes) if subject.writes else None
        subject = attrs.evolve(subject, data_class=highest(exposure.data_class, reads, written))
        spoken = book.decide(subject, default), await self._ask_policy(proposal, subject)
        considered = [*filter(None, spoken)] or [default]
        considered += filter(None, [guard, *_fixed_rules(proposal, exposure)])
        decision = max(considered, key=_weight)
        if decision.verdict == "ask":
            decision = self._granted(proposal, subject, considered) or decision
        if decision.verdict in ("ask", "human_only"):
            decision = decision.model_copy(update={"reason": _why(proposal, considered)})
        return Judgement(self._explain(decision, considered, subject), subject, reads)

    def _classify(self, proposal: Proposal, book: Rulebook) -> tuple[DataClass, Decision | None]:
        """Find the class of what a call reads, and whether the model may be shown that."""
        subject, shown = proposal.subject, proposal.action.for_model
        named = book.class_of(*subject.reads)
        if subject.reads and shown and (refusal := book.refusal(self.model, named)):
            guarded = (path for path in subject.reads if book.class_of(path) == named)
            return named, book.blame(refusal, named, *guarded)
        # A command can read anything in its folder, whether it names it or not.
        if subject.command is None or not (found := book.private_within(*subject.reads)):
            return named, None
        if not shown or not (refusal := book.refusal(self.model, "private")):
            return "private", None
        reason = f"It could read {found}, which is private, and {self.model} may not receive that."
        question = refusal.model_copy(update={"verdict": "human_only", "reason": reason})
        return named, book.blame(question, "private", found)

    def _granted(
        self, proposal: Proposal, subject: Subject, considered: list[Decision]
    ) -> Decision | None:
        named = any(each.rule == UNTRUSTED for each in considered)
        for grant in self.grants._covering(subject, proposal.declared, self.stream, self.owner):
            if grant.names_destination or not named:
                reason = f"A grant covers it: {grant.scope.describe()}."
                considered.append(Decision(verdict="allow", rule=grant.id, reason=reason))
                return considered[-1]
        return None

    async def _ask_policy(self, proposal: Proposal, subject: Subject) -> Decision | None:
        if self.policy is None:
            return None
        action = Action(
            id=proposal.action.id,
            tool=subject.tool,
            arguments=copy.deepcopy(subject.arguments),
            effect=subject.effect,
            outbound=proposal.declared.outbound,
            session=self.session,
            owner=self.owner,
            status="proposed",
            destinations=subject.destinations,
            data_class=subject.data_class,
            parent=proposal.action.parent.id if proposal.action.parent else None,
        )
        try:
            returned = self.policy(action)
            answer = await returned if inspect.isawaitable(returned) else returned
            if answer is None:
                return None
            verdict, reason = answer if isinstance(answer, tuple) else (answer, "")
            if verdict not in VERDICTS:
                raise ValueError(f"a policy returns one of {VERDICTS} or None, not {answer!r}")
        except Exception as error:  # noqa: BLE001 (a broken policy allows nothing)
            log.error("The policy failed: %s", self.redactor.text(repr(error)))
            verdict, reason = "deny", f"It failed with {error!r}."
        return Decision(verdict=verdict, rule="policy", reason=self._clean(str(reason)))

    def _explain(
        self, decision: Decision, considered: list[Decision], subject: Subject
    ) -> Explanation:
        return Explanation(
            verdict=decision.verdict,
            rule=decision.rule,
            file=decision.file,
            reason=self._clean(decision.reason),
            effect=subject.effect,
            data_class=subject.data_class,
            destinations=tuple(map(self.redactor.text, subject.destinations)),
            considered=tuple(considered),
        )

    def _clean(self, reason: str) -> str:
        return self.redactor.text(reason)[:2000]


def default_for(effect: Effect) -> Decision:
    """What an effect gets when no policy speaks."""
    why = ASKS_BY_DEFAULT.get(effect)
    return Decision(verdict="ask" if why else "allow", rule="default", reason=why or "")


def _weight(decision: Decision) -> tuple[int, bool]:
    """Of two equal verdicts, name the rule that says more than the default does."""
    return VERDICTS.index(decision.verdict), decision.rule != "default"


def _fixed_rules(proposal: Proposal, exposure: Exposure) -> Iterator[Decision]:
    """What no pack and no policy can loosen."""
    subject, footprint = proposal.subject, proposal.footprint
    if any(_is_policy(path, subject.workspace, exposure.pack) for path in subject.writes):
        reason = "Only the user may change policy."
        yield Decision(verdict="deny", rule="policy_is_protected", reason=reason)
    if subject.effect == "payment":
        yield Decision(verdict="human_only", rule="payment", reason=ASKS_BY_DEFAULT["payment"])
    if footprint and footprint.human_only:
        reason = footprint.reason or "The tool says that a person must decide."
        yield Decision(verdict="human_only", rule="tool", reason=reason)
    if exposure.untrusted and subject.destinations:
        given, schema = proposal.action.arguments, proposal.declared.parameters
        if not exposure.follows_link(subject, given, schema):
            reason = "It sends data out, and the session has read content that may be steering it."
            yield Decision(verdict="ask", rule=UNTRUSTED, reason=reason)


def _is_policy(path: Path, workspace: Path | None, pack: SessionPack | None) -> bool:
    inner = path.relative_to(workspace) if workspace and path.is_relative_to(workspace) else path
    # Some file systems ignore case, and dots and spaces at the end of a name.
    names = [part.casefold().partition(":")[0].rstrip(". ") for part in inner.parts]
    in_a_home = names[-1:] == ["policy.toml"] and (path.parent / HOME_MARKER).exists()
    return ".stead" in names or in_a_home or (pack is not None and path == Path(pack.file))


def _why(proposal: Proposal, considered: list[Decision]) -> str:
    asking = sorted(considered, key=lambda each: -VERDICTS.index(each.verdict))
    reasons = [e.reason or "The policy asks about this." for e in asking if e.verdict != "allow"]
    reasons.append(proposal.footprint.reason if proposal.footprint else "")
    reasons.append(ASKS_BY_DEFAULT.get(proposal.subject.effect, ""))
    return " ".join(dict.fromkeys(filter(None, reasons)))
