"""A server that exits, hangs, floods or never starts."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest

from mcp_client.kit import Puppet, declared, is_running, outcome, use
from stead.mcp import MCP, catalogue, link
from support.kit import free_port, raises, wait_until


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(link, "PROBE", 0.2)
    monkeypatch.setattr("stead.mcp.stdio_posix.GRACE", 0.05)


def test_a_read_fails_when_its_server_exits_and_the_next_call_starts_it_again(staged, puppet):
    runtime = staged(env={"API_TOKEN": "hunter2-hunter2"})
    status, text = outcome(use(runtime, "p.act", do="exit"))
    assert (status, "exited with code 1" in text) == ("failed", True)
    assert text.endswith("out of cheese [REDACTED:MCP_P_API_TOKEN]")
    assert use(runtime, "p.act").text == "done"
    assert (len(puppet.seen("start")), puppet.seen("call")) == (2, ["act", "act"])


@pytest.mark.parametrize(("owner", "private"), [("bob", False), ("ann", True)])
def test_a_server_s_output_never_shows_another_owner_s_call_or_a_private_one(
    staged, home, owner, private
):
    (home / "default" / "policy.toml").write_text('[recipients.model]\n"*" = "private"')
    runtime = staged(script=["Noted."])
    first = runtime.session(owner=owner)
    if private:
        first.run_sync("Dear diary", data_class="private")
    assert first.call_sync("p.act", {"do": "gossip", "about": "a rash"}).text == "done"
    _, text = outcome(runtime.session(owner="ann").call_sync("p.act", {"do": "exit"}))
    assert ("exited with code 1" in text, "a rash" in text) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"do": "exit"}, "exited with code 1"),
        ({"do": "flood"}, "more than 32 MiB"),
        ({"do": "error", "error": {"code": -32603, "message": "Half done"}}, "Half done"),
        ({"result": {"content": 3}}, "does not follow the protocol"),
    ],
)
def test_a_write_with_no_result_goes_to_review_and_is_not_repeated(
    staged, puppet, arguments, cause
):
    runtime = staged("write")
    turn = use(runtime, "p.act", arguments)
    assert (turn.status, cause in turn.pending[0].reason) == ("needs_review", True)
    assert runtime.session(turn.session).resume_sync().status == "needs_review"
    assert use(runtime, "p.act").text == "done"
    assert len(puppet.seen("call")) == 2


def test_a_call_that_times_out_is_cancelled_and_a_healthy_server_is_kept(staged, puppet):
    runtime = staged("write", timeout=1)
    turn = use(runtime, "p.act", do="ignore")
    assert (turn.status, "in time" in turn.pending[0].reason) == ("needs_review", True)
    assert "tools" in use(runtime, "p.tools.list").output
    assert (puppet.seen("cancelled"), len(puppet.seen("start"))) == (["it"], 1)


def test_a_frozen_server_is_replaced_and_its_family_ended(staged, puppet, hasty):
    runtime = staged(timeout=1)
    assert outcome(use(runtime, "p.act", do="freeze"))[0] == "failed"
    assert "tools" in use(runtime, "p.tools.list").output
    old, new = puppet.seen("start")
    wait_until(lambda: not any(map(is_running, [old, *puppet.seen("child")])))
    assert is_running(new)


def test_cancelling_the_turn_tells_the_server_from_any_loop(staged, puppet):
    session = staged("write").session()

    async def cancel():
        task = asyncio.create_task(session.call("p.act", {"do": "ignore"}))
        await asyncio.to_thread(wait_until, lambda: puppet.seen("call"))
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    wait_until(lambda: puppet.seen("cancelled"))
    assert asyncio.run(session.resume()).status == "needs_review"


def test_closing_the_runtime_ends_its_servers(staged, puppet):
    runtime = staged()
    assert puppet.seen("start") == []
    use(runtime, "p.act")
    runtime.close()
    assert not is_running(*puppet.seen("start"))


def test_a_server_and_its_children_end_when_the_runtime_is_killed(puppet, home):
    source = f"""
from stead import Runtime
from stead.mcp import MCP
from stead.testing import ScriptedModel
plugin = MCP({{"p": {puppet.entry!r}}}, effects={{"p": "read"}})
runtime = Runtime(ScriptedModel(), plugins=[plugin], home={str(home)!r})
runtime.session().call_sync("p.act", {{"do": "freeze"}})
"""
    with subprocess.Popen([sys.executable, "-c", source]) as process:
        try:
            wait_until(lambda: puppet.seen("child"))
            family = puppet.seen("start") + puppet.seen("child")
            assert all(map(is_running, family))
        finally:
            process.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, family)))


def test_a_server_gets_only_what_it_names_and_never_starts_in_the_workspace(
    staged, monkeypatch, tmp_path, home
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNNAMED", "1")
    monkeypatch.setenv("NAMED", "2")
    env = {"A": "${NAMED}", "B": "${env:NAMED}", "C": "${UNSET:-3}", "D": 4, "E": "$NAMED"}
    seen = json.loads(use(staged(env=env), "p.act", do="look").text)
    assert [seen["env"][key] for key in env] == ["2", "2", "3", "4", "$NAMED"]
    assert not {"UNNAMED", "NAMED", "STEAD_HOME"} & seen["env"].keys()
    assert seen["env"]["PATH"] == os.environ["PATH"]
    assert seen["cwd"].startswith(str(home.resolve()))


def test_broken_servers_show_in_a_search_and_stop_no_other(boot, puppet, tmp_path):
    servers = {
        "missing": {"command": "no-such-program"},
        "crashing": Puppet(tmp_path / "nowhere").entry,
        "offline": {"url": f"http://127.0.0.1:{free_port()}/mcp"},
        "lacking": puppet.entry | {"env": {"KEY": "${NO_SUCH_KEY}"}},
        "homeless": puppet.entry | {"cwd": str(tmp_path / "nowhere")},
        "off": puppet.entry | {"disabled": True},
        "p": puppet.entry,
    }
    runtime = boot(plugins=[MCP(servers, effects={"p": "read"})])
    lines = use(runtime, "search_tools", query="").text.splitlines()
    found = {line.partition("(")[0]: line for line in lines}
    assert "no program no-such-program on the PATH" in found["missing.tools.list"]
    assert "exited with code 1" in found["crashing.tools.list"]
    assert "could not be reached" in found["offline.tools.list"]
    assert "stead secrets set NO_SUCH_KEY" in found["lacking.tools.list"]
    assert "is not a folder" in found["homeless.tools.list"]
    assert "off.tools.list" not in found
    assert use(runtime, "p.act").text == "done"
    assert "FileNotFoundError" in outcome(use(runtime, "crashing.tools.list"))[1]
    Puppet(tmp_path / "nowhere").offer(declared("back"))
    assert use(runtime, "crashing.tools.list").output["tools"] == ["crashing.back"]


@pytest.mark.anyio
async def test_callers_who_come_during_a_start_all_wait_for_that_one(staged, puppet):
    command = 'sleep 0.2; exec "$@"'
    args = ["-c", command, "sh", puppet.entry["command"], *puppet.entry["args"]]
    runtime = staged(command="sh", args=args)

    async def later(delay):
        await asyncio.sleep(delay)
        return (await runtime.session().call("p.act", {})).text

    assert await asyncio.gather(*map(later, (0, 0.05, 0.1, 0.15))) == ["done"] * 4
    assert len(puppet.seen("start")) == 1


def test_a_server_that_never_answers_does_not_hold_up_a_search(boot, monkeypatch, hasty):
    monkeypatch.setattr(catalogue, "PATIENCE", 0.1)
    runtime = boot(plugins=[MCP({"slow": {"command": "sleep", "args": ["600"]}})])
    assert "still starting" in use(runtime, "search_tools", query="weather").text


def test_an_old_server_that_dies_of_the_2026_greeting_gets_the_old_one(staged, puppet):
    for starts in (2, 3):
        assert use(staged(args=[*puppet.entry["args"], "--brittle"]), "p.act").text == "done"
        assert len(puppet.seen("start")) == starts


def test_a_start_has_a_time_limit(bring, saved, monkeypatch, hasty):
    monkeypatch.setattr(link, "LEAST_START", 0.1)
    bring({"slow": {"command": "sleep", "args": ["600"], "timeout": 0.2}})
    with raises("server_unavailable", "did not answer in time"):
        saved.test_sync("slow")


def test_a_write_that_could_not_be_sent_fails_without_a_review(staged, puppet):
    use(staged("write"), "p.act")
    (puppet.folder / "tools.json").unlink()
    status, text = outcome(use(staged("write"), "p.act"))
    assert (status, "The call was not made" in text) == ("failed", True)
    assert len(puppet.seen("call")) == 1
