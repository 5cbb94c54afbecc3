import asyncio
import contextvars
import json
import os
import random
import shutil
import socket
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import pytest

from stead.sandbox import SandboxStatus, seatbelt, support
from stead.sandbox.bounds import Bounds
from stead.sandbox.families import Program
from stead.sandbox.peers import Allowance, Peer, PeerEnded, PeerError, python_command
from stead_sdk import CallFailed, Confinement, SteadError

ARGV = [*python_command(), "-c", Path(__file__).with_name("peer.py").read_text()]
NODE = """
const channel = new (require("net").Socket)({fd: 0});
require("readline").createInterface({input: channel}).on("line", line => {
  const {id, params} = JSON.parse(line);
  channel.write(JSON.stringify({id, result: eval(params)}) + "\\n");
});
"""


@pytest.fixture
def start(user):
    peers = []

    def start(argv=ARGV, hidden=(), **options):
        confinement = Confinement(hidden=tuple(map(str, hidden)))
        peers.append(Peer.start(argv, name="It", confinement=confinement, **options))
        return peers[-1]

    yield start
    for peer in peers:
        peer.kill()


def run(peer, code, **options):
    return peer.call_sync("run", code, **{"timeout": 60} | options)


def reads(peer, path):
    try:
        return run(peer, f"result = open({str(path)!r}).read()")
    except PeerError as error:
        return error.message.partition("(")[0]


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text")


def test_a_peer_reads_only_what_it_was_given(start, user, tmp_path):
    shown = ["notes/a", "home/libs/a", "out/a"]
    shut = ["diary", "home/db", "notes/inner/db", "notes/other/db", ".ssh/id", "home/granted/a"]
    make(user, *shown, *shut, "notes/other/.stead-home")
    peer = start(
        hidden=[user / "home", user / "notes/inner"],
        own=[user / "home/libs"],
        readable=[user / "notes", user / ".ssh", user / "home/granted", Path("/proc")],
        writable=[user / "out"],
    )
    assert {reads(peer, user / name) for name in shown} == {"text"}
    assert {reads(peer, user / name) for name in shut} == {"PermissionError"}
    assert reads(peer, f"/proc/{os.getpid()}/cmdline") == "PermissionError"
    run(peer, f"open('{user}/out/new', 'w'); open('mine', 'w')")
    for name in ("notes/a", "home/libs/a", "new"):
        with pytest.raises(PeerError, match="PermissionError"):
            run(peer, f"open('{user}/{name}', 'w')")


def test_a_link_left_by_an_earlier_process_widens_nothing(start, user):
    make(user, "secrets/a", "out/a")
    (user / "out/sub").symlink_to(user / "secrets")
    named = [user / "out/sub"]
    peer = start(own=named, readable=named, writable=[user / "out", *named])
    assert reads(peer, user / "out/sub/a") == "PermissionError"
    assert reads(start(readable=named, writable=named), user / "out/sub/a") == "PermissionError"


def test_a_peer_has_no_network_no_secrets_and_a_lower_priority(start, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    peer = start()
    assert "hunter2" not in run(peer, "result = str(os.environ)")
    assert run(peer, "result = os.nice(0)") == min(19, os.nice(0) + 5)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(PeerError, match="Permi"):
        run(peer, f"socket.create_connection({server.getsockname()})")


def test_its_requests_are_served_in_the_context_of_their_own_call(start):
    peer, who, held = start(), contextvars.ContextVar("who"), Future()

    def begin(name, method):
        who.set(name)
        code = f"result = ask(this, {method!r})"
        return peer.request("run", code, timeout=60, serve=serve)

    def serve(method, params):
        if method == "fail":
            raise CallFailed("No.", status="denied")
        return held if method == "wait" else who.get()

    waiting, first, second = begin("w", "wait"), begin("a", "who"), begin("b", "who")
    assert [each.result()["result"] for each in (first, second)] == ["a", "b"]
    assert begin("c", "fail").result()["error"]["status"] == "denied"
    held.set_result(7)
    assert waiting.result()["result"] == 7
    for within in (None, 1):
        late = run(peer, f"result = ask({within}, 'who')", serve=serve)
        assert late["error"]["code"] == "not_permitted"


def test_messages_arrive_whole_however_they_are_cut_and_whatever_is_printed(start):
    peer, chance = start(allowance=Allowance(tail=10)), random.Random(1)
    for size in (0, 1, 70_000, 200_000):
        text = "".join(chance.choices('a\n"北\u2028\0', k=size))
        assert run(peer, f"print('{{}}' * 50); result = {text!r}") == text
        assert peer.take_output() == ("}{}{}{}{}\n", 91)
    assert run(peer, "result = 'a\\ud83d'") == "a?"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("os._exit(3)", "exited with code 3"),
        ("channel.sendall(b'hello\\n')", "not JSON"),
        ("channel.sendall(b'[' * 5000 + b'\\n')", "not JSON"),
        ("send(id=[1])", "wrong form"),
        ("send(id=99, result=1)", "wrong form"),
        ("while True: channel.sendall(b'a' * 9999)", "message of over 100,000 bytes"),
        ("while True: print('a' * 99999)", "flood of output"),
        ("for n in numbers: send(id=n, method='wait', within=this)", "flood of messages"),
        ("import mmap; m = mmap.mmap(-1, 99 << 20); m[::4096] = m[::4096]", "over 64 MiB"),
    ],
)
def test_a_peer_that_misbehaves_is_ended_and_the_cause_is_named(start, code, cause):
    peer = start(allowance=Allowance(message=100_000, memory=64 << 20))
    with pytest.raises(PeerEnded, match=cause) as first:
        run(peer, f"{code}\ncancelled.wait()", serve=lambda *_: Future())
    with pytest.raises(PeerEnded, match=cause) as second:
        run(peer, "")
    assert (first.value.sent, second.value.sent, peer.alive) == (True, False, False)


def test_files_and_processes_are_rationed(start):
    peer = start(allowance=Allowance(file_size=1000, tasks=6))
    with pytest.raises(PeerError, match="too large"):
        run(peer, "open('big', 'wb', 0).truncate(1001)")
    forks = "for n in range(20): os.fork() or cancelled.wait()"
    with pytest.raises(PeerError, match="temporarily unavailable"):
        run(peer, forks)


def test_a_timeout_kills_it_but_stands_still_while_it_waits_for_us(start):
    peer, held = start(), Future()
    run(peer, "")
    waiting = peer.request(
        "run", "ask(this, 'wait')", timeout=0.9, serve=lambda *_: held, pauses=["wait"]
    )
    with pytest.raises(PeerEnded, match="did not answer in 1 s") as hung:
        run(peer, "cancelled.wait()", timeout=1)
    assert (hung.value.timed_out, waiting.exception().timed_out) == (True, False)
    assert held.cancelled()


@pytest.mark.parametrize("obeys", [True, False])
def test_a_cancellation_returns_once_the_work_has_stopped(start, obeys, monkeypatch):
    monkeypatch.setattr("stead.sandbox.exchanges.GRACE_SECONDS", 60 if obeys else 0)
    peer = start()

    async def cancel():
        code = "cancelled.wait(); print('over')" if obeys else "threading.Event().wait()"
        task = asyncio.create_task(peer.call("run", code, timeout=60))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(cancel())
    assert (peer.alive, peer.take_output()[0]) == (obeys, "over\n" * obeys)


def test_node_runs_within_the_allowance(start, needs):
    needs("node")
    peer = start([shutil.which("node", path=os.defpath), "-e", NODE])
    assert run(peer, "Buffer.alloc(1e7).length") == 1e7
    with pytest.raises(PeerEnded, match="exited with code 1"):
        run(peer, "Buffer.alloc(3e9)")


def test_by_default_it_works_in_the_temp_folder_that_goes_with_it(start):
    peer = start()
    here, temp = run(peer, "open('a', 'w'); result = os.getcwd(), os.environ['TMPDIR']")
    assert here == temp
    peer.kill()
    assert not Path(here).parent.exists()


def test_a_peer_dies_with_its_runtime(tmp_path, user):
    import fcntl

    code = f"""
from stead.sandbox.peers import Confinement, Path, Peer
peer = Peer.start({ARGV}, name="It", confinement=Confinement(), folder=Path.cwd())
held = "import fcntl; fcntl.flock(os.open('lock', os.O_CREAT), fcntl.LOCK_EX); os.fork() or cancelled.wait()"
print(peer.call_sync("run", held, timeout=60), flush=True)
input()
"""  # noqa: E501
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=user, **pipes) as runtime:
        assert runtime.stdout.readline() == b"None\n"
        with (user / "lock").open() as lock:
            with pytest.raises(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            runtime.kill()
            fcntl.flock(lock, fcntl.LOCK_EX)


def test_it_is_refused_where_it_could_not_be_confined(start, monkeypatch):
    missing = SandboxStatus(available=False, reason="there is no Landlock")
    monkeypatch.setattr(support, "status", lambda: missing)
    with pytest.raises(SteadError, match="there is no Landlock") as refusal:
        start()
    assert refusal.value.code == "confinement_unavailable"


def test_seatbelts_allow_list_opens_own_folders_inside_a_hidden_one(monkeypatch, user, folder):
    make(user, "home/libs/a")
    fake = user / "sandbox-exec"
    fake.write_text(f"#!{sys.executable} -S\nimport sys, json; print(json.dumps(sys.argv))")
    fake.chmod(0o700)
    monkeypatch.setattr(seatbelt, "SANDBOX_EXEC", str(fake))
    hidden = Confinement(hidden=(str(user / "home"),))
    bounds = Bounds.only(folder, hidden, own=[user / "home/libs"])
    with (user / "said").open("w") as sink:
        family = seatbelt.start(Program(["true"], {}, sink.fileno(), allowance=Allowance()), bounds)
    family.process.wait()
    family.close()
    argv = json.loads((user / "said").read_text())
    names = {word.partition("=")[2]: word[2:].partition("=")[0] for word in argv[3:]}
    shut = argv[2].index(f'file-write* (subpath (param "{names[str(user / "home")]}"')
    shown = argv[2].index(f'allow file-read* (subpath (param "{names[str(user / "home/libs")]}"')
    assert shut < shown
    assert "(allow file-read*)" not in argv[2]
