"""`backup`, `restore` and `export`."""

from collections.abc import Iterator
from datetime import UTC, datetime

from rich.filesize import decimal
from rich.text import Text

from stead import Config, InvalidInput, NotFound, Runtime, custody
from stead_frontends.cli import cautions
from stead_frontends.cli.opening import open_runtime, place_of, resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import count, line


def backup(screen: Screen, file: str | None, secrets: bool) -> Exit:
    """Write an archive."""
    path = resolved("." if file is None else file)
    with _open_existing(screen) as runtime:
        if path.is_dir():
            path /= f"stead-{runtime.profile}-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"
        made = runtime.backup(path, secrets=secrets)
        screen.result(made, _backed_up(made))
        screen.tell(*cautions.within_reach(runtime, path))
    return Exit.DONE


def restore(screen: Screen, file: str, replace: bool) -> Exit:
    """Make a profile from an archive."""
    options = screen.options
    if options.app:
        raise InvalidInput(
            "A restore opens no runtime, so it cannot use --app.",
            code="invalid_app",
            next_step="Name the program's home and profile with --home and --profile.",
        )
    home, _ = place_of(options)
    done = custody.restore(resolved(file), home=home, profile=options.profile, replace=replace)
    screen.result(done, _restored(done))
    return Exit.DONE


def export(screen: Screen, folder: str) -> Exit:
    """Write a folder of plain files."""
    path = resolved(folder)
    with _open_existing(screen) as runtime:
        made = runtime.export(path)
        screen.result(made, _exported(made))
        screen.tell(*cautions.within_reach(runtime, path))
    return Exit.FAILED if made.problems else Exit.DONE


def _open_existing(screen: Screen) -> Runtime:
    """A mistyped name must not give a successful backup of a new, empty profile."""
    options = screen.options
    if not options.app and not (folder := Config(*place_of(options)).path.parent).exists():
        message = f"There is no profile at {folder}, so nothing was saved."
        raise NotFound(message, code="home_not_found", next_step="Check --home and --profile.")
    return open_runtime(options)


def _backed_up(made: custody.Backup) -> Iterator[Text]:
    yield line(("Backed up and verified: ", "bold green"), f"{made.path} ({decimal(made.size)})")
    held = count(made.events, "event"), count(made.blobs, "blob"), count(made.files, "other file")
    yield line(f"It holds the profile {made.profile}: {held[0]}, {held[1]} and {held[2]}.")
    if made.left_out:
        yield line(f"Left out: {', '.join(made.left_out)}")
    if made.secrets:
        yield line(("It holds your secrets, unencrypted.", "yellow"))
    yield line(("Keep it out of the folders where the agent works.", "dim"))


def _restored(done: custody.Restored) -> Iterator[Text]:
    state = f"as of {done.time:%Y-%m-%d %H:%M} UTC, with {count(done.events, 'event')}"
    yield line(("Verified and restored: ", "bold green"), f"the profile {done.profile} {state}.")
    yield line(f"It is in {done.folder}")
    if done.replaced:
        yield line(f"The profile that was there is now in {done.replaced}")
    yield from (line((warning, "yellow")) for warning in done.warnings)


def _exported(made: custody.Export) -> Iterator[Text]:
    verdict = ("Exported, with damage: ", "bold red") if made.problems else None
    yield line(verdict or ("Exported: ", "bold green"), str(made.path))
    counts = {
        "session": made.sessions,
        "run": made.runs,
        "record": made.records,
        "event": made.events,
    }
    held = ", ".join(count(number, noun) for noun, number in counts.items())
    yield line(f"It holds {held} and {count(made.blobs, 'blob')}. Start with its README.md.")
    yield from (line((problem, "red")) for problem in made.problems)
