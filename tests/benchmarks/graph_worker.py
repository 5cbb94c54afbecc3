"""Define and run one graph in one library, and print what that cost.

usage: graph_worker.py stead|sessions|sync|async chain|layers SIZE FOLDER
"""

import json
import operator
import sqlite3
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypedDict

WIDTH = 10
calls = []


def add(a: int, b: int) -> int:
    """Add two integers."""
    calls.append(a)
    return a + b


def edges(shape, size):
    """What each node needs. In layers, that is the node above it and that one's neighbour."""
    for n in range(size):
        if shape == "chain":
            needs = [n - 1] if n else []
        else:
            above = n - n % WIDTH - WIDTH
            needs = [n - WIDTH, above + (n + 1) % WIDTH] if above >= 0 else []
        yield f"n{n}", [f"n{each}" for each in needs]


@contextmanager
def stead(shape, size, folder, row):
    from stead import Runtime
    from stead_studio.workflows import Workflows

    def step(needs):
        first = f"${{{{ nodes.{needs[0]} }}}}" if needs else 0
        return {"tool": "add", "arguments": {"a": first, "b": 1}, "needs": needs}

    nodes = {name: step(needs) for name, needs in edges(shape, size)}
    workflows = Workflows()
    policy = (lambda action: None) if row == "sessions" else None
    with Runtime("local:", tools=[add], plugins=[workflows], policy=policy, home=folder):
        workflows.save_sync(json.dumps({"name": "sums", "nodes": nodes}))
        yield lambda: workflows.run_sync("sums").status == "completed"


@contextmanager
def langgraph(shape, size, folder, durability):
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        """One number is the least that it could have to save."""

        total: Annotated[int, operator.add]

    builder = StateGraph(State)
    for name, needs in edges(shape, size):
        builder.add_node(name, lambda state: {"total": add(state["total"], 1) - state["total"]})
        builder.add_edge(needs if len(needs) > 1 else needs[0] if needs else START, name)
    folder.mkdir()
    database = sqlite3.connect(folder / "graph.db", check_same_thread=False)
    graph = builder.compile(checkpointer=SqliteSaver(database))
    config = {"configurable": {"thread_id": "t"}, "recursion_limit": size + 1}
    yield lambda: graph.invoke({"total": 0}, config, durability=durability)["total"] == size
    database.close()


def main():
    row, shape, size, folder = sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4])
    work = langgraph if row in ("sync", "async") else stead
    with work(shape, 2 * WIDTH, folder / "warm", row) as run:  # So that imports flatter no growth.
        assert run()
    calls.clear()
    began = time.perf_counter()
    with work(shape, size, folder / "timed", row) as run:
        wall, cpu = time.perf_counter(), time.process_time()
        define = wall - began
        assert run()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert len(calls) == size
    disk = sum(each.stat().st_size for each in (folder / "timed").rglob("*") if each.is_file())
    print(json.dumps({"define": define, "wall": wall, "cpu": cpu, "disk": disk}))


if __name__ == "__main__":
    main()
