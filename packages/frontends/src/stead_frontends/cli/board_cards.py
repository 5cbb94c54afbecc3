"""How tasks look."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from stead_frontends.cli.cards import moment
from stead_frontends.cli.screen import columns
from stead_frontends.cli.text import brief, count, line, visible
from stead_studio.board import Artifact, Claim, Comment, Task

_COLOURS = {"ready": "cyan", "claimed": "yellow", "done": "green"}


def table(tasks: Sequence[Task], width: int | None) -> list[Text]:
    """A line for each task."""
    rows = [[(t.id, "bold"), _status(t), (f"{brief(t.title)}{_remark(t)}", "")] for t in tasks]
    return columns(rows, width)


def revisions(tasks: Sequence[Task]) -> list[Text]:
    """A line for each revision."""
    rows = [
        [(str(t.revision), "bold"), (moment(t.updated), "dim"), (t.change, ""), (t.changed_by, "")]
        for t in tasks
    ]
    return columns(rows)


def card(task: Task, comments: Sequence[Comment]) -> Iterator[Text]:
    """All about one task."""
    label = "" if task.data_class == "internal" else f"  {task.data_class}"
    yield line((f"{task.id}  {task.title}  ", "bold"), _status(task), (label, "dim"))
    if task.description:
        yield _indented(task.description)
    after = [f"{e} ({'not done' if e in task.blocked_by else 'done'})" for e in task.after]
    needs = [f"{e} ({'missing' if e in task.missing else 'attached'})" for e in task.requires]
    for heading, items in (("After: ", after), ("Requires: ", needs)):
        if items:
            yield line((heading, "dim"), ", ".join(items))
    for claim in task.claims:
        yield line((f"Claim {claim.token}: ", "dim"), _claim(claim))
    latest = {each.name: each for each in task.artifacts}
    for each in task.artifacts:
        yield line(
            ("Artifact: ", "dim"), artifact(each), "" if latest[each.name] is each else ", replaced"
        )
        yield line((f"  sha256 {each.sha256}", "dim"))
    for comment in comments:
        yield line((f"Comment by {comment.by}, {moment(comment.time)}:", "dim"))
        yield _indented(comment.text)


def artifact(kept: Artifact) -> str:
    """A few words on an artifact."""
    note = ", with a secret taken out" if kept.redacted else ""
    return f"{kept.name}, {count(kept.size, 'byte')}, by {kept.by}{note}"


def until(claim: Claim) -> str:
    """When a claim runs out, to the second."""
    return claim.expires.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def _claim(claim: Claim) -> str:
    return f"{claim.by}, {claim.ended or f'until {until(claim)}'}"


def _status(task: Task) -> tuple[str, str]:
    return task.status, _COLOURS.get(task.status, "dim")


def _remark(task: Task) -> str:
    if task.claim:
        return f" ({brief(task.claim.by, 40)})"
    if task.status == "blocked":
        return f" (after {brief(', '.join(task.blocked_by), 40)})"
    lapsed = task.status == "ready" and task.claims and task.claims[-1].ended == "expired"
    return f" (the claim of {brief(task.claims[-1].by, 40)} expired)" if lapsed else ""


def _indented(text: str) -> Text:
    """So that a worker's words cannot pass for a line of the card."""
    return line("\n".join(f"  {each}" for each in visible(text).rstrip().split("\n")))
