"""Showing a turn while it runs: as a log, or live on a terminal."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from stead import Action, Turn, Update
from stead_frontends.cli import cards, outcomes
from stead_frontends.cli.prose import Prose
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import brief, line, visible

CANCELLING = "Cancelling. Press Ctrl-C again to exit at once."
FRAME = 0.1
MAX_PREVIEW = 8000
"""Characters of an unfinished block that are laid out afresh for each frame."""


class View:
    """Activity as lines on stderr. The answer is left for the end, when it is known to be whole.

    Attributes:
        answered: The reply that ended the turn is already on the screen.
    """

    def __init__(self, screen: Screen, earlier: "View | None" = None) -> None:
        """A tool that waits for a person runs on from an `earlier` view into this one."""
        self.answered = False
        self._screen = screen
        self._running: dict[str, Action] = earlier._running if earlier else {}
        self._ended: set[str] = earlier._ended if earlier else set()
        self._last: str | None = None
        self._warnings: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """There is nothing to clear away."""

    def show(self, update: Update) -> None:
        """Take in one update."""
        if update.action is not None:
            self._action(update.action, finished=update.kind == "tool_finished")
        elif update.kind == "warning":
            self._warnings.append(update.text)
        elif update.kind in ("notice", "retry"):
            self._last = None
            self._screen.tell(line((update.text, "yellow" if update.kind == "retry" else "dim")))
        # A warning comes just ahead of its action's outcome, and reads better after it.
        if update.kind == "tool_finished" or not self._running:
            self._warn()

    @property
    def holding(self) -> bool:
        """Whether a tool that began in this process is still running."""
        return bool(self._running)

    def adopt(self, actions: Sequence[Action]) -> None:
        """Show the tools that this process started with no view, as a plugin's command is."""
        for action in actions:
            if action.status == "running":
                self._action(action, finished=False)

    def catch_up(self, actions: Sequence[Action]) -> None:
        """Show what a tool did between a decision and now, when no view was listening."""
        inside, missed = {*self._running}, []
        for action in actions:
            if action.id in inside or action.parent in inside:
                inside.add(action.id)
                missed += [action] * (action.result is not None)
        callers = {action.parent for action in actions}
        for action in sorted(missed, key=lambda each: each.id in callers):
            self._action(action, finished=True)

    def settle(self, turns: Collection[Turn]) -> None:
        """Say what became of the actions that were last seen running."""
        self.catch_up(actions := [action for turn in turns for action in turn.actions])
        for action in {each.id: each for each in actions}.values():
            if action.id in self._running and action.status != "running":
                self._action(action, finished=True)
        self._warn()

    def cancelling(self) -> None:
        """Say that Ctrl-C was heard. A signal handler calls this, so it takes no lock."""
        os.write(2, f"{CANCELLING}\n".encode())

    def _warn(self) -> None:
        self._screen.tell(*outcomes.warnings(self._warnings, self._screen.width()))
        self._warnings.clear()

    def _action(self, action: Action, *, finished: bool) -> None:
        if action.id in self._ended:
            return
        width = self._screen.width()
        if action.id not in self._running:
            self._running[action.id], self._last = action, action.id
            self._screen.tell(cards.call(action, width))
        if finished:
            del self._running[action.id]
            self._ended.update([action.id] * (action.result is not None))
            self._screen.tell(cards.outcome(action, width, named=self._last != action.id))
            self._last = None


class LiveView(View):
    """Finished lines are printed once and scroll away. Only the unfinished end is redrawn."""

    def __init__(self, screen: Screen, earlier: View | None = None) -> None:
        super().__init__(screen, earlier)
        self._prose = Prose(screen.out)
        self._thought = ""
        self._printed = False
        self._stopping = False
        self._since = self._flushed = time.monotonic()
        self._spinner = Spinner("dots", style="cyan")
        self._live = Live(
            console=screen.out,
            get_renderable=self._frame,
            transient=True,
            refresh_per_second=1 / FRAME,
        )

    def __enter__(self) -> Self:
        self._live.start()
        self._screen.out.show_cursor()  # A killed process could not bring it back.
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._flush(everything=True)
        finally:
            self._live.stop()

    def show(self, update: Update) -> None:
        if update.kind == "text":
            self._flush_thought(everything=True)
            self._prose.open += update.text
            self.answered = self.answered or bool(update.text.strip())
        elif update.kind == "reasoning":
            self._thought += update.text
        elif update.kind != "turn":
            self._end_reply(void=update.kind == "retry")
            super().show(update)
        if time.monotonic() - self._flushed > FRAME:
            self._flush(everything=False)

    def cancelling(self) -> None:
        self._stopping = True

    def _end_reply(self, *, void: bool) -> None:
        if void:
            self._prose.open = ""
        self._flush(everything=True)
        if void and self._printed:
            self._screen.tell(line(("The reply above broke off and is void.", "yellow")))
        self._printed = self.answered = False
        self._since = time.monotonic()

    def _flush(self, *, everything: bool) -> None:
        self._flush_thought(everything=everything)
        if lines := self._prose.render(self._prose.take(everything=everything)):
            self._screen.tell(Text("\n").join([*[Text()] * self._printed, *lines]))
            self._printed = True
        self._flushed = time.monotonic()

    def _flush_thought(self, *, everything: bool) -> None:
        done, _, self._thought = (self._thought + "\n" * everything).rpartition("\n")
        if done.strip():
            self._screen.out.print(line((done.strip("\n"), "dim italic")), soft_wrap=False)

    def _frame(self) -> RenderableType:
        room = max(1, self._screen.out.height - 4)
        names = dict.fromkeys(brief(action.tool) for action in list(self._running.values()))
        doing = (
            f"Running {', '.join(names)}" if names else "Writing" if self.answered else "Thinking"
        )
        status = f"{doing}, {time.monotonic() - self._since:.0f} s. Ctrl-C cancels."
        self._spinner.text = line((CANCELLING, "yellow") if self._stopping else (status, "dim"))
        return Group(*list(self._unfinished())[-room:], self._spinner)

    def _unfinished(self) -> Iterator[Text]:
        console, thought, text = self._screen.out, self._thought, self._prose.open
        if thought:
            yield from line((thought[-MAX_PREVIEW:], "dim italic")).wrap(console, console.width)
        if text and self._printed:
            yield Text()
        if len(text) > MAX_PREVIEW:
            yield from Text(visible(text[-MAX_PREVIEW:])).wrap(console, console.width)
        elif text:
            yield from self._prose.render(text)
