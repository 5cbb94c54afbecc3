"""What carries a session on: itself, or the run or the conversation that waits for it."""

from rich.text import Text

from stead import NotFound, Runtime, SessionInfo
from stead.graphs import RunInfo
from stead.subagents import resumable, topmost
from stead_frontends.cli import outcomes
from stead_frontends.cli.opening import every, find_info, unfinished
from stead_frontends.cli.runs_looks import command, going_on
from stead_frontends.cli.screen import Screen

_WAITS = ("needs_review", "needs_approval", "needs_input")


def carrier(screen: Screen, runtime: Runtime, name: str) -> SessionInfo | RunInfo:
    """Find what to resume for a session's name, or a run's id."""
    if name.startswith("run_") and "." not in name and not runtime.sessions(name=name):
        return topmost(runtime, name)
    info = find_info(screen, runtime, name)
    # What a task has left behind, such as a deferred action, is its session's own affair.
    if info.run is None or (info.deferred and info.status in ("completed", "failed", "cancelled")):
        return info
    return topmost(runtime, name)


def carry_on(screen: Screen, runtime: Runtime, session: str, lead: str = "To carry on") -> Text:
    """Give the command that acts on a decision about a session's item."""
    found = carrier(screen, runtime, session)
    if isinstance(found, SessionInfo):
        return outcomes.carry_on(screen, found.name, lead)
    return command(screen, lead, *going_on(found))


def latest_unfinished(screen: Screen, runtime: Runtime) -> str:
    """Name a session or a run. What can go on comes first, and the user's own before the rest."""
    # Memory carries its own sessions on, and what they ask is decided in the inbox.
    found = [
        each
        for each in unfinished(runtime)
        if not (each.run or (each.kind == "system" and each.name.startswith("memory-")))
    ]
    best = min(found, key=lambda info: (info.paused, info.kind != "user"), default=None)
    ready = [each.name for each in resumable(runtime)]
    if best and best.kind == "user" and not best.paused and best.status not in _WAITS:
        return best.name
    if able := [*ready, *_runs(runtime, "queued", "running")]:
        return able[0]
    if waiting := [best.name] if best else _runs(runtime, *_WAITS):
        return waiting[0]
    deferred = [item for item in every(runtime.inbox.list, "id") if item.deferred]
    if deferred and screen.interactive:
        return deferred[0].session
    hint = ("inbox", "has deferred approvals") if deferred else ("sessions", "lists them")
    if not deferred and _runs(runtime, "waiting", "paused"):
        hint = "runs", "has runs that are paused, or wait for a timer"
    raise NotFound(
        "No session has an unfinished turn.",
        code="nothing_to_resume",
        next_step=f"`{screen.command(hint[0])}` {hint[1]}.",
    )


def _runs(runtime: Runtime, *statuses: str) -> list[str]:
    """Newest first. A delegation is carried on by whatever waits for it."""
    infos = every(runtime.runs.list, "id")
    return [each.id for each in infos if each.status in statuses and each.parent is None]
