"""Wherever a process dies among nested calls, recovery runs none of them again."""

import random
from contextlib import suppress

import pytest

from stead import ToolContext, tool
from stead.gate.facts import ItemDecided
from stead.ledger.facts import Stamp
from stead.sessions.decide import AskModel, Record, Setting, Wait, decide
from stead.sessions.fold import apply
from stead.sessions.rules import SESSION
from stead.sessions.state import SessionState
from stead.testing import call
from stead_sdk import CallFailed
from support.invariants import check_pairing
from support.kit import add, mailer

STEPS = {
    "add": {"a": 1, "b": 2},
    "send": {"to": "a"},
    "save": {"to": "b"},
    "flaky": {},
    "missing": {},
    "inner": {"names": ["add", "send", "save"]},
}


def run_all(context: ToolContext, names: list[str]):
    for name in names:
        with suppress(CallFailed):
            context.call_sync(name, STEPS[name])


@tool(effect="irreversible")
def flaky():
    raise TimeoutError


def history(boot, chance):
    tools = [tool(run_all, name=name, composite=True) for name in ("outer", "inner")]
    tools += [add, flaky, mailer([]), mailer([], name="save", effect="write", idempotent=True)]
    runtime = boot([call("outer", names=chance.choices([*STEPS], k=5)), "Done."], tools=tools)
    session = runtime.session()
    turn = session.run_sync("Go")
    while turn.status != "completed":
        for item in turn.pending:
            if item.kind == "review":
                runtime.inbox.resolve(item.id, "unknown", revision=item.revision)
            else:
                choice = chance.choice([runtime.inbox.approve] * 3 + [runtime.inbox.reject])
                choice(item.id, revision=item.revision)
        turn = session.resume_sync()
    events = runtime.ledger.events(session.id)
    return [(SESSION.facts[each.type].model_validate(each.payload), each.time) for each in events]


def recover(events):
    state, reviewed = SessionState("session/x"), set()

    def fold(fact):
        apply(state, fact, Stamp((state.last.seq if state.last else 0) + 1, events[-1][1], b""))

    for fact, _ in events:
        fold(fact)
    doubtful = {
        each.id
        for each in state.actions.values()
        if each.started and each.phase != "done" and not (each.was_read or each.composite)
    }
    while not isinstance(command := decide(state, Setting()), AskModel):
        assert isinstance(command, Record | Wait), command
        for fact in command.facts if isinstance(command, Record) else ():
            fold(fact)
        if isinstance(command, Wait):
            opened = state.pending[0].opened
            fold(ItemDecided(action=opened.action, item=opened.item, decision="happened"))
        reviewed |= {each.id for each in state.actions.values() if each.reviewed}
    assert doubtful <= reviewed
    assert not any(state.actions[each].composite for each in reviewed)
    assert all(each.phase == "done" and each.attempts <= 1 for each in state.actions.values())
    check_pairing(state.transcript.messages)


@pytest.mark.parametrize("seed", range(6))
def test_every_cut_of_a_history_ends_with_reviews_and_no_repeat(boot, seed):
    events = history(boot, random.Random(seed))
    kinds = [fact.TYPE for fact, _ in events]
    first, last = kinds.index("tool.started"), len(kinds) - kinds[::-1].index("model.requested")
    for cut in range(first + 1, last):
        recover(events[:cut])
