"""The reference servers: git and time in Python, and everything in Node."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack

import pytest

from mcp_client.kit import answer, outcome, program, use
from stead import Runtime
from stead.mcp import MCP
from stead.testing import ScriptedModel, call
from support.kit import approve_all, free_port, results, wait_until

pytestmark = pytest.mark.xdist_group("mcp_real")

# It would listen on every interface.
LOOPBACK = """
const net = require("net"), listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, done) {
  return listen.call(this, port, "127.0.0.1", done);
};
"""


def test_the_model_finds_and_uses_the_time_server(boot):
    times = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    steps = [
        call("search_tools", query="convert between timezones"),
        call("describe_tool", name="time.convert_time"),
        call("call_tool", name="time.convert_time", arguments={"time": "12:00"}),
        call("call_tool", name="time.convert_time", arguments=times),
        call("call_tool", name="time.get_current_time", arguments={"timezone": "Mars/Base"}),
        "Done.",
    ]
    plugin = MCP({"time": {"command": program("mcp-server-time")}}, effects={"time": "read"})
    runtime = boot(steps, plugins=[plugin])
    assert runtime.session().run_sync("Go").text == "Done."
    found, described, incomplete, converted, wrong = results(runtime)
    assert found.text.startswith("time.convert_time(source_timezone, time, target_timezone)")
    assert json.loads(described.text)["effect"] == "read"
    assert (incomplete.status, wrong.status) == ("invalid", "failed")
    assert "T21:00:00+09:00" in json.loads(converted.text)["target"]["datetime"]
    assert converted.origin.untrusted


def test_the_git_server_reads_at_once_and_commits_once_approved(boot, tmp_path):
    def git(*words):
        return subprocess.check_output(["git", "-C", repo, *words], text=True)

    (repo := tmp_path / "repo").mkdir()
    git("init", "-q")
    git("-c", "user.name=A", "-c", "user.email=a@b.test", "commit", "--allow-empty", "-qm", "One")
    (repo / "new.txt").write_text("x")
    effects = {"git.git_status": "read", "git.git_add": "write"}
    plugin = MCP({"git": {"command": program("mcp-server-git")}}, effects=effects)
    runtime, where = boot(plugins=[plugin]), {"repo_path": str(repo)}
    assert "new.txt" in use(runtime, "git.git_status", where).text
    assert use(runtime, "git.git_add", where, files=["new.txt"]).status == "completed"
    turn = use(runtime, "git.git_commit", where, message="Two")
    assert (turn.status, git("log", "--format=%s")) == ("needs_approval", "One\n")
    approve_all(runtime)
    assert runtime.session(turn.session).resume_sync().status == "completed"
    assert git("log", "--format=%s") == "Two\nOne\n"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """One runtime with the server three times: as `stdio`, `http` and `sse`."""
    command, folder = program("mcp-server-everything"), tmp_path_factory.mktemp("everything")
    (preload := folder / "loopback.cjs").write_text(LOOPBACK)
    servers, ports = {"stdio": {"command": command}}, []
    with ExitStack() as stack:
        for name, mode, path in (("http", "streamableHttp", "mcp"), ("sse", "sse", "sse")):
            ports.append(port := free_port())
            env = os.environ | {"PORT": str(port), "NODE_OPTIONS": f"--require {preload}"}
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen([command, mode], env=env, **quiet))
            stack.callback(process.kill)
            servers[name] = {"url": f"http://127.0.0.1:{port}/{path}"}
        wait_until(lambda: all(map(listens, ports)))
        plugin = MCP(servers, effects=dict.fromkeys(servers, "read"))
        yield stack.enter_context(Runtime(ScriptedModel(), plugins=[plugin], home=folder / "home"))


@pytest.mark.parametrize("by", ["stdio", "http", "sse"])
def test_everything_gives_text_structure_images_resources_and_prompts(everything, by):
    assert use(everything, f"{by}.get-sum", a=2, b=3).text == "The sum of 2 and 3 is 5."
    weather = use(everything, f"{by}.get-structured-content", location="Chicago").output
    assert weather.keys() == {"temperature", "conditions", "humidity"}
    (image,) = use(everything, f"{by}.get-tiny-image").actions[0].files
    assert (image.media_type, everything.ledger.blob(image.blob)[:4]) == ("image/png", b"\x89PNG")
    first = use(everything, f"{by}.resources.list").output["resources"][0]
    assert "Everything Server" in use(everything, f"{by}.resources.read", uri=first["uri"]).text
    templates = use(everything, f"{by}.resources.templates").output["resource_templates"]
    uri = templates[-1]["uriTemplate"].replace("{resourceId}", "7")
    assert "Resource 7" in use(everything, f"{by}.resources.read", uri=uri).text
    assert outcome(use(everything, f"{by}.resources.read", uri="demo://none"))[0] == "failed"
    assert "args-prompt" in use(everything, f"{by}.prompts.list").text
    asked = {"name": "args-prompt", "arguments": {"city": "Oslo"}}
    assert use(everything, f"{by}.prompts.get", asked).text == "[user]\nWhat's weather in Oslo?"


@pytest.mark.parametrize("by", ["stdio", "http"])
def test_everything_gets_its_form_filled_in_through_the_inbox(everything, by):
    turn = use(everything, f"{by}.trigger-elicitation-request")
    assert turn.pending[0].questions[0].text.startswith(f"The MCP server {by} asks: Please")
    typed = "Ada", "Yes", "-", "a@b.test", "-", "1815-12-10", "700", "2.5", "joey", "Piano, Bass"
    turn = answer(everything, answer(everything, turn, *typed), "Wonder Woman", "-", "Dogs")
    assert turn.pending[0].questions[0].text.endswith("It must be at most 100.")
    reply = json.loads(answer(everything, turn, "7").text.partition("Raw result: ")[2])
    assert reply["content"] == {
        "name": "Ada",
        "check": True,
        "firstLine": "It was a dark and stormy night.",
        "email": "a@b.test",
        "birthdate": "1815-12-10",
        "integer": 7,
        "number": 2.5,
        "untitledSingleSelectEnum": "Joey",
        "untitledMultipleSelectEnum": ["Piano", "Bass"],
        "titledSingleSelectEnum": "hero-3",
        "titledMultipleSelectEnum": ["fish-1"],
        "legacyTitledEnum": "pet-2",
    }


def test_everything_sends_the_user_to_a_page_by_request_or_by_error(everything):
    page = {"url": "http://127.0.0.1/consent"}
    turn = use(everything, "stdio.trigger-url-elicitation", page)
    assert "page on 127.0.0.1:\nhttp://127.0.0.1/consent" in turn.pending[0].questions[0].text
    assert '"action": "accept"' in answer(everything, turn, "done").text
    turn = use(everything, "stdio.trigger-url-elicitation", page, errorPath=True)
    status, text = outcome(answer(everything, turn, "done"))
    assert (status, "call it again" in text) == ("failed", True)
