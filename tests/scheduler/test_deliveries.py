import sys
from datetime import timedelta

import pytest

from stead import Runtime, ToolError
from stead.testing import FakeClock, ScriptedModel, call
from support import forks
from support.fake_providers import FakeProvider, Raw
from support.jobs import Post, lines, work
from support.kit import approve_all, mailer, raises

HOUR = 3600
TO = "post.box:sam@example.com"


def messages(runtime):
    return [(each.about, each.status) for each in runtime.jobs.history("j")[0].messages]


@pytest.fixture
def post():
    return Post()


@pytest.fixture
def runtime(boot, post, tmp_path):
    (folder := tmp_path / "work").mkdir()
    return boot(
        lambda _: "All ${{ is }} well.", clock=FakeClock(), plugins=[post], workspace=folder
    )


def test_due_fired_ended_and_delivered_are_separate_facts(boot):
    clock = FakeClock()
    post = Post(before=lambda: clock.advance(4))
    runtime = boot(lambda _: clock.advance(2) or "Fine.", clock=clock, plugins=[post])
    runtime.jobs.add("Hi", every="1h", name="j", to=TO)
    work(runtime, HOUR + 1)

    [it] = runtime.jobs.history("j")
    times = it.due, it.fired, it.ended, it.messages[0].delivered
    assert [each.second for each in times] == [0, 1, 3, 7]
    assert post.sent == [("sam@example.com", "Fine.")]


def test_the_grant_lasts_as_long_as_the_job_and_ends_with_it(runtime, post):
    job = runtime.jobs.add("Hi", every="400d", name="j", to=TO)
    runtime.jobs.add("Hi", at="in 1h", name="once", to="post.box:ann")
    work(runtime, timedelta(days=400))

    assert sorted(post.sent) == [(to, "All ${{ is }} well.") for to in ("ann", "sam@example.com")]
    assert [(each.id, each.job) for each in runtime.grants.list()] == [(job.grant, "j")]
    runtime.jobs.remove("j")
    assert runtime.grants.list() == []


def test_the_grant_serves_no_other_session_no_other_job_and_not_the_jobs_own_model(boot, post):
    script = [call("send", to="sam@example.com")]
    tools = [mailer(sent := [], outbound="to")]
    runtime = boot(script, clock=FakeClock(), plugins=[post], tools=tools)
    runtime.jobs.add("Hi", every="1h", name="j", to=TO, tools=["*"])
    other = runtime.jobs.add("Hi", every="9d", name="other", to=TO)
    runtime.grants.revoke(other.grant)

    direct = runtime.session().call_sync("post.box.send", {"to": "sam@example.com", "text": "x"})
    assert direct.status == "needs_approval"
    work(runtime, HOUR)
    assert (lines(runtime), sent) == ([("needs_approval", 1)], [])
    assert [each.status for each in runtime.jobs.run_sync("other").messages] == ["needs_approval"]
    assert len(post.sent) == 1


def test_a_job_that_waits_for_approval_says_so_once(boot, post):
    script = [call("send", to="ann"), "Sent."]
    runtime = boot(script, clock=FakeClock(), plugins=[post], tools=[mailer([])])
    runtime.jobs.add("Hi", at="in 1h", name="j", to=TO, tools=["send"])
    work(runtime, HOUR)
    work(runtime, HOUR)
    [(_, text)] = post.sent
    assert runtime.inbox.list()[0].id in text

    approve_all(runtime)
    work(runtime)
    assert messages(runtime) == [("waiting", "delivered"), ("result", "delivered")]


def test_a_run_that_holds_its_job_up_for_long_is_reported_once(runtime, post):
    runtime.jobs.add("Hi", every="50m", name="j", to=TO)
    runtime._services.clock.advance(3000)
    for _, chore in runtime.jobs._chores():
        chore()
    runtime.runs.pause(run := runtime.runs.list()[0].id)
    told = []
    for _ in range(3):
        work(runtime, 3000)
        told.append(sum(run in text for _, text in post.sent))
    assert (told, lines(runtime)[1:]) == ([0, 1, 1], [("overlapped", 1)] * 3)


@pytest.mark.parametrize("lacking", ["policy", "plugins"])
def test_a_result_is_sent_only_by_a_process_with_the_jobs_policy_and_channel(boot, post, lacking):
    asked, clock = [], FakeClock()
    full = {"clock": clock, "plugins": [post], "policy": lambda action: asked.append(action.tool)}
    (able := boot(["Fine."], **full)).jobs.add("Hi", at="in 1h", name="j", to=TO)
    clock.advance(HOUR)
    for _, chore in able.jobs._chores():
        chore()
    able.runs.resume_sync(able.runs.list()[0].id)

    [fault] = work(boot(**{k: it for k, it in full.items() if k != lacking}))
    assert (fault.code, messages(able)) == ("job_incompatible", [])
    work(able)
    assert (messages(able), {*asked}) == ([("result", "delivered")], {"post.box.send"})


def test_a_job_that_the_daemon_cannot_run_says_so_once_and_stays_due(boot, post):
    clock = FakeClock()
    able = boot(["Fine."], clock=clock, plugins=[post], tools=[mailer([])])
    able.jobs.add("Hi", at="in 1h", name="j", to=TO, tools=["send"])
    for _ in range(2):
        work(boot(clock=clock, plugins=[post]), HOUR)
    [(_, text)] = post.sent
    assert "for want of send" in text
    work(able)
    assert (lines(able), post.sent[1][1]) == ([("held", 1), ("completed", 1)], "Fine.")


def test_a_run_that_the_daemon_cannot_go_on_with_is_reported_once(boot, post):
    able = boot(clock=(clock := FakeClock()), plugins=[post], tools=[mailer([])])
    able.jobs.add("Hi", at="in 1h", name="j", to=TO, tools=["send"])
    clock.advance(HOUR)
    for _, chore in able.jobs._chores():
        chore()
    for _ in range(2):
        work(boot(clock=clock, plugins=[post]))
    assert ["session_incompatible" in text for _, text in post.sent] == [True]


def test_a_one_off_keeps_its_grant_until_its_last_message_has_gone(runtime, post):
    def refuse():
        raise ToolError("Down.")

    runtime.jobs.add("Hi", at="in 30s", name="j", to=TO)
    post.before = refuse
    runtime.jobs.run_sync("j")
    work(runtime, 30)
    post.before = lambda: None
    work(runtime, 30)
    work(runtime, 30)
    assert (len(post.sent), runtime.grants.list()) == (2, [])


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege.")
def test_the_grant_does_not_follow_a_link_that_has_taken_the_files_place(runtime):
    runtime.jobs.add("Hi", every="1h", name="j", to="file:out.md")
    (runtime.workspace / "out.md").symlink_to(other := runtime.workspace / "other.md")
    work(runtime, HOUR)
    assert (messages(runtime), other.exists()) == ([("result", "needs_approval")], False)


def test_a_one_off_that_is_missed_says_so(runtime, post):
    runtime.jobs.add("Hi", at="in 1h", name="j", to=TO, catch_up="skip")
    work(runtime, 2 * HOUR)
    assert (lines(runtime), messages(runtime)) == ([("missed", 1)], [("missed", "delivered")])
    assert (len(post.sent), runtime.grants.list()) == (1, [])


def test_after_its_grant_is_revoked_a_delivery_asks(runtime, post):
    runtime.grants.revoke(runtime.jobs.add("Hi", every="1h", name="j", to=TO).grant)
    work(runtime, HOUR)
    assert (messages(runtime), post.sent) == ([("result", "needs_approval")], [])
    approve_all(runtime)
    work(runtime)
    assert (messages(runtime), len(post.sent)) == ([("result", "delivered")], 1)


@pytest.mark.parametrize(
    ("to", "rule"), [(TO, 'host = "example.com"'), ("file:a.md", 'path = "*.md"')]
)
def test_a_packs_deny_outranks_the_grant(runtime, post, to, rule):
    (pack := runtime.workspace / ".stead" / "policy.toml").parent.mkdir()
    pack.write_text(f'[[rules]]\nname = "no"\nverdict = "deny"\n{rule}\n')
    runtime.jobs.add("Hi", every="1h", name="j", to=to)
    [message] = runtime.jobs.run_sync("j").messages
    assert (message.status, message.error.code, post.sent) == ("failed", "denied", [])
    assert not (runtime.workspace / "a.md").exists()


def test_a_private_result_is_not_sent_unasked(boot, post):
    runtime = boot(ScriptedModel(["Your diagnosis."], name="local:m"), plugins=[post])
    runtime.jobs.add("Hi", every="1h", name="j", to=TO, data_class="private")
    assert runtime.jobs.run_sync("j").messages[0].status == "needs_approval"
    assert post.sent == []


@pytest.mark.parametrize(
    ("error", "tries", "status"),
    [(ToolError("Down."), 4, "failed"), (TimeoutError(), 1, "uncertain")],
)
def test_only_a_send_that_surely_failed_is_tried_again(runtime, post, error, tries, status):
    def refuse():
        tried.append(1)
        raise error

    tried, post.before = [], refuse
    runtime.jobs.add("Hi", at="in 1h", name="j", to=TO)
    for _ in range(5):
        work(runtime, HOUR)
    assert (len(tried), lines(runtime)) == (tries, [("completed", 1)])
    assert messages(runtime) == [("result", status)]


def test_a_very_long_result_and_one_with_a_hidden_secret_still_arrive(boot, post):
    said = "hunter2-hunter2 " + "long " * 30_000
    runtime = boot([said], plugins=[post], secrets={"key": "hunter2-hunter2"})
    runtime.jobs.add("Hi", every="1h", name="j", to=TO)
    ran = runtime.jobs.run_sync("j")
    [(_, text)] = post.sent
    assert (text[:15], len(text), ran.run in text) == ("(a secret) long", 100_000, True)


@pytest.mark.parametrize(
    ("start", "encoding"), [("", "utf-8"), ("\ufeffÜ\r\n", "utf-8"), ("\ufeffÜ\r\n", "utf-16-le")]
)
def test_a_result_is_added_to_a_file_in_that_files_own_manner(runtime, start, encoding):
    file = runtime.workspace / "log [1].md"
    if start:
        file.write_bytes(start.encode(encoding))
    runtime.jobs.add("Hi", every="1h", tz="UTC", name="j", to=f"file:{file.name}")
    work(runtime, HOUR)
    added = "## j, 2030-01-01 01:00 UTC\n\nAll ${{ is }} well.\n"
    expected = start + f"\n{added}".replace("\n", "\r\n") if start else added
    assert file.read_bytes().decode(encoding) == expected


def test_a_file_in_steads_own_data_is_no_destination(runtime, home):
    with raises("invalid_destination", "own data"):
        runtime.jobs.add("Hi", every="1h", to=f"file:{home}/default/config.toml")


@pytest.mark.parametrize(
    ("code", "status"), [(200, "delivered"), (307, "pending"), (502, "uncertain")]
)
def test_a_result_is_posted_to_a_url(runtime, code, status):
    with FakeProvider(Raw(b"{}", code, {"location": "/elsewhere"})) as server:
        runtime.jobs.add("Hi", every="1h", name="j", to=f"{server.url}/hook?a=1")
        assert runtime.jobs.run_sync("j").messages[0].status == status
        assert [each.path for each in server.requests] == ["/hook?a=1"]
        assert (server.last["job"], server.last["text"]) == ("j", "All ${{ is }} well.")


VICTIMS = """
import itertools, os, sys
from stead import Runtime
from stead.daemon import Daemon
from stead.store.sqlite import SqliteStore
from stead.testing import FakeClock, ScriptedModel

def die_before_commit(number):
    home, clock, commit = f"{sys.argv[1]}/{number}", FakeClock(), SqliteStore.commit
    count = itertools.count(1)
    with Runtime(ScriptedModel(lambda _: "Fine."), home=home, clock=clock) as runtime:
        runtime.jobs.add("Hi", every="1h", name="j", to=f"file:{home}.md")
        clock.advance(3600)
        SqliteStore.commit = lambda *given: os._exit(9) if next(count) == number else commit(*given)
        Daemon(runtime).run_sync(once=True)
    SqliteStore.commit = commit

die_before_commit(0)  # It never dies, and leaves everything imported.
for number in itertools.count(1):
    if not (child := os.fork()):
        die_before_commit(number)
        os._exit(0)
    if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != 9:
        print(number)
        sys.exit(code)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It forks.")
def test_a_kill_before_any_commit_loses_no_occurrence_and_sends_nothing_twice(tmp_path):
    command, seen = [sys.executable, "-c", VICTIMS, tmp_path], set()
    for number in range(1, int(forks.run(command, capture_output=True, check=True).stdout)):
        home, file = tmp_path / str(number), tmp_path / f"{number}.md"
        with Runtime(ScriptedModel(lambda _: "Fine."), home=home, clock=FakeClock()) as runtime:
            assert work(runtime, HOUR) == ()

            assert (lines(runtime), file.read_text().count("Fine.")) == ([("completed", 1)], 1)
            [(_, status)] = messages(runtime)
            assert len(runtime.inbox.list(kind="review")) == (status == "uncertain")
            seen.add(status)
    assert seen == {"delivered", "uncertain"}
