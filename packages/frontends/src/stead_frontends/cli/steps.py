"""`script`."""

import time
from collections.abc import Iterator

import attrs
from rich.text import Text

from stead import Config, InboxItem, InvalidInput, Plugin, Runtime, SteadError
from stead.code import Fault, ScriptFile, ScriptRun, StepResult
from stead.code.steps.references import as_text
from stead_frontends.cli import cards, items, outcomes, prompts
from stead_frontends.cli.faults import describe, interruptible
from stead_frontends.cli.opening import extensions, open_runtime, place_of, resolved
from stead_frontends.cli.options import Exit, Setup
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.tasks import _check_workspace
from stead_frontends.cli.text import count, line, visible
from stead_frontends.cli.turns import ENDED, POLL

SHOWN_LINES = 12


def run(
    screen: Screen, file: str, setup: Setup, request_id: str | None, check: bool, retry: bool
) -> Exit:
    """Check a file, and unless that is all, run it."""
    given = setup.name
    if retry and given is None and request_id is None:
        message, next_step = "--retry needs a run to carry on.", "Add its --request-id."
        raise InvalidInput(message, code="usage", next_step=next_step)
    with _open(screen, setup.workspace) as runtime:
        script = ScriptFile(runtime, resolved(file), session=given, request_id=request_id)
        for info in runtime.sessions(name=script.session) if setup.workspace else ():
            _check_workspace(screen, info, str(setup.workspace))
        if (faults := script.check_sync()) or check:
            return _report_check(screen, file, faults)
        screen.note(f"Session {script.session} · request {script.request_id} · no model")
        words = ["script", f"--request-id={script.request_id}"]
        words += [f"--session={given}"] if given else []
        try:
            ended = _Watcher(screen, runtime, script).see_through(retry=retry)
        except KeyboardInterrupt:
            next_step = f"To carry on: {screen.command(*words, '--retry', name=file)}"
            raise SteadError("Interrupted.", code="interrupted", next_step=next_step) from None
        _conclude(screen, ended, words, file)
    if ended.status == "completed":
        return Exit.DONE
    return Exit.FAILED if ended.status in ENDED else Exit.WAITING


def _open(screen: Screen, workspace: str | None) -> Runtime:
    """Open the assistant's runtime, but for idle reflection, which would call a model."""
    options, more = screen.options, list[Plugin]()
    if options.app is None:
        settings = Config(*place_of(options)).list()
        if settings["memory"]:
            from stead_memory import Memory

            more.append(Memory(reflection=False))
        more += extensions(settings)
        workspace = "." if workspace is None else workspace
    return open_runtime(options, workspace=workspace, more=more)


@attrs.define
class _Watcher:
    """Shows each step once, and asks what can be asked here."""

    _screen: Screen
    _runtime: Runtime
    _script: ScriptFile
    _told: dict[int, StepResult] = attrs.Factory(dict)

    def see_through(self, *, retry: bool) -> ScriptRun:
        ended = self._advance(retry=retry)
        while ended.pending and self._settle(ended.pending[0]):
            ended = self._advance(retry=False)
        steps = tuple(self._told.get(each.number, each) for each in ended.steps)
        return ended.model_copy(update={"steps": steps})

    def _advance(self, *, retry: bool) -> ScriptRun:
        with interruptible(self._screen, lambda: self._screen.note("Cancelling…")):
            return self._script.run_sync(retry=retry, on_step=self._tell)

    def _tell(self, step: StepResult) -> None:
        if before := self._told.get(step.number):
            if before.status in ENDED:
                return
            step = step.model_copy(update={"earlier": False})
        self._told[step.number] = step
        self._screen.tell(*_show(self._screen, step))

    def _settle(self, item: InboxItem) -> bool:
        """Return whether there is reason to go on."""
        screen, inbox = self._screen, self._runtime.inbox
        workspace = self._runtime.sessions(name=item.session)[0].workspace
        if screen.interactive and prompts.decide(screen, inbox, item, workspace):
            return True
        screen.tell(Text(), *items.listing(screen, item, seen=screen.interactive))
        if item.held_by is None:  # Otherwise leaving would end the script that waits.
            return False
        screen.note("Waiting for the decision, from any terminal. Ctrl-C cancels.")
        while inbox.get(item.id).status == "pending":
            time.sleep(POLL)
        return True


def _report_check(screen: Screen, file: str, faults: list[Fault]) -> Exit:
    if not faults:
        screen.result({"ok": True, "faults": []}, [line(f"{file} has no faults.")])
        return Exit.DONE
    message = f"{file} has {count(len(faults), 'fault')}."
    error = InvalidInput(message, code="invalid_script_file", next_step="No step was run.")
    screen.result({"ok": False, "faults": faults, "error": describe(error)})
    if not screen.options.json:
        for each in faults:
            screen.err.print(line((f"{file}:{each.line}: ", "bold"), each.message))
        screen.complain(**describe(error))
    return Exit.USAGE


def _show(screen: Screen, step: StepResult) -> Iterator[Text]:
    what = step.tool if step.kind in ("tool", "script") else step.kind
    title = f"{step.number}. {step.id} ({what})" if step.id else f"{step.number}. {what}"
    note = f" · line {step.line}" + " · earlier, not repeated" * step.earlier
    yield line((title, "bold"), " ", cards.status(step.status), (note, "dim"))
    if step.error or not (step.earlier or step.output is None):
        rows = (step.error or as_text(step.output)).split("\n")
        cut = not step.error and (len(rows) > SHOWN_LINES or max(map(len, rows)) > 1000)
        shown = [row[:1000] for row in rows[:SHOWN_LINES]] if cut else rows[-200:]
        yield from cards.prose("\n".join(shown), screen.width())
        if cut:
            yield line(("  … --json gives all of it.", "dim"))
    yield from outcomes.warnings(step.warnings, screen.width())


def _conclude(screen: Screen, ended: ScriptRun, words: list[str], file: str) -> None:
    done = sum(each.status == "completed" for each in ended.steps)
    unrun = sum(each.status == "not_run" for each in ended.steps)
    tally = f" · {done} of {count(len(ended.steps), 'step')} done" + f" · {unrun} not run" * (
        unrun > 0
    )
    screen.tell(line(cards.status(ended.status), (tally, "dim")))
    if ended.status not in ENDED:
        screen.tell(line("Then: ", (screen.command(*words, name=file), "cyan")))
    elif ended.status != "completed":
        again = screen.command(*words, "--retry", name=file)
        screen.tell(line("To try that step again: ", (again, "cyan")))
    elif not (screen.live or screen.options.json) and (last := ended.steps[-1].output) is not None:
        screen.write(visible(as_text(last)).removesuffix("\n") + "\n")
    screen.result(ended)
