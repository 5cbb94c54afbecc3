"""One check as one gated action, and what its outcome proves."""

import re

import attrs

from stead.graphs.bench import Bench, Stopped
from stead.graphs.checks.terms import Verdict
from stead.sessions.views import Turn
from stead_sdk import InvalidInput
from stead_sdk.data import Json

ROLE = "checks"
MAX_DETAIL = 1500
WITHHELD = "What it found may be private, and is only in its own session."

_EXIT = re.compile(r"Exit code (\d+)\.")


@attrs.frozen
class Probed:
    """What an action found."""

    verdict: Verdict
    detail: str
    session: str | None = None
    action: str | None = None
    private: bool = False
    """It read private data."""
    result: Json = attrs.Factory(dict)
    cause: str | None = None


async def probe(bench: Bench, key: str, tool: str, arguments: Json) -> Probed:
    """Call a tool. A private result stays in its session, so the task does not become private."""
    was_private = bench.private
    try:
        turn = await bench.call(ROLE, key, tool, arguments)
    except InvalidInput as error:
        if error.code == "invalid_policy":
            raise
        return Probed("undecided", error.message)
    bench.private = was_private
    if turn.status == "cancelled" and bench.stopping:
        raise Stopped
    if not turn.actions:
        return Probed("undecided", "It was cancelled.")
    action, (verdict, detail) = turn.actions[0], _judge(bench, turn)
    private = action.data_class == "private"
    return Probed(
        verdict,
        WITHHELD if private and not was_private else shorten(detail),
        bench.brief.session_id(ROLE),
        action.id,
        private,
        turn.output if isinstance(turn.output, dict) else {},
        turn.error.code if turn.error and verdict == "undecided" else None,
    )


def _judge(bench: Bench, turn: Turn) -> tuple[Verdict, str]:
    action = turn.actions[0]
    with bench.backstage.services.journal(bench.brief.session_id(ROLE)) as journal:
        if journal.state.actions[action.id].edited is not None:
            return "undecided", "A person changed its arguments, so something else was checked."
    said = turn.error.message if turn.error else turn.text or "It was cancelled."
    if isinstance(turn.output, dict):
        return turn.output["verdict"], turn.output["detail"]
    # A command that was cut off, and that a person says did happen, has no exit code.
    if action.tool == "shell" and (code := _EXIT.match(said)):
        return "passed" if (action.status, code[1]) == ("ok", "0") else "failed", said
    if action.status == "invalid" and not bench.brief.terms.workspace and action.tool == "shell":
        return "undecided", "The run has no workspace to run a command in."
    return "undecided", said


def shorten(text: str) -> str:
    """Keep the start, and more of the end, where a command says what went wrong."""
    if len(text := text.strip()) <= MAX_DETAIL:
        return text
    return f"{text[:300]}\n[...]\n{text[310 - MAX_DETAIL :]}"
