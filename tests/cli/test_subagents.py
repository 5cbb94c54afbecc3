import shlex

from support.fake_providers import Say

DELEGATE = {"name": "delegate", "arguments": {"tasks": [{"prompt": "Log it"}]}}
SHELL = {"command": "echo ran >> log.txt", "unconfined": True}


def test_the_printed_commands_see_a_subagents_approval_through(inline, fake, work):
    fake.will(Say(calls=[("c1", "call_tool", DELEGATE)]), Say(calls=[("c1", "shell", SHELL)]))
    waiting = inline("run", "Have it logged", "--session", "s")
    assert (waiting.code, "Subagent 1 needs approval: Log it" in waiting.err) == (3, True)
    approve = next(line for line in waiting.err.splitlines() if "inbox approve" in line)
    assert "To carry on: stead resume s" in inline(*shlex.split(approve)[1:]).out
    assert (inline("resume").code, (work / "log.txt").read_text().split()) == (0, ["ran"])
