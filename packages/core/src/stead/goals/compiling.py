"""From a spec to a task graph: the plan gate, the tasks, and the review gate."""

import json
from collections.abc import Sequence

from stead.goals.saved import Author, Revision
from stead.goals.spec import GoalSpec, GoalTask, final_checks
from stead.graphs.checks.terms import Check, describe
from stead.graphs.definition import Agent, Approval, Call, Graph, Node
from stead.graphs.expressions import quote
from stead.graphs.facts import Purpose
from stead_sdk.data import Json

RESERVED = "plan", "protect", "intact", "review", "accept", "recheck"
PLAN, PROTECT, INTACT, REVIEW, ACCEPT, RECHECK = RESERVED
RETRIES = 2
"""How often a task's agent is told what its checks found."""

_START = "Start work on this plan? Approving it grants nothing: policy still judges each action."
_ACCEPT = "Accept the delivery? Every check has passed, but some are only a model's opinion."
_OBJECTIVE = (
    '${{ has(status.plan) && status.plan == "completed" ? nodes.plan.details.objective '
    ': "(being amended)" }}'
)
"""A task that an amendment keeps may be taken up again while the new plan is not approved."""
_UNCHANGED = {"required": ["changed"], "properties": {"changed": {"maxItems": 0}}}


def compile_goal(goal: Revision, terms: Json) -> Graph:
    """`terms` are what the plan gate shows besides the spec, such as the budget."""
    saved, spec = goal.saved, goal.saved.spec
    assert spec is not None
    details = quote({"goal": goal.id, "revision": goal.number, **outline(spec), **terms})
    plan = Approval(gate="plan", question=_START, details=details)
    authors, terse = saved.authors or {}, saved.is_embedded
    tasks = [_task(spec, each, authors.get(each.id), terse=terse) for each in spec.tasks]
    needed = {name for each in spec.tasks for name in each.needs}
    last = [_result(each.id) for each in spec.tasks if each.id not in needed]
    first = Node(id=PLAN, do=plan, author=saved.author)
    before, after = ([each] for each in _protection(goal, spec)) if spec.protected else ([], [])
    return Graph(
        nodes=(first, *before, *tasks, *after, *_review(goal, spec)),
        output="\n\n".join(last),
    )


def purpose_of(spec: GoalSpec) -> Purpose:
    """What its bundle says of it."""
    words = spec.model_dump(include={"objective", "constraints", "deliverables", "risks"})
    return Purpose(criteria=tuple(each.text for each in spec.criteria), **words)


def outline(spec: GoalSpec) -> Json:
    """All of a spec, for a person to read."""
    tasks = [
        _given(task=e.id, prompt=e.prompt, needs=e.needs, checks=[*map(_in_full, e.checks)])
        | ({} if e.tools is None else {"tools": ", ".join(e.tools) or "none"})
        for e in spec.tasks
    ]
    return _given(
        objective=spec.objective,
        constraints=spec.constraints,
        protected=spec.protected,
        deliverables=spec.deliverables,
        criteria=[{"criterion": e.text, "check": _in_full(e.proof)} for e in spec.criteria],
        risks=spec.risks,
        tasks=tasks,
    )


def demands(spec: GoalSpec) -> list[str]:
    """All that its review would prove, in words."""
    return [
        *(f"{each} is unchanged" for each in spec.protected),
        *map(_in_full, final_checks(spec)),
    ]


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _in_full(check: Check) -> str:
    schema = f": {json.dumps(check.json_schema, ensure_ascii=False)}" if check.json_schema else ""
    return describe(check) + schema


def _task(spec: GoalSpec, task: GoalTask, author: Author | None, *, terse: bool) -> Node:
    """The objective is read from the plan, so that rewording it undoes no accepted task."""
    limits = [
        _listed("Keep to these constraints:", spec.constraints),
        _listed("Change nothing in these, and add nothing to them:", spec.protected),
    ]
    parts = [
        quote(task.prompt),
        f"That is your one task. It serves this goal: {_OBJECTIVE}",
        *limits,
        _listed("Your work is accepted when:", [*map(_in_full, task.checks)]),
        "Meet these by doing the work, never by weakening what they run or read.",
        "End with a short, true report of what you did.",
    ]
    if terse:
        parts = [parts[0], *limits]
    agent = Agent(
        prompt="\n\n".join(filter(None, parts)),
        attach={f"report of {each}": _result(each) for each in task.needs} or None,
        tools=task.tools,
    )
    return Node(
        id=task.id,
        do=agent,
        needs=(PLAN, *[PROTECT] * bool(spec.protected), *task.needs),
        retries=RETRIES,
        backoff=0,
        checks=_quoted(task.checks),
        author=author,
    )


def _protection(goal: Revision, spec: GoalSpec) -> tuple[Node, Node]:
    """The hashes are compared before the review runs a command, which could put things back."""
    before, after = list[Node](), list[Node]()
    for number, path in enumerate(spec.protected, 1):
        name, where = f"path{number}", {"path": quote(path)}
        before.append(Node(id=name, title=path, do=Call(tool="check.digest", arguments=where)))
        known = {"before": f"${{{{ nodes.{PROTECT}.{name}.files }}}}"}
        same = Check(kind="schema", title=f"{path} is unchanged", json_schema=_UNCHANGED)
        compare = Call(tool="check.digest", arguments=where | known)
        after.append(Node(id=name, title=path, do=compare, checks=(same,)))
    needs = PLAN, PROTECT, *(each.id for each in spec.tasks)
    return (
        Node(id=PROTECT, do=Graph(nodes=tuple(before)), needs=(PLAN,)),
        Node(id=INTACT, do=Graph(nodes=tuple(after), revision=goal.number), needs=needs),
    )


def _review(goal: Revision, spec: GoalSpec) -> list[Node]:
    """Each revision is reviewed afresh, and what waited for a person is checked once more."""
    checks, names = _quoted(final_checks(spec)), [each.id for each in spec.tasks]
    reports = {"revision": goal.number, "reports": {name: _result(name) for name in names}}
    gather = Call(tool="check.gather", arguments={"results": reports})
    needs = PLAN, *names, *[INTACT] * bool(spec.protected)
    nodes = [Node(id=REVIEW, do=gather, needs=needs, checks=checks)]
    if opinions := [each.title for each in checks if each.kind == "opinion"]:
        facts = tuple(each for each in checks if each.kind != "opinion")
        details = _given(
            goal=goal.id,
            deliverables=spec.deliverables,
            checked=[each.title or describe(each) for each in final_checks(spec)[: len(facts)]],
            **{"only a model's opinion": opinions},
        )
        gate = Approval(gate="review", question=_ACCEPT, details=quote(details))
        nodes.append(Node(id=ACCEPT, do=gate, needs=(REVIEW,)))
        again = Call(tool="check.gather", arguments={"results": {}})
        nodes += [Node(id=RECHECK, do=again, needs=(REVIEW, ACCEPT), checks=facts)] * bool(facts)
    return nodes


def _result(name: str) -> str:
    """An id may be one of CEL's own words, so it is not written after a dot."""
    return f'${{{{ nodes["{name}"] }}}}'


def _listed(lead: str, lines: Sequence[str]) -> str:
    return quote("\n- ".join([lead, *lines])) if lines else ""


def _quoted(checks: Sequence[Check]) -> tuple[Check, ...]:
    return tuple(each.model_copy(update={"path": quote(each.path)}) for each in checks)
