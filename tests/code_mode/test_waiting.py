import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from stead import Config, tool
from stead.code import Code
from stead.testing import call
from support.coding import failure, ran
from support.kit import results, wait_until

SCRIPT = """
total = tools.add(1, 2)
try:
    print(tools.send(to='sam'))
except CallFailed as error:
    print(error.status)
total
"""
PROCESS = "import os; x = 1; os.getpid()"

VICTIM = """
import os, sys, time
from stead import Runtime, tool
from stead.code import Code
from stead.testing import ScriptedModel, call

@tool(effect="irreversible")
def wire(process: int) -> str:
    print(process, flush=True)
    time.sleep(600)

code = "import os; kept = tools.write_file('a.txt', 'x'); tools.wire(os.getpid())"
model = ScriptedModel([call("run_code", code=code)])
options = {"home": sys.argv[1], "workspace": sys.argv[2], "policy": lambda action: "allow"}
Runtime(model, tools=[wire], plugins=[Code()], **options).session("s").run_sync("Pay.")
"""


def gone(process):
    try:
        return ") Z " in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return True


@pytest.mark.parametrize(
    ("decision", "told", "mails"), [("approve", "sent to sam", ["sam"]), ("reject", "rejected", [])]
)
def test_a_script_waits_for_a_decision_and_goes_on_with_its_variables(
    coder, sent, decision, told, mails
):
    runtime = coder([call("run_code", code=SCRIPT), "Done."])
    session = runtime.session()
    turn = session.run_sync("Tell Sam.")
    [item] = turn.pending
    assert (turn.status, item.tool, item.held_by, sent) == (
        "needs_approval",
        "send",
        "run_code",
        [],
    )
    getattr(runtime.inbox, decision)(item.id, revision=item.revision)
    turn = session.resume_sync()
    assert (turn.status, sent) == ("completed", mails)
    assert [each.tool for each in turn.actions] == ["run_code", "add", "send"]
    assert results(runtime)[0].text == f"{told}\n3"


def test_past_the_limit_of_waiting_the_script_is_killed_though_it_would_catch_that(
    coder, home, sent
):
    Config(home).set("live_wait_seconds", 0.1)
    runtime = coder([call("run_code", code=SCRIPT + "tools.add(5, 5)"), "It expired."])
    session = runtime.session()
    process = ran(session, PROCESS)
    session.run_sync("Tell Sam.")
    wait_until(lambda: gone(process))
    turn = session.resume_sync()
    assert [(each.tool, each.status) for each in turn.actions] == [
        ("run_code", "failed"),
        ("add", "ok"),
        ("send", "expired"),
    ]
    told = results(runtime)[0].text
    assert "nobody decided on its call of send in time. Its variables are gone" in told
    assert "add" in told
    assert (sent, runtime.inbox.list()) == ([], [])


def test_cancelling_kills_the_kernel_and_withdraws_its_request(coder, sent):
    runtime = coder()
    session = runtime.session()
    process = ran(session, PROCESS)
    assert session.call_sync("run_code", {"code": SCRIPT}).status == "needs_approval"
    session.cancel()
    turn = session.resume_sync()
    assert turn.status == "cancelled"
    assert [each.status for each in turn.actions] == ["failed", "ok", "skipped"]
    assert gone(process)
    assert (sent, runtime.inbox.list()) == ([], [])
    assert "variables from before are gone" in failure(session, "x")


def test_leaving_a_turn_kills_a_kernel_that_is_busy(coder):
    code = "tools.add(1, 1)\nwhile True: pass"
    session = coder([call("run_code", code=code)]).session()
    process = ran(session, PROCESS)
    with closing(session.stream_sync("Spin.")) as updates:
        next(each for each in updates if each.kind == "tool_finished")
    assert gone(process)
    turn = session.turns()[-1]
    assert (turn.status, turn.pending) == ("cancelled", ())
    assert "variables" in turn.actions[0].result


def test_a_script_cannot_get_round_an_unknown_outcome_by_trying_again(coder):
    tries = []

    @tool(effect="irreversible")
    def wire() -> str:
        tries.append(1)
        raise TimeoutError

    code = "for _ in range(3):\n  try: tools.wire()\n  except CallFailed as e: print(e.status)"
    session = coder(tools=[wire], policy=lambda action: "allow").session()
    turn = session.call_sync("run_code", {"code": code})
    assert (turn.status, tries) == ("needs_review", [1])
    assert turn.actions[0].result == "unknown\nskipped\nskipped"


def test_killing_the_runtime_in_mid_script_leaves_a_review_and_reruns_nothing(
    coder, boot, home, folder
):
    words = [sys.executable, "-c", VICTIM, home, folder]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as victim:
        try:
            kernel = int(victim.stdout.readline())
            scratch = Path(f"/proc/{kernel}/cwd").resolve()
        finally:
            victim.send_signal(signal.SIGKILL)
    wait_until(lambda: gone(kernel))
    wait_until(lambda: not scratch.exists())
    (folder / "a.txt").unlink()

    @tool(effect="irreversible")
    def wire(process: int) -> str:
        pytest.fail("It ran again.")

    runtime = boot(["Paid."], tools=[wire], plugins=[Code()], policy=lambda action: "allow")
    session = runtime.session("s")
    turn = session.resume_sync()
    [item] = turn.pending
    assert (turn.status, item.kind, item.tool) == ("needs_review", "review", "wire")
    runtime.inbox.resolve(item.id, "happened", revision=item.revision)
    turn = session.resume_sync()
    assert (turn.status, [each.tool for each in turn.actions]) == (
        "completed",
        ["run_code", "write_file", "wire"],
    )
    told = results(runtime)[0].text
    assert all(word in told for word in ("write_file", "wire", "variables"))
    assert list(folder.iterdir()) == []
