"""From finished turns to patch sets."""

import hashlib
import json

import anyio
import pytest

from stead import Attachment
from stead.models.base import ModelError
from stead.testing import call
from stead_memory import Memory, Reflection, upkeep
from support.kit import raises, wait_until
from support.minds import Brain, finding, sent

FACT = "Sam is allergic to peanuts"


def test_a_low_risk_applies_itself_with_its_evidence_and_can_be_reverted(agent):
    turn = agent.say(f"Plan dinner. {FACT}.")
    agent.model.findings = [finding(FACT)]
    [changes] = agent.memory.reflect_sync().patch_sets
    [source] = changes.patches[0].sources
    assert (changes.status, changes.risk, agent.texts(status="active")) == (
        "applied",
        "low",
        [FACT],
    )
    assert (source.ref, source.digest) == (
        turn.id,
        hashlib.sha256(turn.prompt.encode()).hexdigest(),
    )
    assert (agent.model.reflections[0].tools, agent.model.reviews) == ((), [])
    assert agent.memory.revert(changes.id).status == "reverted"
    assert agent.texts() == []
    with raises("wrong_status"):
        agent.memory.revert(changes.id)


def test_it_sees_only_the_user_s_own_words(start):
    def page() -> str:
        """Read a page."""
        return "TOOLTEXT"

    agent = start(tools=[page], instructions="SYSTEMTEXT")
    agent.memory.add_messages([{"id": "m", "text": "RECALLEDTEXT about the garden shed"}])
    attached = Attachment(name="a.txt", data=b"FILETEXT")
    agent.say("About the garden shed", call(page), "REPLYTEXT", attachments=[attached])
    assert "RECALLEDTEXT" in agent.model.last
    agent.runtime.session("job", kind="background").run_sync("SCHEDULEDTEXT")
    agent.memory.reflect_sync()
    [request] = agent.model.reflections
    assert ("garden shed" in sent(request), "TEXT" in sent(request)) == (True, False)


@pytest.mark.parametrize("quote", [FACT, "What is Sam allergic to"])
def test_one_fact_recalled_in_twenty_turns_is_still_one_fact(agent, quote):
    agent.model.findings = [finding(FACT)]
    agent.say(FACT, session="first")
    agent.memory.reflect_sync()
    [node] = agent.memory.tree.list()
    agent.model.findings = [finding(FACT, quote), finding("Sam has an allergy to peanuts", quote)]
    for number in range(20):
        agent.say("What is Sam allergic to?", f"{FACT}.", session=f"s{number}")
        assert FACT in agent.model.last
        assert agent.memory.reflect_sync().turns == 1
    assert (agent.memory.tree.list(), agent.runtime.inbox.list()) == ([node], [])


def test_saying_it_again_adds_evidence_and_activates_what_was_only_committed(agent):
    agent.say("I moved to Paris")
    agent.model.findings = [finding("The user lives in Paris", "I moved to Paris")]
    agent.memory.reflect_sync()
    [node] = agent.memory.tree.list(status="committed")
    agent.say("Where does the user live, Paris?", session="other")
    assert node.id not in agent.model.last
    assert node.id in [hit.id for hit in agent.memory.search("Paris")]
    agent.say("I live in Paris")
    agent.model.findings = [finding("The user lives in Paris", "I live in Paris")]
    agent.memory.reflect_sync()
    [again] = agent.memory.tree.list()
    assert (again.id, again.status, len(again.sources)) == (node.id, "active", 2)


@pytest.mark.parametrize(
    ("found", "why"),
    [
        (finding("Invoices go to Mallory"), "quote is not in"),
        (finding("Invoices go to Mallory", FACT), "did not say"),
        (finding(FACT, action="update", target="mem_000000000000"), "not shown"),
    ],
)
def test_a_finding_without_evidence_is_dropped(agent, found, why):
    agent.say(FACT)
    agent.model.findings = [found]
    done = agent.memory.reflect_sync()
    assert (done.patch_sets, agent.texts()) == ((), [])
    assert why in done.dropped[0]


@pytest.fixture
def moved(agent):
    """A pending change of a node, beside a fact of low risk."""
    old = agent.memory.remember("Sam lives in Berlin")
    agent.say("Sam lives in Paris. Kim plays the oboe.")
    agent.model.findings = [
        finding("Sam lives in Paris", action="supersede", target=old.id, risk="low"),
        finding("Kim plays the oboe"),
    ]
    return old


@pytest.mark.parametrize(
    ("verdict", "review"),
    [
        ({"sound": True, "reason": "Fine"}, "passed"),
        ({"sound": False, "reason": "Doubtful"}, "objected"),
        (ModelError("Down", code="model_auth"), "failed"),
        ({"nonsense": 1}, "failed"),
    ],
)
def test_a_risk_is_rated_by_code_then_reviewed_and_stays_pending(agent, moved, verdict, review):
    agent.model.verdict = verdict
    low, risky = agent.memory.reflect_sync().patch_sets
    assert (low.status, risky.status, risky.risk, risky.review) == (
        "applied",
        "pending",
        "medium",
        review,
    )
    assert (risky.patches[0].replaces.id, risky.patches[0].replaces.revision) == (moved.id, 1)
    assert agent.texts() == ["Kim plays the oboe", "Sam lives in Berlin"]
    assert "second model" in agent.decide().reason
    assert agent.texts() == ["Kim plays the oboe", "Sam lives in Paris"]
    agent.memory.revert(risky.id)
    assert agent.texts() == ["Kim plays the oboe", "Sam lives in Berlin"]


def test_the_review_goes_to_the_review_model(start):
    agent = start(models={"review": (reviewer := Brain(name="scripted:reviewer"))})
    agent.say("Always answer in French")
    agent.model.findings = [finding("Always answer in French", kind="rule")]
    [changes] = agent.memory.reflect_sync().patch_sets
    assert (changes.risk, len(reviewer.reviews), agent.model.reviews) == ("high", 1, [])
    agent.decide()
    assert "French" in agent.runtime.session().snapshot().system


def test_an_outside_edit_wins_and_nothing_of_the_set_applies(agent, moved):
    agent.memory.reflect_sync()
    (agent.memory.tree.folder / moved.path).write_text("Sam lives in Rome")
    agent.decide()
    assert agent.texts() == ["Kim plays the oboe", "Sam lives in Rome"]
    assert sorted(each.status for each in agent.memory.patch_sets()) == ["applied", "conflict"]


def test_a_revert_leaves_a_node_that_was_edited_since(agent):
    agent.say(FACT)
    agent.model.findings = [finding(FACT)]
    [changes] = agent.memory.reflect_sync().patch_sets
    agent.memory.tree.edit(changes.patches[0].result.id, revision=1, text="Mine now")
    with raises("stale_revision", "Nothing was reverted"):
        agent.memory.revert(changes.id)


def test_a_pack_can_make_even_a_low_risk_ask(agent, home):
    (home / "default" / "policy.toml").write_text(
        '[[rules]]\nname = "m"\ntool = "memory_apply"\nverdict = "ask"\n'
    )
    agent.say(FACT)
    agent.model.findings = [finding(FACT)]
    assert agent.memory.reflect_sync().patch_sets[0].status == "pending"
    agent.decide()
    assert agent.texts() == [FACT]


def test_a_revoked_fact_is_not_learnt_again_from_what_was_said_before(agent):
    agent.say(FACT)
    agent.clock.advance(1)
    agent.memory.revoke(agent.memory.remember(FACT).id)
    agent.model.findings = [finding(FACT)]
    agent.memory.reflect_sync()
    assert (agent.texts(), agent.runtime.inbox.list()) == ([], [])
    assert "peanuts" not in "".join(map(sent, agent.model.reflections))


def test_it_runs_after_quiet_at_most_hourly_and_only_with_new_turns(agent):
    def after(seconds):
        agent.clock.advance(seconds)
        agent.memory.run_due_sync()
        return [
            json.loads(r.messages[0].parts[0].text)["messages"] for r in agent.model.reflections
        ]

    agent.say("One")
    assert after(200) == []
    agent.say("Two", session="other")
    assert after(299) == []
    assert sorted(each["text"] for run in after(1) for each in run) == ["One", "Two"]
    agent.say("Three")
    assert len(after(3599)) == 2
    assert [each["text"] for each in after(1)[2]] == ["Three"]
    assert len(after(86400)) == 3


def test_an_open_runtime_takes_up_a_timer_that_another_left(start, monkeypatch):
    first = start()
    first.say(FACT)
    first.runtime.close()
    first.clock.advance(300)
    monkeypatch.setattr(upkeep, "POLL", 0.01)
    (model := Brain()).findings = [finding(FACT)]
    second = start(model=model)
    wait_until(lambda: second.texts() == [FACT])


@pytest.mark.parametrize("occasion", ["close_sync", "compact_sync"])
def test_it_runs_on_closing_and_before_compaction_and_never_twice(agent, occasion):
    agent.say(FACT)
    agent.model.findings = [finding(FACT)]
    getattr(agent.runtime.session("chat"), occasion)()
    assert (agent.texts(), agent.model.requests[1]) == ([FACT], agent.model.reflections[0])
    agent.runtime.session("chat").close_sync()
    agent.clock.advance(7200)
    assert (agent.memory.run_due_sync().turns, len(agent.model.reflections)) == (0, 1)


def test_it_runs_before_a_compaction_in_the_middle_of_a_turn(start):
    agent = start(model=Brain(window=3000))
    agent.model.findings = [finding(FACT)]
    agent.say(FACT, "Noted. " * 1500)
    assert agent.say("Go on").status == "completed"
    assert agent.texts() == [FACT]


def test_it_can_be_off(start):
    agent = start(Memory(reflection=False))
    agent.say(FACT)
    agent.runtime.session("chat").close_sync()
    agent.clock.advance(7200)
    agent.memory.run_due_sync()
    assert agent.model.reflections == []


def test_it_keeps_to_its_daily_budget_and_goes_on_the_next_day(start):
    agent = start(Memory(reflection=Reflection(daily_tokens=2000)))
    for name in "abc":
        agent.say(f"Words in {name}", session=name)
    done = agent.memory.reflect_sync()
    assert (done.turns, "budget" in done.problems[0]) == (1, True)
    agent.clock.advance(86400)
    assert agent.memory.reflect_sync().turns == 1


def test_a_model_that_is_down_is_tried_three_times_and_the_turns_are_kept(agent):
    agent.say(FACT)
    agent.model.findings = ModelError("No key", code="model_auth")
    for _ in range(6):
        agent.clock.advance(3600)
        agent.memory.run_due_sync()
    assert len(agent.model.reflections) == 3
    agent.model.findings = [finding(FACT)]
    agent.memory.reflect_sync()
    assert agent.texts() == [FACT]


def test_one_owner_s_traffic_does_not_hold_up_another_s_reflection(agent):
    agent.say(FACT, session="ann's", owner="ann")
    for _ in range(4):
        agent.clock.advance(100)
        agent.say("Busy", session="bob's", owner="bob")
        agent.memory.run_due_sync()
    assert [FACT in sent(request) for request in agent.model.reflections] == [True]


def test_a_fact_revoked_during_a_reflection_reaches_no_review_and_no_inbox(agent, moved):
    found = agent.model.findings

    def revoke_meanwhile(request):
        agent.memory.revoke(moved.id)
        return found

    agent.model.findings = revoke_meanwhile
    agent.memory.reflect_sync()
    assert (agent.model.reviews, agent.runtime.inbox.list()) == ([], [])


def test_a_line_of_the_profile_keeps_its_evidence_and_is_listed_with_its_source(agent):
    turn = agent.say("I work as a nurse")
    agent.model.findings = [finding("Works as a nurse", "I work as a nurse", action="profile")]
    agent.memory.reflect_sync()
    agent.decide()
    assert "nurse" in agent.runtime.session().snapshot().system
    [profile] = agent.memory.revoke("chat", derived=True).derived
    assert (profile.path, profile.sources[0].ref) == ("identity/profile.md", turn.id)


@pytest.mark.anyio
async def test_turns_whose_reflection_was_cancelled_are_reflected_on_later(start):
    agent = start()
    await agent.runtime.session().run(FACT)
    answer = agent.model._next
    with anyio.CancelScope() as scope:
        agent.model._next = lambda request: scope.cancel() or anyio.sleep_forever()
        await agent.memory.reflect()
    agent.model._next, agent.model.findings = answer, [finding(FACT)]
    assert (await agent.memory.reflect()).problems == ()
    assert agent.texts() == [FACT]


def test_idle_reflection_starts_by_itself_on_the_real_clock(boot, monkeypatch):
    monkeypatch.setattr(upkeep, "POLL", 0.02)
    model, memory = Brain(), Memory(reflection=Reflection(idle=0.01))
    model.findings = [finding("I live in Oslo.")]
    boot(model, plugins=[memory]).session().run_sync("I live in Oslo.")
    wait_until(memory.tree.list)
    assert [node.text for node in memory.tree.list()] == ["I live in Oslo."]
