"""`goal` and `goals`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from rich.text import Text

from stead import Conflict, NotFound, Runtime, SteadError
from stead.goals import Goal
from stead.goals.compiling import outline
from stead.goals.spec import as_document
from stead_frontends.cli import cards, items, outcomes, prompts
from stead_frontends.cli.budgets import read_budget
from stead_frontends.cli.bundles import show_bundle
from stead_frontends.cli.opening import open_assistant, open_runtime, resolved
from stead_frontends.cli.options import Exit, Setup
from stead_frontends.cli.runs_attending import exit_code, see_through
from stead_frontends.cli.runs_looks import ENDED, command, show_run
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, line

Limits = list[str] | None


def start(
    screen: Screen,
    words: str,
    spec: str | None,
    budget: Limits,
    setup: Setup,
    request_id: str | None,
) -> Exit:
    """Draft a plan, and see the goal as far as it goes."""
    limits, folder = read_budget(budget), setup.workspace or (None if screen.options.app else ".")
    with open_assistant(screen, workspace=folder) as runtime, _drafting(screen, bool(words)):
        goal = runtime.goals.start_sync(
            words,
            spec=_file(spec),
            budget=limits,
            model=setup.model,
            data_class=setup.data_class,
            request_id=request_id,
        )
        return _attend(screen, runtime, goal)


def amend(
    screen: Screen, name: str, words: str, spec: str | None, budget: Limits, request_id: str | None
) -> Exit:
    """Change the plan, and ask for its approval."""
    more = {"spec": _file(spec), "budget": read_budget(budget), "request_id": request_id}
    with _finding(screen, open_assistant(screen), name) as runtime, _drafting(screen, not spec):
        return _attend(screen, runtime, runtime.goals.amend_sync(name, words, **more))


def resume(screen: Screen, name: str, budget: Limits) -> Exit:
    """Carry a goal on."""
    limits = read_budget(budget)
    with _finding(screen, open_assistant(screen), name) as runtime, _drafting(screen, False):
        return _attend(screen, runtime, runtime.goals.resume_sync(name, budget=limits, work=False))


def show_all(screen: Screen, limit: int) -> Exit:
    """List the goals."""
    with open_runtime(screen.options) as runtime:
        goals = runtime.goals.list(limit=limit)
    rows = [[(e.id, "cyan"), cards.status(e.status), (brief(_title(e), 200), "")] for e in goals]
    heads = [(head, "bold") for head in ("GOAL", "STATUS", "OBJECTIVE")]
    width = screen.out.width if screen.live else None
    screen.result(goals, columns([heads, *rows], width) if rows else ())
    if not goals and not screen.options.json:
        screen.note(f"There are no goals yet. {screen.command('goal', 'WORDS')} starts one.")
    return Exit.DONE


def show(screen: Screen, name: str, only_spec: bool) -> Exit:
    """Show one, or its spec as a file."""
    with _finding(screen, open_runtime(screen.options), name) as runtime:
        goal = runtime.goals.get(name)
    if not only_spec:
        screen.result(goal, _describe(screen, goal))
    elif goal.spec is None:
        next_step = f"`{screen.command('goals', 'show', goal.id)}` says why."
        raise Conflict(f"Goal {goal.id} has no spec yet.", code="no_plan", next_step=next_step)
    elif screen.options.json:
        screen.result(as_document(goal.spec))
    else:
        screen.write(yaml.safe_dump(as_document(goal.spec), sort_keys=False, allow_unicode=True))
    return Exit.DONE


def pause(screen: Screen, name: str) -> Exit:
    """Let what is in flight end, and begin nothing else."""
    with _finding(screen, open_runtime(screen.options), name) as runtime:
        goal = runtime.goals.pause(name)
    flying = " What is in flight ends first." * (goal.status == "running")
    again = command(screen, "To carry on", "goals", "resume", goal.id)
    screen.result(goal, [line(f"Paused {goal.id}.{flying}"), again])
    return Exit.DONE


def cancel(screen: Screen, name: str) -> Exit:
    """Stop a goal. It waits for a person if an action was cut off."""
    with _finding(screen, open_assistant(screen), name) as runtime:
        was, goal = runtime.goals.get(name), runtime.goals.cancel_sync(name)
    if goal.status not in ENDED:
        said = "It is being cancelled, but an action was cut off midway and needs a review."
    elif goal.status == was.status or goal.status != "cancelled":
        said = f"It had already ended as {goal.status}, so nothing was changed."
    else:
        said = "Cancelled. What it had done stays done."
    screen.result(goal, [_heading(goal), line(said), *_pending(screen, goal)])
    return Exit.DONE if goal.status in ENDED else Exit.WAITING


def _attend(screen: Screen, runtime: Runtime, goal: Goal) -> Exit:
    while goal.run is None and goal.pending and screen.interactive:
        if not prompts.decide(screen, runtime.inbox, goal.pending[0]):
            break
        goal = runtime.goals.resume_sync(goal.id, work=False)
    if goal.run is None:
        screen.tell(_heading(goal), *_unplanned(screen, goal))
        if goal.error and goal.error.code == "model_key_missing":
            screen.tell(*outcomes.where_keys_go(screen, runtime.profile))
        screen.result(goal)
        return Exit.WAITING if goal.pending else Exit.FAILED
    run = see_through(screen, runtime, goal.run.id)
    goal = runtime.goals.get(goal.id)
    if run.status in ENDED and any(e.kind == "agent" and e.attempts for e in run.nodes):
        screen.tell(Text())
        show_bundle(screen, runtime.runs.bundle(run.id))
    screen.tell(*_ways_to_change(screen, goal))
    screen.result(goal)
    return exit_code(run)


def _describe(screen: Screen, goal: Goal) -> Iterator[Text]:
    yield _heading(goal)
    if goal.spec and not any(each.tool == "gate.plan" for each in goal.pending):
        yield from cards.outline(outline(goal.spec), screen.width())
    if goal.run is None:
        yield from _unplanned(screen, goal)
        return
    if goal.status == "drafting":
        yield command(
            screen, "An amendment is being drafted. If that died", "goals", "resume", goal.id
        )
    yield from (Text(), *show_run(screen, goal.run), *_ways_to_change(screen, goal))


def _unplanned(screen: Screen, goal: Goal) -> Iterator[Text]:
    yield from _pending(screen, goal)
    yield line(cards.status(goal.status), (f" · {cards.usage(goal.usage)}", "dim"))
    if error := goal.error:
        yield from cards.prose(f"{error.message} [{error.code}]\n{error.next_step}", screen.width())
    if error and error.code == "draft_invalid":
        again = screen.command("goal", "--model", "PROVIDER:NAME")
        words = shlex.quote(goal.request) if len(goal.request) <= 200 else "WORDS"
        yield line("With another model: ", (f"{again} {words}", "cyan"))
        yield command(screen, "With your own spec", "goals", "amend", goal.id, "--spec", "FILE")
    elif goal.status != "cancelled":
        more = ["--budget", "LIMIT=N"] * bool(error and error.code == "budget_exhausted")
        yield command(screen, "To carry on", "goals", "resume", goal.id, *more)


def _pending(screen: Screen, goal: Goal) -> Iterator[Text]:
    for item in goal.pending:
        yield from items.listing(screen, item)


def _ways_to_change(screen: Screen, goal: Goal) -> Iterator[Text]:
    gates = [each for each in (goal.run.nodes if goal.run else ()) if each.kind == "approval"]
    if any(
        each.status == "failed" and each.error.code == "rejected" for each in gates if each.error
    ):
        lead = "To have it redrafted (without WORDS, from the reason that you gave)"
        yield command(screen, lead, "goals", "amend", goal.id, "WORDS")
    elif goal.status in ("failed", "paused") or any(e.tool == "gate.plan" for e in goal.pending):
        yield command(screen, "To change the plan", "goals", "amend", goal.id, "WORDS")


def _heading(goal: Goal) -> Text:
    about = f" · revision {goal.revision} · {brief(_title(goal), 200)}"
    return line((f"Goal {goal.id}", "bold"), about)


def _title(goal: Goal) -> str:
    return goal.spec.objective if goal.spec else goal.request


def _file(spec: str | None) -> Path | None:
    return None if spec is None else resolved(spec)


@contextmanager
def _drafting(screen: Screen, announced: bool) -> Iterator[None]:
    if announced:
        screen.note("Drafting a plan…")
    try:
        yield
    except KeyboardInterrupt:
        next_step = f"`{screen.command('goals')}` lists what can be resumed."
        raise SteadError("Interrupted.", code="interrupted", next_step=next_step) from None


@contextmanager
def _finding(screen: Screen, runtime: Runtime, name: str) -> Iterator[Runtime]:
    with runtime:
        try:
            runtime.goals.get(name)
        except NotFound as error:
            next_step = f"`{screen.command('goals')}` lists them."
            raise NotFound(error.message, code=error.code, next_step=next_step) from None
        yield runtime
