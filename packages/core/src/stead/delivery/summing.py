"""From events to a bundle. It reads no clock, no disk and no model, so anyone can repeat it."""

import re
import shlex
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime

from stead.delivery import actions, progress
from stead.delivery.dossier import Dossier, Sealed
from stead.delivery.progress import Progress
from stead.delivery.shapes import Artifact, Bundle, CheckResult, Outcome, Verified
from stead.graphs.facts import ArtifactRecorded, ArtifactsMissed
from stead.graphs.spending import NOTHING, Spend
from stead.models.messages import Usage
from stead.sessions.facts import TurnAccepted

_UNFIT = re.compile(r'(?i)[\x00-\x1f\\<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)|^$')


def sum_up(sealed: Sealed) -> Bundle:
    """Make the bundle that some events give."""
    dossier = sealed.dossier
    run, deeds, got = dossier.runs.get(dossier.subject), dossier.deeds(), _progress(dossier)
    checks = list(progress.findings_of(run, by_model=False)) if run else []
    opinions = list(progress.findings_of(run, by_model=True)) if run else []
    artifacts, doubts = _artifacts(sealed.artifacts), actions.doubts_of(deeds)
    missing = [*got.missing, *doubts, *_gaps(sealed, artifacts)]
    undone = actions.undoing_of(deeds)  # In a conversation, it is one more thing that was asked.
    missing += undone if run else ()
    undoable, lasting = actions.reversibility(deeds, frozenset(sealed.made.expired))
    outcome, purpose = _outcome(got.ending, doubts, missing), run.purpose if run else None
    risks = [*(purpose.risks if purpose else ()), *got.caveats, *actions.risks_of(deeds)]
    risks += [*_subagents(dossier), *(() if run else undone)]
    return Bundle(
        **{name: getattr(got, name) for name in _SHARED},
        made=datetime.fromisoformat(sealed.cover[-1].time),
        outcome=outcome,
        verified=_verified(outcome, checks, opinions, purpose.criteria if purpose else ()),
        purpose=purpose,
        missing=tuple(missing),
        artifacts=artifacts,
        checks=tuple(checks),
        opinions=tuple(opinions),
        evidence=tuple(actions.evidence_of(dossier, each) for each in deeds),
        risks=tuple(dict.fromkeys([*risks, *_exposure(dossier, artifacts)])),
        next_steps=tuple(dict.fromkeys(filter(None, _next_steps(dossier, got, doubts)))),
        usage=_usage(dossier),
        undoable=tuple(undoable),
        lasting=tuple(lasting),
        private=_is_private(sealed),
        receipts=sealed.made.heads,
    )


_SHARED = "subject", "kind", "title", "accepted", "finished", "delivered", "summary", "parts"


def _progress(dossier: Dossier) -> Progress:
    if run := dossier.runs.get(dossier.subject):
        return progress.of_run(run)
    session = dossier.sessions[dossier.subject]
    asked = (e.seq for e in dossier.entries[session.stream] if e.type == TurnAccepted.TYPE)
    accepted = dossier.time_of(session.stream, seq) if (seq := next(asked, None)) else None
    return progress.of_session(session, accepted, shlex.join(["stead", "resume", session.name]))


def _outcome(ending: Outcome, doubts: Sequence[str], missing: Sequence[str]) -> Outcome:
    if ending != "completed":
        return ending
    return "unknown" if doubts else "partial" if missing else "completed"


def _verified(
    outcome: Outcome,
    checks: Sequence[CheckResult],
    opinions: Sequence[CheckResult],
    criteria: Sequence[str],
) -> Verified:
    """Work that stopped short is not verified by the checks that it did get to."""
    if any(each.verdict != "passed" for each in (*checks, *opinions)):
        return "failed"
    if outcome != "completed" and (checks or opinions):
        return "incomplete"
    if criteria and {*criteria} <= {each.check for each in opinions}:
        return "opinion"  # That its files open does not show that a goal was met.
    return "passed" if checks else "opinion" if opinions else "unchecked"


def _artifacts(recorded: Sequence[ArtifactRecorded]) -> tuple[Artifact, ...]:
    taken: set[str] = set()
    return tuple(
        Artifact(
            **each.model_dump(exclude={"blob", "private", "sha256"}),
            sha256=each.blob or each.sha256,
            file=_file_name(each, number, taken) if each.blob else None,
        )
        for number, each in enumerate(recorded, 1)
    )


def _file_name(artifact: ArtifactRecorded, number: int, taken: set[str]) -> str:
    """A name that unpacks as a file of its own on any system, whatever that folds together."""
    steps = [_UNFIT.sub("_", step[-60:]) for step in artifact.path.split("/")[-12:]]
    folded = [unicodedata.normalize("NFC", step).casefold() for step in steps]
    own, above = "/".join(folded), {"/".join(folded[:end]) for end in range(1, len(folded))}
    if artifact.change == "returned" or taken & {own, f"{own}/", *above}:
        return f"other-artifacts/{number}/{steps[-1]}"
    taken |= {own, *(f"{each}/" for each in above)}
    return "/".join(["artifacts", *steps])


def _gaps(sealed: Sealed, artifacts: Sequence[Artifact]) -> Iterator[str]:
    yield from (each.reason for each in sealed.manifest if isinstance(each, ArtifactsMissed))
    for each in artifacts:
        if each.state == "altered":
            yield f"{each.path} is not as the work left it. {each.why}"
    yield from (f"The evidence in {each} has been erased." for each in sealed.dossier.erased)
    parents = {run.opened.parent for run in sealed.dossier.runs.values()}
    for stream, session in sealed.dossier.sessions.items():
        for action in session.actions.values():
            had_run = action.delegates and action.finished and action.finished.spent is not None
            if had_run and f"{stream}#{action.id}" not in parents:
                yield f"The evidence of the subagents of {action.id} has been erased."


def _subagents(dossier: Dossier) -> Iterator[str]:
    """They are a risk and not a gap, since their caller may have made up for them."""
    for stream, run in dossier.runs.items():
        if stream != dossier.subject and run.root.ended:
            missing = progress.of_run(run).missing
            yield from (f"A subagent of {run.id} fell short. {each}" for each in missing)


def _exposure(dossier: Dossier, artifacts: Sequence[Artifact]) -> Iterator[str]:
    if withheld := [each.path for each in artifacts if each.state == "withheld"]:
        more = f" and {len(withheld) - 5:,} more" if len(withheld) > 5 else ""
        yield f"The bundle lists, and does not hold, {', '.join(withheld[:5])}{more}."
    if any(
        each.exposure.untrusted and each.transcript.messages for each in dossier.sessions.values()
    ):
        yield "A model read content that others may have written, such as files or pages."


def _next_steps(dossier: Dossier, got: Progress, doubts: Sequence[str]) -> Iterator[str]:
    for session in dossier.sessions.values():
        for item in session.pending:
            yield f"Decide {item.opened.item} ({item.opened.tool}) in `stead inbox`."
    if doubts:
        yield "Find out whether the actions with an unknown outcome happened, before any repeat."
    yield from got.next_steps


def _usage(dossier: Dossier) -> Usage:
    """A session's usage includes its subagents'. An erased one's is known from its run."""
    if (run := dossier.runs.get(dossier.subject)) is None:
        return Spend.of(dossier.sessions[dossier.subject]).usage
    tasks = (*run.retired, *run.tasks.values())
    spent = {stream: each.usage for task in tasks for stream, each in task.spent.items()}
    for stream, state in dossier.sessions.items():
        if (task := state.opened.assignment) and task.run == run.stream:
            spent[stream] = Spend.of(state).usage
    return sum((spent[stream] for stream in sorted(spent)), NOTHING)


def _is_private(sealed: Sealed) -> bool:
    runs, sessions = sealed.dossier.runs.values(), sealed.dossier.sessions.values()
    return (
        any(run.opened.data_class == "private" for run in runs)
        or any(task.private for run in runs for task in (*run.retired, *run.tasks.values()))
        or any(each.exposure.data_class == "private" for each in sessions)
        or any(a.data_class == "private" or a.secret for s in sessions for a in s.actions.values())
        or any(a.data_class == "private" for run in runs for a in run.actions.values())
        or any(each.private for each in sealed.artifacts)
    )
