"""How a run looks, whether it has three nodes or ten thousand."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from stead.graphs import Finding, Run, RunInfo, RunNode
from stead.models.chain import Failure
from stead_frontends.cli import cards, items
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import brief, count, dollars, line, literal

ENDED = ("completed", "failed", "cancelled")
FEW = 20
"""No more nodes than this are listed under any one, unless all are asked for."""
MAX_NODES = 100
MAX_PENDING = 5
MAX_OUTPUT_LINES = 40

_MARKS = {"completed": "✓", "failed": "✗", "cancelled": "✗", "skipped": "-", "blocked": "-"}
_URGENCY = ("needs_review", "failed", "needs_approval", "needs_input", "running", "waiting")


def show_run(screen: Screen, run: Run, *, everything: bool = False) -> Iterator[Text]:
    """The whole run: its nodes as a tree, its result, and what can be done next."""
    width = screen.width()
    yield heading(run)
    pinned = f", revision {run.revision}" if run.revision else ""
    about = [f"Started {cards.moment(run.created)}", run.source and f"{run.source}{pinned}"]
    about += [run.workspace and f"in {run.workspace}", run.owner and f"owner {run.owner}"]
    about += [run.parent and f"delegated by {run.parent}"]
    yield line((" · ".join(filter(None, about)), "dim"))
    yield Text()
    yield from tree(run.nodes, width, everything=everything)
    if run.output is not None:
        yield from (Text(), line(("Result", "bold")))
        yield from output(screen, run, everything=everything)
    yield Text()
    if named := next((each.session for each in _by_urgency(run.nodes) if each.session), None):
        yield command(screen, "To look into a node's session", "replay", named)
    yield from ending(screen, run)


def heading(run: Run) -> Text:
    """One line that names a run."""
    return line((f"{run.kind.capitalize()} {run.id}", "bold"), f" · {run.title}")


def tree(nodes: Sequence[RunNode], width: int | None, *, everything: bool) -> Iterator[Text]:
    """Where there are too many, those that need attention are kept and the rest are counted."""
    inside = defaultdict[str | None, list[RunNode]](list)
    for each in nodes:
        inside[each.parent].append(each)
    whole = everything or len(nodes) <= MAX_NODES
    yield from _branch(inside, None, 0, None if whole else MAX_NODES, width)


def _branch(
    inside: dict[str | None, list[RunNode]],
    parent: str | None,
    depth: int,
    room: int | None,
    width: int | None,
) -> Iterator[Text]:
    nodes = inside.get(parent, [])
    kept = {each.id for each in _by_urgency(nodes)[: room and min(room, FEW)]}
    holders = sum(each in inside for each in kept)
    share = room and (room - len(kept)) // max(holders, 1)
    for each in nodes:
        if each.id in kept:
            yield from describe(each, width, depth, inside.get(each.id, []))
            if each.id in inside:
                yield from _branch(inside, each.id, depth + 1, share, width)
    if rest := [each for each in nodes if each.id not in kept]:
        more = "more" if kept else "inside"
        yield line(
            (f"{'  ' * depth}… {len(rest):,} {more}: {tally(rest)} (--all shows them)", "dim")
        )


def _by_urgency(nodes: Iterable[RunNode]) -> list[RunNode]:
    ranks = {status: rank for rank, status in enumerate(_URGENCY)}
    return sorted(nodes, key=lambda each: ranks.get(each.status, len(ranks)))


def tally(nodes: Iterable[RunNode]) -> str:
    """Such as `8 completed, 1 failed`."""
    counted = Counter(each.status for each in nodes).most_common()
    return ", ".join(f"{number:,} {status}" for status, number in counted)


def headline(node: RunNode, depth: int = 0) -> Text:
    """A node's name and status."""
    word, colour = cards.status(node.status)
    mark = f"{'  ' * depth}{_MARKS.get(node.status, '●')} "
    title = f" ({brief(node.title, 60)})" if node.title else ""
    used, notes = node.usage, [node.kind]
    notes += [count(node.attempts, "attempt")] * (node.attempts > 1)
    notes += [count(used.total_tokens, "token")] * bool(used.total_tokens)
    notes += [dollars(used.cost)] * bool(used.cost)
    rest = f" · {' · '.join(notes)}", "dim"
    return line((mark, colour), (node.id, "bold"), f"{title} ", (word, colour), rest)


def describe(node: RunNode, width: int | None, depth: int, inside: list[RunNode]) -> Iterator[Text]:
    """A node. An error that only repeats that of one `inside` it is left out."""
    yield headline(node, depth) + line((f" · {tally(inside)}" * bool(inside), "dim"))
    room, rows = width and max(24, width - 2 * depth), list[Text]()
    if node.why:
        rows += cards.prose(node.why, room)
    if node.error and not any(e.error and e.error.code == node.error.code for e in inside):
        rows += _failure(node.error, room)
    for finding in node.findings:
        rows += _finding(finding, room)
    if node.session:
        rows.append(line((f"  session {node.session}", "dim")))
    yield from (Text.assemble("  " * depth, row) for row in rows)


def _failure(error: Failure, width: int | None) -> Iterator[Text]:
    """A message may quote a tool, so it has a margin."""
    message = brief(error.message.removeprefix("Error: "), 600)
    yield from cards.prose(f"{message} [{error.code}]\n{error.next_step}", width)


def _finding(finding: Finding, width: int | None) -> Iterator[Text]:
    colour = {"passed": "green", "failed": "red"}.get(finding.verdict, "yellow")
    whose = " (a model's opinion)" * finding.by_model
    yield line("  check ", (finding.verdict, colour), f"{whose}: {brief(finding.check)}")
    if finding.verdict != "passed":
        yield from cards.prose(brief(finding.detail, 600), width)


def output(screen: Screen, run: Run, *, everything: bool = False) -> Iterator[Text]:
    """What a run came to."""
    rows = [*cards.outline(run.output, screen.width())]
    yield from rows if everything else rows[:MAX_OUTPUT_LINES]
    if not everything and len(rows) > MAX_OUTPUT_LINES:
        lead = f"For {count(len(rows) - MAX_OUTPUT_LINES, 'more line')}"
        yield command(screen, lead, "runs", "show", run.id, "--all")


def ending(screen: Screen, run: Run, seen: Iterable[str] = ()) -> Iterator[Text]:
    """How a run stands, why, and the next step."""
    yield from standing(screen, run, seen)
    if run.error and run.status == "failed":
        yield from _failure(run.error, screen.width())
    yield from _next_step(screen, run)
    if run.kind == "batch" and run.ended:
        yield command(screen, "To write its results", "batch", run.id)


def standing(screen: Screen, run: Run, seen: Iterable[str]) -> Iterator[Text]:
    """What it waits for, its status and its cost. The items that were `seen` lose their cards."""
    for item in run.pending[:MAX_PENDING]:
        yield from (*items.listing(screen, item, seen=item.id in seen), Text())
    if (more := len(run.pending) - MAX_PENDING) > 0:
        yield command(screen, f"For {count(more, 'more item')}", "inbox")
    limits = run.budget.model_dump(exclude_none=True) if run.budget else {}
    budget = ",".join(f"{name}={literal(limit)}" for name, limit in limits.items())
    used = f" · {cards.usage(run.usage)}" + f" · budget {budget}" * bool(budget)
    yield line(cards.status(run.status), (used, "dim"))
    if run.wakes:
        yield line(f"Its next timer is due at {cards.moment(run.wakes)}.")


def _next_step(screen: Screen, run: Run) -> Iterator[Text]:
    if run.status in ("failed", "cancelled"):
        code = run.error.code if run.error else ""
        flags = ["--budget", "LIMIT=N"] * (code == "budget_exhausted" and run.budget is not None)
        # Nothing waits for a delegation that has ended, and a cancelled goal is over.
        if run.parent is None and (run.kind, run.status) != ("goal", "cancelled"):
            lead = "To try again what did not complete"
            yield command(screen, lead, *going_on(run, "retry"), *flags)
    elif run.status != "completed":
        leads = {"waiting": "After that", "running": "To watch it, or take it over if it died"}
        lead = "Then" if run.pending else leads.get(run.status, "To carry on")
        yield command(screen, lead, *going_on(run))


def going_on(run: RunInfo, verb: str = "resume") -> tuple[str, ...]:
    """The words of the command that carries a run on. A goal and a batch have their own."""
    if run.kind == "goal" and run.source:
        return "goals", "resume", run.source
    if run.kind == "batch":
        return "batch", run.id, *["--retry"] * (verb == "retry")
    return "runs", verb, run.id


def command(screen: Screen, lead: str, *words: str) -> Text:
    """Offer a command."""
    return line(f"{lead}: ", (screen.command(*words), "cyan"))
