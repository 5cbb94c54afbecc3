"""`stead runs`, and what the inbox and `stead resume` do about a run."""

import io
import sys
from subprocess import DEVNULL

import pytest

from stead import Budget
from stead.graphs.definition import Agent, Approval, Each, Value, Wait
from support import forks
from support.fake_providers import Say
from support.graphs import node, run, start, use
from support.kit import approve_all, wait_until

DETAILS = {"steps": [{"id": "a", "does": "One\nStatus: approved"}], "risk": "\x1b[2J"}
GATED = (
    node("ok", Approval(question="Ship it?", details=DETAILS, gate="plan")),
    node("save", use("write_file", path="shipped.txt", content="yes"), "ok"),
)
SCRIPT = "n = 41\ntools.shell('echo deploy')\nn + 1"
DELEGATE = Say(calls=[("c1", "delegate", {"tasks": [{"prompt": "Send it."}]})])
TEAM = """
from stead import Runtime, tool
from stead.code import Code
from stead.subagents import Subagents

send = tool(lambda: "sent", name="send", effect="irreversible")
runtime = lambda: Runtime(workspace=".", tools=[send], plugins=[Subagents(), Code()])
"""
CARD = """A plan needs your approval before work starts
  │ Ship it?
Details
  │ steps:
  │   - id: a
  │     does:
  │       One
  │       Status: approved
  │ risk: \\x1b[2J
"""


def test_a_decision_carries_on_the_run_in_its_own_folder(inline, library, work, monkeypatch):
    waiting = run(library, *GATED, output="Shipped.")
    [item] = waiting.pending
    monkeypatch.chdir(work.parent)
    assert inline("inbox").out.startswith(CARD)
    decided = inline("inbox", "approve", item.id, "--revision", item.revision)
    assert f"To carry on: stead runs resume {waiting.id}" in decided.out
    ended = inline("resume", item.session)
    assert (ended.code, ended.out, (work / "shipped.txt").read_text()) == (0, "Shipped.\n", "yes")


def test_a_chat_in_a_nodes_session_carries_on_the_run(inline, library, work, monkeypatch):
    def resumed():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"/resume\n")))
        return inline("chat", "--session", item.session).code

    [item] = run(library, *GATED).pending
    assert resumed() == 3
    approve_all(library)
    assert (resumed(), (work / "shipped.txt").read_text()) == (0, "yes")


def test_a_reload_voids_an_approval_and_asks_again(inline, library):
    waiting = run(library, *GATED)
    assert f"stead runs resume {waiting.id}" in inline("runs", "reload", waiting.id).out
    assert library.inbox.get(waiting.pending[0].id).status != "pending"
    [again] = inline("runs", "resume", waiting.id, "--json").json["pending"]
    assert again["id"] != waiting.pending[0].id


def test_resume_with_no_name_prefers_a_run_that_can_go_on(inline, library):
    ready, waiting = start(library, node("a", Value(value=1))), run(library, *GATED)
    first, second = inline("resume", "--json"), inline("resume", "--json")
    assert (first.code, first.json["id"]) == (0, ready)
    assert (second.code, second.json["id"]) == (3, waiting.id)


def test_a_timer_is_a_wait_that_needs_a_daemon_and_can_be_paused_and_cancelled(inline, library):
    timed = start(library, node("nap", Wait(seconds=9000)))
    assert inline("runs", "pause", timed, "--json").json["status"] == "paused"
    left = inline("runs", "resume", timed)
    assert (left.code, "No daemon is running" in left.err) == (3, True)
    assert inline("runs", "cancel", timed).code == 0
    assert [each["id"] for each in inline("runs", "--status=cancelled", "--json").json] == [timed]


def test_a_spent_budget_is_raised_by_a_retry(inline, library):
    spent = run(library, node("think", Agent(prompt="Think")), budget=Budget(steps=0)).id
    assert f"stead runs retry {spent} --budget LIMIT=N" in inline("runs", "show", spent).out
    assert "cannot use '5'" in inline("runs", "retry", spent, "--budget=cost=1,5").err
    ended = inline("runs", "retry", spent, "--budget=steps=2,tokens=9000", "--json")
    assert (ended.code, ended.json["budget"]["tokens"]) == (0, 9000)


def test_a_long_run_is_shown_by_what_needs_attention(inline, library):
    items = [{"n": 1}] * 250 + [{}] + [{"n": 1}] * 49
    long = run(library, node("m", Each(over=items, node=node("x", Value(value="${{ item.n }}")))))
    shown = inline("runs", "show", long.id).out
    assert "✗ m.250 failed" in shown
    assert "… 280 more: 280 completed" in shown
    assert len(shown.splitlines()) < 40
    assert inline("runs", "show", long.id, "--all").out.count("✓ m.") == 299


def test_on_a_terminal_it_asks_and_carries_on(terminal, library, work):
    child = terminal("runs", "resume", start(library, *GATED))
    child.expect_exact("Approve? [y]es")
    child.sendline("y")
    assert (child.end(), (work / "shipped.txt").read_text()) == (0, "yes")


def outwaited(library, work, *words):
    """Approve from here what a script in another process waits for."""
    command, log = [sys.executable, "-m", "stead_frontends", *words], work.parent / "log"
    with log.open("wb") as err, forks.popen(command, cwd=work, stdin=DEVNULL, stderr=err) as other:
        try:
            wait_until(lambda: b"Waiting for a dec" in log.read_bytes() or other.poll() is not None)
            approve_all(library)
            return other.wait(60)
        finally:
            other.kill()


@pytest.mark.usefixtures("confined", "ask_to_deploy")
def test_it_stays_while_a_nodes_script_waits_for_a_decision(library, work):
    held = start(library, node("script", use("run_code", code=SCRIPT)))
    assert outwaited(library, work, "runs", "resume", held) == 0
    assert str(library.runs.get(held).node("script").output) == "42"


@pytest.mark.usefixtures("confined", "ask_to_deploy")
def test_a_conversation_stays_while_its_subagents_script_waits(library, fake, work):
    (work / "team.py").write_text(TEAM)
    fake.will(DELEGATE, Say(calls=[("c2", "run_code", {"code": SCRIPT})]))
    assert outwaited(library, work, "--app=team:runtime", "run", "Go") == 0
    assert fake.requests[2].body["messages"][-1]["content"] == "42"


def test_a_subagents_item_carries_on_the_conversation_that_waits(inline, fake, work):
    (work / "team.py").write_text(TEAM)
    fake.will(DELEGATE, Say(calls=[("c2", "send", {})]), Say(text="Sent."), Say(text="All done."))
    app = "--app=team:runtime"
    [item] = inline(app, "run", "Go", "--session=boss", "--json").json["pending"]
    decided = inline(app, "inbox", "approve", item["id"], "--revision", item["revision"])
    assert decided.out.endswith(" resume boss\n")
    assert inline(app, "resume", item["session"]).out == "All done.\n"
