"""The plugin tutorial, followed with its own files and its own commands."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from cli.conftest import STEAD, confined, fake, inline, work  # noqa: F401 (fixtures)
from support.fake_providers import Say
from web.sites import serving

PAGE = (Path(__file__).parents[2] / "docs" / "plugin-tutorial.md").read_text("utf-8")
STEP = re.compile(r"(?:^`(\S+)`:\n\n(?:% .*\n\n)?)?^```(\w+)\n((?s:.*?))^```", re.MULTILINE)
TOKEN = "tk_0123456789abcdef"


class Reader:
    """Types each command, saying yes to its question and filling in what the page leaves open."""

    def __init__(self, stead, model, monkeypatch, remote, server):
        self.stead, self.model, self.patch = stead, model, monkeypatch
        self.remote, self.server = remote, server

    def type(self, line):
        line = line.replace("YOUR_URL", self.remote.as_uri()).replace("YOUR_TOPIC", "mine")
        match shlex.split(line):
            case ["cd", folder]:
                self.patch.chdir(folder)
            case ["git", *words]:
                who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
                subprocess.run(["git", *who, *words], check=True, capture_output=True)
            case ["stead", "run", task]:
                self.ask_and_approve(task)
            case ["stead", "secrets", *words]:
                command = [*STEAD, "secrets", *words, "--source=file"]
                subprocess.run(command, input=TOKEN.encode(), check=True, capture_output=True)
            case ["stead", "plugins", "install", *words]:
                self.succeed(
                    "plugins", "install", *words, f"--set=server={self.server.url}", "--yes"
                )
            case ["stead", *words]:
                self.succeed(*words)
            case _:
                raise AssertionError(f"The reader cannot type {line}")

    def succeed(self, *words):
        ended = self.stead(*words)
        assert ended.code == 0, ended
        return ended

    def ask_and_approve(self, task):
        before = len(self.server.asked)
        self.model.will(Say(calls=[("c1", "phone.notify", {"message": task})]), Say(text="Done."))
        waiting = self.stead("run", task, "--json")
        assert (waiting.code, len(self.server.asked)) == (3, before), waiting
        [item] = waiting.json["pending"]
        assert item["tool"] == "phone.notify"
        self.succeed("inbox", "approve", item["id"], "--revision", item["revision"])
        assert self.succeed("resume", "--json").json["actions"][0]["result"] == "Sent."


@pytest.mark.usefixtures("confined")
def test_the_tutorial_leads_to_a_plugin_that_installs_from_git_and_works(
    inline,  # noqa: F811
    fake,  # noqa: F811
    tmp_path,
    monkeypatch,
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    remote = tmp_path / "phone.git"
    subprocess.run(["git", "init", "--bare", remote], check=True, capture_output=True)
    with serving() as server:
        server.page("/", '{"id": "n1"}', "application/json")
        reader = Reader(inline, fake, monkeypatch, remote, server)
        for name, language, text in STEP.findall(PAGE):
            if name:
                assert Path(name).is_file(), "the page says that it replaces the template's"
                Path(name).write_text(text, "utf-8")
            else:
                assert language == "sh"
                for line in text.splitlines():
                    reader.type(line)
        Path("phone_plugin.py").unlink()  # Only the copy from git is left.
        reader.ask_and_approve("From git")
    assert [json.loads(each.body) for each in server.asked] == [
        {"topic": "mine", "message": "Tell my phone that the plugin works", "priority": 3},
        {"topic": "mine", "message": "From git", "priority": 4},
    ]
    assert {each.headers["authorization"] for each in server.asked} == {f"Bearer {TOKEN}"}
    assert not any(TOKEN.encode() in each.raw for each in fake.requests)
    [listed] = reader.succeed("plugins", "list", "--json").json
    assert (listed["source"], listed["kind"]) == (remote.as_uri(), "installed")
