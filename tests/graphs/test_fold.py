"""The pure half of the engine, on random graphs with random failures and interference."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from stead.graphs import endings, facts, steering
from stead.graphs.decide import decide, overdue
from stead.graphs.definition import Approval, Each, Value, Wait
from stead.graphs.fold import CANCELLED, apply, may_amend
from stead.graphs.state import RunState, Task
from stead.graphs.validation import find_faults
from stead.ledger.facts import IllegalEvent, Stamp
from stead.models.chain import Choice, Failure
from stead.sessions.snapshot import Snapshot
from support.graphs import graph, node, use

PARALLEL = 3


def random_node(chance, name, needs, depth):
    steps = [lambda: use("t"), lambda: use("t"), lambda: Approval(question="?"), Value]
    steps += [lambda: Wait(seconds=chance.randrange(9)), lambda: Value(value="${{ input.no }}")]
    if depth < 2:
        steps.append(lambda: random_graph(chance, depth + 1))
        steps.append(
            lambda: Each(
                over=chance.choice([[], [1, 2, 3, 4], "no list"]),
                node=random_node(chance, "x", (), depth + 1),
                parallel=2,
            )
        )
    return node(
        name,
        chance.choice(steps)(),
        *needs,
        join=chance.choice(["all", "all", "any", "always"]),
        when=chance.choice([None] * 6 + ["input.yes", "input.not_so"]),
        retries=chance.choice([0, 0, 2]),
        timeout=chance.choice([None, None, 4]),
        fallback=random_node(chance, "f", (), depth + 1) if chance.random() < 0.2 else None,
    )


def random_graph(chance, depth=0):
    nodes = []
    for number in range(chance.randrange(6)):
        needs = [each.id for each in nodes if chance.random() < 0.4]
        nodes.append(random_node(chance, f"n{number}", needs, depth))
    return graph(*nodes)


class World:
    def __init__(self, seed):
        self.chance, self.now = random.Random(seed), datetime(2030, 1, 1, tzinfo=UTC)
        self.state, self.log, self.flying, self.done = RunState("run/x"), [], set(), set()
        whole = random_graph(self.chance)
        assert not [*find_faults(whole)]
        opened = facts.RunOpened(
            kind="workflow",
            title="",
            fingerprint="",
            graph=whole,
            input={"yes": True, "not_so": False},
            parallel=PARALLEL,
            terms=Snapshot(system="", tools=()),
            model=Choice(name="m", by_name=True),
        )
        self.record([opened])

    def record(self, news):
        for fact in news:
            task = self.state.tasks.get(getattr(fact, "task", None))
            if isinstance(fact, facts.TaskStarted):
                assert task not in self.done
                assert all(each.ended for each in task.needs)
                assert not self.state.paused
                assert not any(each.stop for each in task.lineage())
            self.log.append((fact, Stamp(len(self.log) + 1, self.now, b"")))
            apply(self.state, *self.log[-1])
            if isinstance(fact, facts.TaskEnded):
                assert all(each.ended for each in task.family())
                self.done |= {task} if task.phase == "completed" else set()

    def drive(self):
        self.record(overdue(self.state, self.now))
        while (command := decide(self.state, self.now, self.flying)) is not None:
            if isinstance(command, Task):
                self.flying.add(command.path)
            else:
                self.record([command])
        assert len(self.flying) <= PARALLEL

    def land(self):
        task = self.state.tasks[path := self.chance.choice(sorted(self.flying))]
        self.flying.remove(path)
        code = self.chance.choice([None] * 5 + ["tool_failed", "tool_failed", "rejected", "wait"])
        if code == "wait":
            self.record([facts.TaskWaiting(task=path, status="needs_review", watch={"s": 1})])
        else:
            error = code and (
                CANCELLED if task.stop else Failure(code=code, message="", next_step="")
            )
            self.record([endings.conclude(task, endings.Outcome(error=error), self.now)])

    def meddle(self):
        state, what = self.state, self.chance.randrange(12)
        if what == 0:
            self.flying.clear()  # The process has died.
        elif what == 1 and state.root.phase in ("failed", "cancelled"):
            self.record(steering.retry(None, False, state))
        elif what == 2 and self.chance.random() < 0.3:
            self.record(steering.cancel(state))
        elif what == 3 and not state.root.ended:
            self.record(steering.pause(not state.paused, state))
        elif what == 4:
            nodes = state.root.node.do.nodes[: self.chance.randrange(6)]
            new = graph(
                *nodes, random_node(self.chance, f"m{len(self.log)}", [n.id for n in nodes[:1]], 0)
            )
            if may_amend(state, new):
                self.record([facts.RunAmended(graph=new, title="")])

    def step(self):
        self.drive()
        if self.flying and self.chance.random() < 0.7:
            self.land()
        elif self.state.waiting and self.chance.random() < 0.5:
            self.record([facts.TaskResumed(task=self.chance.choice(sorted(self.state.waiting)))])
        else:
            self.now += timedelta(seconds=1)


def summary(state):
    return {path: (t.phase, t.attempts, t.output, t.error) for path, t in state.tasks.items()}


@pytest.mark.parametrize("seeds", [range(150), range(150, 300)])
def test_any_run_ends_in_a_true_state_and_never_redoes_what_completed(seeds):
    for seed in seeds:
        world = World(seed)
        for _ in range(40):
            world.step()
            world.meddle()
        state = world.state
        world.record(steering.pause(False, state))
        for _ in range(3000):
            if state.root.ended:
                break
            world.step()
        assert state.root.ended, seed
        assert not any([state.chores, state.ready, state.running, state.waiting, state.timed])
        assert (state.stirred, state.wakes) == ({}, None)
        tops = {each.phase for each in state.root.children.values()}
        assert (state.status == "completed") == (tops <= {"completed", "skipped"}), seed
        again = RunState("run/x")
        for fact, stamp in world.log:
            apply(
                again,
                type(fact).model_validate_json(fact.model_dump_json(exclude_none=True)),
                stamp,
            )
        assert summary(again) == summary(state)
        for fact, stamp in world.log:
            if isinstance(fact, facts.TaskFact):
                with pytest.raises(IllegalEvent):
                    apply(again, fact, stamp)


def test_a_node_may_read_just_those_that_it_comes_after():
    chance = random.Random(1)
    for _ in range(200):
        before, nodes, wrong = {}, [], set()
        for name in "abcdef":
            needs, read = [e for e in before if chance.random() < 0.3], chance.choice("abcdef")
            before[name] = {*needs}.union(*(before[each] for each in needs))
            nodes.append(node(name, Value(value=f"${{{{ nodes.{read} }}}}"), *needs))
            wrong |= set() if read in before[name] else {name}
        chance.shuffle(nodes)
        assert {nodes[each.place[1]].id for each in find_faults(graph(*nodes))} == wrong
