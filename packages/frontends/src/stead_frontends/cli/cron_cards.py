"""How jobs and their histories look. Times are in each job's own zone."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.text import Text

from stead.scheduler.jobs import Job, Message, Occurrence
from stead.sessions.budget import Allowance
from stead_frontends.cli import cards
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, count, dollars, line

_STYLES = {"active": "green", "stopped": "red", "paused": "yellow"}
_SKIPS = {
    "missed": "missed: no daemon ran it in time",
    "overlapped": "skipped: the run before had not ended",
    "over_budget": "skipped: the period's budget was used up",
    "paused": "skipped: the job was paused or stopped",
    "repeated": "skipped: it had run before the clock went back",
    "held": "held back: the daemon lacked what it needs",
}
_CATCH_UP = {"skip": "skip them", "once": "run the latest", "all": "run the latest {}"}


def job(found: Job) -> Iterator[Text]:
    """All that a job was told, as it was understood."""
    yield line((found.name, "bold"), " · ", _status(found), f" · {found.schedule.describe()}")
    times = ", ".join(map(_moment, found.upcoming))
    rows = {
        "Prompt": brief(found.prompt),
        "Next": times and f"{times} ({found.schedule.tz})",
        "Tools": ", ".join(found.tools) or "none; --tool gives it some",
        "Result": f"{found.to} ({found.grant})" if found.to else "in its history only",
        "Folder": found.workspace or "",
        "Model": found.model,
        "Each run": f"at most {_limits(found.budget)}",
        f"Each {found.period}": f"at most {_limits(found.period_budget)}",
        "If late": "of the times gone by, "
        + _CATCH_UP[found.catch_up].format(found.catch_up_limit),
        "Failed": f"{count(found.failures, 'run')} in a row" if found.failures else "",
    }
    yield from columns([[(f"  {k}", "dim"), (text, "")] for k, text in rows.items() if text])


def table(
    jobs: Sequence[Job], latest: Sequence[Occurrence | None], width: int | None
) -> list[Text]:
    """One line for each job."""
    rows = [[(each, "dim") for each in ("JOB", "STATUS", "WHEN", "NEXT", "LAST", "PROMPT")]]
    for each, last in zip(jobs, latest, strict=True):
        following = _moment(each.upcoming[0]) if each.upcoming else ""
        when = (each.schedule.describe(), ""), (following, "")
        rows.append(
            [(each.name, "bold"), _status(each), *when, _last(last), (brief(each.prompt), "")]
        )
    return columns(rows, width) if jobs else []


def occurrence(screen: Screen, entry: Occurrence, *, whole: bool = False) -> Iterator[Text]:
    """One line of a history, with its result and its messages."""
    when = _moment(entry.due) + (f" to {_moment(entry.until)}" if entry.until else "")
    if why := _SKIPS.get(entry.status) if entry.run is None else None:
        times = f"{count(entry.count, 'time')} " if entry.count > 1 else ""
        yield line((when, "bold"), " · ", (times + why, "yellow"))
    else:
        hand = " · by hand" * entry.by_hand
        yield line((when, "bold"), " · ", cards.status(entry.status), hand)
        facts = [
            f"{k} {_moment(t)}" for k, t in (("fired", entry.fired), ("ended", entry.ended)) if t
        ]
        facts += filter(None, [cards.usage(entry.usage) if entry.usage else None, entry.run])
        yield line((f"  {' · '.join(facts)}", "dim"))
    if entry.output:
        yield line(entry.output) if whole else line(f"  {brief(entry.output)}")
    if entry.error:
        yield line((f"  {brief(entry.error.message, 500)} [{entry.error.code}]", "red"))
    if entry.status.startswith("needs_"):
        yield line("  It waits for you: ", (screen.command("inbox"), "cyan"))
    yield from (_message(screen, each) for each in entry.messages)


def _message(screen: Screen, sent: Message) -> Text:
    lead = (
        "  Result: " if sent.about == "result" else f"  Notice ({sent.about.replace('_', ' ')}): "
    )
    inbox, cause = (screen.command("inbox"), "cyan"), sent.error and brief(sent.error.message)
    if sent.delivered:
        return line(lead, ("delivered ", "green"), _moment(sent.delivered))
    if sent.status == "needs_approval":
        return line(lead, ("not delivered until you approve: ", "yellow"), inbox)
    if sent.status == "uncertain":
        show = screen.command("runs", "show", sent.run), "cyan"
        return line(lead, ("may or may not have been delivered: ", "red"), show)
    words = {"failed": ("not delivered", "red"), "pending": ("not delivered yet", "yellow")}
    said = words.get(sent.status, ("its record was deleted", ""))
    return line(lead, said, f". {cause}" if cause else "", (f" ({sent.run})", "dim"))


def _last(entry: Occurrence | None) -> tuple[str, str]:
    if entry is None:
        return "", ""
    word, style = cards.status(entry.status)
    if entry.messages and (state := entry.messages[-1].status) != "delivered":
        return f"{word}, delivery {state.replace('_', ' ')}", "yellow"
    return word, style


def _status(found: Job) -> tuple[str, str]:
    return found.status, _STYLES.get(found.status, "dim")


def _limits(budget: Allowance) -> str:
    given = budget.model_dump(exclude_none=True)
    return ", ".join(dollars(n) if k == "cost" else f"{n:,.10g} {k}" for k, n in given.items())


def _moment(time: datetime) -> str:
    return f"{time:%a %Y-%m-%d %H:%M}{f':{time:%S}' if time.second else ''} {time:%Z}"
