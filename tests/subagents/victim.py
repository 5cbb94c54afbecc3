"""A program that sees one delegation through as its user would, and is killed inside `send`.

usage: victim.py FOLDER
"""

import os
import signal
import sys
from pathlib import Path

from stead import Runtime, tool
from stead.subagents import Subagents
from stead.testing import ScriptedModel, call
from support.teams import delegate, playing

SCRIPT = playing(go=[delegate("a", "b")], a=[call("send")])


def open_runtime(folder, *, fatal=False, store=None):
    @tool(effect="irreversible")
    def send() -> str:
        with (folder / "sent").open("a") as file:
            file.write("x")
        if fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return "sent"

    model = ScriptedModel(SCRIPT)
    return Runtime(model, tools=[send], plugins=[Subagents()], home=folder, store=store)


def decide(runtime, folder, item):
    if item.kind == "approval":
        runtime.inbox.approve(item.id, revision=item.revision)
    else:
        found = "happened" if (folder / "sent").exists() else "not_happened"
        runtime.inbox.resolve(item.id, found, revision=item.revision)


def see_through(runtime, folder):
    session = runtime.session("s")
    turn = session.run_sync("go", request_id="r1")
    while turn.pending:
        for item in turn.pending:
            decide(runtime, folder, item)
        turn = session.resume_sync()
    return turn


if __name__ == "__main__":
    with open_runtime(home := Path(sys.argv[1]), fatal=True) as opened:
        see_through(opened, home)
