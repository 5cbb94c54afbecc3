"""Putting a session's gate together, and telling its tools about their calls."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

from stead.gate.actions import ActionState
from stead.gate.browsing import Browsing
from stead.gate.gate import Gate
from stead.gate.judge import Judge
from stead.gate.policy import Explanation
from stead.gate.previews import MAX_KEPT, MAX_RESULT, REFERENCE_LENGTH
from stead.gate.proposals import Examiner, Invalid
from stead.gate.toolbox import Toolbox
from stead.ids import new_id
from stead.limits import check_arguments, check_name
from stead.models.messages import Call
from stead.runtime.services import Services
from stead.sessions.snapshot import bind
from stead.sessions.state import SessionState
from stead_sdk import InvalidInput, ToolContext, ToolError
from stead_sdk.context import Link, no_link
from stead_sdk.data import Json


def open_toolbox(services: Services, state: SessionState) -> Toolbox:
    """Match a session with this process's tools, or raise `session_incompatible`."""
    plugins, snapshot = services.plugins, state.snapshot
    current, has_policy = plugins.declarations(snapshot.workspace), services.policy is not None
    commands = plugins.catalogs.commands(snapshot)
    if state.opened.assignment:
        from stead.graphs.tools import run_tools
        from stead.scheduler.commands import APPEND, POST, delivery_commands

        commands = {**commands, **run_tools()}
        if snapshot.only and snapshot.only[0] in ((APPEND,), (POST,)):
            commands = {**commands, **delivery_commands()}
    return Toolbox(
        plugins.tools(snapshot.workspace),
        bind(snapshot, current, plugins.digests, state.name, has_policy=has_policy),
        services.redactor,
        partial(plugins.catalogs.listed, snapshot),
        commands,
        snapshot.searchable,
        snapshot.scripts or {},
    )


def open_gate(
    services: Services,
    state: SessionState,
    toolbox: Toolbox,
    context: Callable[[ActionState], ToolContext],
    threads: Executor,
) -> Gate:
    """Make the gate of a session, for the snapshot and the model that it has now."""
    workspace = state.snapshot.workspace
    return Gate(
        examiner=Examiner(
            stream=state.stream,
            toolbox=toolbox,
            context=context,
            workspace=None if workspace is None else Path(workspace),
            threads=threads,
        ),
        judge=Judge(
            stream=state.stream,
            session=_name_for_policy(services, state),
            owner=state.owner,
            model=state.model.name,
            rulebook=partial(services.rulebook, state.snapshot),
            policy=services.policy,
            grants=services.grants,
            redactor=services.redactor,
        ),
        approval_timeout=services.approval_timeout,
        may_defer=state.opened.assignment is None,
        clock=services.clock,
        redactor=services.redactor,
    )


def _name_for_policy(services: Services, state: SessionState) -> str:
    """Under a name of its own, a subagent would escape what a policy denies its parent."""
    if services.policy is None or state.opened.assignment is None:
        return state.name
    from stead.subagents.family import delegator_of

    found = delegator_of(services.store, state.stream)
    return found.name if found else state.name


async def explain_call(
    services: Services, state: SessionState, tool: str, arguments: Json
) -> Explanation:
    """Judge a call as if the session's model had just made it. Nothing runs or is stored."""
    snapshot, action_id = state.snapshot, new_id("act")
    gate = open_gate(
        services,
        state,
        open_toolbox(services, state),
        partial(tool_context, services, None, lambda: None, state),
        (await services.loops.current()).tool_threads,
    )
    services.rulebook(snapshot, state.exposure.pack)
    name, arguments = check_name(tool, "A tool's name"), check_arguments(arguments)
    call = Call(id=action_id, action=action_id, name=name, arguments=arguments)
    try:
        proposal = await gate.examiner.examine(ActionState(call, "", 0, for_model=True))
    except Invalid as fault:
        raise InvalidInput(str(fault), code="invalid_arguments") from fault
    except ToolError as error:
        message = f"The tool itself would refuse: {error}"
        raise InvalidInput(message, code=error.code, next_step=error.next_step) from error
    return (await gate.judge.judge(proposal, state.exposure)).explanation


def tool_context(
    services: Services,
    deps: Any,
    window: Callable[[], int | None],
    state: SessionState,
    action: ActionState,
    link: Link = no_link,
) -> ToolContext:
    """Make what a tool is told about its call."""
    workspace, started = state.snapshot.workspace, action.started
    approval = (
        action.approval
        if started and action.approval and action.approval.opened.item == started.rule
        else None
    )
    rulebook = partial(services.rulebook, state.snapshot, state.exposure.pack)
    turn = state.turns.get(action.turn)
    for_program = action.parent is not None or bool(turn and turn.accepted.for_program)
    # About a fifth of the window, at four characters to a token.
    shown = max(1000, min(MAX_RESULT, (window() or MAX_RESULT * 2) * 3 // 4))
    return ToolContext(
        action_id=action.id,
        session=state.name,
        session_id=state.stream,
        owner=state.owner,
        workspace=None if workspace is None else Path(workspace),
        deps=deps,
        result_limit=MAX_KEPT if for_program else shown,
        for_program=for_program,
        private=state.exposure.data_class == "private",
        read_result=partial(_read_result, services, state),
        effect=started.effect if started else None,
        approved=approval is not None and approval.human_only,
        paths=tuple(Path(workspace or "", each) for each in (started and started.paths) or ()),
        confinement=services.plugins.confine(services.confinement),
        may_read=Browsing(rulebook, action, state.model.name, state.exposure.data_class).may_read,
        link=link,
    )


def _read_result(services: Services, state: SessionState, reference: str) -> str:
    for blob in state.texts if len(reference) >= REFERENCE_LENGTH else ():
        if blob.startswith(reference):
            return services.blobs.get(blob).decode()
    raise ToolError(f"There is no stored result {reference!r} in this session.")
