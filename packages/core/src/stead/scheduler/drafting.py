"""From what a caller gives to a job's terms."""

import re
from collections.abc import Sequence
from datetime import datetime
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

from stead.graphs.orders import check_budget
from stead.home import StrPath
from stead.ids import new_id
from stead.labels import holds_private
from stead.limits import check_choice, check_list, check_name, check_owner, check_text
from stead.models.base import Model
from stead.models.messages import Usage
from stead.runtime.backstage import Backstage
from stead.runtime.services import NOT_CLEARED, Services
from stead.runtime.setup import check_workspace
from stead.scheduler.books import Period, Terms
from stead.scheduler.commands import APPEND, POST
from stead.scheduler.destinations import check_destination, command_for
from stead.scheduler.schedules import MAX_CATCH_UP, CatchUp, Schedule
from stead.sessions.budget import Allowance
from stead.sessions.snapshot import Snapshot
from stead_sdk import InvalidInput
from stead_sdk.effects import DATA_CLASSES, DataClass

MAX_PROMPT = 20_000
MAX_TOOLS = 100
MAX_FAILURES = 100
FOR_A_RUN = Allowance(steps=50, tokens=200_000, seconds=3600)
FOR_A_DAY = 1_000_000
DAYS = {"day": 1, "week": 7, "month": 30}
_NAME = re.compile(r"\w[\w.-]{0,63}")


class Work(NamedTuple):
    """What is to be done, as it was given."""

    prompt: str
    name: str | None
    tools: Sequence[str]
    to: str | None
    model: str | None
    workspace: StrPath | None
    data_class: DataClass
    owner: str | None


class Limits(NamedTuple):
    """How much of it, as it was given."""

    catch_up: CatchUp
    catch_up_limit: int
    budget: Allowance | None
    period: Period
    period_budget: Allowance | None
    max_failures: int


def draw_up(
    backstage: Backstage, schedule: Schedule, work: Work, limits: Limits, now: datetime
) -> Terms:
    """Check everything, so that what could never run is refused now and not at its time."""
    services, owner = backstage.services, check_owner(work.owner)
    prompt = _check_prompt(services, work.prompt)
    model = services.models.adopt(work.model or backstage.model)
    snapshot = backstage.opener.at(check_workspace(work.workspace), owner, None)
    folder = Path(snapshot.workspace) if snapshot.workspace else None
    to = check_destination(services, work.to, folder)
    tools, needs = _find_tools(services, snapshot, work.tools)
    needs += [command_for(to)] if to and command_for(to) not in (APPEND, POST) else []
    return Terms(
        name=_name_from(prompt) if work.name is None else _check_job_name(services, work.name),
        key=new_id("job"),
        prompt=prompt,
        schedule=schedule,
        tools=tools,
        needs=tuple(needs),
        has_policy=snapshot.has_policy,
        model=services.models.choose(model),
        workspace=snapshot.workspace,
        to=to,
        owner=owner,
        data_class=_label(services, snapshot, model, work.data_class),
        created=now,
        **_checked(limits, model),
    )


def _label(services: Services, snapshot: Snapshot, model: Model, given: DataClass) -> DataClass:
    check_choice("data_class", given or "", DATA_CLASSES)
    label = "private" if holds_private() else given
    if refusal := services.rulebook(snapshot, None).refusal(model.name, label):
        raise InvalidInput(refusal.cited, code="model_not_cleared", next_step=NOT_CLEARED)
    return label


def _checked(limits: Limits, model: Model) -> dict[str, Any]:
    check_choice("catch_up", limits.catch_up or "", get_args(CatchUp))
    check_choice("period", limits.period or "", get_args(Period))
    _check_number("catch_up_limit", limits.catch_up_limit, MAX_CATCH_UP)
    _check_number("max_failures", limits.max_failures, MAX_FAILURES)
    usual = Allowance(tokens=FOR_A_DAY * DAYS[limits.period])
    return limits._asdict() | {
        "budget": _choose_budget(limits.budget, FOR_A_RUN, model),
        "period_budget": _choose_budget(limits.period_budget, usual, model),
    }


def _check_prompt(services: Services, prompt: str) -> str:
    """Accept a prompt, and redact it."""
    if not check_text(prompt, "A job's prompt", MAX_PROMPT).strip():
        raise InvalidInput("The prompt is empty.", next_step="Say what you want done.")
    return services.redactor.text(prompt)


def _check_job_name(services: Services, name: str) -> str:
    """Accept a name that needs no quotes."""
    if (
        not _NAME.fullmatch(check_name(name, "A job's name"))
        or services.redactor.text(name) != name
    ):
        raise InvalidInput(
            f"{services.redactor.text(name)[:80]!r} cannot name a job.",
            next_step="Use up to 64 letters, digits, dots, hyphens and underscores.",
        )
    return name


def _name_from(prompt: str) -> str:
    """Make a name of a prompt's first words."""
    return "-".join(re.findall(r"\w+", prompt[:200].lower())[:3])[:30].rstrip("-") or "job"


def _check_number(name: str, value: int, most: int) -> int:
    """Accept a whole number from one up."""
    if type(value) is not int or not 1 <= value <= most:
        raise InvalidInput(f"{name} must be from 1 to {most}, not {value!r:.40}.")
    return value


def _choose_budget(given: Allowance | None, default: Allowance, model: Model) -> Allowance:
    """Fill in the limits that were not given. One on cost takes the place of that on tokens."""
    check_budget(given)
    limits = given.model_dump(exclude_none=True) if given else {}
    if 0 in limits.values():
        raise InvalidInput("With a budget of zero, the job could never run.")
    if "cost" in limits and model.cost(Usage(input_tokens=1, output_tokens=1)) is None:
        raise InvalidInput(
            f"The price of {model.name} is unknown, so a limit on cost could not be kept.",
            code="cost_unknown",
            next_step="Limit tokens instead, or give the model prices=.",
        )
    return default.model_copy(update=({"tokens": None} if "cost" in limits else {}) | limits)


def _find_tools(
    services: Services, snapshot: Snapshot, given: Sequence[str]
) -> tuple[tuple[str, ...], list[str]]:
    """Refuse a name that matches nothing. Return the names, and the fixed tools among them."""
    names = tuple(dict.fromkeys(check_name(e, "A tool's name") for e in check_list(given, "tools")))
    if len(names) > MAX_TOOLS:
        raise InvalidInput(f"A job names at most {MAX_TOOLS} tools.", next_step="Use a * in one.")
    known = [each.name for each in snapshot.tools]
    own = services.plugins.hosts[0].tools  # A wildcard needs the program's, and no plugin's.
    fixed = [e for e in known if e in names or (e in own and any(fnmatchcase(e, n) for n in names))]
    if snapshot.searchable and _unmatched(names, known):
        known += services.portal.call(partial(services.plugins.catalogs.listed, snapshot, None))
    for name in _unmatched(names, known):
        near = get_close_matches(name, known, 1)
        listed = f"The tools are: {', '.join(known)[:1000] or 'none'}."
        raise InvalidInput(
            f"There is no tool {name!r}.",
            code="unknown_tool",
            next_step=f"Did you mean {near[0]}?" if near else listed,
        )
    return names, fixed


def _unmatched(names: Sequence[str], known: Sequence[str]) -> list[str]:
    return [name for name in names if not any(fnmatchcase(each, name) for each in known)]
