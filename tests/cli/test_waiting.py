"""A command stays for as long as a script of its own waits for a person."""

import json

import pytest

from support.fake_providers import Say
from support.kit import approve_all, wait_until

pytestmark = pytest.mark.usefixtures("confined", "ask_to_deploy")

SCRIPT = Say(calls=[("c1", "run_code", {"code": "n = 41\ntools.shell('echo deploy')\nn + 1"})])


def test_with_no_terminal_it_stays_until_another_process_approves(start, inline, fake, library):
    fake.will(SCRIPT)
    running = start("run", "Go", "--session=s", "--json")
    wait_until(library.inbox.list)
    assert inline("resume", "s").code == 3  # It has no script to stay for.
    assert running.poll() is None
    approve_all(library)
    out, err = running.communicate(timeout=60)
    assert (running.returncode, json.loads(out)["status"]) == (0, "completed")
    assert fake.last["messages"][-1]["content"] == "42"
    assert [err.decode().count(f"● {name}") for name in ("run_code", "shell")] == [1, 1]


def test_what_was_left_for_later_can_be_decided_at_the_same_terminal(terminal, fake):
    fake.will(SCRIPT)
    child = terminal("run", "Go")
    for shown, typed in (("Run it?", ""), ("Enter asks again", ""), ("Run it?", "y")):
        child.expect_exact(shown)
        child.sendline(typed)
    assert (child.end(), fake.last["messages"][-1]["content"]) == (0, "42")


COMMANDS = """
from stead import Plugin, Runtime, ToolContext, tool

def mail(context: ToolContext):
    return context.call_sync("send")

class Post(Plugin):
    name = "post"

    def setup(self, host):
        host.add_tool(tool(lambda: "**sent**", name="send", effect="irreversible"))
        host.add_command(tool(mail, composite=True))

runtime = Runtime(plugins=[Post()])
"""


def test_a_plugins_command_stays_too_and_its_result_is_not_markdown(terminal, work, library):
    (work / "post.py").write_text(COMMANDS)
    child = terminal("--app=post:runtime", "plugins", "run", "mail")
    child.expect_exact("Run it?")
    child.sendline("")
    child.expect_exact("Waiting for a decision")
    approve_all(library)
    assert child.end() == 0
    assert any(each.endswith("**sent**") and "└" not in each for each in child.before.splitlines())
