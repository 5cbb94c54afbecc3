"""A workflow's `triggers:` list, as people write it."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, model_validator

from stead.graphs import expressions
from stead_sdk import SteadError
from stead_sdk.data import Json
from stead_sdk.effects import DataClass
from stead_studio.workflows.fields import Budget, Duration, Length, Names, Part

if TYPE_CHECKING:
    from stead.scheduler.schedules import Schedule

MAX_TRIGGERS = 20
MAX_GLOB = 500
KINDS = ("schedule", "files", "webhook", "source")
VARIABLES = ("event", "trigger")
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
"""A workflow whose one time has gone by must stay valid."""

_MEANT = {
    **dict.fromkeys(("schedule", "cron"), 'schedule: {cron: "0 9 * * *"}'),
    "every": "schedule: {every: 15m}",
    **dict.fromkeys(("files", "file", "paths"), 'files: {paths: ["inbox/*"]}'),
    "webhook": "webhook: {auth: bearer}",
    **{word: f"source: {word}" for word in ("reminder", "mail", "calendar", "device")},
}

Change = Literal["created", "modified", "deleted"]
Scheme = Literal["standard", "github", "bearer"]
Place = tuple[str | int, ...]


class Timing(Part):
    """When to run. Give `cron`, `every` or `at`."""

    cron: str | None = None
    """Five fields, or a shorthand such as `@daily`."""
    every: str | float | None = None
    """Seconds, or a length such as `15m`."""
    at: str | None = None
    """The time of the only run, or of an interval's first."""
    tz: str | None = None
    """An IANA zone. The default is the machine's."""
    catch_up: Literal["skip", "once", "all"] = "once"
    """What to do about the times that passed while no daemon ran."""

    def made(self, saved: datetime) -> "Schedule":
        """Work it out as of the time that it was saved."""
        from stead.scheduler.schedules import make_schedule

        return make_schedule(saved, cron=self.cron, every=self.every, at=self.at, tz=self.tz)


class Files(Part):
    """Changes to files in the workflow's workspace."""

    paths: Names = Field(min_length=1, max_length=50)
    """Globs, relative to the workspace."""
    ignore: Names = Field(default=(), max_length=50)
    changes: tuple[Change, ...] = Field(default=("created", "modified"), min_length=1)
    settle: Annotated[Duration, Field(le=86_400), Length] = 2
    """For how long a file must stay as it is."""


class Webhook(Part):
    """Requests to `/hooks/WORKFLOW/ID`."""

    auth: Scheme = "standard"


class Trigger(Part):
    """What starts a workflow. Give one of `schedule`, `files`, `webhook` and `source`."""

    id: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_-]{0,63}$")
    """The default is its kind, or the last word of its source."""
    schedule: Timing | None = None
    files: Files | None = None
    webhook: Webhook | None = None
    source: str | None = Field(default=None, max_length=200, pattern=r"^[\w-]+(\.[\w-]+)*$")
    """A plugin's trigger or channel, as `PLUGIN.NAME` or one word such as `mail`."""
    poll: Annotated[Duration, Field(ge=1, le=86_400), Length] | None = None
    """The time between looks. The default is 2 seconds for files and 60 for a source."""
    when: str | None = None
    """An expression. An event for which it is false starts nothing."""
    input: Json | None = None
    """A template. The default is the event's data, or for a schedule nothing."""
    data_class: DataClass | None = None
    budget: Budget | None = None
    """For each run, besides the workflow's own."""
    max_per_hour: int | None = Field(default=None, ge=1, le=3600, strict=True)
    """The default is 60, or for a schedule no limit."""
    max_unfinished: int | None = Field(default=None, ge=1, le=200, strict=True)
    """The default is 100, or 1 for a schedule that does not catch up on all."""

    @model_validator(mode="before")
    @classmethod
    def _catch_short_forms(cls, given: object) -> object:
        """Other tools take `cron:` or `mail:` at this level, so people will write that."""
        for key, value in (given if isinstance(given, dict) else {str(given): ""}).items():
            if key in _MEANT and not (key in KINDS and isinstance(value, dict | Part | None)):
                raise ValueError(f"Write it as `- {_MEANT[key]}`.")
        return given

    @property
    def kind(self) -> str:
        return next((each for each in KINDS if getattr(self, each) is not None), "")

    @property
    def name(self) -> str:
        return self.id or (self.source or self.kind).rpartition(".")[2]


def find_faults(triggers: Sequence[Trigger]) -> Iterator[tuple[Place, str]]:
    """Say what is wrong, each at a path into the list."""
    seen = set()
    for index, trigger in enumerate(triggers):
        if sum(getattr(trigger, each) is not None for each in KINDS) != 1:
            yield (index,), "A trigger takes one of schedule, files, webhook: {} and source."
            continue
        if trigger.name in seen:
            yield (index,), f"Two triggers are called {trigger.name}. Give each an id of its own."
        seen.add(trigger.name)
        for place, message in (*_source_faults(trigger), *_expression_faults(trigger)):
            yield (index, *place), message


def _source_faults(trigger: Trigger) -> Iterator[tuple[Place, str]]:
    if trigger.poll is not None and trigger.kind not in ("files", "source"):
        yield ("poll",), f"A {trigger.kind} is not polled, so it takes no poll."
    if trigger.schedule is not None:
        try:
            trigger.schedule.made(LONG_AGO)
        except SteadError as error:
            yield ("schedule",), f"{error.message} {error.next_step}"
    for field in ("paths", "ignore") if trigger.files else ():
        for index, glob in enumerate(getattr(trigger.files, field)):
            if fault := _glob_fault(glob):
                yield ("files", field, index), f"{glob!r:.80} {fault}."


def _glob_fault(glob: str) -> str | None:
    if not 0 < len(glob) <= MAX_GLOB:
        return f"must have 1 to {MAX_GLOB} characters"
    parts = glob.split("/")
    if re.match(r"/|~/|[A-Za-z]:", glob) or ".." in parts:
        return "leads out of the workspace. Give a path relative to it"
    if "\\" in glob or "\0" in glob:
        return "has a backslash or a null. Write folders with /"
    if parts[-1] in ("", "."):
        return f"names a folder. For its files, write {glob.rstrip('/')}/*"
    if re.search(r"\{.*,.*\}", glob):
        return "has braces, which are not expanded. Give each glob apart"
    return None


def _expression_faults(trigger: Trigger) -> Iterator[tuple[Place, str]]:
    try:
        inputs = expressions.expressions_in(trigger.input)
    except SteadError as error:
        inputs = []
        yield ("input",), error.message
    filters = [] if trigger.when is None else [trigger.when]
    for field, found in (("when", filters), ("input", inputs)):
        for expression in found:
            try:
                read = {name for name, _ in expressions.references(expression)}
            except SteadError as error:
                yield (field,), error.message
                continue
            for name in sorted(read.difference(VARIABLES)):
                yield (field,), f"There is no variable {name} here, only event and trigger."
