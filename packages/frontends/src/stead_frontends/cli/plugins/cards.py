"""How a plugin looks. All that its author wrote is spelt out, and stays right of the headings."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.text import Text

from stead.installing import PluginInfo, Proposal
from stead.vetting.scanning import Scan
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import count, exact, line, literal
from stead_sdk.manifest import Adds, Permissions

Row = tuple[str, str, str]
"""A heading, a text and a style."""

_MARGIN = 11
_EFFECTS = {
    "read": "says that it changes nothing",
    "write": "says that it makes local changes",
    "irreversible": "asks before it runs",
    "payment": "asks a person every time",
}
_ALSO = {
    "catalog": "a catalogue of more tools",
    "skills": "skills",
    "instructions": "instructions",
    "context": "context for each turn",
    "passages": "passages to cite",
    "models": "models",
    "search": "web search",
    "compaction": "summaries of conversations",
    "triggers": "triggers",
    "channels": "channels",
    "observes": "observers",
}


def proposal(found: Proposal, width: int | None) -> Iterator[Text]:
    """What is being approved. What matters most comes last, beside the question."""
    manifest = found.manifest
    was = (
        f", in place of {found.replaces}" if found.replaces not in (None, manifest.version) else ""
    )
    yield _title(f"{found.name} {manifest.version}{was}")
    rows = [
        ("About", manifest.description, ""),
        *_source(found.source, found.commit, found.digest, editable=found.editable),
        *_contents(manifest.adds, found.settings, found.pins),
        *_scan(found.scan),
        *_permissions(found.permissions),
        *(("Changes", each, "yellow" if each[0] in "+~" else "") for each in found.changes),
        *(("Note", each, "bold yellow") for each in found.warnings),
    ]
    yield from table(rows, width)


def plugin(info: PluginInfo, width: int | None) -> Iterator[Text]:
    """All that is known of one."""
    yield _title(f"{info.name} {info.version}")
    rows = [
        ("About", info.description, ""),
        ("State", *state(info)),
        *_source(info.source, info.commit, info.digest, editable=info.kind == "editable"),
        *_contents(info.adds or Adds(), info.settings, info.pins, info.unaccepted),
        *(_permissions(info.permissions) if info.permissions else [("May", UNCONFINED, "yellow")]),
        ("Earlier", ", ".join(info.earlier), ""),
    ]
    if info.problem:
        rows += [("Fault", info.problem.message, "red"), ("Next", info.problem.next_step, "")]
    yield from table(rows, width)


UNCONFINED = "do all that you can: it runs in Stead's own process, with your files and secrets"


def state(info: PluginInfo) -> tuple[str, str]:
    """One word or two, with a colour."""
    if not info.enabled:
        return "not enabled" if info.kind == "package" else "disabled", "dim"
    return ("needs attention", "red") if info.problem else ("enabled", "green")


def effects(info: PluginInfo, names: Sequence[str], width: int | None) -> Iterator[Text]:
    """The declared effects of some of its tools."""
    return table([row for name, row in _tools(info.adds or Adds(), ()) if name in names], width)


def follow_up(screen: Screen, info: PluginInfo) -> Iterator[Text]:
    """What is left to do before it is of use."""
    for name in info.missing_secrets:
        yield _step(f"The secret {name} is not set", screen.command("secrets", "set", name))
    if info.unaccepted:
        asking = f"Every call of {_some(info.unaccepted)} asks, until"
        yield _step(asking, screen.command("plugins", "accept", info.name))
    if not info.enabled:
        yield _step("It is disabled, until", screen.command("plugins", "enable", info.name))


def reload_note(screen: Screen) -> Text:
    """Sessions keep the tools that they opened with."""
    command = screen.command("sessions", "reload", "SESSION")
    return line((f"An existing session needs: {command}", "dim"))


def table(rows: Iterable[Row], width: int | None) -> Iterator[Text]:
    """Rows under their headings, with nothing cut. An empty one is left out."""
    last = None
    for heading, text, style in (row for row in rows if row[1]):
        shown, lead = exact(text.replace("\n", "\\n")).plain, "" if heading == last else heading
        room = max(20, width - _MARGIN - 2) if width else len(shown)
        if not shown.isascii() and width:
            room //= 2 if any(each > "\u10ff" for each in shown) else 1  # Some are two cells wide.
        for piece in textwrap.wrap(shown, room, subsequent_indent="  ", break_on_hyphens=False):
            yield Text.assemble("  ", (lead.ljust(_MARGIN), "cyan"), (piece, style))
            lead, last = "", heading


def _title(text: str) -> Text:
    return Text.assemble(exact(text.replace("\n", "\\n")), style="bold")


def _step(said: str, command: str) -> Text:
    return line(f"{said}: ", (command, "cyan"))


def _some(names: Sequence[str]) -> str:
    shown = ["its catalogue's tools" if each == "*" else each for each in names]
    return ", ".join(shown) if len(shown) <= 3 else count(len(shown), "tool")


def _source(source: str, commit: str | None, digest: str | None, *, editable: bool) -> list[Row]:
    place = f"{source}{' (editable)' * editable}"
    return [
        ("Source", place, ""),
        ("Commit", commit or "", ""),
        ("Digest", (digest or "")[:39], ""),
    ]


def _contents(
    adds: Adds, settings: Mapping[str, Any], pins: Mapping[str, str], asking: Sequence[str] = ()
) -> Iterator[Row]:
    yield from (row for _, row in _tools(adds, asking))
    for key, words in _ALSO.items():
        if (value := getattr(adds, key)) and key != "catalog":
            yield "Adds", words if value is True else f"{words}: {', '.join(value)}", ""
    yield from (("Settings", f"{key} = {literal(value)}", "") for key, value in settings.items())
    yield "Packages", ", ".join(f"{name}=={version}" for name, version in pins.items()), ""


def _tools(adds: Adds, asking: Sequence[str]) -> Iterator[tuple[str, Row]]:
    listed = [
        (heading, name, f"{name} ({effect})", _EFFECTS[effect])
        for heading, declared in (("Tools", adds.tools), ("Commands", adds.commands))
        for name, effect in declared.items()
    ]
    if adds.catalog:
        listed.append(("Adds", "*", _ALSO["catalog"], "each declares its effect when it appears"))
    for heading, name, what, meaning in listed:
        yield (
            name,
            (heading, f"{what}: {'not accepted, so it asks' if name in asking else meaning}", ""),
        )


def _scan(scan: Scan) -> Iterator[Row]:
    if not scan.findings:
        yield "Scan", "none of the known tricks, which does not prove it safe", ""
    for each in scan.findings:
        place = f"{each.file}:{each.line}" if each.line else each.file
        yield "Scan", f"{place}: {each.message}{': ' * bool(each.excerpt)}{each.excerpt}", "yellow"
    if scan.omitted:
        yield "Scan", f"and {scan.omitted:,} more", "yellow"


def _permissions(granted: Permissions) -> Iterator[Row]:
    allowed = [
        *(f"read {each}" for each in granted.read),
        *(f"read and write {each}" for each in granted.write),
        *(f"reach {each}" for each in granted.hosts),
        *(f"read the secret {each}" for each in granted.secrets),
        *(f"call the tool {each}, through the gate" for each in granted.tools),
    ]
    yield from (("May", each, "bold") for each in allowed)
    if not allowed:
        yield "May", "use its own folder, and no other files, hosts or secrets", ""
