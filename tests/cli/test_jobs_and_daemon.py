import signal
import sys
from datetime import UTC, datetime

import pytest

from stead.daemon.presence import take_seat
from support import forks
from support.fake_providers import Raw, Say, refusal
from support.kit import wait_until


def test_a_job_is_added_echoed_run_paused_and_removed(inline, fake, work):
    words = "--cron", "0 9 * * 1-5", "--tz", "Europe/Berlin", "--to", "file:out.md", "--name", "j"
    added = inline("cron", "add", "Sum up", *words, "--tool", "read_file", "--budget", "steps=5")
    assert (added.code, added.out.count("09:00 CE")) == (0, 3)
    assert f"file:{work / 'out.md'}" in added.out
    assert "No daemon is running" in added.err
    assert "only for the messages of job j" in inline("grants").out
    assert "not running, with 1 job" in inline("doctor").out

    fake.will(Say(text="All quiet."))
    ran = inline("cron", "run", "j")
    assert (ran.code, "Result: delivered" in ran.out) == (0, True)
    assert "All quiet." in (work / "out.md").read_text()
    fake.will(refusal(400, "No."))
    assert inline("cron", "run", "j").code == 1
    assert inline("doctor", "--json").json["daemon"]["failing_jobs"] == 1
    assert inline("cron", "pause", "j").err == ""
    assert inline("cron").out.splitlines()[1].split()[:2] == ["j", "paused"]
    resumed = inline("cron", "resume", "j", "--json")
    assert (resumed.json["budget"]["steps"], "No daemon" in resumed.err) == (5, True)

    assert inline("cron", "remove", "j").code == 0
    assert inline("cron", "list", "--json").json == inline("grants", "--json").json == []
    assert "All quiet." in inline("cron", "history", "j").out


@pytest.mark.parametrize(
    ("words", "code"),
    [((), "invalid_schedule"), (("--every", "1h", "--tool", "read_fil"), "unknown_tool")],
)
def test_a_faulty_job_is_bad_usage(inline, words, code):
    ended = inline("cron", "add", "Hi", *words, "--json")
    assert (ended.code, ended.json["error"]["code"]) == (2, code)


@pytest.mark.skipif(sys.platform == "win32", reason="It has neither system.")
def test_printing_the_service_warns_of_keys_that_it_would_lack(inline, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    ended = inline("daemon", "install", "--print")
    assert "stead_frontends" in ended.out
    assert "will not have OPENAI_API_KEY, OPENAI_BASE_URL, STEAD_MODEL" in ended.err
    assert inline("daemon", "uninstall", "--json").json["removed"] is False


def test_the_daemon_runs_a_programs_own_jobs_only_with_its_app(inline, stead, post_office, fake):
    job = stead(post_office, "cron", "add", "Hi", "--at=in 1s", "--tool=send", "--json").json
    wait_until(lambda: datetime.now(UTC) > datetime.fromisoformat(job["upcoming"][0]))
    without = inline("daemon", "--once")
    assert (without.code, "for want of send" in without.err) == (1, True)
    fake.will(Say(text="Nothing to send."))
    assert stead(post_office, "daemon", "--once").code == 0
    assert inline("cron", "history", "hi", "--json").json[0]["output"] == "Nothing to send."


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGTERM.")
def test_a_real_daemon_fires_a_job_parks_it_on_sigterm_and_finishes_it_after_a_restart(
    inline, library, fake, work
):
    def start():
        return forks.popen([sys.executable, "-m", "stead_frontends", "daemon"], cwd=work, stderr=-1)

    fake.will(Raw(b"", then="hang"), Say(text="Done at last."))
    with start() as first:
        try:
            library.jobs.add("Hi", at="in 1s", name="j", to="file:out.md")
            wait_until(lambda: fake.requests)
            assert inline("daemon", "status", "--json").json["pid"] == first.pid
            assert inline("daemon", "--json").json["error"]["code"] == "daemon_running"
        finally:
            first.send_signal(signal.SIGTERM)
    assert (first.returncode, library.jobs.history("j")[0].status) == (0, "queued")
    assert inline("daemon", "status").code == 1

    with start() as second:
        try:
            wait_until(lambda: any(e.delivered for e in library.jobs.history("j")[0].messages))
        finally:
            second.send_signal(signal.SIGINT)
    assert (second.returncode, len(library.jobs.history("j"))) == (0, 1)
    assert (work / "out.md").read_text().count("Done at last.") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_ctrl_c_keeps_a_daemon_from_carrying_the_run_on(inline, library, fake, work):
    (work / "rows.jsonl").write_text('{"name": "Ann"}\n')
    fake.will(Raw(b"", then="hang"))
    batch, seat = (
        ("batch", "rows.jsonl", "--prompt=Hi {{name}}"),
        take_seat(library._services.store),
    )
    with forks.popen([sys.executable, "-m", "stead_frontends", *batch], cwd=work) as left:
        wait_until(lambda: fake.requests)
        left.send_signal(signal.SIGINT)
    seat.release()
    assert inline("daemon", "--once").code == 0
    assert (library.runs.list()[0].status, len(fake.requests)) == ("paused", 1)
    assert inline(*batch).code == 0
