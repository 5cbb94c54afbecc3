import threading
from datetime import timedelta

import pytest

from stead import Budget, ToolError, tool
from stead.graphs.definition import Agent, Approval, Condition, Each, Value, Wait
from stead.testing import FakeClock, call
from support.graphs import graph, node, run, start, statuses, use
from support.kit import add, approve_all, mailer, raises


def flaky(failures, calls):
    def fetch() -> str:
        """Fetch something."""
        calls.append(1)
        if len(calls) <= failures:
            raise ToolError("The server is busy.")
        return "fetched"

    return tool(fetch, effect="read")


def test_results_flow_along_the_edges(boot):
    result = run(
        boot(tools=[add]),
        node("a", use("add", a="${{ input.n }}", b=1)),
        node("b", use("add", a="${{ nodes.a }}", b="${{ nodes.a }}"), "a"),
        node("c", Value(value="${{ nodes.a }} and ${{ nodes.b }}"), "b"),
        input={"n": 2},
    )
    assert (result.status, result.output) == ("completed", {"a": 3, "b": 6, "c": "3 and 6"})


def test_branches_run_at_the_same_time(boot):
    both = threading.Barrier(2, timeout=30)

    def meet() -> int:
        """Wait for the other branch."""
        return both.wait()

    result = run(boot(tools=[meet]), node("a", use("meet")), node("b", use("meet")))
    assert sorted(result.output.values()) == [0, 1]


def test_an_agent_has_only_its_tools_and_gives_a_typed_answer(boot):
    runtime = boot([call("add", a=1, b=2), '{"sum": 3}'], tools=[add, mailer([])])
    schema = {"type": "object", "required": ["sum"]}
    result = run(runtime, node("a", Agent(prompt="Add.", tools=("add",), output=schema)))
    assert result.output == {"a": {"sum": 3}}
    assert [each.name for each in runtime.model_for().requests[0].tools] == ["add", "read_result"]
    assert result.usage.total_tokens == result.node("a").usage.total_tokens > 0


def test_a_condition_skips_one_branch_and_a_join_takes_the_other(boot):
    result = run(
        boot(),
        node("big", Condition(test="input.n > 10")),
        node("yes", Value(value="big"), "big", when="nodes.big"),
        node("after_yes", Value(), "yes"),
        node("no", Value(value="small"), "big", when="!nodes.big"),
        node("end", Value(value=["${{ nodes.yes }}", "${{ nodes.no }}"]), "yes", "no", join="any"),
        input={"n": 3},
    )
    assert result.status == "completed"
    assert result.node("yes").status == result.node("after_yes").status == "skipped"
    assert result.output["end"] == [None, "small"]


def test_an_approval_outlives_a_restart_while_other_branches_finish(boot):
    sent = []
    first = run(
        boot(tools=[add, mailer(sent)]),
        node("ok", Approval(question="Write to ${{ input.to }}?", details="${{ input.to }}")),
        node("send", use("send", to="${{ nodes.ok.details }}"), "ok"),
        node("other", use("add", a=1, b=1)),
        input={"to": "sam"},
    )
    assert statuses(first) == {"ok": "needs_approval", "send": "pending", "other": "completed"}
    [item] = first.pending
    assert (first.status, item.human_only) == ("needs_approval", True)
    assert "Write to sam?" in item.reason
    runtime = boot(tools=[add, mailer(sent)])
    assert runtime.runs._due() == []
    edited = {"question": "", "details": "kim"}
    runtime.inbox.approve(item.id, revision=item.revision, by="ann", arguments=edited)
    assert runtime.runs._due() == [first.id]
    assert runtime.runs.get(first.id).status == runtime.runs.list()[0].status == "queued"
    assert [each.tool for each in runtime.runs.resume_sync(first.id).pending] == ["send"]
    approve_all(runtime)
    assert runtime.runs.resume_sync(first.id).output["ok"] == {"by": "ann", "details": "kim"}
    assert sent == ["kim"]


def test_a_rejection_is_not_retried_and_blocks_what_needs_it(boot):
    runtime = boot()
    asked = node("ok", Approval(question="Go?"), retries=3)
    told = node("tell", Value(value="${{ errors.ok.message }}"), "ok", join="always")
    [item] = (first := run(runtime, asked, node("go", Value(), "ok"), told)).pending
    runtime.inbox.reject(item.id, revision=item.revision, by="Ann", reason="Too dear.")
    result = runtime.runs.resume_sync(first.id)
    assert statuses(result) == {"ok": "failed", "go": "blocked", "tell": "completed"}
    assert (result.status, result.error.code, result.output) == ("failed", "rejected", None)
    assert result.node("tell").output == "Ann rejected it. Too dear."


def test_a_failure_is_not_retried_unless_the_node_asks_for_that(boot):
    result = run(boot(tools=[flaky(1, calls := [])]), node("sub", graph(node("a", use("fetch")))))
    assert (result.status, calls) == ("failed", [1])
    assert result.error.message == "Node sub.a did not complete. Error: The server is busy."


def test_retries_back_off_and_then_the_fallback_takes_over(boot):
    clock, calls = FakeClock(), []
    began, spare = clock.now(), node("spare", Value(value="${{ error.code }}"))
    runtime = boot(tools=[flaky(9, calls)], clock=clock)
    result = run(runtime, node("a", use("fetch"), retries=2, backoff=5, fallback=spare))
    assert (result.output, len(calls)) == ({"a": "tool_failed"}, 3)
    assert clock.now() - began == timedelta(seconds=15)
    assert result.node("a").why == "Its fallback took its place."


@pytest.mark.parametrize("clock", [None, FakeClock()])
def test_a_near_timer_is_waited_for(boot, clock):
    result = run(boot(clock=clock), node("nap", Wait(seconds=0.15)))
    assert result.status == "completed"
    assert result.node("nap").ended - result.node("nap").started >= timedelta(seconds=0.15)


def test_a_far_timer_is_left_for_a_later_process(boot):
    clock = FakeClock()
    first = run(boot(clock=clock), node("nap", Wait(until="2030-01-03T01:00:00+01:00")))
    assert (first.status, first.wakes) == ("waiting", clock.now() + timedelta(days=2))
    runtime = boot(clock=clock)
    assert runtime.runs._due() == []
    clock.advance(timedelta(days=2))
    assert runtime.runs._due() == [first.id]
    assert runtime.runs.resume_sync(first.id).status == "completed"


def test_a_map_keeps_order_and_a_subgraph_sees_only_its_input(boot):
    double = graph(
        node("twice", use("add", a="${{ input.x }}", b="${{ input.x }}")),
        input={"x": "${{ item }}"},
        output="${{ nodes.twice }}",
    )
    each = Each(over="${{ input.xs }}", node=node("one", double), parallel=2)
    result = run(boot(tools=[add]), node("all", each), input={"xs": [1, 2, 3, 4, 5]})
    assert result.output == {"all": [2, 4, 6, 8, 10]}
    assert result.node("all.4.twice").parent == "all.4"


def test_a_retry_of_a_map_repeats_only_the_items_that_failed(boot):
    calls = []
    each = Each(over=[1, 2, 3], node=node("one", use("fetch")), parallel=1)
    result = run(boot(tools=[flaky(1, calls)]), node("all", each, retries=1, backoff=0))
    assert (result.output, len(calls)) == ({"all": ["fetched"] * 3}, 4)


def test_an_unknown_outcome_is_neither_retried_nor_replaced(boot):
    calls = []

    @tool(effect="irreversible")
    def send() -> None:
        """Send."""
        calls.append(1)
        raise TimeoutError

    runtime = boot(tools=[send])
    first = run(runtime, node("a", use("send"), retries=2, fallback=node("b", Value())))
    approve_all(runtime)
    [review] = runtime.runs.resume_sync(first.id).pending
    runtime.inbox.resolve(review.id, "unknown", revision=review.revision)
    result = runtime.runs.resume_sync(first.id)
    assert (result.status, result.error.code, calls) == ("failed", "outcome_unknown", [1])
    with raises("outcome_unknown", "What a did may have happened"):
        runtime.runs.retry(first.id)
    runtime.runs.retry(first.id, even_unknown=True)
    assert runtime.runs.resume_sync(first.id).status == "needs_approval"


def test_an_approval_that_times_out_leaves_the_inbox(boot):
    runtime = boot(clock=FakeClock())
    spare = node("spare", Value(value="${{ error.code }}"))
    result = run(runtime, node("ok", Approval(question="Go?"), timeout=30, fallback=spare))
    assert (result.output, runtime.inbox.list()) == ({"ok": "timed_out"}, [])


def test_parallel_agents_share_one_budget(boot):
    numbers = iter(range(1000))
    runtime = boot(lambda _: call("add", a=next(numbers), b=0), tools=[add])
    nodes = (node(name, Agent(prompt="Count.")) for name in "abc")
    result = run(runtime, *nodes, budget=Budget(steps=7))
    assert (result.error.code, len(runtime.model_for().requests)) == ("budget_exhausted", 7)


def test_a_repeated_request_returns_the_first_run(boot):
    runtime = boot()
    first = start(runtime, node("a", Value()), request_id="r")
    assert start(runtime, node("a", Value()), request_id="r") == first
    with raises("request_conflict"):
        start(runtime, node("a", Value()), request_id="r", input={"other": 1})
    assert start(runtime, node("a", Value()), request_id="r", owner="sam") != first
    with raises("run_not_found"):
        runtime.runs.get(first, owner="sam")
