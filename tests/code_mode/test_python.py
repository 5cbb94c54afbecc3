import socket
from pathlib import Path

import pytest

from stead import InvalidInput, Runtime, tool
from stead.code import Code, bridge, kernels
from stead.labels import note_private
from stead.sandbox import support
from stead.testing import ScriptedModel, call
from stead_memory import Memory
from support.coding import failure, ran
from support.kit import raises, results, wait_until

PROCESS = "import os; os.getpid()"


def gone(process):
    return not Path(f"/proc/{process}").exists()


def test_fifty_tool_calls_from_one_script_cost_one_model_step(coder):
    code = "sum(tools.add(a=n, b=1) for n in range(50))"
    runtime = coder([call("run_code", code=code), "It is 1275."])
    turn = runtime.session().run_sync("Add them up.")
    script, *inner = turn.actions
    assert [(each.tool, each.status, each.parent) for each in inner] == [
        ("add", "ok", script.id)
    ] * 50
    assert len(runtime.model_for().requests) == 2  # The step that wrote it, and the answer.
    assert [each.text for each in results(runtime)] == ["1275"]


def test_a_kernel_keeps_its_variables_and_survives_errors_that_point_at_the_code(coder):
    session = coder().session()
    assert ran(session, "def half(n):\n    return 1 / n\nx = [1]") == "There was no output."
    assert ran(session, "print('é', end='\\n\\n'); x.append(2); x") == "é\n\n[1, 2]"
    told = failure(session, "print('so far')\ny = 3\nhalf(0)")
    assert told.startswith('so far\nTraceback (most recent call last):\n  File "<run 3>", line 3')
    assert 'File "<run 1>", line 2, in half\n    return 1 / n' in told
    assert "kernel.py" not in told
    assert 'File "<run 4>", line 2' in failure(session, "y = 4\nif y")
    assert "SystemExit: 3" in failure(session, "exit(3)")
    assert "EOFError" in failure(session, "input()")
    ran(session, "import io, sys; sys.stdout = io.StringIO()")
    assert ran(session, "print(x, y, __name__); '\\ud800'") == "[1, 2] 3 __main__\n?"


def test_tools_are_functions_by_any_name_and_their_errors_have_a_status(coder, folder):
    def echo(first: str, second: int = 2) -> dict:
        return {"first": first, "second": second}

    named = [tool(echo, name=name) for name in ("git.git_status", "odd name")]
    deny = lambda action: "deny" if action.tool == "shell" else None  # noqa: E731
    session = coder(tools=named, policy=deny).session()
    assert ran(session, "tools.git.git_status('a', second=3)['second']") == "3"
    assert ran(session, "tools['odd name']({'first': 'b'})") == "{'first': 'b', 'second': 2}"
    assert ran(session, "from tools import *; add(1, 2), dir(tools.git)") == "(3, ['git_status'])"
    ran(session, "from pathlib import Path; tools.write_file(Path('a.txt'), 'hi')")
    assert (folder / "a.txt").read_text() == "hi"
    status = """
def status(call):
    try:
        call()
    except CallFailed as error:
        return error.status
[status(each) for each in (
    lambda: tools.shell('ls'), lambda: tools.read_file('none'), tools.none, lambda: add(a='x'),
    lambda: add(1, 2, 3), lambda: add(1, a=2), lambda: tools.run_code('1'),
    tools.code.run_script)]
"""
    invalid = ["invalid"] * 4
    assert ran(session, status) == str(["denied", "failed", *invalid, "denied", "invalid"])
    threads = """
from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(4).map(lambda n: add(n, n), range(6)))
"""
    assert ran(session, threads) == "[0, 2, 4, 6, 8, 10]"


def test_code_has_no_workspace_no_network_and_no_secrets(coder, folder, home, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "not-for-scripts")
    (folder / "a.txt").write_text("kept")
    session = coder().session()
    for attempt in (f"{str(folder / 'a.txt')!r}", f"{str(folder / 'b.txt')!r}, 'w'"):
        assert "PermissionError" in failure(session, f"open({attempt})")
    assert "PermissionError" in failure(session, f"import os; os.listdir({str(home)!r})")
    assert "scratch folder" in failure(session, "open('a.txt')")
    assert ran(session, "'SOME_TOKEN' in os.environ") == "False"
    with socket.create_server(("127.0.0.1", 0)) as server:
        failure(session, f"import socket; socket.create_connection({server.getsockname()})")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "Only in the scratch folder: out.txt" in ran(session, "open('out.txt', 'w').close()")
    assert [each.name for each in folder.iterdir()] == ["a.txt"]


def test_python_may_await_anything_and_return_as_in_a_notebook(coder):
    session = coder().session()
    assert ran(session, "import asyncio\nqueue = asyncio.Queue()\nawait tools.add(1, 2)") == "3"
    ran(session, "task = asyncio.create_task(queue.get())\nawait asyncio.sleep(0)")
    assert ran(session, "await queue.put(4)\nreturn await task") == "4"
    code = "async def main():\n    return await asyncio.gather(*(tools.add(n, n) for n in (1, 2)))"
    assert ran(session, f"{code}\nasyncio.run(main())") == "[2, 4]"
    assert "'required': ['a', 'b']" in ran(session, "help(tools.add)")
    told = failure(session, "import json\nawait asyncio.sleep(0)\njson.loads('{')")
    assert ("line 3, in <module>" in told, told.count("File ")) == (True, 2)


def test_code_saves_a_binary_file_through_the_gate_and_never_one_behind_a_link(
    coder, folder, tmp_path
):
    (outside := tmp_path / "outside").mkdir()
    (outside / "diary").write_text("mine")
    deny = lambda action: "deny" if action.arguments.get("path") == "no" else None  # noqa: E731
    session = coder(policy=deny).session()
    told = ran(session, "_ = open('a.png', 'wb').write(bytes(range(256)))")
    assert "tools.save_file(name)" in told
    assert "denied" in failure(session, "tools.save_file('a.png', 'no')")
    assert "Only code" in session.call_sync("save_file", {"name": "a.png"}).actions[0].result
    assert "Only in" not in ran(
        session, "import os; os.utime('a.png'); tools.save_file('a.png', 'out/b.png')"
    )
    assert (folder / "out" / "b.png").read_bytes() == bytes(range(256))
    session.undo_sync()
    ran(session, f"import os; os.symlink({str(outside / 'diary')!r}, 'link')")
    for name in ("link", str(outside / "diary"), "../../x"):
        failure(session, f"tools.save_file({name!r}, 'copy')")
    swap = f"here = os.getcwd(); os.rename(here, here + '2'); os.symlink({str(outside)!r}, here)"
    assert "diary" not in ran(session, swap)
    failure(session, "tools.save_file('diary')")
    assert [each for each in folder.rglob("*") if each.is_file()] == []


def test_nothing_can_be_called_between_runs(coder, folder):
    session = coder().session()
    later = """
import os, threading, time
def later():
    while not os.path.exists('go'):
        time.sleep(0.005)
    try:
        tools.write_file('late.txt', 'x')
    except CallFailed as error:
        open(error.status, 'w').close()
threading.Thread(target=later).start()
os.getcwd()
"""
    scratch = Path(ran(session, later))
    (scratch / "go").touch()
    wait_until((scratch / "skipped").exists)
    assert list(folder.iterdir()) == []


def test_a_script_gets_all_of_a_big_file_and_exact_copies_of_any(coder, folder):
    (folder / "big.txt").write_bytes(text := b"a line of text\r\n" * 20_000)
    (folder / "in").mkdir()
    (folder / "in" / "raw.bin").write_bytes(bytes(range(256)))
    session = coder().session()
    assert ran(session, "len(tools.read_file('big.txt'))") == str(len(text))
    code = "open('in/raw.bin', 'rb').read() == bytes(range(256)), len(open('big.txt', 'rb').read())"
    assert ran(session, code, files=["in/raw.bin", "big.txt"]) == f"(True, {len(text)})"
    assert "outside the workspace" in failure(session, "1", files=["../x"])
    assert "Did you mean 'big.txt'" in failure(session, "1", files=["big.text"])


def test_a_result_too_large_to_hand_over_is_not_called_a_failure(coder, monkeypatch):
    monkeypatch.setattr(bridge, "MAX_RESULT", 3)
    assert "add succeeded, but" in failure(coder().session(), "tools.add(999, 1)")


def test_copied_files_are_judged_as_reads_and_never_written_through_a_link(coder, folder, home):
    for name in ("a.txt", "hidden.txt"):
        (folder / name).write_text(name)
    (folder / ".stead").mkdir()
    rule = '[[rules]]\nname = "hide"\nverdict = "deny"\npath = "hidden.txt"\n'
    (folder / ".stead" / "policy.toml").write_text(rule)
    session = coder().session()
    assert "(denied)" in failure(session, "1", files=["a.txt", "hidden.txt"])
    ran(session, f"import os; os.symlink({str(folder / 'hidden.txt')!r}, 'a.txt')")
    failure(session, "1", files=["a.txt"])
    assert (folder / "hidden.txt").read_text() == "hidden.txt"


def test_sessions_and_owners_never_share_a_kernel(coder):
    runtime = coder()
    ran(runtime.session("a", owner="ann"), "mine = 1")
    for other in (runtime.session("b", owner="ann"), runtime.session("c", owner="bob")):
        assert "NameError" in failure(other, "mine")


def test_a_session_that_comes_back_in_a_new_runtime_is_told_that_its_variables_are_gone(coder):
    first = coder()
    process = ran(first.session("s"), f"x = 1; {PROCESS}")
    first.close()
    assert gone(process)
    assert "Any variables from before are gone" in failure(coder().session("s"), "x")


def test_variables_never_outlive_a_rewind_or_a_run_in_another_process(coder):
    session, twin = coder().session("s"), coder().session("s")
    first = session.call_sync("run_code", {"code": "x = 1"})
    failure(session, "#" * 200_001)
    assert ran(session, "x") == "1"
    session.rewind(first.id)
    assert "the conversation was rewound" in failure(session, "x")
    ran(session, "x = 2"), ran(twin, "x = 3")
    assert "another process has run code" in failure(session, "x")


def test_variables_go_when_a_memory_is_revoked(boot, coder):
    script = [call("run_code", code="x = 1"), "Kept.", call("run_code", code="x"), "Gone."]
    runtime = boot(script, plugins=[Code(), memory := Memory(reflection=False)])
    fact = memory.remember("The door code is 4711.")
    (session := runtime.session()).run_sync("Keep a number.")
    memory.revoke(fact.id)
    assert "the user withdrew something" in session.run_sync("Which?").actions[0].result


def test_a_deleted_session_takes_its_kernel_and_its_scratch_folder_along(coder, monkeypatch):
    monkeypatch.setattr(kernels, "WATCH_SECONDS", 0.01)
    scratch = Path(ran(coder().session("s"), "import os; os.getcwd()"))
    coder().session("s").delete()
    wait_until(lambda: not scratch.exists())


@pytest.mark.parametrize(
    ("code", "limits", "cause"),
    [
        ("while True: pass", {"seconds": 0.5}, "time limit of 0.5 s"),
        ("os._exit(7)", {}, "exited with code 7"),
        ("while True: print('x' * 100_000)", {}, "flood of output"),
    ],
)
def test_a_kernel_that_passes_a_limit_or_crashes_is_gone_and_not_replayed(
    coder, folder, code, limits, cause
):
    session = coder(**limits).session()
    process = ran(session, f"x = 1; {PROCESS}")
    told = failure(session, f"tools.shell('echo ran >> log')\n{code}")
    assert cause in told
    assert "variables are gone" in told
    assert "shell" in told.rpartition(cause)[2]
    assert gone(process)
    assert "NameError" in failure(session, "x")
    assert (folder / "log").read_text() == "ran\n"


def test_memory_is_limited(coder):
    code = "import time; held = [b'x' * (10 << 20) for _ in range(30)]; time.sleep(60)"
    assert "memory" in failure(coder(memory_mb=100).session(), code).lower()


def test_time_in_a_tool_does_not_count(coder):
    session = coder(seconds=0.5).session()
    assert ran(session, "tools.shell('sleep 0.8'); 'done'") == "done"


def test_an_idle_kernel_goes_and_the_next_run_is_told(coder):
    session = coder(idle_seconds=0.05).session()
    process = ran(session, PROCESS)
    wait_until(lambda: gone(process))
    assert "variables are gone, as it was idle for 0.05 s" in ran(session, "1")


def test_the_longest_idle_kernel_makes_room_and_a_busy_one_never_does(coder):
    runtime = coder(kernels=2)
    a, b, c = (runtime.session(name) for name in "abc")
    ran(a, "x = 1"), ran(b, "x = 2"), ran(a, "x"), ran(c, "x = 3")
    assert ran(a, "x") == "1"
    assert "another session needed the room" in failure(b, "x")
    for session in (a, b):
        assert session.call_sync("run_code", {"code": "tools.send('x')"}).pending
    assert "kernels are busy" in failure(c, "1")


def test_a_kernel_that_has_had_private_data_keeps_marking_its_results(coder):
    @tool(effect="read")
    def diary() -> str:
        note_private()
        return "dear diary"

    runtime = coder([call("run_code", code="kept"), "No."], tools=[diary])
    session = runtime.session()
    assert session.call_sync("run_code", {"code": "1"}).actions[0].data_class == "internal"
    ran(session, "kept = tools.diary()")
    assert session.run_sync("What is kept?").actions[0].data_class == "private"
    assert "dear diary" not in repr(runtime.model_for().requests)


def test_code_is_refused_where_it_cannot_be_confined(coder, monkeypatch, tmp_path):
    session = coder().session()
    unavailable = support.SandboxStatus(available=False, reason="Landlock is off")
    monkeypatch.setattr(support, "status", lambda: unavailable)
    assert "Landlock is off" in failure(session, f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()


def test_bad_limits_long_code_and_a_shared_plugin_are_refused(coder, home):
    for limits in ({"seconds": 0}, {"kernels": 1.5}, {"memory_mb": "1"}, {"idle_seconds": True}):
        with pytest.raises(InvalidInput, match=next(iter(limits))):
            Code(**limits)
    assert "the limit is 200,000" in failure(coder().session(), "#" * 200_001)
    with Runtime(ScriptedModel(), plugins=[plugin := Code()], home=home), raises("invalid_plugin"):
        Runtime(ScriptedModel(), plugins=[plugin], home=home)
