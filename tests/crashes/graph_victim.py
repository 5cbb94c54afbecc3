"""A program for the crash tests to kill. It drives a workflow to its end, as its user would.

For each line of its input, `[FOLDER, FAULT]` in JSON, it forks and prints how that process ended.
A fault is `before:N` or `after:N` for a commit, `inside:TOOL`, or empty.
"""

import gc
import json
import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from stead import Runtime, ToolContext, ToolError, tool
from stead.store.sqlite import SqliteStore
from stead.testing import ScriptedModel, call
from stead_studio.workflows import Workflows

folder, fault = Path(), ""


def log(name, line):
    with (folder / name).open("a") as file:
        file.write(f"{line}\n")


def effects():
    return (folder / "effects").read_text() if (folder / "effects").exists() else ""


def point(name):
    if fault == name:
        os.kill(os.getpid(), signal.SIGKILL)


def make(name, **declared):
    def act(context: ToolContext, what: str) -> str:
        if name == "flaky" and not (folder / "tried").exists():
            log("tried", "")
            raise ToolError("Not now.")
        log("effects", f"{name}:{what} {context.action_id}")
        point(f"inside:{name}")
        return what

    return tool(act, name=name, **declared)


def note(what: str) -> str:
    """It takes no context, so its call is recorded in the run's own stream."""
    log("effects", f"note:{what}")
    point("inside:note")
    return what


TOOLS = [
    make("read", effect="read"),
    make("flaky", effect="read"),
    make("write"),
    make("send", effect="irreversible"),
    note,
]
AGAIN = "retries: 3, backoff: 0"
INNER = f"""
name: inner
input: {{type: object, properties: {{what: {{type: string}}}}}}
nodes:
  ask: {{approval: "Send it?"}}
  send: {{tool: send, arguments: {{what: "${{{{ input.what }}}}"}}, needs: [ask], {AGAIN}}}
"""
OUTER = f"""
name: outer
nodes:
  first: {{tool: read, arguments: {{what: news}}}}
  left: {{agent: Write., needs: [first]}}
  middle: {{workflow: inner, input: {{what: "${{{{ nodes.first }}}}"}}}}
  right: {{map: [a, b], each: {{tool: note, arguments: {{what: "${{{{ item }}}}"}}, {AGAIN}}}}}
  nap: {{wait: 0s, needs: [left, middle, right]}}
  last: {{tool: flaky, arguments: {{what: end}}, needs: [nap], {AGAIN}}}
"""


def script(request):
    point("inside:model")
    done = any(
        part.status == "ok" for m in request.messages if m.role == "tool" for part in m.parts
    )
    return "written" if done else call("write", what="draft")


class MortalStore(SqliteStore):
    """It counts every append, so that sharing a sync hides no point at which to die."""

    commits = 0

    def commit(self, *appends):
        first, self.commits = self.commits + 1, self.commits + len(appends)
        numbers = range(first, self.commits + 1)
        for number in numbers:
            point(f"before:{number}")
        super().commit(*appends)
        for entry in (entry for append in appends for entry in append.entries):
            log("committed", f"{entry.stream} {entry.hash.hex()}")
        for number in numbers:
            point(f"after:{number}")


def decide(inbox, item):
    if item.kind == "approval":
        inbox.approve(item.id, revision=item.revision)
    else:
        trace = f"note:{item.arguments['what']}" if item.tool == "note" else item.action
        outcome = "happened" if trace in effects() else "not_happened"
        inbox.resolve(item.id, outcome, revision=item.revision)


def main():
    (folder / "default").mkdir(exist_ok=True)
    store = MortalStore(folder / "default" / "stead.db")
    workflows, model = Workflows(), ScriptedModel(script)
    with Runtime(model, tools=TOOLS, plugins=[workflows], home=folder, store=store) as runtime:
        for text in (INNER, OUTER):
            workflows.save_sync(text, revision=None)
        run = workflows.run_sync("outer", request_id="r1")
        while run.pending:
            for item in run.pending:
                decide(runtime.inbox, item)
            run = runtime.runs.resume_sync(run.id)
        return {"commits": store.commits, **run.model_dump(mode="json")}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        main()  # So that no fork has anything left to import.
    gc.freeze()
    for line in sys.stdin:
        folder, fault = Path(json.loads(line)[0]), json.loads(line)[1]
        if (child := os.fork()) == 0:
            try:
                (folder / "run.json").write_text(json.dumps(main()))
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
