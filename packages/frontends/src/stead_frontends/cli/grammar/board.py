"""`board`."""

from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_group, perform
from stead_frontends.cli.options import DataClass, Exit

Id = Annotated[str, Argument(metavar="TASK", help="The task's id, such as T12.")]
Owner = Annotated[str | None, Option(metavar="NAME", help="The end user whose board it is.")]
By = Annotated[str | None, Option(metavar="NAME", help="Who acts, if not the OS user.")]
Token = Annotated[int | None, Option(metavar="N", help="The token that your claim gave.")]
Label = Annotated[
    DataClass | None, Option(metavar="CLASS", help="It is public, internal or private.")
]
Description = Annotated[str | None, Option(metavar="TEXT", help="The details; - is stdin.")]
After = Annotated[
    list[str] | None, Option(metavar="TASK", help="A task to be done first. May be repeated.")
]
Requires = Annotated[
    list[str] | None, Option(metavar="NAME", help="An artifact that done needs. May be repeated.")
]


def _board_list(
    context: Context,
    status: Annotated[
        Literal["ready", "blocked", "claimed", "done", "trashed"] | None,
        Option("--status", metavar="STATUS", help="Only ready, blocked, claimed, done or trashed."),
    ] = None,
    owner: Owner = None,
) -> Exit:
    """List the tasks."""
    return perform(context, "board.show_all", status, owner)


def _board_show(context: Context, task: Id, owner: Owner = None) -> Exit:
    """Show a task with its claims, artifacts and comments."""
    return perform(context, "board.show", task, owner)


def _board_history(context: Context, task: Id, owner: Owner = None) -> Exit:
    """List a task's revisions."""
    return perform(context, "board.history", task, owner)


def _board_add(
    context: Context,
    title: Annotated[str, Argument(metavar="TITLE", help="One line.")],
    description: Description = None,
    after: After = None,
    requires: Requires = None,
    data_class: Label = None,
    by: By = None,
    owner: Owner = None,
) -> Exit:
    """Add a task."""
    fields = {"description": description, "after": after, "requires": requires}
    return perform(context, "board.add", title, fields | {"data_class": data_class}, by, owner)


def _board_edit(
    context: Context,
    task: Id,
    title: Annotated[str | None, Option(metavar="TEXT", help="One line.")] = None,
    description: Description = None,
    after: After = None,
    requires: Requires = None,
    data_class: Label = None,
    by: By = None,
    owner: Owner = None,
) -> Exit:
    """Replace the fields that are given. --after "" and --requires "" empty those lists."""
    fields = {"title": title, "description": description, "after": after, "requires": requires}
    return perform(context, "board.edit", task, fields | {"data_class": data_class}, by, owner)


def _board_comment(
    context: Context,
    task: Id,
    text: Annotated[str, Argument(metavar="TEXT", help="The comment; - is stdin.")],
    data_class: Label = None,
    by: By = None,
    owner: Owner = None,
) -> Exit:
    """Comment on a task."""
    return perform(context, "board.comment", task, text, data_class, by, owner)


def _board_attach(
    context: Context,
    task: Id,
    file: Annotated[str, Argument(metavar="FILE", help="The file to keep a copy of.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Its name, if not the file's.")
    ] = None,
    token: Token = None,
    data_class: Label = None,
    by: By = None,
    owner: Owner = None,
) -> Exit:
    """Attach an artifact to a task."""
    more = {"name": name, "token": token, "data_class": data_class}
    return perform(context, "board.attach", task, file, more, by, owner)


def _board_save(
    context: Context,
    task: Id,
    artifact: Annotated[str, Argument(metavar="ARTIFACT", help="Its name or its hash.")],
    file: Annotated[str, Argument(metavar="FILE", help="A new file.")],
    owner: Owner = None,
) -> Exit:
    """Check an artifact against its hash, and write it to a file."""
    return perform(context, "board.save", task, artifact, file, owner)


def _board_claim(
    context: Context,
    task: Annotated[
        str | None, Argument(metavar="[TASK]", help="By default, the next that is ready.")
    ] = None,
    seconds: Annotated[
        float, Option(metavar="N", help="How long it lasts with no heartbeat.")
    ] = 300,
    by: By = None,
    owner: Owner = None,
) -> Exit:
    """Take a task, and get the token to work on it with."""
    return perform(context, "board.claim", task, seconds, by, owner)


def _board_heartbeat(
    context: Context,
    task: Id,
    token: Annotated[int, Option(metavar="N", help="The token that your claim gave.")],
    seconds: Annotated[
        float | None, Option(metavar="N", help="How long from now, if not as before.")
    ] = None,
    owner: Owner = None,
) -> Exit:
    """Renew a claim."""
    return perform(context, "board.heartbeat", task, token, seconds, owner)


def _board_release(
    context: Context,
    task: Id,
    token: Token = None,
    force: Annotated[bool, Option("--force", help="Take it from whoever holds it.")] = False,
    by: By = None,
    owner: Owner = None,
) -> Exit:
    """End a claim, with the task unfinished."""
    return perform(context, "board.release", task, token, force, by, owner)


def _board_done(
    context: Context, task: Id, token: Token = None, by: By = None, owner: Owner = None
) -> Exit:
    """Finish a task. It needs its dependencies and artifacts."""
    return perform(context, "board.done", task, token, by, owner)


def _board_reopen(context: Context, task: Id, by: By = None, owner: Owner = None) -> Exit:
    """Take back that a task is done."""
    return perform(context, "board.reopen", task, by, owner)


def _board_remove(context: Context, task: Id, owner: Owner = None) -> Exit:
    """Put a task in the trash."""
    return perform(context, "board.remove", task, owner)


def _board_restore(context: Context, task: Id, owner: Owner = None) -> Exit:
    """Bring a task back from the trash."""
    return perform(context, "board.restore", task, owner)


def _board_erase(context: Context, task: Id, owner: Owner = None) -> Exit:
    """Erase a task for good, with its comments and artifacts. It asks first."""
    return perform(context, "board.erase", task, owner)


def register(app: Typer) -> None:
    """Add the commands."""
    add_group(
        app,
        "board",
        "Share tasks between people, scripts and agents.",
        *(_board_list, _board_show, _board_history, _board_add, _board_edit),
        *(_board_comment, _board_attach, _board_save),
        *(_board_claim, _board_heartbeat, _board_release, _board_done, _board_reopen),
        *(_board_remove, _board_restore, _board_erase),
    )
