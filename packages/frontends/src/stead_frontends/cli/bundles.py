"""`bundle`, and `verify` of an exported one."""

from collections.abc import Iterator, Sequence

from rich.filesize import decimal
from rich.text import Text

from stead import NotFound, Receipt, Runtime, delivery
from stead.delivery import Artifact, Bundle, BundleCheck, CheckResult, Exported, wording
from stead_frontends.cli import cards, cautions
from stead_frontends.cli.opening import find_session, open_runtime, resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, count, line

SHOWN = 10
_CANNOT_PROVE = (
    "Whoever rebuilds a whole archive can make it agree with itself. To rule that out, compare "
    "the digest with one that the sender gave you by another way."
)


def bundle(screen: Screen, name: str, out: str | None, private: bool) -> Exit:
    """Show a bundle, and export it if that is asked for."""
    with open_runtime(screen.options) as runtime:
        made = find_bundle(screen, runtime, name)
        if out is None:
            screen.result(made, [*describe(screen, made), *_further(screen, made)])
            return Exit.DONE
        exported = made.export(path := resolved(out), private=private)
        value = exported.model_dump(mode="json") | {"bundle": made}
        screen.result(value, [*describe(screen, made), *_exported(exported)])
        screen.tell(*cautions.within_reach(runtime, path))
    return Exit.DONE


def verify(screen: Screen, file: str, receipts: Sequence[Receipt]) -> Exit:
    """Check an archive. It opens no home."""
    check = delivery.verify(resolved(file), receipts=receipts)
    screen.result(check, verdict(check))
    return Exit.DONE if check.intact else Exit.FAILED


def find_bundle(screen: Screen, runtime: Runtime, name: str) -> Bundle:
    """Sum up the session of that name, or else the run."""
    if runtime.sessions(name=name):
        return find_session(screen, runtime, name).bundle()
    try:
        return runtime.runs.bundle(name)
    except NotFound as error:
        if error.code != "run_not_found":
            raise
        raise NotFound(
            f"There is no session or run {name!r} in the profile {runtime.profile}.",
            code="run_not_found" if name.startswith("run_") else "session_not_found",
            next_step=f"`{screen.command('sessions')}` and `{screen.command('runs')}` list them.",
        ) from error


def show_bundle(screen: Screen, made: Bundle) -> None:
    """Print a bundle as activity, with the commands that lead further."""
    screen.tell(*describe(screen, made), *_further(screen, made))


def describe(screen: Screen, made: Bundle, *, undo: bool = True) -> Iterator[Text]:
    """A bundle, without its evidence."""
    yield line((brief(made.title), "bold"), (f"  {made.kind} {made.subject}", "dim"))
    yield _outcome(made)
    yield from columns([[(f"  {k}", "dim"), (v, "")] for k, v in wording.standing(made).items()])
    yield from _section("Missing", [line((brief(each, 600), "yellow")) for each in made.missing])
    if made.summary:
        yield from (Text(), line(("Summary", "bold"), (", in the work's own words", "dim")))
        yield from cards.prose(
            made.summary[:2000] + "…" * (len(made.summary) > 2000), screen.width()
        )
    yield from _section("Artifacts", [_artifact(each) for each in made.artifacts])
    yield from _section("Checks", _checks(made.checks))
    yield from _section("Opinions of a model", _checks(made.opinions))
    yield from _section("Risks", [line(brief(each, 600)) for each in made.risks])
    yield from _section("Next steps", [line(brief(each, 600)) for each in made.next_steps])
    yield from reversibility(screen, made, undo=undo)


def reversibility(screen: Screen, made: Bundle, *, undo: bool = True) -> Iterator[Text]:
    """What can be taken back, if `undo` is possible from here, and what cannot."""
    if undo:
        yield from _section("Can be undone, newest first", list(_undoable(screen, made)))
    tools = {each.action: f"{each.tool} for {each.part}" for each in made.evidence}
    yield from _section("Cannot be wholly undone", [line(brief(tools[e])) for e in made.lasting])


def verdict(check: BundleCheck) -> Iterator[Text]:
    """Whether an archive is intact, and apart from that, how its work went."""
    if check.bundle is None:
        yield line(("Not intact: ", "bold red"), "trust nothing in this file.")
        yield from (line((f"  {each}", "red")) for each in check.problems)
        return
    held = count(check.files, "file"), count(check.events, "event"), count(check.streams, "stream")
    yield line(("Intact: ", "bold green"), f"checked {held[0]}, and {held[1]} in {held[2]}.")
    yield line(("Digest: ", "bold"), check.digest)
    yield line((_CANNOT_PROVE, "dim"))
    yield Text()
    yield line(
        "Intact does not mean that the work succeeded. ", (brief(check.bundle.title), "bold")
    )
    yield _outcome(check.bundle)
    yield line(f"Verified: {wording.standing(check.bundle)['Verified']}.")


def _outcome(made: Bundle) -> Text:
    _, colour = cards.status(made.outcome)
    said = wording.OUTCOMES[made.outcome]
    return line((f"{made.outcome.capitalize()}. ", f"bold {colour}"), said)


def _section(title: str, lines: Sequence[Text]) -> Iterator[Text]:
    if lines:
        yield from (Text(), line((title, "bold")))
        yield from (Text.assemble("  ", each) for each in lines[:SHOWN])
    if len(lines) > SHOWN:
        yield line((f"  and {len(lines) - SHOWN:,} more, which --json and the report list", "dim"))


def _artifact(each: Artifact) -> Text:
    sums = f", {decimal(each.size or 0)}, sha256 {each.sha256[:12]}" if each.sha256 else ""
    flaw = f"  {each.state}: {each.why}" if each.why else ""
    return line(brief(each.path), (f"  {each.change}{sums}", "dim"), (flaw, "yellow"))


def _checks(found: Sequence[CheckResult]) -> list[Text]:
    """A goal repeats its checks at each gate, and they are listed once."""
    distinct = {(each.check, each.verdict, each.detail): each for each in found}.values()
    colours = {"passed": "green", "failed": "red", "undecided": "yellow"}
    return [
        line(
            (f"{each.verdict} ", colours[each.verdict]),
            brief(each.check),
            (f"  {brief(each.detail)}" * (each.verdict != "passed"), "dim"),
        )
        for each in sorted(distinct, key=lambda each: each.verdict == "passed")
    ]


def _undoable(screen: Screen, made: Bundle) -> Iterator[Text]:
    for each in made.undoable:
        command = screen.command("undo", f"--session={each.session}", f"--action={each.action}")
        yield line(brief(f"{each.tool} {', '.join(each.paths[:3])}"), (f"\n    {command}", "dim"))


def _further(screen: Screen, made: Bundle) -> Iterator[Text]:
    export = screen.command("bundle", "--output", "FILE.zip", name=made.subject)
    yield Text()
    if made.kind != "session" and made.finished and len(made.undoable) > 1:
        yield line((f"Undo it all: `{screen.command('undo', '--run', made.subject)}`", "dim"))
    yield line((f"Evidence: `{screen.command('replay', name=made.subject)}`", "dim"))
    yield line((f"Archive with a report: `{export}`", "dim"))


def _exported(exported: Exported) -> Iterator[Text]:
    yield Text()
    where = f"{exported.path} ({decimal(exported.size)})"
    yield line(("Exported and verified: ", "bold green"), where)
    yield line(("Digest: ", "bold"), exported.digest)
    yield from (line((each, "yellow")) for each in exported.holds)
    yield line(("Unzip it and open report.html. `stead verify FILE` checks it anywhere.", "dim"))
