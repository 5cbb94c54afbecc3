"""Seeded walks through all that a user can do to a tree of subagents."""

import random

import pytest

from stead import ToolContext, tool
from stead.subagents import Subagents, resumable
from stead.testing import call
from support.teams import delegate, playing, size

SEND = call("send")
SCRIPT = playing(
    go=[[delegate("a", "b"), SEND], delegate("b")], a=[SEND, delegate("b", "c")], b=[SEND, SEND]
)
ENDED = {"completed", "cancelled", "failed"}
MOVES = {"approve": 8, "reject": 2, "resume": 8, "child": 2, "run": 2, "steer": 1, "cancel": 1}


def move(chance, runtime, approved):
    session, items = runtime.session("s"), runtime.inbox.list()
    kind = chance.choices([*MOVES], [*MOVES.values()])[0]
    if kind in ("approve", "reject") and items:
        item = chance.choice(items)
        getattr(runtime.inbox, kind)(item.id, revision=item.revision)
        approved += [item.action] * (kind == "approve")
    elif kind == "child":
        runtime.session(chance.choice(runtime.sessions(show="background")).name).resume_sync()
    elif kind == "run":
        runtime.runs.resume_sync(chance.choice(runtime.runs.list()).id)
    elif kind == "cancel":
        session.cancel()
    elif kind == "steer":
        session.steer("Go on")
    else:
        turn, before = session.resume_sync(), size(runtime)
        assert {each.id for each in turn.pending} == {each.id for each in runtime.inbox.list()}
        assert (turn.status in ENDED) != bool(turn.pending)
        assert (session.resume_sync(), size(runtime), resumable(runtime)) == (turn, before, [])


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_done_the_tree_ends_whole_and_is_paid_for_once(boot, seed):
    chance, approved, ran = random.Random(seed), [], []

    @tool(effect="irreversible")
    async def send(context: ToolContext) -> str:
        ran.append(context.action_id)
        return "sent"

    runtimes = [boot(SCRIPT, tools=[send], plugins=[Subagents()]) for _ in range(2)]
    session = (runtime := runtimes[0]).session("s")
    session.run_sync("go")
    for _ in range(300):
        if session.turns()[0].status in ENDED:
            break
        move(chance, chance.choice(runtimes), approved)
    sessions = runtime.sessions(show="all")
    assert {each.status for each in (*sessions, *runtime.runs.list())} <= ENDED
    assert (runtime.inbox.list(), sorted(ran)) == ([], sorted(set(ran) & set(approved)))
    events = (event for each in sessions for event in runtime.ledger.events(each.id))
    billed = sum(e.payload["usage"]["input_tokens"] for e in events if e.type == "model.replied")
    assert session.turns()[0].usage.input_tokens == billed
