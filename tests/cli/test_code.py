import json
from datetime import UTC, datetime

import pytest

from stead import Runtime
from stead.models.local import Local
from stead.testing import ScriptedModel
from stead_memory import Memory, Reflection, allowance, upkeep
from support.fake_providers import Say
from support.indexes import serving_index
from support.kit import approve_all, wait_until

pytestmark = pytest.mark.usefixtures("confined")

DEPLOY = """\
- {id: n, script: size, arguments: {path: a.txt}}
- shell: echo ran >> log
- shell: echo deploy "$N"
  env: {N: "${{ steps.n }}"}
"""


def test_a_file_runs_with_no_model_waits_and_carries_on(inline, work, ask_to_deploy, monkeypatch):
    for name in ("STEAD_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name)
    monkeypatch.setattr(Local, "respond", lambda *_: pytest.fail("A model was called."))
    (work / "a.txt").write_text("four")
    (work / "size.py").write_text("len(tools.read_file(args['path']))  # \x1b[2J")
    (work / "steps.yaml").write_text(DEPLOY)
    refused = inline("script", "steps.yaml")
    assert (refused.code, refused.out) == (2, "")
    assert "steps.yaml:1: There is no script 'size'" in refused.err
    assert inline("scripts", "add", "size", "size.py", "--read-only").code == 0
    assert [each["name"] for each in inline("scripts", "--json").json] == ["size"]
    assert "\\x1b[2J" in inline("scripts", "show", "size").out
    assert inline("script", "steps.yaml", "--check", "--json").json == {"ok": True, "faults": []}
    assert not (work / "log").exists()

    waiting = inline("script", "steps.yaml", "--json")
    again = f"--request-id={waiting.json['request_id']}"
    assert (waiting.code, waiting.json["status"]) == (3, "needs_approval")
    assert f"stead script {again} steps.yaml" in waiting.err
    [item] = waiting.json["pending"]
    assert inline("inbox", "approve", item["id"], "--revision", item["revision"]).code == 0
    done = inline("script", again, "steps.yaml")
    assert (done.code, done.out, (work / "log").read_text()) == (0, "deploy 4\n", "ran\n")
    assert done.err.count("not repeated") == 2
    assert inline("scripts", "remove", "size").code == 0
    assert inline("scripts", "show", "size").code == 1


def test_reflection_that_is_due_does_not_call_a_model_during_a_file(
    inline, work, fake, monkeypatch
):
    fake.will(Say(text="Noted."))
    with Runtime(plugins=[Memory(reflection=Reflection(idle=0.01))]) as runtime:
        runtime.session().run_sync("I live in Oslo.")
    monkeypatch.setattr(upkeep, "POLL", 0.01)
    # As if a step had been running for longer than the time after which a user counts as idle.
    for owner, name in ((upkeep.Upkeep, "_quiet_from"), (allowance.Purse, "next_idle_run")):
        monkeypatch.setattr(owner, name, lambda *_: datetime(2000, 1, 1, tzinfo=UTC))
    (work / "steps.yaml").write_text("- shell: sleep 0.5")
    assert inline("script", "steps.yaml").code == 0
    assert len(fake.requests) == 1


def test_the_command_stays_for_a_script_that_waits_and_fails_if_that_does(
    start, work, ask_to_deploy
):
    (work / "steps.yaml").write_text("- python: tools.shell('echo deploy'); 1 / 0\n- shell: ls")
    running = start("script", "steps.yaml", "--json")
    with Runtime(ScriptedModel()) as runtime:
        wait_until(runtime.inbox.list)
        approve_all(runtime)
    out, err = running.communicate(timeout=60)
    first, second = json.loads(out)["steps"]
    assert (running.returncode, first["status"], second["status"]) == (1, "failed", "not_run")
    assert "ZeroDivisionError" in first["error"]
    assert b"--retry" in err


def test_a_file_that_was_killed_in_a_step_is_not_simply_run_again(start, inline, work):
    (work / "steps.yaml").write_text(
        "- shell: echo 1 >> log\n- shell: echo 2 >> log; touch in; sleep 60"
    )
    running = start("script", "steps.yaml")
    wait_until((work / "in").exists)
    running.kill()
    running.communicate()
    again = inline("script", "steps.yaml", "--json")
    assert (again.code, again.json["status"]) == (3, "needs_review")
    assert (work / "log").read_text() == "1\n2\n"


def test_packages_are_installed_listed_and_removed_and_the_password_is_never_shown(inline):
    with serving_index() as index:
        index.wheel("base", "1.0")
        url = index.python.replace("://", "://me:sesame@")
        shown = [inline("config", "set", "python_index", url), inline("config", "--json")]
        shown += [inline("config", "get", "python_index"), inline("deps", "install", "none")]
        assert [each.code for each in shown] == [0, 0, 0, 1]
        assert "sesame" not in repr(shown)
        assert "+ base 1.0" in inline("deps", "install", "base").out
    assert inline("deps", "--json").json == [
        {"name": "base", "version": "1.0", "requested": "base"}
    ]
    assert inline("deps", "list", "--npm", "--json").json == []
    assert "- base 1.0" in inline("deps", "remove", "base").out
