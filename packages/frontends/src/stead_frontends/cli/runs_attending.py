"""Seeing a run through: watching it, asking what it needs, and saying how it ended."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import attrs
from rich.text import Text

from stead import InboxItem, Runtime, SteadError
from stead.daemon import is_running
from stead.graphs import Run
from stead_frontends.cli import items, outcomes, prompts, runs_looks
from stead_frontends.cli.daemon import warn_if_no_daemon
from stead_frontends.cli.faults import interruptible
from stead_frontends.cli.opening import find_session, is_held_here
from stead_frontends.cli.options import Exit
from stead_frontends.cli.runs_looks import ENDED
from stead_frontends.cli.runs_progress import Progress
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import line, visible

POLL = 0.1


def exit_code(run: Run) -> Exit:
    """One that could still work was left by Ctrl-C. A pause and a timer are waits."""
    if run.status == "completed":
        return Exit.DONE
    return Exit.FAILED if run.status in (*ENDED, "running", "queued") else Exit.WAITING


def attend(screen: Screen, runtime: Runtime, run_id: str) -> Exit:
    """Drive a run, and print all about it, with its output as the command's result."""
    run = see_through(screen, runtime, run_id)
    if screen.options.json:
        screen.result(run)
    elif run.kind == "goal" and run.ended:
        from stead_frontends.cli.bundles import show_bundle

        show_bundle(screen, runtime.runs.bundle(run.id))
    elif run.output is not None and screen.live:
        screen.tell(*runs_looks.output(screen, run))
    elif isinstance(run.output, str):
        screen.write(visible(run.output).removesuffix("\n") + "\n")
    elif run.output is not None:
        screen.write(json.dumps(run.output, indent=2) + "\n")
    return exit_code(run)


def see_through(screen: Screen, runtime: Runtime, run_id: str, *, lines: Sequence[int] = ()) -> Run:
    """Drive a run until it ends, or waits for what cannot be had here. Print only activity.

    A batch gives the `lines` of its rows, and says for itself what failed and what to do next.
    """
    run = runtime.runs.get(run_id)
    screen.tell(runs_looks.heading(run))
    seen = set[str]()
    run = _Attendant(screen, runtime, Progress(screen, run, lines), seen).attend(run)
    screen.tell(*(runs_looks.standing if lines else runs_looks.ending)(screen, run, seen))
    if run.error and run.error.code == "model_key_missing":
        screen.tell(*outcomes.where_keys_go(screen, runtime.profile))
    if run.wakes:
        warn_if_no_daemon(screen, runtime)
    return run


@attrs.define
class _Attendant:
    _screen: Screen
    _runtime: Runtime
    _progress: Progress
    _seen: set[str]
    _put_off: set[tuple[str, int]] = attrs.Factory(set)

    def attend(self, run: Run) -> Run:
        try:
            while run.status not in ENDED:
                run = self._advance(run)
                if run.status in ENDED or not self._can_go_on(run):
                    break
        except KeyboardInterrupt:
            if (run := self._runtime.runs.get(run.id)).status not in ENDED:
                how = "paused" if run.status == "paused" else "not cancelled"
                self._screen.tell(line((f"Left. The run is {how}, and keeps its place.", "yellow")))
        return run

    def _advance(self, run: Run) -> Run:
        progress = self._progress
        with interruptible(self._screen, partial(self._stop, run)), progress.showing():
            return self._runtime.runs.resume_sync(run.id, on_node=progress.hear)

    def _stop(self, run: Run) -> None:
        """A daemon would carry the run on. It comes first, as a second Ctrl-C ends it all."""
        with suppress(SteadError):  # It may have just ended.
            if is_running(self._runtime):
                self._runtime.runs.pause(run.id)
        self._progress.stopping()

    def _can_go_on(self, run: Run) -> bool:
        asking = self._screen.interactive and run.status != "paused"
        return (asking and self._consult(run)) or self._outwait(run)

    def _consult(self, run: Run) -> bool:
        """Ask until one item is decided. What it lets run may settle or change the rest."""
        screen, inbox = self._screen, self._runtime.inbox
        for item in run.pending:
            if inbox.get(item.id).status != "pending":
                return True
            if (item.id, item.revision) not in self._put_off:
                self._seen.add(item.id)
                self._warn_about(item)
                if prompts.decide(screen, inbox, item, run.workspace):
                    return True
                self._put_off.add((item.id, item.revision))
        return False

    def _warn_about(self, item: InboxItem) -> None:
        """What it would run may be what its turn's warnings are about."""
        screen = self._screen
        with suppress(SteadError):
            for turn in find_session(screen, self._runtime, item.session).turns():
                if any(each.id == item.id for each in turn.pending):
                    screen.tell(*outcomes.warnings(turn.warnings, screen.width()))

    def _outwait(self, run: Run) -> bool:
        """Stay while a tool of this process waits for a decision, since leaving would end it."""
        screen, runs = self._screen, self._runtime.runs
        here = partial(is_held_here, self._runtime)
        if not (held := [each for each in run.pending if here(each)]):
            return False
        for item in held:
            screen.tell(Text(), *items.listing(screen, item, seen=item.id in self._seen))
            self._seen.add(item.id)
        again = "Enter asks again, " * screen.interactive
        screen.note(f"Waiting for a decision from any terminal. {again}Ctrl-C ends the script.")
        while all(map(here, held)) and run.id not in runs._due():
            time.sleep(POLL)
            if screen.interactive and prompts.entered():
                self._put_off.clear()
                break
        return True
