"""`stead board`."""

from stead import Config
from support.fake_providers import Say


def test_a_task_goes_from_added_to_done(inline, work):
    assert "board add TITLE" in inline("board").out
    inline("board", "add", "Write [bold]it", "--requires", "report.md", "--description", "\x1b[2J")
    assert inline("board", "add", "Review", "--after", "T1", "--json").json["status"] == "blocked"
    assert "board done T1 --token=1" in inline("board", "claim", "--by", "ann").out
    assert inline("board").out.splitlines() == [
        "T1  claimed  Write [bold]it (ann)",
        "T2  blocked  Review (after T1)",
    ]
    early = inline("board", "done", "T1", "--token", "1", "--json")
    assert (early.code, early.json["error"]["code"]) == (1, "artifact_missing")
    (work / "report.md").write_bytes(b"Fine.\r\n")
    inline("board", "attach", "T1", "report.md", "--token", "1")
    inline("board", "comment", "T1", "Look:\nClaim 9: forged", "--by", "ann")
    assert "yours until" in inline("board", "heartbeat", "T1", "--token", "1").out
    assert inline("board", "done", "T1", "--token", "1").out == "T1 is done. Now ready: T2.\n"
    card = inline("board", "show", "T1").out
    assert "Requires: report.md (attached)\nClaim 1: ann, done\n" in card
    assert "\n  Claim 9: forged" in card
    assert "\x1b" not in card
    assert inline("board", "save", "T1", "report.md", "copy.md").code == 0
    assert (work / "copy.md").read_bytes() == b"Fine.\r\n"
    assert inline("board", "save", "T1", "report.md", "copy.md").code == 2


def test_a_person_can_put_the_board_right(inline):
    def board(*words):
        return inline("board", *words, "--owner", "ann", "--json")

    board("add", "A"), board("add", "B", "--after", "T1"), board("claim", "T1")
    assert board("claim").json["error"]["code"] == "nothing_ready"
    assert board("edit", "T1", "--after", "T2").code == 2
    assert board("edit", "T2", "--after", "").json["status"] == "ready"
    assert board("release", "T1").code == 1
    board("release", "T1", "--force"), board("done", "T1"), board("reopen", "T1")
    board("remove", "T1"), board("restore", "T1")
    changes = [each["change"] for each in board("history", "T1").json]
    assert changes == ["added", "claimed", "revoked", "done", "reopened", "trashed", "restored"]
    assert inline("board", "--json").json == []
    assert board("erase", "T2").json["error"]["code"] == "confirmation_required"
    board("erase", "T2", "--yes")
    assert [each["id"] for each in board("list").json] == ["T1"]


def test_the_assistant_has_the_board_unless_it_is_turned_off(inline, fake):
    for wanted in (True, False):
        Config().set("board", wanted)
        arguments = {"name": "board.add", "arguments": {"title": "Call Sam"}}
        fake.will(Say(calls=[("call_1", "call_tool", arguments)]))
        assert inline("run", "Note a task").code == 0
        assert [each["title"] for each in inline("board", "--json").json] == ["Call Sam"]
