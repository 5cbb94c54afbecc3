"""Showing a run while it works: a line for each node, and a count once there are many."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from stead.graphs import Run, RunNode
from stead_frontends.cli import runs_looks
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import brief, line

MAX_LINES = 40
"""Nodes that went well get this many lines, and so do those that did not."""
EVERY = 5.0
"""Seconds between two counts in a log."""

_SILENT = ("pending", "queued", "running")
_WELL = ("completed", "skipped")


class Progress:
    """With the `lines` of a batch, only its rows count, and they are named by those."""

    def __init__(self, screen: Screen, run: Run, lines: Sequence[int] = ()) -> None:
        self._screen, self._rows = screen, lines
        self._top = {each.id for each in run.nodes if each.parent is None}
        self._statuses = {each.id: each.status for each in run.nodes if self._counts(each)}
        self._tally = Counter(self._statuses.values())
        self._running: dict[str, None] = {}
        self._told = Counter[bool]()
        self._counted = time.monotonic()
        self._now, self._said = "Starting", ""

    @contextmanager
    def showing(self) -> Iterator[None]:
        """Keep the count at the foot of a terminal."""
        if not self._screen.live:
            yield
            return
        spinner = Spinner("dots")

        def foot() -> Spinner:
            spinner.text = Text(self._now, "dim", no_wrap=True, overflow="ellipsis")
            return spinner

        with Live(console=self._screen.out, get_renderable=foot, transient=True):
            yield

    def stopping(self) -> None:
        """Ctrl-C has been pressed."""
        self._now = "Stopping. Press Ctrl-C again to exit at once."

    def hear(self, node: RunNode) -> None:
        """Take in a node's move. This is called on the runtime's thread."""
        if not self._counts(node) or (before := self._statuses.get(node.id)) == node.status:
            return
        self._statuses[node.id] = node.status
        self._tally[node.status] += 1
        if before is not None:
            self._tally[before] -= 1
        if self._rows:
            node = node.model_copy(update={"id": f"line {self._rows[int(node.id.split('.')[1])]}"})
        self._running.pop(node.id, None)
        if node.status == "running":
            self._running[node.id] = None
        self._now = self._count()
        if node.status not in _SILENT:
            self._report(node)

    def _report(self, node: RunNode) -> None:
        screen, well = self._screen, node.status in _WELL and node.error is None
        self._told[well] += 1
        if self._told[well] <= MAX_LINES:
            screen.tell(runs_looks.headline(node))
            why = filter(None, [node.error.message if node.error else None, node.why])
            said, last = " ".join(why), self._said
            self._said = said
            if said and not (self._rows and said == last) and not node.status.startswith("needs_"):
                screen.tell(line((f"  │ {brief(said.removeprefix('Error: '), 300)}", "dim")))
        elif not screen.live and time.monotonic() - self._counted >= EVERY:
            self._counted = time.monotonic()
            screen.note(self._now)

    def _counts(self, node: RunNode) -> bool:
        return node.parent in self._top if self._rows else node.kind not in ("map", "graph")

    def _count(self) -> str:
        done = f"{self._tally['completed']:,}" + (f" of {len(self._rows):,}" if self._rows else "")
        others = (f"{n:,} {s}" for s, n in self._tally.items() if n and s not in (*_SILENT, *_WELL))
        running = [f"running {brief(', '.join(self._running), 60)}"] * bool(self._running)
        return " · ".join([f"{done} completed", *others, *running])
