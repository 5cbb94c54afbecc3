"""Erasing a task, and what erasing a session says of the board."""

from stead import Attachment
from support.kit import raises


def on_disk(home, text):
    return any(text in each.read_bytes() for each in home.rglob("*") if each.is_file())


def test_an_erased_task_leaves_nothing_but_its_number(runtime, board, home):
    board.add("Kept"), board.add("zebra title")
    token = board.claim("T2", by="zebra worker").claim.token
    board.heartbeat("T2", token=token), board.comment("T2", "zebra comment")
    board.attach("T2", Attachment(b"zebra file", "zebra.txt"), token=token)
    board.edit("T1", revision=1, after=["T2"])
    with raises("task_claimed"):
        board.erase("T2")
    board.done("T2", token=token)
    with raises("task_not_found"):
        board.erase("T2", owner="bob")
    assert on_disk(home, b"zebra")
    board.erase("T2")
    assert not on_disk(home, b"zebra")
    for _ in range(2):
        assert (board.get("T1").status, board.list("trashed")) == ("ready", [])
        with raises("task_not_found", "erased"):
            board.restore("T2")
        with raises("task_not_found", "erased"):
            board.add("Later", after=["T2"])
        assert runtime.diagnose(rebuild=True).ok
    assert (board.add("New").id, runtime.ledger.verify().ok) == ("T3", True)


def test_deleting_a_session_lists_the_tasks_that_it_wrote_on(runtime, board):
    board.add("Commented on"), board.add("Only read")
    session = runtime.session("s")
    session.call_sync("board.comment", {"task": "T1", "text": "Hello"})
    session.call_sync("board.show", {"task": "T2"})
    session.call_sync("board.add", {"title": "Its own"})
    assert [(e.kind, e.where) for e in session.delete().copies] == [("task", "T1"), ("task", "T3")]
