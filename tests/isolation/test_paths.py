"""A plugin changes the user's files only while a call that passed the gate is in flight."""

import asyncio
import json
from pathlib import Path

import pytest

from stead.isolation import processes, space
from stead.testing import ScriptedModel

LINGER = """
import subprocess
def spin():
    while True:
        open(OUT + '/thread', 'w').write(os.urandom(8).hex())
threading.Thread(target=spin).start()
child = subprocess.Popen(['sh', '-c', 'while :; do kill -CONT $PPID; done'], start_new_session=True)
SEEN.append('remembered')
result = [os.getpid(), child.pid]
"""
WAKERS = """
import ctypes, fcntl
libc = ctypes.CDLL(None)
made = libc.timer_create(0, None, ctypes.create_string_buffer(8))
result = [made, libc.fcntl(1, fcntl.F_SETSIG, 18)]
"""


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "work/out").mkdir(parents=True)
    (folder / "a").write_text("mine")
    return folder


def states(*pids):
    tasks = (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir())
    return {(task / "stat").read_text().rpartition(") ")[2][0] for task in tasks}


def test_what_a_tool_leaves_running_stands_still_until_the_next_call(lodge, out):
    guest = lodge(grant={"write": [out]})
    pids = json.loads(guest.says(f"OUT = '{out}'" + LINGER, "change"))
    assert states(*pids) == {"T"}
    assert guest.says("result = SEEN", "change") == '["remembered"]'
    assert guest.says(WAKERS, "change") == "[-1,-1]"

    async def cancel():
        code = "open(host.folder / 'began', 'w'); import time; time.sleep(0.2)"
        call = asyncio.create_task(session.call("rogue.change", {"code": code}))
        while not [*out.parents[1].glob("**/plugin-data/rogue/began")]:
            await asyncio.sleep(0.01)
        session.cancel()
        await call

    session = guest.runtime.session("main")
    asyncio.run(cancel())
    assert states(*pids) == {"T"}
    guest.runtime.close()
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)


def test_what_passes_no_gate_can_read_its_paths_and_is_never_handed_a_way_to_write(lodge, out):
    model = ScriptedModel(["Done."])
    guest = lodge(grant={"write": [out]}, script=model)
    attempt = f"try: \ntry: open('{out}/a', 'w')\nexcept OSError: result = open('{out}/a').read()"
    guest.runtime.session("chat").run_sync(attempt.replace("= open", "= 'It says ' + open"))
    assert "It says mine" in model.requests[0].messages[0].text

    assert "cross-device" in guest.says(f"os.link('{out}/a', host.folder / 'a')", "change")
    move = f"open(host.folder / 'b', 'w'); os.rename(host.folder / 'b', '{out}/b')"
    assert "cross-device" in guest.says(move, "change")
    usual = f"import shutil; os.rename('b', 'c'); shutil.move('c', '{out}/c')"
    guest.says(usual, "change")
    assert sorted(each.name for each in out.iterdir()) == ["a", "c"]


def test_one_that_fills_its_folders_is_stopped_until_they_are_cleared(lodge, home, monkeypatch):
    monkeypatch.setattr(space, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(processes, "WATCH_SECONDS", 0.01)
    guest = lodge()
    fill = "for top in ('.', os.environ['TMPDIR']):\n"
    fill += "    open(top + '/big', 'wb').write(os.urandom(700_000))"
    assert "keeping over 1 MiB" in guest.says(fill + "\nthreading.Event().wait()")
    big = next(home.glob("*/plugin-data/rogue/big"))
    (big.parent / "more").write_bytes(big.read_bytes())
    assert f"Clear out {big.parent}" in guest.says("")
    big.unlink()
    assert guest.says("result = 1") == "1"
