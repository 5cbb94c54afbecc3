"""A program for the crash tests to kill. It drives one run to its end, as its user would.

usage: graph_victim.py FOLDER [before:N | after:N | inside:TOOL]
"""

import json
import os
import signal
import sys
from pathlib import Path

from stead import Runtime, ToolContext, ToolError, tool
from stead.graphs.definition import Agent, Approval, Call, Each, Graph, Node, Wait
from stead.graphs.orders import Order
from stead.store.sqlite import SqliteStore
from stead.testing import ScriptedModel, call

folder = Path(sys.argv[1])
fault = sys.argv[2] if len(sys.argv) > 2 else ""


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


def use(name, tool_name, what, *needs, **options):
    do = Call(tool=tool_name, arguments={"what": what})
    return Node(id=name, do=do, needs=needs, retries=3, backoff=0, **options)


TOOLS = [
    make("read", effect="read"),
    make("flaky", effect="read"),
    make("write"),
    make("send", effect="irreversible"),
]
INNER = Graph(
    input={"what": "${{ nodes.first }}"},
    nodes=(
        Node(id="ask", do=Approval(question="Send ${{ input.what }}?")),
        use("send", "send", "${{ input.what }}", "ask"),
    ),
)
GRAPH = Graph(
    nodes=(
        use("first", "read", "news"),
        Node(id="left", do=Agent(prompt="Write."), needs=("first",)),
        Node(id="middle", do=INNER, needs=("first",)),
        Node(id="right", do=Each(over=["a", "b"], node=use("one", "write", "${{ item }}"))),
        Node(id="nap", do=Wait(seconds=0), needs=("left", "middle", "right")),
        use("flaky", "flaky", "end", "nap"),
    )
)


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
        outcome = "happened" if item.action in effects() else "not_happened"
        inbox.resolve(item.id, outcome, revision=item.revision)


def main():
    (folder / "default").mkdir(exist_ok=True)
    store = MortalStore(folder / "default" / "stead.db")
    with Runtime(ScriptedModel(script), tools=TOOLS, home=folder, store=store) as runtime:
        order = Order(graph=GRAPH, kind="workflow", title="Everything", request_id="r1")
        run = runtime.runs.resume_sync(runtime.runs._start(order))
        while run.pending:
            for item in run.pending:
                decide(runtime.inbox, item)
            run = runtime.runs.resume_sync(run.id)
        print(json.dumps({"commits": store.commits, **run.model_dump(mode="json")}))


if __name__ == "__main__":
    main()
