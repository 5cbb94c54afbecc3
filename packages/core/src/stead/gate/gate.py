"""Validation, policy and approval: all that comes before an intent is recorded."""

import os
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

import attrs

from stead.clock import Clock
from stead.gate.actions import ActionState
from stead.gate.delegating import Delegating
from stead.gate.exposure import Exposure
from stead.gate.facts import ItemOpened, ToolFinished, ToolStarted
from stead.gate.judge import Judge, Judgement
from stead.gate.outcomes import not_run, open_item, open_review, texts_in, tool_origin
from stead.gate.proposals import Examiner, Invalid, Proposal
from stead.gate.terms import Subject
from stead.ledger.redaction import Redactor
from stead_sdk import ToolError
from stead_sdk.data import Json
from stead_sdk.effects import DATA_CLASSES, EFFECTS

Ruling = ToolStarted | ItemOpened | ToolFinished


@attrs.frozen(kw_only=True)
class Gate:
    """Rules on the actions of one session."""

    examiner: Examiner
    judge: Judge
    approval_timeout: float | None
    may_defer: bool
    """False for a run's task, after whose end nothing may happen in its name."""
    clock: Clock
    redactor: Redactor

    async def rule_all(self, actions: Sequence[ActionState], exposure: Exposure) -> list[Ruling]:
        """Rule on each action, in order."""
        return [await self.rule(action, exposure) for action in actions]

    async def rule(self, action: ActionState, exposure: Exposure) -> Ruling:
        """Return the next fact for an action: its intent, a request to a person, or its refusal.

        An approval is no way round the gate: an approved action is validated and put to the
        policy again just before it starts, and so is a repeat.
        """
        ruling = await self._rule(action, exposure)
        if action.phase == "unknown" and not _repeats_safely(action, ruling):
            # It may have happened already, so a refusal must not be reported as "did not run".
            return open_review(action)
        return ruling

    async def _rule(self, action: ActionState, exposure: Exposure) -> Ruling:
        try:
            proposal = await self.examiner.examine(action)
        except Invalid as fault:
            return not_run(action, "invalid", self.redactor.text(str(fault)))
        except ToolError as error:
            text = self.redactor.text(f"Error: {error}")[:2000]
            return ToolFinished(
                action=action.id, status="failed", text=text, origin=tool_origin(action)
            )
        if action.parent and isinstance(proposal.tool, Delegating):
            why = "A script or a tool cannot delegate. Call delegate directly instead."
            return not_run(action, "denied", why)
        judged = await self.judge.judge(proposal, exposure)
        said = judged.explanation
        if said.verdict == "deny":
            return not_run(action, "denied", f"The policy refused it. {said.cited}")
        if approval := self._standing_approval(proposal, judged):
            return self._intent(proposal, judged, approval, None)
        if said.verdict == "allow":
            return self._intent(proposal, judged, said.rule, said.file)
        return self._ask(proposal, judged)

    def _standing_approval(self, proposal: Proposal, judged: Judgement) -> str | None:
        """An approval holds only while the call is no graver and no wider than it was shown."""
        if (item := proposal.action.approval) is None or item.decided is None:
            return None
        shown, now = item.opened, judged.explanation
        if shown.version not in (None, proposal.declared.version):
            return None
        graver = (
            EFFECTS.index(now.effect) > EFFECTS.index(shown.effect)
            or not set(proposal.declared.outbound) <= set(shown.outbound)
            or (now.verdict == "human_only" and not item.human_only)
        )
        known = {*shown.destinations, *shown.paths, *shown.outbound}
        if (edited := item.decided.arguments) is not None:
            known.update(_written(edited, shown.arguments, judged.subject.workspace))
        elif self.redactor.json(judged.subject.arguments) != shown.arguments:
            return None
        wider = not {*now.destinations, *self._paths(judged.subject)} <= known
        return None if graver or wider else shown.item

    def _ask(self, proposal: Proposal, judged: Judgement) -> ItemOpened:
        from stead.policy.scopes import Scope

        action, said, subject = proposal.action, judged.explanation, judged.subject
        timeout, human_only = self.approval_timeout, said.verdict == "human_only"
        scope = None if human_only else Scope.exactly(subject)
        if scope and said.data_class == "private":
            scope = scope.model_copy(update={"data_class": DATA_CLASSES})
        defer = proposal.tool.defer and self.may_defer
        return open_item(
            action,
            "approval",
            proposal.declared,
            said.reason,
            effect=said.effect,
            arguments=self.redactor.json(subject.arguments),
            expires=None if timeout is None else self.clock.now() + timedelta(seconds=timeout),
            rule=said.rule,
            file=said.file,
            human_only=human_only,
            destinations=said.destinations,
            paths=self._paths(subject),
            scope=scope and self.redactor.json(scope.model_dump(mode="json", exclude_none=True)),
            private=proposal.private or said.data_class == "private" or None,
            deferred=defer and action.for_model and not (action.deferred or action.parent),
        )

    def _intent(
        self, proposal: Proposal, judged: Judgement, rule: str, file: str | None
    ) -> ToolStarted:
        subject, declared, footprint = judged.subject, proposal.declared, proposal.footprint
        proposal.action.judged = proposal.values
        named = (_from(subject.workspace, path) for path in subject.reads + subject.writes)
        written = (_from(subject.workspace, path) for path in subject.writes)
        writes = [p.as_posix() for p in written if not p.is_absolute() and subject.effect != "read"]
        lasting = footprint.lasting if footprint else ""
        if len(writes) < len(subject.writes) and not lasting:
            lasting = "What it wrote outside the workspace was not recorded."
        return ToolStarted(
            action=proposal.action.id,
            tool=declared.name,
            effect=subject.effect,
            idempotent=declared.idempotent,
            outbound=declared.outbound or None,
            rule=rule,
            file=file,
            version=declared.version,
            destinations=judged.explanation.destinations or None,
            data_class=None if judged.reads == "internal" else judged.reads,
            paths=tuple(self.redactor.text(str(path)) for path in dict.fromkeys(named)) or None,
            writes=tuple(writes) or None,
            has_undo=proposal.tool.undo is not None or None,
            lasting=self.redactor.text(lasting)[:500] or None,
            composite=proposal.tool.composite or None,
            delegates=isinstance(proposal.tool, Delegating) or None,
        )

    def _paths(self, subject: Subject) -> tuple[str, ...]:
        paths = dict.fromkeys(subject.reads + subject.writes)
        return tuple(self.redactor.text(str(path)) for path in paths)


def _repeats_safely(action: ActionState, ruling: Ruling) -> bool:
    if not isinstance(ruling, ToolStarted) or action.started is None:
        return False
    same = ruling.version == action.started.version
    return (ruling.effect == "read" and (same or action.was_read)) or (ruling.idempotent and same)


def _written(edited: Json, shown: Json, workspace: Path | None) -> Iterator[str]:
    """What a person named in the arguments that they changed, taken as it reads."""
    for text in texts_in([value for name, value in edited.items() if value != shown.get(name)]):
        yield from (text, os.path.normpath(Path(workspace or "", text)))


def _from(workspace: Path | None, path: Path) -> Path:
    return path.relative_to(workspace) if workspace and path.is_relative_to(workspace) else path
