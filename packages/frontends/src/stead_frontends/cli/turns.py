"""Seeing one turn through: watching it, asking what it needs, and saying how it ended."""

import time
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, cast

import attrs
from rich.text import Text

from stead import InboxItem, Runtime, Session, Turn, Update
from stead_frontends.cli import items, outcomes, prompts
from stead_frontends.cli.faults import interruptible
from stead_frontends.cli.opening import is_held_here
from stead_frontends.cli.options import Exit
from stead_frontends.cli.prose import Prose
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import brief, count, line, visible
from stead_frontends.cli.views import LiveView, View

ENDED = ("completed", "failed", "cancelled")
POLL = 0.1


def exit_code(turn: Turn) -> Exit:
    """A turn that is still `running` when the command ends was left by Ctrl-C."""
    if turn.status == "completed":
        return Exit.DONE
    return Exit.FAILED if turn.status in (*ENDED, "running") else Exit.WAITING


def introduce(screen: Screen, session: Session) -> None:
    """Name the session before any work, so that it can be found after a kill."""
    info = session.info()
    folder = f" · working in {info.workspace}" if info.workspace else ""
    with suppress(OSError):  # Either folder may be gone.
        folder = "" if Path().samefile(info.workspace or ".") else folder
    project = f" · project {info.project}" if info.project else ""
    screen.note(f"Session {info.name} · {info.model}{project}{folder}")


@attrs.define
class Attendant:
    """Stays with one request until it ends, or waits for something that cannot be had here."""

    _screen: Screen
    _runtime: Runtime
    _session: Session
    _answered: bool = attrs.field(default=False, init=False)
    _interrupted: bool = attrs.field(default=False, init=False)
    _seen: InboxItem | None = attrs.field(default=None, init=False)
    _view: View | None = attrs.field(default=None, init=False)
    _warned: set[str] = attrs.field(factory=set, init=False)

    def attend(self, prompt: str | None = None, **request: Any) -> Turn:
        """Run a prompt, or with none resume, and print everything but the JSON result."""
        turn = self._see_through(prompt, request)
        if turn.status in ENDED:
            turn = self._offer_deferred(turn, everyones=prompt is None)
        return turn

    def _see_through(self, prompt: str | None, request: dict[str, Any]) -> Turn:
        turn = self._advance(prompt, request)
        goal = None if prompt is None else turn.id
        while turn.status not in ENDED and not self._interrupted:
            try:
                if not ((self._screen.interactive and self._consult(turn)) or self._outwait()):
                    break
            except KeyboardInterrupt:
                turn = self._cancel(turn)
                if self._view:
                    self._view.settle([turn])
                break
            turn = self._advance(None, {}, goal)
        self._conclude(turn, answered=self._answered)
        if turn.status not in ENDED:
            self._explain_wait(turn)
        return turn

    def _outwait(self) -> bool:
        """Stay while a tool of this process waits for a decision, since leaving would end it."""
        screen, inbox = self._screen, self._runtime.inbox
        held = [item for item in self._pending() if item.held_by]
        subagents = any(is_held_here(self._runtime, item) for item in held)
        if not (subagents or (self._view and self._view.holding)):
            return False
        if held:
            self._list(held)
            here = "Enter asks again, " * screen.interactive
            screen.note(f"Waiting for a decision from any terminal. {here}Ctrl-C cancels.")
        try:
            while held and all(inbox.get(each.id).status == "pending" for each in held):
                time.sleep(POLL)
                if screen.interactive and prompts.entered():
                    break
        except KeyboardInterrupt:
            screen.tell(Text())  # Past the terminal's own ^C.
            raise
        return True

    def _cancel(self, turn: Turn) -> Turn:
        held = any(item.held_by for item in turn.pending)
        turn = self._session.cancel(turn.id)
        # The tool that waited has yet to be stopped, and only then does the turn end.
        return self._session.resume_sync() if held and turn.status not in ENDED else turn

    def _offer_deferred(self, turn: Turn, *, everyones: bool) -> Turn:
        """Ask about what the turn went on without. Return the turn that the exit code is from."""
        waiting = self._pending() if everyones else [*turn.pending]
        if waiting and self._screen.interactive and not self._interrupted:
            try:
                for item in waiting:
                    self._decide(item)
            except KeyboardInterrupt:
                self._interrupted = True
            turn = self._run_approved(turn, waiting)
            asked = {item.action for item in waiting}
            waiting = [item for item in self._pending() if item.action in asked]
        if turn.status in ENDED:
            self._explain_deferred(waiting)
        return turn

    def _run_approved(self, turn: Turn, asked: list[InboxItem]) -> Turn:
        if all(self._runtime.inbox.get(item.id).status != "approved" for item in asked):
            return turn
        if self._interrupted:
            self._screen.tell(outcomes.carry_on(self._screen, turn.session, "To run the approved"))
            return turn
        later = self._see_through(None, {})
        return turn if later.status == "completed" else later

    def _advance(
        self, prompt: str | None, request: dict[str, Any], goal: str | None = None
    ) -> Turn:
        before = self._session.turns()
        unfinished = [turn.id for turn in before if turn.status not in ENDED]
        # Updates do not say whose they are, so the text of several turns would run together.
        streamed = len(unfinished) + (prompt is not None) <= 1
        view = self._view = (LiveView if self._screen.live else View)(self._screen, self._view)
        actions = [action for each in before for action in each.actions]
        if not view.holding and self._session._services.loops.holders(self._session.id):
            view.adopt(actions)
        view.catch_up(actions)
        turn = None
        try:
            updates = cast("Generator[Update]", self._session.stream_sync(prompt, **request))
            with interruptible(self._screen, view.cancelling), view, closing(updates):
                for update in updates:
                    turn = update.turn or turn
                    if streamed or update.kind != "text":
                        view.show(update)
                    if update.kind == "warning":
                        self._warned.add(update.text)
        except KeyboardInterrupt:
            self._interrupted = True
        after = {each.id: each for each in self._session.turns()}
        turn = after.get(goal or "") or turn or _stopped(before, after.values(), prompt, request)
        view.settle(after.values())
        self._answered = view.answered
        past = {each.id for each in before if each.status in ENDED}
        for other in after.values():
            if other.id != turn.id and other.id not in past and other.status in ENDED:
                asked = brief(outcomes.request(other), 48)
                self._screen.note(f"Another turn of this session: {asked}")
                self._conclude(other, answered=False, aside=prompt is not None)
        return turn

    def _pending(self) -> list[InboxItem]:
        return [item for turn in self._session.turns() for item in turn.pending]

    def _consult(self, turn: Turn) -> bool:
        """Ask about one item. What it lets run may settle or change the rest."""
        turns = self._session.turns()
        for blocked in turns:
            if item := next((each for each in blocked.pending if not each.deferred), None):
                # Another process may have run the actions that these are about.
                unheard = [text for text in blocked.warnings if text not in self._warned]
                self._screen.tell(*outcomes.warnings(unheard, self._screen.width()))
                self._warned.update(unheard)
                return self._decide(item)
        return not self._held(turn)

    def _decide(self, item: InboxItem) -> bool:
        self._seen = item
        workspace = self._session.info().workspace
        return prompts.decide(self._screen, self._runtime.inbox, item, workspace)

    def _held(self, turn: Turn) -> bool:
        """Whether a pause keeps the turn from starting."""
        session = self._session
        return session.info().paused and any(each.id == turn.id for each in session.queue.list())

    def _conclude(self, turn: Turn, *, answered: bool, aside: bool = False) -> None:
        screen = self._screen
        if turn.text and screen.live and turn.kind == "call":
            screen.tell(line(turn.text))  # It is data, which Markdown would alter.
        elif turn.text and screen.live and not answered and turn.kind != "deferred":
            screen.tell(*Prose(screen.out).render(turn.text))
        elif turn.text and not screen.live:
            if aside:
                screen.tell(line(turn.text))
            elif not screen.options.json:
                screen.write(visible(turn.text).removesuffix("\n") + "\n")
        if turn.text and "[memory:" in turn.text:
            from stead_frontends.cli.memory.aside import cited

            screen.tell(*cited(screen, self._runtime, self._session.owner, turn.text))
        if turn.error is not None and turn.status == "failed":
            message = turn.error.message.removeprefix("Error: ")
            screen.complain(turn.error.code, message, turn.error.next_step)
            if turn.error.code == "model_key_missing":
                screen.tell(*outcomes.where_keys_go(screen, self._runtime.profile))
        screen.tell(*outcomes.footer(screen, turn))
        if turn.kind == "deferred" and turn.status in ENDED:
            screen.note("That was a deferred action. The model is told with the next message.")

    def _explain_wait(self, turn: Turn) -> None:
        screen = self._screen
        if self._interrupted and turn.status == "needs_review":
            screen.tell(line("Cancelled, but an action was cut off midway and needs a review."))
        elif self._held(turn):
            screen.tell(*outcomes.paused(screen, turn.session))
        elif turn.status == "queued":
            screen.note("Your request is stored, and runs after the turn before it.")
        self._list(pending := self._pending())
        lead = "Then" if pending or self._held(turn) else "To carry on"
        screen.tell(outcomes.carry_on(screen, turn.session, lead))
        if any(item.tool.startswith("browser.") for item in pending):
            from stead_frontends.cli.browser import grant_ahead

            screen.tell(*grant_ahead(screen, pending))

    def _explain_deferred(self, waiting: list[InboxItem]) -> None:
        if waiting:
            said = f"Not done yet: {count(len(waiting), 'deferred action')}, awaiting approval."
            self._screen.tell(line((said, "bold yellow")))
            self._list(waiting)
            self._screen.tell(outcomes.carry_on(self._screen, self._session.name, "Then"))

    def _list(self, pending: list[InboxItem]) -> None:
        for item in pending:
            self._screen.tell(Text(), *items.listing(self._screen, item, seen=item == self._seen))


def _stopped(
    before: Iterable[Turn], after: Iterable[Turn], prompt: str | None, request: dict[str, Any]
) -> Turn:
    """Find the turn that Ctrl-C stopped, since its stream ended without naming it."""
    wanted = request.get("request_id")
    past = {turn.id for turn in before if prompt is not None or turn.status in ENDED}
    if wanted is None:
        mine = [turn for turn in after if turn.id not in past]
    else:
        mine = [turn for turn in after if turn.request_id == wanted]
    if not mine:
        raise KeyboardInterrupt  # It came before the request was stored.
    return next((turn for turn in mine if turn.status != "completed"), mine[-1])
