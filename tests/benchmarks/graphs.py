"""What a workflow of 100 and of 1,000 nodes costs, beside LangGraph. It fails on a missed target.

python tests/benchmarks/graphs.py [--repeats N]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from contenders import CONTENDERS, install

WORKER = Path(__file__).with_name("graph_worker.py")
SHAPES = {"chain": "One after another", "layers": "Layers of 10"}
SIZES = 100, 1000
ROWS = {
    "stead": ("stead", "Stead"),
    "sessions": ("stead", "Stead, with a session for each call"),
    "sync": ("langgraph", "LangGraph 1.3, saving before each step"),
    "async": ("langgraph", "LangGraph 1.3, its default: saving meanwhile"),
}
MAX_GROWTH = 12


def trial(python, row, shape, size):
    with tempfile.TemporaryDirectory() as folder:
        command = [python, WORKER, row, shape, str(size), folder]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def measure(repeats):
    """Interleaved, so that a busy moment slows them all alike."""
    named = {each.name: each for each in CONTENDERS}
    for name in {name for name, _ in ROWS.values()}:
        install(named[name])
    cases = [(row, shape, size) for shape in SHAPES for size in SIZES for row in ROWS]
    rounds = [{c: trial(named[ROWS[c[0]][0]].python, *c) for c in cases} for _ in range(repeats)]
    return {
        case: {key: statistics.median(r[case][key] for r in rounds) for key in rounds[0][case]}
        for case in cases
    }


def targets(figures):
    """Yield each target's words, its figure, and whether that meets it."""
    small, large = SIZES
    for shape, title in SHAPES.items():
        for key in ("wall", "cpu"):
            ours = figures["stead", shape, large][key]
            growth = ours / figures["stead", shape, small][key]
            yield f"{title}, {key}: {large:,} nodes against {small}", growth, growth <= MAX_GROWTH
            best = min(figures[row, shape, large][key] for row in ("sync", "async"))
            yield f"{title}, {key}: {large:,} nodes against LangGraph", ours / best, ours < best


def table(figures):
    heads = [f"{size:,} nodes, {unit}" for size in SIZES for unit in ("wall s", "CPU s", "MB")]
    heads.append(f"Defining {SIZES[-1]:,}, wall s")
    yield f"| | | {' | '.join(heads)} |\n|---|---|{'--:|' * len(heads)}"
    for shape, title in SHAPES.items():
        for row, (_, name) in ROWS.items():
            found = (figures[row, shape, size] for size in SIZES)
            cells = (f"{e['wall']:.2f} | {e['cpu']:.2f} | {e['disk'] / 1e6:.1f}" for e in found)
            define = figures[row, shape, SIZES[-1]]["define"]
            yield f"| {title} | {name} | {' | '.join(cells)} | {define:.2f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    figures = measure(parser.parse_args().repeats)
    print(*table(figures), "", sep="\n")
    found = [*targets(figures)]
    for words, ratio, met in found:
        print(f"{words}: {ratio:.2f}, {'met' if met else 'MISSED'}")
    return 0 if all(met for *_, met in found) else 1


if __name__ == "__main__":
    sys.exit(main())
