"""Real processes on one board."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from stead import Attachment
from support import forks

WORKER = """
import json, sys, time
from stead import Attachment, Runtime, SteadError
from stead.testing import ScriptedModel
from stead_studio.board import Board, shelf

draft = shelf.Shelf.draft

def dawdling(*arguments):  # Widens the gap between a check and its commit.
    time.sleep(0.01)
    return draft(*arguments)

shelf.Shelf.draft = dawdling
with Runtime(ScriptedModel(), home=sys.argv[1], plugins=[board := Board()]):
    print("0", flush=True)
    for line in sys.stdin:
        try:
            print(json.dumps(eval(line)), flush=True)
        except SteadError as error:
            print(json.dumps(error.code), flush=True)
"""


@pytest.fixture
def workers(boot, board, home):
    boot(plugins=[board])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        command = [sys.executable, "-c", WORKER, str(home)]
        started = [stack.enter_context(forks.popen(command, **pipes)) for _ in range(2)]
        assert [each.stdout.readline() for each in started] == ["0\n"] * 2
        yield started


def together(workers, *lines):
    for worker, line in zip(workers, lines, strict=True):
        print(line, file=worker.stdin, flush=True)
    return [json.loads(worker.stdout.readline()) for worker in workers]


def test_two_processes_never_hold_one_claim_or_close_a_cycle(workers, board):
    for _ in range(5):
        one, other = together(workers, *["board.add('A').id"] * 2)
        assert one != other
        edits = (
            f"board.edit({a!r}, revision=1, after=[{b!r}]).status"
            for a, b in ((one, other), (other, one))
        )
        assert sorted(together(workers, *edits)) == ["blocked", "dependency_cycle"]
        (ready,) = board.list("ready")
        claim = f"board.claim({ready.id!r}, by='w').status"
        assert sorted(together(workers, claim, claim)) == ["claimed", "task_claimed"]
    for each in board.list("claimed"):
        board.done(each.id, token=1)
    drain = "[task.id for task in iter(lambda: board.claim_next(by='w'), None)]"
    one, other = together(workers, drain, drain)
    assert sorted(one + other) == sorted(each.id for each in board.list("claimed"))
    assert len(one + other) == 5


def test_a_killed_workers_task_is_taken_over_with_what_it_left(workers, board):
    victim, heir = workers
    board.add("Write", requires=["draft", "final"])
    work = (
        "[board.claim('T1', by='victim', seconds=0.001).id,"
        " board.attach('T1', Attachment(b'half', 'draft'), token=1).id]"
    )
    assert together([victim], work) == [["T1", "T1"]]
    # It dies with the board's lock in its hand.
    assert together([victim], "(held := board._shelf(None).locked()).__enter__()") == [None]
    victim.kill()
    assert together([heir], "board.claim_next(by='heir').claim.token") == [2]
    board.attach("T1", Attachment(b"whole", "final"), token=2)
    assert board.done("T1", token=2).status == "done"
    assert board.read("T1", "draft") == b"half"
