"""How actions, values and statuses look."""

import textwrap
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from rich.cells import cell_len, chop_cells
from rich.text import Text

from stead import Action, Usage
from stead_frontends.cli.text import brief, count, dollars, exact, line, literal, visible

_GOOD = ("ok", "completed")
_BAD = ("failed", "invalid", "denied", "rejected", "expired", "cancelled")
MAX_OUTLINE_DEPTH = 12
"""What nests deeper is written as JSON."""


def status(word: str | None) -> tuple[str, str]:
    """A status with its colour. Only success is green."""
    colour = "green" if word in _GOOD else "red" if word in _BAD else "yellow"
    return (str(word), colour) if word else ("empty", "dim")


def moment(time: datetime) -> str:
    """A time in the local zone."""
    return time.astimezone().strftime("%Y-%m-%d %H:%M")


def call(action: Action, width: int | None) -> Text:
    """One line for what was asked of a tool."""
    given = " ".join(f"{key}={brief(literal(value))}" for key, value in action.arguments.items())
    return _fit(
        line(
            ("  ● " if action.parent else "● ", "cyan"),
            (brief(action.tool), "bold"),
            " ",
            brief(given),
        ),
        width,
    )


def outcome(action: Action, width: int | None, *, named: bool = False) -> Text:
    """One line for what came of it. `named` is for when it does not follow its call."""
    name = f"{brief(action.tool)} {brief(literal(next(iter(action.arguments.values()), '')), 30)}: "
    result = brief(action.result or "")
    parts = ("    └ " if action.parent else "  └ ", "dim"), name * named, status(action.status)
    return _fit(line(*parts, (", undone" * action.undone, "yellow"), (f" {result}", "dim")), width)


def usage(used: Usage) -> str:
    """Tokens and cost, with no more certainty than there is."""
    cached = f" ({used.cache_read_tokens:,} cached)" if used.cache_read_tokens else ""
    tokens = f"{count(used.input_tokens, 'token')} in{cached}, {used.output_tokens:,} out"
    if not used.complete:
        tokens = f"at least {tokens}" if used.total_tokens else "tokens unknown"
    return f"{tokens} · cost {dollars(used.cost)}"


def fields(values: Mapping[str, Any], width: int | None) -> Iterator[Text]:
    """Named values, with their margins aligned."""
    room = max((len(name) for name in values if len(name) <= 16), default=0)
    for name, value in values.items():
        yield from field(name.ljust(room), literal(value), width)


def field(name: str, text: str, width: int | None) -> Iterator[Text]:
    """A text in full. `│` starts each of its lines, and `┆` continues one that was too wide."""
    label = exact(name.replace("\n", "\\n"))
    if label.cell_len > 16:
        yield Text.assemble("  ", label, style="cyan")
        label = Text()
    lead, blank = Text.assemble("  ", label, " ", style="cyan"), " " * (label.cell_len + 3)
    for whole in text.split("\n"):
        for index, piece in enumerate(_fold(exact(whole), width and width - len(blank) - 2)):
            yield Text.assemble(lead, ("┆ " if index else "│ ", "dim"), piece)
            lead = Text(blank)


def prose(text: str, width: int | None) -> Iterator[Text]:
    """Sentences that are not ours, wrapped between words, with a margin."""
    for paragraph in visible(text).strip().splitlines():
        rows = textwrap.wrap(paragraph, max(20, width - 4)) if width else [paragraph]
        # textwrap counts characters, and some are two cells wide.
        for piece in (p for row in rows or [""] for p in _fold(Text(row), width and width - 4)):
            yield Text.assemble(("  │ ", "dim"), piece)


def outline(value: Any, width: int | None) -> Iterator[Text]:
    """Any JSON value in full, laid out for reading. Every line has a margin."""
    for start, text in _entries(value, "", 0):
        lead, room = start, width and max(20, width - 4 - len(start))
        for whole in visible(text).split("\n"):
            rows = textwrap.wrap(whole, room, break_on_hyphens=False) if room else [whole]
            for piece in (p for row in rows or [""] for p in _fold(exact(row), room)):
                yield Text.assemble(("  │ ", "dim"), lead, piece)
                lead = " " * len(lead)


def _entries(value: Any, lead: str, depth: int) -> Iterator[tuple[str, str]]:
    """Pairs of an indent, which may hold bullets, and a text."""
    under = " " * len(lead)
    if not (isinstance(value, dict | list) and value) or depth >= MAX_OUTLINE_DEPTH:
        yield lead, literal(value).rstrip("\n")
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _entries(each, f"{under if index else lead}- ", depth + 1)
    else:
        for index, (key, each) in enumerate(value.items()):
            start, name = under if index else lead, key.replace("\n", "\\n")
            if (isinstance(each, dict | list) and each) or not _is_short(literal(each)):
                yield start, f"{name}:"
                yield from _entries(each, f"{under}  ", depth + 1)
            else:
                yield start, f"{name}: {literal(each)}"


def _is_short(text: str) -> bool:
    return len(text) <= 50 and "\n" not in text


def _fold(text: Text, room: int | None) -> list[Text]:
    """Cut at the edge rather than between words, which would swallow spaces."""
    if room is None or cell_len(text.plain) <= room:
        return [text]
    offsets = [0]
    for piece in chop_cells(text.plain, max(room, 8))[:-1]:
        offsets.append(offsets[-1] + len(piece))
    return list(text.divide(offsets[1:]))


def _fit(text: Text, width: int | None) -> Text:
    text.rstrip()
    if width is not None:
        text.truncate(width, overflow="ellipsis")
    return text
