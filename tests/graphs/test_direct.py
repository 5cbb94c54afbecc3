"""Simple calls, which have no session until they need one."""

import pytest

from stead import Budget, Plugin, SteadError, tool
from stead.delivery import manifest
from stead.testing import FakeClock
from stead_sdk import Ask, Question
from support.graphs import node, run, start, use
from support.kit import add, approve_all, raises

pytestmark = pytest.mark.parametrize("boot", ["direct"], indirect=True)


def test_its_intent_is_on_disk_before_it_runs_and_leads_back_to_its_node(boot):
    def look() -> list[str]:
        """Read the ledger."""
        stream = runtime.runs.get(runtime.runs.list()[0].id).receipt.stream
        return [each.type for each in runtime.ledger.events(stream)]

    runtime = boot(tools=[look])
    result = run(runtime, node("a", use("look")))
    assert result.output["a"][1:] == ["task.started", "tool.requested", "tool.started"]
    events = runtime.ledger.events(result.receipt.stream)[1:6]
    assert [each.cause for each in events] == [1, 2, 3, 4, 5]
    assert (result.node("a").session, runtime.sessions(show="all")) == (None, [])


@pytest.mark.parametrize(("verdict", "status"), [("ask", "needs_approval"), ("deny", "failed")])
def test_a_pack_holds_for_it(boot, home, verdict, status):
    runtime = boot(tools=[add])
    (home / "policy.toml").write_text(
        f'[[rules]]\nname = "r"\ntool = "add"\nverdict = "{verdict}"\n'
    )
    assert run(runtime, node("a", use("add", a=1, b=1))).status == status


def test_a_grant_that_comes_while_it_waits_does_not_run_it_twice(boot):
    calls = []

    @tool(effect="irreversible")
    def send() -> None:
        """Send."""
        calls.append(1)

    runtime = boot(tools=[send])
    first = run(runtime, node("a", use("send")), node("b", use("send"), "a"))
    approve_all(runtime, grant="standing")
    result = runtime.runs.resume_sync(first.id)
    assert (result.status, calls, result.node("b").session) == ("completed", [1, 1], None)


def test_its_questions_wait_in_the_inbox(boot):
    def choose() -> Ask:
        """Ask."""
        return Ask(questions=(Question(text="Which?"),))

    runtime = boot(tools=[choose])
    [item] = (first := run(runtime, node("a", use("choose")))).pending
    runtime.inbox.answer(item.id, "This.", revision=item.revision)
    assert runtime.runs.resume_sync(first.id).output == {"a": "Q: Which?\nA: This."}
    assert runtime.diagnose().ok


def test_a_long_result_is_whole(boot):
    def much() -> list[int]:
        """Return a lot."""
        return [*range(50_000)]

    assert run(boot(tools=[much]), node("a", use("much"))).output == {"a": [*range(50_000)]}


def test_its_time_counts_against_the_budget(boot):
    clock, calls = FakeClock(), []

    def slow() -> None:
        """Take a minute."""
        calls.append(clock.advance(60))

    nodes = node("a", use("slow")), node("b", use("slow"), "a")
    result = run(boot(tools=[slow], clock=clock), *nodes, budget=Budget(seconds=45))
    assert (result.error.code, len(calls)) == ("budget_exhausted", 1)


def test_a_plugin_that_observes_calls_hears_of_it(boot):
    heard = []

    class Watcher(Plugin):
        name = "watcher"

        def setup(self, host):
            host.observe("tool_finished", heard.append)

    run(boot(tools=[add], plugins=[Watcher()]), node("a", use("add", a=1, b=1)))
    assert [each["tool"] for each in heard] == ["add"]


def test_its_outcome_is_kept_even_if_the_manifest_cannot_be_made(boot, tmp_path, monkeypatch):
    def broken(*_):
        raise SteadError("The disk is full.", code="full", next_step="")

    (tmp_path / "work").mkdir()
    runtime = boot(tools=[add], workspace=tmp_path / "work")
    write = node("a", use("write_file", path="a.txt", content="a"))
    run_id = start(runtime, write, node("b", use("add", a=1, b=1), "a"))
    monkeypatch.setattr(manifest, "record_run", broken)
    with raises("full"):
        runtime.runs.resume_sync(run_id)
    assert runtime.runs.get(run_id).node("b").output == 2
