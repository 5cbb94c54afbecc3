"""A bundle as one page, with no script and nothing to fetch."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from urllib.parse import quote

from stead.delivery import wording
from stead.delivery.markup import Content, Html, row, table, tag
from stead.delivery.shapes import Artifact, Bundle, CheckResult, Evidence

SHOWN = 25
"""Entries of a list. The rest are folded away, and a link to one unfolds them."""
MAX_TEXT = 4000

_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; """
    """style-src 'unsafe-inline'">"""
)
_TONES = {
    **dict.fromkeys(("completed", "ok", "passed", "kept"), "good"),
    **dict.fromkeys(("failed", "cancelled", "denied", "rejected", "invalid", "blocked"), "bad"),
    **dict.fromkeys(("skipped", "deleted"), "soft"),
}
_PROOF = (
    "This page proves nothing by itself. `stead verify` on its archive prints a digest to "
    "compare with the sender's, and `stead replay` shows what the events say."
)


def render(bundle: Bundle) -> str:
    """Write the report."""
    style = (files("stead.delivery") / "report.css").read_text(encoding="utf-8")
    head = tag("head", _HEAD, tag("title", bundle.title), tag("style", Html(style)))
    sections = {name: content for name, content in _sections(bundle) if content}
    body = [
        _header(bundle),
        tag("nav", (tag("a", name, href=f"#{_slug(name)}") for name in sections)),
        (tag("section", tag("h2", n), content, id_=_slug(n)) for n, content in sections.items()),
    ]
    return f"<!doctype html>\n{tag('html', head, tag('body', body), lang='en')}\n"


def _header(bundle: Bundle) -> Html:
    about = f"{bundle.kind.capitalize()} {bundle.subject} · as of {wording.moment(bundle.made)}"
    verdict = (
        tag("b", bundle.outcome.capitalize(), ". "),
        tag("span", wording.OUTCOMES[bundle.outcome]),
    )
    return tag(
        "header",
        tag("small", about, " · holds private data" * bundle.private),
        tag("h1", bundle.title, dir="auto"),
        tag("p", verdict, class_=f"verdict {_TONES.get(bundle.outcome, 'doubt')}"),
        _facts(wording.standing(bundle).items()),
    )


def _sections(bundle: Bundle) -> Iterator[tuple[str, Content]]:
    known = {each.action: each for each in bundle.evidence}
    claim = tag("p", tag("small", "In the work's own words, which are a claim."))
    summary = tag("div", _clipped(bundle.summary), class_="text", dir="auto")
    yield "Missing", _list(bundle.missing)
    yield "Goal", _purpose(bundle)
    yield "Summary", bundle.summary and [claim, summary]
    rows = [_artifact(each, known) for each in bundle.artifacts]
    yield "Artifacts", _table(("File", "Change", "State", "Made by"), rows) or tag("p", "None.")
    yield "Checks", _checks(bundle.checks, known)
    yield "Opinions of a model", _checks(bundle.opinions, known)
    yield "Risks", _list(bundle.risks)
    yield "Next steps", _list(bundle.next_steps)
    yield "Undo", _undo(bundle, known)
    yield "Turns" if bundle.kind == "session" else "Nodes", _parts(bundle)
    cards = [_evidence(each) for each in bundle.evidence]
    yield "Evidence", cards and [cards[:SHOWN], _rest(len(cards), cards[SHOWN:])]
    heads = [row(tag("code", e.stream), str(e.seq), tag("code", e.hash)) for e in bundle.receipts]
    yield "Receipts", [tag("p", _prose(_PROOF)), _table(("Stream", "Events", "Last hash"), heads)]


def _purpose(bundle: Bundle) -> Content:
    if (purpose := bundle.purpose) is None:
        return None
    lists = {
        "Constraints": purpose.constraints,
        "Success criteria": purpose.criteria,
        "Deliverables": purpose.deliverables,
    }
    named = ([tag("h3", name), _list(items)] for name, items in lists.items() if items)
    return [tag("p", purpose.objective, class_="text", dir="auto"), *named]


def _artifact(artifact: Artifact, known: Mapping[str, Evidence]) -> Html:
    file, path = artifact.file, artifact.path
    name = tag("a", path, href=quote(file), download="") if file else path
    size = None if artifact.size is None else f"{artifact.size:,} bytes"
    sums = artifact.sha256 and tag("small", size, " · ", tag("code", artifact.sha256))
    state = _status(artifact.state), artifact.why and tag("small", artifact.why)
    return row([name, sums], artifact.change, state, _link(artifact.action, known))


def _checks(found: Sequence[CheckResult], known: Mapping[str, Evidence]) -> Content:
    ordered = sorted(found, key=lambda each: each.verdict == "passed")
    rows = [
        row(
            [e.check, tag("small", e.detail)],
            _status(e.verdict),
            e.part,
            _link(e.action, known) or tag("code", e.session),
        )
        for e in ordered
    ]
    return _table(("Check", "Verdict", "Node", "Evidence"), rows)


def _undo(bundle: Bundle, known: Mapping[str, Evidence]) -> Content:
    rows = [
        row([_link(e.action, known), tag("small", ", ".join(e.paths[:5]))], tag("code", e.command))
        for e in bundle.undoable
    ]
    order = tag(
        "p", "On the machine that did the work, newest first. Each shows its diff and asks."
    )
    lasting = [[_link(each, known), f" for {known[each].part}"] for each in bundle.lasting]
    return [
        [order, _table(("Action", "Command"), rows)]
        if rows
        else tag("p", "Nothing can be undone."),
        lasting and [tag("h3", "Stead cannot wholly take back"), _list(lasting)],
    ]


def _parts(bundle: Bundle) -> Content:
    done: dict[str, list[Content]] = {}
    for each in bundle.evidence:
        done.setdefault(each.part, []).append([tag("a", each.tool, href=f"#{each.action}"), " "])
    # In a long list, what went wrong must not be folded away.
    many = len(bundle.parts) > SHOWN
    ordered = sorted(bundle.parts, key=lambda e: many and e.status in ("completed", "skipped"))
    rows = [
        row(e.id, [e.title, tag("small", e.note)], _status(e.status), done.get(e.id))
        for e in ordered
    ]
    return _table(("Id", "What", "Status", "Evidence"), rows)


def _evidence(each: Evidence) -> Html:
    about = f" · effect {each.effect or 'unknown'} · in {each.part} · {wording.moment(each.time)}"
    title = tag(
        "h3", each.tool, " ", _status(each.status), ", undone" * each.undone, tag("small", about)
    )
    granted = any(approval.item == each.rule for approval in each.approvals)
    rule = wording.allowed_by(each)
    facts: list[tuple[str, Content]] = [
        ("Arguments", tag("pre", _clipped(json.dumps(each.arguments, ensure_ascii=False)))),
        ("Allowed by", tag("a", rule, href=f"#{each.rule}") if granted else rule),
    ]
    if each.parent:
        facts.append(("Called by", tag("a", each.parent, href=f"#{each.parent}")))
    for approval in each.approvals:
        asked = tag("small", f"Event {approval.seq}. {approval.reason} ")
        after = each.output is not None and tag("a", "Raw output", href=f"#out-{each.action}")
        said = tag(
            "div", wording.decision(approval), Html("<br>"), asked, after or None, id_=approval.item
        )
        facts.append((approval.kind.capitalize(), said))
    if each.output is not None:
        whole = each.blob and tag("a", "The whole output", href=f"blobs/{quote(each.blob)}")
        raw = tag("pre", _clipped(each.output) or "(none)", id_=f"out-{each.action}")
        facts.append(("Raw output", [raw, whole]))
    facts.append(("Event", tag("code", f"{each.session}#{each.seq} {each.action}", class_="soft")))
    return tag("article", title, _facts(facts), id_=each.action)


def _link(action: str | None, known: Mapping[str, Evidence]) -> Content:
    return tag("a", known[action].tool, href=f"#{action}") if action and action in known else None


def _status(status: str) -> Html:
    return tag("b", status.replace("_", " "), class_=_TONES.get(status, "doubt"))


def _facts(facts: Iterable[tuple[str, Content]]) -> Html:
    return tag("dl", ([tag("dt", name), tag("dd", value)] for name, value in facts))


def _list(items: Sequence[Content]) -> Content:
    entries = [tag("li", _prose(e) if isinstance(e, str) else e, dir="auto") for e in items]
    return entries and [tag("ul", entries[:SHOWN]), _rest(len(items), tag("ul", entries[SHOWN:]))]


def _table(headings: Sequence[str], rows: Sequence[Html]) -> Content:
    return rows and [table(headings, rows[:SHOWN]), _rest(len(rows), table(headings, rows[SHOWN:]))]


def _rest(total: int, content: Content) -> Content:
    more = total - SHOWN
    return tag("details", tag("summary", f"{more:,} more"), content) if more > 0 else None


def _prose(text: str) -> Content:
    pieces = text.split("`")
    if len(pieces) % 2 == 0:
        return text
    return [tag("code", each) if index % 2 else each for index, each in enumerate(pieces)]


def _clipped(text: str) -> str:
    more = len(text) - MAX_TEXT
    return (
        text if more <= 0 else f"{text[:MAX_TEXT]}\n[{more:,} more characters are in bundle.json.]"
    )


def _slug(name: str) -> str:
    return name.lower().replace(" ", "-")
