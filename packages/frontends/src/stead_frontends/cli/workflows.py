"""`workflows`."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from stead import Config, InvalidInput, Runtime
from stead_frontends.cli import cards, runs
from stead_frontends.cli.budgets import read_budget
from stead_frontends.cli.daemon import warn_if_no_daemon
from stead_frontends.cli.faults import describe
from stead_frontends.cli.opening import open_assistant, open_runtime, place_of, resolved
from stead_frontends.cli.options import Exit, Setup
from stead_frontends.cli.runs_looks import command
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, count, exact, line
from stead_frontends.cli.workflows_input import read_input
from stead_studio.workflows import InvalidWorkflow, Workflow, Workflows

SHOWN_RUNS = 10


@contextmanager
def opened(
    screen: Screen, *, tools: bool = True, workspace: str | None = None
) -> Iterator[tuple[Runtime, Workflows]]:
    """Open the assistant's runtime, or without `tools` a quicker one, or that of `--app`."""
    options, app = screen.options, screen.options.app
    if app is None and not Config(*place_of(options)).get("workflows"):
        next_step = f"Run: {screen.command('config', 'set', 'workflows', 'true')}"
        raise InvalidInput("Workflows are turned off.", code="usage", next_step=next_step)
    if tools:
        runtime = open_assistant(screen, workspace=None if app else workspace)
    else:
        runtime = open_runtime(options, more=[Workflows()])
    with runtime:
        plugins = (plugin for _, plugin in runtime._services.plugins._open)
        if (found := next((e for e in plugins if isinstance(e, Workflows)), None)) is None:
            next_step = "Add Workflows() to its plugins, or leave --app out."
            raise InvalidInput(f"{app} has no workflows.", code="invalid_app", next_step=next_step)
        yield runtime, found


def show_all(screen: Screen, removed: bool, owner: str | None) -> Exit:
    """List them."""
    with opened(screen, tools=False) as (_, workflows):
        found = workflows.list(removed=removed, owner=owner)
    rows = [
        [
            (each.name, "cyan"),
            (f"revision {each.revision}", "dim"),
            (brief(each.document.get("description", "")), ""),
        ]
        for each in found
    ]
    hint = command(screen, "There are no workflows. Save one with", "workflows", "save", "FILE")
    empty = line("No workflow is removed.") if removed else hint
    screen.result([*map(_summary, found)], columns(rows, screen.width()) or [empty])
    return Exit.DONE


def check(screen: Screen, file: str, workspace: str | None) -> Exit:
    """Check a file."""
    with opened(screen, workspace=workspace or ".") as (_, workflows):
        try:
            workflows.check_sync(resolved(file), workspace=workspace)
        except InvalidWorkflow as error:
            return _report(screen, file, error)
    screen.result({"ok": True, "faults": []}, [line(f"{file} has no faults.")])
    return Exit.DONE


def save(screen: Screen, file: str, revision: int | None, workspace: str | None) -> Exit:
    """Save a file."""
    with opened(screen, workspace=workspace or ".") as (runtime, workflows):
        before = workflows.list()
        try:
            saved = workflows.save_sync(resolved(file), revision=revision, workspace=workspace)
        except InvalidWorkflow as error:
            return _report(screen, file, error)
        done = line(f"{'Kept' if saved in before else 'Saved'} {saved.name}", _about(saved))
        note = line(("This is a copy: after you edit the file, save it again.", "dim"))
        words = ["workflows", "run", saved.name]
        words += [f"{key}=..." for key in _required(saved)]
        screen.result(saved, [done, note, command(screen, "To run it", *words)])
        _warn_of_triggers(screen, runtime, workflows, saved)
    return Exit.DONE


def run(
    screen: Screen,
    which: str,
    pairs: list[str],
    given: str | None,
    request_id: str | None,
    setup: Setup,
    limits: list[str] | None,
    detach: bool,
) -> Exit:
    """Run a saved workflow, or a file. No name has a dot or a slash."""
    is_file, folder = re.search(r"[./\\]", which) is not None, setup.workspace
    budget = read_budget(limits)
    with opened(screen, workspace=folder or ("." if is_file else None)) as (runtime, workflows):
        try:
            found = (
                workflows.check_sync(resolved(which), workspace=folder)
                if is_file
                else workflows.get(which)
            )
            fields = read_input(given, pairs, found.document.get("input"))
            started = workflows.start(
                found,
                fields,
                request_id=request_id,
                model=setup.model,
                workspace=folder,
                budget=budget,
                data_class=setup.data_class,
            )
        except InvalidWorkflow as error:
            return _report(screen, which, error)
        if not detach:
            return runs.attend(screen, runtime, started.id)
        follow = command(screen, "To follow it", "runs", "show", started.id)
        screen.result(started, [line(f"{started.id} is {started.status}."), follow])
        warn_if_no_daemon(screen, runtime)
    return Exit.DONE


def show(screen: Screen, name: str, revision: int | None, owner: str | None) -> Exit:
    """Print one. In a pipe that is its text alone, which can be saved again."""
    with opened(screen, tools=False) as (_, workflows):
        found = workflows.get(name, revision=revision, owner=owner)
    if screen.live or screen.options.json:
        heading = line((found.name, "bold"), _about(found))
        screen.result(found, [heading, line(""), exact(found.text.expandtabs().rstrip("\n"))])
    else:
        screen.write(found.text)
    return Exit.DONE


def history(screen: Screen, name: str, owner: str | None) -> Exit:
    """List its revisions and its latest runs."""
    with opened(screen, tools=False) as (runtime, workflows):
        found = workflows.history(name, owner=owner)
        infos = runtime.runs.list(kind="workflow", source=name, owner=owner, limit=1000)
    rows = []
    for before, each in zip([None, *found], found, strict=False):
        did = "removed" if each.removed else "restored" if before and before.removed else "saved"
        when = cards.moment(each.time) if each.time else ""
        rows.append([(str(each.revision), "cyan"), (did, ""), (when, "dim")])
    lines = columns([[(head, "bold") for head in ("REVISION", "WAS", "WHEN")], *rows])
    if own := [each for each in infos if each.owner == owner][:SHOWN_RUNS]:
        lines += [line(""), *runs.table(screen, own)]
    screen.result([*map(_summary, found)], lines)
    return Exit.DONE


def remove(screen: Screen, name: str, revision: int | None, owner: str | None) -> Exit:
    """Remove one."""
    with opened(screen, tools=False) as (_, workflows):
        read = workflows.get(name, owner=owner).revision if revision is None else revision
        removed = workflows.remove(name, revision=read, owner=owner)
    whose = ("--owner", owner) if owner else ()
    back = command(screen, "To bring it back", "workflows", "restore", name, *whose)
    screen.result(removed, [line(f"Removed {name}. Its history stays, and its runs go on."), back])
    return Exit.DONE


def restore(screen: Screen, name: str, owner: str | None) -> Exit:
    """Bring one back."""
    with opened(screen, tools=False) as (runtime, workflows):
        last = workflows.history(name, owner=owner)[-1]
        restored = workflows.restore(name, revision=last.revision, owner=owner)
        screen.result(restored, [line(f"Restored {name}", _about(restored))])
        _warn_of_triggers(screen, runtime, workflows, restored)
    return Exit.DONE


def schema(screen: Screen) -> Exit:
    """Print the schema."""
    screen.write(json.dumps(Workflows.schema(), indent=2) + "\n")
    return Exit.DONE


def _warn_of_triggers(
    screen: Screen, runtime: Runtime, workflows: Workflows, workflow: Workflow
) -> None:
    from stead_frontends.cli.triggers import warn_after_save  # It imports this module.

    warn_after_save(screen, runtime, workflows, workflow.name, workflow.owner)


def _report(screen: Screen, file: str, error: InvalidWorkflow) -> Exit:
    said = describe(error) | {"message": f"{file} has {count(len(error.faults), 'fault')}."}
    screen.result({"ok": False, "faults": error.faults, "error": said})
    if not screen.options.json:
        for each in error.faults:
            screen.err.print(line((f"{file}:{each.line}: ", "bold"), each.message))
        screen.complain(**said)
    return Exit.USAGE


def _about(workflow: Workflow) -> tuple[str, str]:
    place = f"works in {workflow.workspace}" if workflow.workspace else "has no workspace"
    return f" · revision {workflow.revision} · {place}", "dim"


def _required(workflow: Workflow) -> list[str]:
    wanted = workflow.document.get("input") or {}
    return [*wanted.get("required", ())]


def _summary(workflow: Workflow) -> dict[str, object]:
    about = workflow.model_dump(mode="json", exclude={"text", "document"})
    return about | {"description": workflow.document.get("description", "")}
