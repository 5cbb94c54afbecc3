import sys
from datetime import UTC, datetime, timedelta

import pytest

from stead import Budget
from stead.custody import restore
from stead.models.base import ModelError
from stead.testing import FakeClock, ScriptedModel, call
from support import forks
from support.jobs import Post, heads, lines, work
from support.kit import add, approve_all, mailer, raises, results

HOUR = 3600
DONE = ("completed", 1)


def fine(request):
    return "Fine."


def send_then_end(request):
    return "Sent." if len(request.messages) > 1 else call("send", to="sam")


@pytest.fixture
def clock():
    return FakeClock()


def test_a_weekday_job_keeps_its_zone_and_its_hour_across_a_change_of_the_clocks(boot, monkeypatch):
    clock = FakeClock(datetime(2026, 10, 23, 6, 59, tzinfo=UTC))
    boot(fine, clock=clock).jobs.add("Hi", cron="0 9 * * 1-5", tz="europe/berlin", name="j")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    runtime = boot(fine, clock=clock)

    work(runtime, 60)
    job = runtime.jobs.get("j")
    assert (job.schedule.tz, job.upcoming[0].isoformat()) == (
        "Europe/Berlin",
        "2026-10-26T09:00:00+01:00",
    )
    work(runtime, 72 * HOUR)
    assert lines(runtime) == [DONE]
    work(runtime, HOUR)
    assert lines(runtime) == [DONE, DONE]


@pytest.mark.parametrize(
    ("eve", "fired"),
    [((3, 29), "2026-03-29T03:00:00+02:00"), ((10, 25), "2026-10-25T02:30:00+02:00")],
)
def test_a_job_in_a_skipped_or_repeated_hour_runs_once(boot, eve, fired):
    runtime = boot(fine, clock=FakeClock(datetime(2026, *eve, tzinfo=UTC)))
    runtime.jobs.add("Hi", cron="30 2 * * *", tz="Europe/Berlin", name="j")
    for _ in range(6):
        work(runtime, HOUR / 2)
    assert [each.fired.isoformat() for each in runtime.jobs.history("j")] == [fired]


@pytest.mark.parametrize(
    ("rule", "history"),
    [
        ("skip", [("missed", 5)]),
        ("once", [("missed", 4), DONE]),
        ("all", [("missed", 2), DONE, DONE, DONE]),
    ],
)
def test_times_that_pass_while_the_process_is_down_are_caught_up_by_rule_or_recorded(
    boot, clock, rule, history
):
    boot(fine, clock=clock).jobs.add("Hi", every="1h", name="j", catch_up=rule, catch_up_limit=3)
    work(runtime := boot(fine, clock=clock), 5.5 * HOUR)

    assert lines(runtime) == history
    entries = runtime.jobs.history("j")[::-1]
    assert entries[0].due == datetime(2030, 1, 1, 1, tzinfo=UTC)
    assert [each.due for each in entries] == sorted({each.due for each in entries})
    assert runtime.jobs.get("j").upcoming[0] == datetime(2030, 1, 1, 6, tzinfo=UTC)


def test_a_year_of_downtime_on_a_job_for_every_minute_is_one_line_and_a_few_events(boot, clock):
    runtime = boot(fine, clock=clock)
    runtime.jobs.add("Hi", cron="* * * * *", tz="Europe/Berlin", name="j")
    work(runtime, timedelta(days=365))
    assert lines(runtime) == [("missed", 365 * 1440 - 1), DONE]
    assert sum(head.seq for head in heads(runtime).values()) < 30


def test_background_work_starts_from_its_own_small_context_each_time(boot, clock):
    runtime = boot(fine, clock=clock, tools=[add])
    runtime.session("chat").run_sync("A long talk. " * 500)
    runtime.jobs.add("Say ${{ 1 + 1 }}", every="1h", name="j")
    before = heads(runtime)
    work(runtime, 60)
    assert heads(runtime) == before
    for _ in range(8):
        work(runtime, HOUR)

    asked = runtime.model_for().requests[1:]
    assert [(len(each.messages), each.tools) for each in asked] == [(1, ())] * 8
    assert asked[-1].messages[0].parts[0].text.startswith("Say ${{ 1 + 1 }}\n")
    assert max(h.seq for name, h in heads(runtime).items() if name.startswith("record/")) <= 5


def test_background_work_has_a_spending_cap_for_a_run_and_for_a_period(boot, clock):
    runtime = boot(
        lambda _: call(add, a=1, b=2), clock=clock, tools=[add], plugins=[post := Post()]
    )
    usual = runtime.jobs.add("Hi", at="in 300d")
    assert (usual.budget.tokens, usual.period_budget.tokens) == (200_000, 1_000_000)
    caps = {"budget": Budget(steps=2), "period_budget": Budget(steps=3)}
    runtime.jobs.add("Hi", every="1h", tz="UTC", name="j", tools=["add"], to="post.box:me", **caps)

    for _ in range(4):
        work(runtime, HOUR)
    assert [status for status, _ in lines(runtime)] == ["failed"] * 2 + ["over_budget"] * 2
    assert len(runtime.model_for().requests) == runtime.jobs.get("j").period_used.steps == 3
    assert sum("3 steps for this day" in text for _, text in post.sent) == 1
    with raises("budget_exhausted"):
        runtime.jobs.run_sync("j")
    work(runtime, 20 * HOUR)
    assert len(runtime.model_for().requests) == 5


def test_a_limit_on_cost_needs_a_known_price_and_then_replaces_that_on_tokens(boot):
    with raises("cost_unknown"):
        boot(fine).jobs.add("Hi", every="1h", period_budget=Budget(cost=1))
    job = boot(ScriptedModel(fine, price=3)).jobs.add("Hi", every="1h", budget=Budget(cost=1))
    assert (job.budget.cost, job.budget.tokens, job.budget.steps) == (1, None, 50)


def test_background_work_stops_on_repeated_failure_and_says_so(boot, clock):
    broken = ModelError("The key was refused.", code="model_auth", next_step="Set another.")
    replies = [broken, "Fine.", broken, broken, "Fine."]
    runtime = boot(replies, clock=clock, plugins=[post := Post()])
    runtime.jobs.add("Hi", every="1h", name="j", to="post.box:me", max_failures=2)
    for _ in range(6):
        work(runtime, HOUR)

    assert runtime.jobs.get("j").status == "stopped"
    assert ["The key was refused" in text for _, text in post.sent] == [True, False, True, True]
    assert ["stopped itself" in text for _, text in post.sent] == [False, False, False, True]
    assert runtime.jobs.resume("j").failures == 0
    work(runtime, HOUR)
    assert lines(runtime)[4:] == [("paused", 2), DONE]


def test_a_run_has_only_the_tools_that_its_job_names(boot, clock):
    runtime = boot(send_then_end, clock=clock, tools=[add, mailer(sent := [], effect="write")])
    runtime.jobs.add("Hi", at="in 1h", name="j", tools=["a*"])
    work(runtime, HOUR)
    assert (sent, runtime.jobs.get("j").status) == ([], "finished")
    assert "There is no tool named 'send'" in results(runtime)[0].text


@pytest.mark.parametrize(("rule", "second"), [("once", "overlapped"), ("all", "needs_approval")])
def test_a_time_that_comes_while_a_run_waits_is_recorded_or_takes_its_turn(
    boot, clock, rule, second
):
    runtime = boot(send_then_end, clock=clock, tools=[mailer(sent := [])])
    runtime.jobs.add("Hi", every="1h", name="j", tools=["send"], catch_up=rule)
    work(runtime, HOUR)
    work(runtime, HOUR)
    assert len(runtime.inbox.list()) == 1
    with raises("job_busy"):
        runtime.jobs.run_sync("j")

    approve_all(runtime)
    work(runtime)
    assert (lines(runtime), sent) == ([DONE, (second, 1)], ["sam"])


def test_a_clock_that_goes_back_fires_nothing_twice(boot, clock):
    runtime = boot(fine, clock=clock)
    runtime.jobs.add("Hi", cron="0 * * * *", tz="UTC", name="j")
    for step in HOUR, -HOUR / 2, HOUR / 2:
        work(runtime, step)
    assert lines(runtime) == [DONE]
    for step in -3.5 * HOUR, 3.5 * HOUR:
        work(runtime, step)
    assert lines(runtime) == [DONE, ("missed", 3), ("repeated", 1)]


def test_a_clock_that_was_a_year_ahead_does_not_silence_a_job_for_a_year(boot, clock):
    runtime = boot(fine, clock=clock)
    runtime.jobs.add("Hi", every="1d", name="j")
    for days in 365, -365, 1:
        work(runtime, timedelta(days=days))
    assert lines(runtime) == [("missed", 364), DONE, DONE]


def test_a_paused_job_runs_only_by_hand_and_resumes_at_its_next_time(boot, clock):
    runtime = boot(fine, clock=clock)
    runtime.jobs.add("Hi", every="1h", name="j")
    assert runtime.jobs.pause("j").upcoming == ()
    work(runtime, 3.5 * HOUR)
    ran = runtime.jobs.run_sync("j")
    assert (ran.by_hand, ran.output) == (True, "Fine.")
    assert runtime.jobs.resume("j").upcoming[0] == datetime(2030, 1, 1, 4, tzinfo=UTC)
    assert lines(runtime) == [DONE, ("paused", 3)]


def test_removal_cancels_what_is_under_way_and_keeps_the_history(boot, clock):
    runtime = boot(send_then_end, clock=clock, tools=[mailer(sent := [])])
    runtime.jobs.add("Hi", every="1h", name="j", tools=["send"])
    work(runtime, HOUR)
    runtime.jobs.remove("j")
    work(runtime, 5 * HOUR)

    assert (runtime.jobs.list(), runtime.inbox.list(), sent) == ([], [], [])
    assert (runtime.jobs.get("j").status, lines(runtime)) == ("removed", [("cancelled", 1)])
    with raises("job_not_found", "has been removed"):
        runtime.jobs.resume("j")
    runtime.jobs.add("Again", every="1h", name="j")
    work(runtime, HOUR)
    assert lines(runtime) == [("cancelled", 1), DONE]
    assert [each.number for each in runtime.jobs.history("j", after=2)] == [1]


def test_names_are_unique_and_other_owners_jobs_are_absent(boot):
    jobs = boot(fine).jobs
    names = [jobs.add("Check the 北京 news, daily", every="1d", owner="ann").name for _ in range(2)]
    assert names == ["check-the-北京", "check-the-北京-2"]
    assert jobs.list(owner="bob") == []
    for act in jobs.get, jobs.history, jobs.pause, jobs.remove, jobs.run_sync:
        with raises("job_not_found"):
            act(names[0], owner="bob")
    jobs.remove(names[0])
    for name in names:
        with raises("name_taken"):
            jobs.add("Hi", every="1d", name=name, owner="bob")


@pytest.mark.parametrize(
    ("asked", "code"),
    [
        ({"prompt": " "}, "invalid_input"),
        ({"prompt": "x" * 20_001}, "too_large"),
        ({"name": "two words"}, "invalid_input"),
        ({"tools": ["ad"]}, "unknown_tool"),
        ({"tools": "add"}, "invalid_input"),
        ({"catch_up": "never"}, "invalid_input"),
        ({"catch_up_limit": 101}, "invalid_input"),
        ({"budget": Budget(steps=0)}, "invalid_input"),
        ({"data_class": "private"}, "model_not_cleared"),
        ({"to": "post.bx:me"}, "invalid_destination"),
        ({"to": "post.box:"}, "invalid_destination"),
        ({"to": "file:/no/such/folder/x"}, "invalid_destination"),
        ({"to": "https://"}, "invalid_destination"),
        ({"to": "post.box:hunter2-hunter2"}, "invalid_destination"),
    ],
)
def test_a_job_that_could_never_work_is_refused_and_nothing_is_stored(boot, asked, code):
    runtime = boot(fine, tools=[add], plugins=[Post()], secrets={"key": "hunter2-hunter2"})
    with raises(code):
        runtime.jobs.add(**{"prompt": "Hi", "every": "1h"} | asked)
    assert heads(runtime) == {}


def test_a_job_whose_folder_has_gone_fails_and_says_so(boot, clock, tmp_path):
    (folder := tmp_path / "gone").mkdir()
    runtime = boot(fine, clock=clock, plugins=[post := Post()])
    runtime.jobs.add("Hi", every="1h", name="j", workspace=folder, to="post.box:me")
    folder.rmdir()
    work(runtime, HOUR)
    assert lines(runtime) == [("failed", 1)]
    assert "does not exist" in post.sent[0][1]


def test_a_daemon_without_a_jobs_tools_leaves_it_for_one_that_has_them(boot, clock):
    able = boot(fine, clock=clock, tools=[add])
    able.jobs.add("Hi", every="1h", name="j", tools=["a*"])
    able.jobs.add("Hi", every="1h", name="other")
    [fault] = work(boot(fine, clock=clock), HOUR)
    assert (fault.subject, fault.code) == ("job j", "job_incompatible")
    assert (lines(able), lines(able, "other")) == ([], [DONE])
    assert (work(able), lines(able)) == ((), [DONE])


RACER = """
import sys
from stead import Runtime
from stead.testing import FakeClock, ScriptedModel

(clock := FakeClock()).advance(3600)
with Runtime(ScriptedModel(), home=sys.argv[1], clock=clock) as runtime:
    chores = [chore for _, chore in runtime.jobs._chores()]
    print(len(chores), flush=True)
    sys.stdin.read()
    for chore in chores:
        chore()
"""


def test_racing_processes_never_fire_one_occurrence_twice(boot, clock, home):
    runtime = boot(fine, clock=clock)
    names = [runtime.jobs.add("Hi", every="20m").name for _ in range(8)]
    # Past the daemon's lock, which would keep all but one of them out.
    racers = [
        forks.popen([sys.executable, "-c", RACER, home], stdin=-1, stdout=-1) for _ in range(3)
    ]
    assert [each.stdout.readline() for each in racers] == [b"8\n"] * 3
    for each in racers:
        each.stdin.close()
    for each in racers:
        with each:
            assert each.wait(60) == 0

    assert sorted(run.source for run in runtime.runs.list()) == names
    work(runtime, HOUR)
    assert [lines(runtime, name) for name in names] == [[("missed", 2), DONE]] * 8
    assert len(runtime.model_for().requests) == 8


def test_a_restore_pauses_jobs_so_that_none_runs_again_unasked(boot, clock, tmp_path):
    runtime = boot(fine, clock=clock)
    runtime.jobs.add("Hi", at="in 1h", name="j")
    restored = restore(runtime.backup(tmp_path / "backup.zip").path, home=tmp_path / "new")
    assert "Jobs are paused, as they may have run since: j." in restored.warnings

    work(copy := boot(fine, clock=clock, home=tmp_path / "new"), 2 * HOUR)
    assert (copy.jobs.get("j").status, lines(copy), copy.diagnose().ok) == ("paused", [], True)
    copy.jobs.resume("j")
    work(copy)
    assert lines(copy) == [DONE]
