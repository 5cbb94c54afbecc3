"""Opening a task's sessions, each with no more than it needs."""

from collections.abc import Callable, Sequence

from stead.graphs.briefs import Brief
from stead.graphs.definition import Call
from stead.ledger.facts import Fact
from stead.models.base import Model
from stead.runtime.services import Services
from stead.sessions.facts import Assignment, SessionOpened
from stead.sessions.snapshot import Snapshot
from stead_sdk import Conflict


def open_seat(
    services: Services,
    brief: Brief,
    role: str,
    snapshot: Callable[[], Snapshot],
    model: str | Model | None = None,
    past: Sequence[Fact] = (),
) -> None:
    """Open the session of a role, with `past` as its first events, unless it exists."""
    if not services.store.head(stream := brief.session_id(role)).seq:
        run, chosen = brief.opened, None if model is None else services.models.adopt(model)
        opened = SessionOpened(
            name=brief.session_name(role),
            owner=run.owner,
            snapshot=snapshot(),
            model=run.model if chosen is None else services.models.choose(chosen),
            repeat_interrupted=run.repeat_interrupted,
            kind="background",
            pack=run.pack,
            assignment=Assignment(
                run=brief.stream,
                task=brief.path,
                untrusted=brief.untrusted,
                data_class=brief.data_class,
                said=brief.said,
            ),
        )
        if not services.create_session(opened, stream, past):
            raise Conflict(f"There is already a session {opened.name!r}.", code="name_taken")
    if isinstance(model, Model):
        services.models.pin(stream, model)
    elif model is None:
        services.models.share_pin(brief.stream, stream)


def terms_for(services: Services, brief: Brief, tool: str) -> Snapshot:
    """A tool that takes no context can call no other, so its session needs no other."""
    terms = brief.terms
    if tool.startswith("gate."):
        return terms.narrowed(())
    if isinstance(step := brief.step, Call) and step.tools is not None:
        terms = terms.narrowed((tool, *step.tools))
    found = services.plugins.tools(terms.workspace).get(tool)
    return terms if found is None or found.signature.context else terms.narrowed((tool,))
