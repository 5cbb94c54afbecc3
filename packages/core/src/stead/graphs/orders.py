"""From a request for a run to its first event."""

import json
from collections.abc import Sequence
from typing import Literal

import attrs

from stead.gate.terms import SessionPack, highest
from stead.graphs.definition import MAX_PARALLEL, Graph
from stead.graphs.facts import Purpose, RunOpened
from stead.graphs.spending import Spend
from stead.graphs.validation import check_graph
from stead.home import StrPath
from stead.labels import holds_private
from stead.limits import check_arguments, check_choice, check_owner
from stead.models.chain import Choice
from stead.runtime.backstage import Backstage
from stead.runtime.services import Services
from stead.runtime.setup import check_workspace
from stead.sessions.budget import Allowance
from stead.sessions.intake import fingerprint
from stead.sessions.requests import check_request_id
from stead.sessions.schemas import find_mismatch
from stead.sessions.snapshot import Snapshot
from stead_sdk import InvalidInput
from stead_sdk.data import Json
from stead_sdk.effects import DATA_CLASSES, DataClass


@attrs.frozen(kw_only=True)
class Order:
    """A request for a run. `RunOpened` says what most of the fields mean."""

    graph: Graph
    kind: str
    title: str
    source: str | None = None
    revision: int | None = None
    input: Json = attrs.Factory(dict)
    rows: Sequence[Json] | None = None
    """They become `input.rows`. The limit on an input's size holds for each alone."""
    untrusted: Literal["input", "all"] | None = None
    data_class: DataClass | None = None
    owner: str | None = None
    request_id: str | None = None
    """A repeat with the same source and input returns the first run, whatever its revision."""
    budget: Allowance | None = None
    parallel: int = 8
    """How many tasks may be in a model or a tool at once."""
    workspace: StrPath | None = None
    """The default is the runtime's."""
    tools: Sequence[str] | None = None
    """All that its tasks may have. The default is all of the runtime's."""
    model: str | Choice | None = None
    pack: SessionPack | None = None
    terms: Snapshot | None = None
    """A session's own abilities, in place of the runtime's."""
    parent: str | None = None
    repeat_interrupted: bool = True
    depth: int = 0
    said: tuple[str, ...] | None = None
    spent: dict[str, Spend] | None = None
    purpose: Purpose | None = None


def open_order(backstage: Backstage, order: Order) -> RunOpened:
    """Check and clean a request, and pin the abilities that it gets."""
    services, owner = backstage.services, check_owner(order.owner)
    check_choice("data_class", order.data_class, DATA_CLASSES)
    check_budget(order.budget)
    if type(order.parallel) is not int or not 1 <= order.parallel <= MAX_PARALLEL:
        raise InvalidInput(f"parallel must be from 1 to {MAX_PARALLEL}, not {order.parallel!r}.")
    graph = clean_graph(services, order.graph)
    given = services.redactor.json(check_arguments(order.input, "The input"))
    if order.rows is not None:
        given["rows"] = [services.redactor.json(check_arguments(e, "A row")) for e in order.rows]
    if mismatch := graph.input_schema and find_mismatch(given, graph.input_schema):
        raise InvalidInput(f"The input is not valid: {mismatch}.", code="invalid_arguments")
    terms = order.terms or backstage.opener.at(check_workspace(order.workspace), owner, order.pack)
    terms, model = backstage.opener.pinned(terms), order.model
    if not isinstance(model, Choice):
        model = services.models.choose(services.models.adopt(model or backstage.model))
    return RunOpened(
        kind=order.kind,
        title=clean_title(services, order.title),
        source=order.source,
        revision=order.revision,
        owner=owner,
        request_id=check_request_id(order.request_id),
        fingerprint=fingerprint([order.kind, order.source or graph.model_dump_json(), given]),
        graph=graph,
        input=given,
        untrusted=order.untrusted,
        data_class=highest(order.data_class or "internal", "private" if holds_private() else None),
        budget=order.budget and Allowance(**dict(order.budget)),
        parallel=order.parallel,
        terms=as_terms(terms.narrowed(*[order.tools] if order.tools is not None else ())),
        model=model,
        pack=order.pack,
        parent=order.parent,
        repeat_interrupted=order.repeat_interrupted,
        depth=order.depth,
        said=order.said,
        spent=order.spent,
        purpose=clean_purpose(services, order.purpose),
    )


def as_terms(snapshot: Snapshot) -> Snapshot:
    """Leave out the prompt, which may hold memories that are later withdrawn."""
    bare = {"system": "", "passages": None, "has_guidance": False, "stays": True}
    return snapshot.model_copy(update=bare)


def clean_graph(services: Services, graph: Graph) -> Graph:
    """Refuse a faulty graph, and redact a sound one."""
    check_graph(graph)
    plain = graph.model_dump(mode="json", exclude_none=True)
    text = json.dumps(plain)  # Searching one text is far quicker than searching each field.
    if "\\ud" not in text and services.redactor.text(text) == text:
        return graph
    return Graph.model_validate(services.redactor.json(plain))


def clean_purpose(services: Services, purpose: Purpose | None) -> Purpose | None:
    """Redact it."""
    return purpose and Purpose(**services.redactor.json(purpose.model_dump(mode="json")))


def clean_title(services: Services, title: str) -> str:
    """Make a line of it."""
    return " ".join(services.redactor.text(title)[:1000].split())[:200]


def check_budget(budget: object) -> None:
    """Accept a budget, or None."""
    if budget is not None and not isinstance(budget, Allowance):
        raise InvalidInput(f"budget must be a Budget, not {type(budget).__name__}.")
