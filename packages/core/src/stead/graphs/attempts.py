"""One attempt at an agent's, a tool's or an approval's task, and then at its checks."""

import attrs

from stead.code.steps.progress import after_exit_code
from stead.gate.facts import ToolFinished
from stead.gate.outcomes import whole_result
from stead.graphs.bench import Bench, Held, Stopped
from stead.graphs.checks.terms import Finding
from stead.graphs.definition import Agent, Approval, Call
from stead.graphs.direct import Direct, hand_over, is_plain
from stead.graphs.endings import NEVER_RETRIED, UNKNOWN, Outcome, failure_of
from stead.graphs.expressions import as_text
from stead.graphs.fold import CANCELLED, VOIDED
from stead.models.chain import Failure
from stead.sessions.intake import Attachment
from stead.sessions.snapshot import Snapshot
from stead.sessions.views import Turn
from stead_sdk import InvalidInput, NotFound
from stead_sdk.data import Json

LOST = "It was interrupted and did happen, but its result was lost."
AGAIN = (
    "The last attempt at this task failed, as the attached error says. What you did before stays "
    "done, so do not repeat it. Put right what is wrong, finish the task, and give your answer."
)
_NEXT_STEPS = {
    "tool_failed": "Fix the cause, and retry the run.",
    "invalid_arguments": "Correct the node, and start a new run.",
    "rejected": "Retry the run to ask again.",
    "approval_expired": "Retry the run to ask again.",
    "model_interrupted": "Retry the run.",
    "budget_exhausted": "Retry the run to give it another turn, or raise the runtime's budget.",
    VOIDED: "Resume the run, which makes the call anew.",
    UNKNOWN: "Find out what happened before you retry it.",
}
_NOT_THE_TASKS_FAULT = ("invalid_policy",)
_FINAL = {*NEVER_RETRIED} - {"invalid_arguments", "too_large", "cancelled"}
"""What keeps a check from deciding, and is not for another attempt at the work to get round."""


async def attempt(bench: Bench) -> Outcome | Held:
    """Take an attempt as far as it goes. What this process lacks is raised, and fails no task."""
    services, brief = bench.backstage.services, bench.brief
    if (direct := bench.direct) is not None:
        if is_plain(ended := await direct.run(private=brief.data_class == "private")):
            assert isinstance(ended, ToolFinished)
            return _of_direct(bench, direct, ended)
        hand_over(services, brief, direct.action, ended)
    elif brief.begun is not None:
        hand_over(services, brief, brief.begun, None)
    try:
        outcome = await _work(bench)
        if outcome.error is None and bench.brief.checks:
            from stead.graphs.checks.running import run_checks

            outcome = _judged(outcome, await run_checks(bench, outcome.output))
    except Held as held:
        return held
    except Stopped:
        outcome = Outcome(error=CANCELLED)
    except (InvalidInput, NotFound) as error:
        if error.code in _NOT_THE_TASKS_FAULT:
            raise
        outcome = Outcome(error=failure_of(error))
    if outcome.error is not None:
        outcome = attrs.evolve(outcome, error=_for_a_run(bench, outcome.error))
    untrusted = brief.untrusted or (bench.untrusted and not isinstance(brief.step, Approval))
    classes: Json = {"private": bench.private, "internal": bench.internal}
    return attrs.evolve(outcome, untrusted=untrusted, spent=bench.spent(), **classes)


def _for_a_run(bench: Bench, error: Failure) -> Failure:
    """A turn's own advice is for a caller who could send its session another request."""
    if error.code in ("budget_exhausted", "cost_unknown") and (shared := bench.refusal()):
        return shared
    return error.model_copy(update={"next_step": _NEXT_STEPS.get(error.code, error.next_step)})


async def _work(bench: Bench) -> Outcome:
    match step := bench.brief.step:
        case Agent():
            return of_agent(await _ask(bench, step))
        case Call():
            outcome = _of_call(await bench.call("", "attempt", step.tool, step.arguments))
            if step.output_only and isinstance(outcome.output, str):
                return attrs.evolve(outcome, output=after_exit_code(outcome.output))
            return outcome
        case Approval():
            asked = {"question": step.question, "details": step.details}
            turn = await bench.call("", "attempt", f"gate.{step.gate}", asked)
            return _of_approval(bench, turn)


async def _ask(bench: Bench, step: Agent) -> Turn:
    brief, prompt, given = bench.brief, step.prompt, step.attach or {}
    if brief.last_error and _was_briefed(bench):
        prompt, given = AGAIN, {"error": brief.last_error.message}
    return await bench.ask(
        "",
        "attempt",
        prompt,
        snapshot=lambda: _snapshot(bench, step),
        model=step.model,
        output=step.output,
        attachments=[Attachment(as_text(it).encode(), name) for name, it in given.items()],
    )


def _was_briefed(bench: Bench) -> bool:
    """Whether the model still has the task from an earlier attempt."""
    services, stream = bench.backstage.services, bench.brief.session_id()
    if not services.store.head(stream).seq:
        return False
    with services.journal(stream) as journal:
        return any(each.role == "assistant" for each in journal.state.transcript.messages)


def _snapshot(bench: Bench, step: Agent) -> Snapshot:
    """The run's tools, with the prompt that a new session in its folder would get."""
    brief, terms = bench.brief, bench.brief.terms
    fresh = bench.backstage.opener.in_place(terms, brief.opened.owner, brief.opened.pack)
    words = {name: getattr(fresh, name) for name in ("system", "passages", "has_guidance")}
    return terms.model_copy(update=words).narrowed(*[step.tools] if step.tools is not None else ())


def of_agent(turn: Turn) -> Outcome:
    """How an agent's turn, which has ended, went."""
    doubts = sorted({each.tool for each in turn.actions if each.status == "unknown"})
    doubt = f"The outcome of its call to {', '.join(doubts)} is unknown." if doubts else None
    if turn.status == "completed":
        return Outcome(output=turn.output, note=doubt)
    error = turn.error or CANCELLED
    if doubt:
        error = error.model_copy(update={"code": UNKNOWN, "message": f"{error.message} {doubt}"})
    return Outcome(error=error)


def _of_call(turn: Turn) -> Outcome:
    if turn.status != "completed":
        said = turn.error is not None and turn.error.code == UNKNOWN
        return Outcome(error=turn.error) if said else of_agent(turn)
    looked_into = (each.action for each in turn.receipt.verified if each.by in ("person", "tool"))
    return Outcome(note=LOST) if turn.actions[0].id in looked_into else of_agent(turn)


def _of_direct(bench: Bench, direct: Direct, done: ToolFinished) -> Outcome:
    read = bench.brief.data_class, direct.action.data_class
    private = bool(done.private) or "private" in read
    internal = bench.brief.opened.data_class == "public" and "internal" in read
    output = error = None
    if done.status == "ok":
        output = whole_result(done, bench.backstage.services.blobs)[1]
    elif done.status == "failed":
        error = Failure(code="tool_failed", message=done.text, next_step=_NEXT_STEPS["tool_failed"])
    else:
        error = CANCELLED
    marks: Json = {"untrusted": True, "private": private, "internal": internal}
    return Outcome(output=output, error=error, finished=done, **marks)


def _of_approval(bench: Bench, turn: Turn) -> Outcome:
    with bench.backstage.services.journal(bench.brief.session_id()) as journal:
        item = journal.state.actions[turn.actions[0].id].item if turn.actions else None
    decided = item.decided if item else None
    if turn.status == "completed":
        return Outcome(output={"by": decided and decided.by, **turn.output})
    if decided is None or turn.error is None or turn.error.code != "rejected":
        return Outcome(error=turn.error or CANCELLED)
    message = f"{decided.by or 'A person'} rejected it. {decided.note or ''}".strip()
    return Outcome(error=Failure(code="rejected", message=message, next_step=""))


def _judged(outcome: Outcome, findings: list[Finding]) -> Outcome:
    faults = [
        f"{e.check}: {e.verdict}. {e.detail}".strip() for e in findings if e.verdict != "passed"
    ]
    if not faults:
        return attrs.evolve(outcome, findings=tuple(findings))
    message = " ".join(["Its checks did not pass.", *faults])[:4000]
    next_step = "Put right what they found, and retry the run."
    code = next((e.cause for e in findings if e.cause and e.cause in _FINAL), "check_failed")
    error = Failure(code=code, message=message, next_step=next_step)
    return Outcome(error=error, findings=tuple(findings))
