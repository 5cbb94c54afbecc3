import itertools

import anyio
import pytest

from stead import Budget, tool
from stead.testing import FakeClock, ScriptedModel, call
from support.kit import add, approve_all, longer_each_time, mailer, raises


def counting():
    return (call(add, a=n, b=1) for n in itertools.count())


def test_a_step_budget_fails_the_turn_and_the_next_turn_starts_afresh(boot):
    runtime = boot(counting(), tools=[add], budget=Budget(steps=3))
    session = runtime.session()
    turn = session.run_sync("go")
    assert (turn.status, turn.error.code, len(turn.actions)) == ("failed", "budget_exhausted", 3)
    assert len(session.run_sync("more", budget=Budget(steps=5)).actions) == 5


@pytest.mark.parametrize("budget", [Budget(tokens=400), Budget(cost=0.0004)])
def test_a_spent_budget_skips_the_calls_that_have_not_run(boot, budget):
    turn = (
        boot(ScriptedModel(counting(), price=1), tools=[add])
        .session()
        .run_sync("go", budget=budget)
    )
    assert turn.error.code == "budget_exhausted"
    assert [action.status for action in turn.actions[-2:]] == ["ok", "skipped"]
    assert 400 <= turn.usage.total_tokens < 600
    assert turn.usage.cost == pytest.approx(turn.usage.total_tokens / 1e6)


def test_cost_is_unknown_without_a_price_and_cannot_be_budgeted(boot):
    assert boot(["hi"]).session().run_sync("go").usage.cost is None
    turn = boot(counting(), tools=[add]).session().run_sync("go", budget=Budget(cost=5))
    assert (turn.error.code, len(turn.actions)) == ("cost_unknown", 1)


def test_time_in_tools_counts_and_time_waiting_for_a_person_does_not(boot):
    clock = FakeClock()
    slow = tool(lambda n: clock.advance(40), name="slow")
    script = [call("send", to="sam"), *(call(slow, n=n) for n in range(5))]
    runtime = boot(script, tools=[slow, mailer([])], clock=clock, budget=Budget(seconds=100))
    session = runtime.session()
    session.run_sync("go")
    clock.advance(86_400)
    approve_all(runtime)
    turn = session.resume_sync()
    assert turn.error.message == "The turn used up its budget of 100 seconds."
    assert [action.tool for action in turn.actions] == ["send", "slow", "slow", "slow"]


def test_a_time_budget_stops_a_model_that_hangs(boot):
    runtime = boot(lambda _: anyio.sleep_forever())
    for limit in longer_each_time(0.1):
        turn = runtime.session().run_sync("go", budget=Budget(seconds=limit))
        if runtime.model_for().requests:
            break
    assert (turn.error.code, turn.usage.complete) == ("budget_exhausted", False)


@pytest.mark.parametrize("limits", [{"steps": -1}, {"step": 5}, {"cost": float("nan")}])
def test_a_senseless_budget_is_refused(limits):
    with raises("invalid_input", next(iter(limits))):
        Budget(**limits)


@pytest.mark.parametrize("cycle", [1, 2, 3])
def test_a_model_in_a_loop_is_warned_once_and_then_stopped(boot, cycle):
    script = itertools.cycle([call(add, a=n, b=1) for n in range(cycle)])
    session = boot(script, tools=[add]).session()
    turn = session.run_sync("go")
    assert (turn.error.code, len(turn.actions)) == ("loop_detected", 5 * cycle)
    assert sum("keep repeating" in message.text for message in session.messages()) == 1


def test_a_model_that_heeds_the_warning_finishes(boot):
    def script(request):
        return "2" if "repeating" in request.messages[-1].text else call(add, a=1, b=1)

    assert boot(script, tools=[add]).session().run_sync("go").text == "2"


def test_a_call_whose_result_changes_may_poll_for_a_while_but_not_for_ever(boot):
    ticks = itertools.count()
    poll = tool(lambda: next(ticks), name="poll", effect="read")
    turn = boot(lambda _: call(poll), tools=[poll]).session().run_sync("go")
    assert (turn.error.code, len(turn.actions)) == ("loop_detected", 20)
