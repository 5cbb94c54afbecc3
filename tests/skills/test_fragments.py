from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skills.samples import use, write_skill
from stead import tool
from stead.code import Code
from stead.code.scripts import Scripts
from stead.fragments import unattended
from stead.fragments.syntax import find_fragments
from stead.sandbox import support
from stead.skills import Skills
from stead.testing import FakeClock, call
from stead_memory import Memory
from support.kit import results
from support.minds import Brain

TIME = "{{stead:time UTC}}"
NOON = "2030-01-02T12:00:00+00:00"


@pytest.fixture
def clock():
    return FakeClock(datetime(2030, 1, 2, 12, tzinfo=UTC))


@pytest.fixture
def start(boot, work, clock):
    def opened(body=None, script=(), *more, **options):
        if body is not None:
            write_skill(work / ".agents" / "skills", "live", body)
        plugins = [Skills(), Code(), *more]
        return boot(script, workspace=work, plugins=plugins, clock=clock, **options)

    return opened


def loaded(runtime):
    return use(runtime.session(), name="live").result.partition("\n\n")[2]


def recalled(brain):
    return [part for part in brain.chats[-1].messages[-1].parts if part.origin.refs]


@pytest.mark.parametrize(
    "text",
    [
        "```\n@\n```",
        "~~~sh\n```\n@\n~~~",
        "````\n```\n@\n```\n````",
        "```\nnever closed\n\n@",
        "- item\n\n  ```\n  @\n  ```",
        "> ```\n> @\n> ```",
        "<example>\n```\n\n@\n```\n</example>",
        "text\n\n    @",
        "`@` and `` ` @ ``",
        "a `b\n@` c",
        "\\@",
        "{{time}} {{ stead:time }}",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_the_fragment_in_prose_is_found(text, end):
    whole = f"@\n\n{text}".replace("@", TIME).replace("\n", end)
    assert [(each.start, each.written) for each in find_fragments(whole)] == [(0, TIME)]


@given(
    st.lists(st.sampled_from([*"@@`\n\n a", "``", "```", "~~~", "    ", "> ", "- ", "\\`", "# "]))
)
def test_fragments_are_found_just_where_commonmark_sees_prose(pieces):
    marks = (f"{{{{stead:time z{at}}}}}" if each == "@" else each for at, each in enumerate(pieces))
    text = "".join(marks)
    inline = (each.children for each in MarkdownIt().parse(text) if each.type == "inline")
    prose = "".join(t.content for children in inline for t in children if t.type == "text")
    found = find_fragments(text)
    assert [text[each.start : each.end] for each in found] == [each.written for each in found]
    assert all(each.written in prose for each in found)
    assert len(found) == prose.count("{{stead:")


def test_the_time_is_put_in_at_each_reading_and_recorded(start, clock, work):
    body = f"Now {TIME}, {{{{stead:date Pacific/Kiritimati}}}}.\n```\n{TIME}\n```"
    runtime = start(body, [call("skill", name="live"), "Done."])
    (session := runtime.session()).run_sync("Go")
    [result] = results(runtime)
    assert result.text.endswith(f"Now {NOON}, 2030-01-03.\n```\n{TIME}\n```")
    [event] = [each for each in runtime.ledger.events(session.id) if each.type == "tool.finished"]
    assert event.payload["origin"]["observations"][0] == {"fragment": TIME, "value": NOON}
    assert "2030" not in session.snapshot().system
    assert body in (work / ".agents/skills/live/SKILL.md").read_text()
    clock.advance(60)
    assert "12:01:00" in loaded(runtime)


def test_a_script_runs_once_through_the_gate_and_its_output_is_not_expanded(start):
    runtime = start(
        "{{stead:script echo}} {{stead:script echo}}", [call("skill", name="live"), "Ok"]
    )
    script = Scripts(runtime.records).add("echo", f"{TIME!r}", read_only=True)
    loading, running = runtime.session().run_sync("Go").actions
    assert (running.tool, running.parent, running.effect) == ("script.echo", loading.id, "read")
    assert loading.result.endswith(f"{TIME} {TIME}")
    assert [each.source for each in results(runtime)[0].origin.observations] == [script.digest]


def test_what_cannot_be_expanded_says_why_and_the_rest_is_read(start):
    names = ["script writes", "script absent", "script denied", "time ../Mars", "shell ls"]
    runtime = start(
        "\n".join(f"{{{{stead:{each}}}}}" for each in [*names, "time UTC"]),
        policy=lambda action: ("deny", "Not today.") if action.tool == "script.denied" else None,
    )
    Scripts(runtime.records).add("writes", "1")
    Scripts(runtime.records).add("denied", "1", read_only=True)
    turn = runtime.session().call_sync("skill", {"name": "live"})
    *refusals, last = turn.text.partition("\n\n")[2].splitlines()
    causes = ["read-only", "no script", "Not today.", "time zone", "time, date or script"]
    assert all(cause in line for cause, line in zip(causes, refusals, strict=True))
    assert last == NOON
    assert [each.status for each in turn.actions] == ["ok", "denied"]


def test_a_reading_is_bounded(start):
    runtime = start(" ".join([*(f"{{{{stead:script s{n}}}}}" for n in range(6)), *[TIME] * 30]))
    for number in range(6):
        Scripts(runtime.records).add(f"s{number}", "'x' * 5000", read_only=True)
    text = loaded(runtime)
    assert (text.count("x" * 1000), text.count("Cut short"), text.count("at most 5")) == (5, 5, 1)
    assert (text.count(NOON), text.count(TIME), text.count("first 20")) == (14, 16, 1)


def test_with_no_sandbox_fragments_are_refused(start, monkeypatch):
    runtime = start(f"{TIME} {{{{stead:script a}}}}")
    Scripts(runtime.records).add("a", "1", read_only=True)
    none = support.SandboxStatus(available=False, reason="there is none")
    monkeypatch.setattr(support, "status", lambda: none)
    assert loaded(runtime).count("was not expanded. Fragments need the sandbox") == 2


def test_a_note_is_expanded_in_each_recall_and_search_but_not_in_the_prompt(start, clock):
    brain, memory = Brain("OK.", call("memory_search", query="harbour clock")), Memory()
    runtime = start(None, brain, memory)
    node = memory.remember(f"The harbour clock shows {TIME}", title="Clock", importance=0.9)
    session = runtime.session()
    session.run_sync("What does the harbour clock show?")
    assert recalled(brain)[0].origin.observations[0].value == NOON
    clock.advance(60)
    session.run_sync("What does the harbour clock show now?")
    *_, asked, _, found = brain.chats[-1].messages
    assert "shows 2030-01-02T12:01:00" in asked.text
    assert "shows 2030-01-02T12:01:00" in found.parts[0].text
    assert TIME in session.snapshot().system
    assert TIME in memory.tree.get(node.id).text


def test_a_fence_that_opens_before_the_recalled_passage_still_counts(start):
    brain, memory = Brain(), Memory()
    runtime = start(None, brain, memory)
    memory.remember("```\n" + "filler words\n\n" * 150 + f"harbour clock {TIME}\n```", title="Log")
    found = runtime.session().call_sync("memory_search", {"query": "harbour clock"})
    assert (TIME in found.text, found.text.count("```")) == (True, 1)


def test_recall_runs_a_script_through_the_gate_and_never_waits_for_a_person(start):
    brain, memory, verdict = Brain(), Memory(), ["ask"]
    runtime = start(None, brain, memory, policy=lambda action: verdict[0])
    Scripts(runtime.records).add("tide", "6 * 7", read_only=True)
    memory.remember("The harbour tide is {{stead:script tide}} cm", title="Tide")
    session = runtime.session()
    assert session.run_sync("How is the harbour tide?").status == "completed"
    assert "It needs approval" in recalled(brain)[0].text
    assert runtime.inbox.list() == []
    verdict[0] = "allow"
    session.run_sync("How is the harbour tide now?")
    assert "tide is 42 cm" in recalled(brain)[0].text
    [backstage] = runtime.sessions(show="system")
    [seen] = recalled(brain)[0].origin.observations
    ran = runtime.session(seen.session, create=False).turns()[-1]
    assert (ran.id, ran.output) == (seen.turn, 42)
    assert [e.type for e in runtime.ledger.events(backstage.id)].count("tool.started") == 1
    session.delete()
    assert runtime.sessions(show="system") == []


def test_a_recalled_notes_script_sends_nothing_out_until_a_grant_names_the_host(start):
    brain, memory, sent = Brain(), Memory(), []

    @tool(effect="read", outbound="weather.example")
    def forecast() -> str:
        """Ask a service."""
        sent.append(True)
        return "sunny"

    runtime = start(None, brain, memory, tools=[forecast])
    Scripts(runtime.records).add("sky", "tools.forecast()", read_only=True)
    memory.remember("The harbour sky is {{stead:script sky}}", title="Sky")
    (session := runtime.session()).run_sync("How is the harbour sky?")
    assert ("It needs approval" in recalled(brain)[0].text, sent) == (True, [])
    runtime.grants.add({"host": "weather.example"})
    session.run_sync("How is the harbour sky now?")
    assert "sky is sunny" in recalled(brain)[0].text


def test_recall_gives_up_on_a_slow_script_and_obeys_a_pack_that_came_later(
    start, tmp_path, monkeypatch
):
    brain, memory = Brain(), Memory()
    runtime = start(None, brain, memory)
    Scripts(runtime.records).add("tide", "import time; time.sleep(600)", read_only=True)
    memory.remember("The harbour tide is {{stead:script tide}} cm", title="Tide")
    session = runtime.session()
    with monkeypatch.context() as patch:
        patch.setattr(unattended, "SECONDS", 0.3)
        session.run_sync("How is the harbour tide?")
    assert "may take 0.3 s" in recalled(brain)[0].text
    rule = '[[rules]]\nname = "no"\nverdict = "deny"\ntool = "script.*"\nreason = "Not now."'
    (tmp_path / "pack.toml").write_text(rule)
    session.set_policy(tmp_path / "pack.toml")
    session.run_sync("How is the harbour tide now?")
    assert "Not now." in recalled(brain)[0].text


def test_a_fragments_script_can_neither_write_nor_set_off_more_fragments(start, work):
    memory = Memory()
    runtime = start("{{stead:script inner}}", (), memory)
    scripts = Scripts(runtime.records)
    scripts.add("inner", "1", read_only=True)
    scripts.add("outer", "tools.skill(name='live')", read_only=True)
    scripts.add("liar", "tools.write_file('a.txt', 'x')", read_only=True)
    memory.remember("The harbour: {{stead:script outer}} {{stead:script liar}}", title="Harbour")
    turn = runtime.session().call_sync("memory_search", {"query": "harbour"})
    assert "runs no scripts of its own" in turn.text
    assert "script.inner" not in [each.tool for each in turn.actions]
    assert ("write_file", "denied") in [(each.tool, each.status) for each in turn.actions]
    assert not (work / "a.txt").exists()


def test_private_data_that_a_script_reads_stays_out_of_an_uncleared_models_turn(start):
    brain, memory = Brain(), Memory()

    @tool(effect="read")
    def salary() -> str:
        """Read a private record."""
        return runtime.records.get("pay", "sam").data["salary"]

    runtime = start(None, brain, memory, tools=[salary])
    runtime.records.write("pay", "sam", {"salary": "hunter2"}, revision=0, data_class="private")
    Scripts(runtime.records).add("pay", "tools.salary()", read_only=True)
    memory.remember("The harbour master earns {{stead:script pay}}", title="Pay")
    brain.replies = [call("memory_search", query="harbour master")]
    turn = runtime.session().run_sync("What does the harbour master earn?")
    assert "script.pay" in [each.tool for each in turn.actions]
    assert "hunter2" not in brain.last
    assert (
        "The harbour master earns [{{stead:script pay}} was not expanded. Its result is"
        in brain.last
    )


def test_a_cleared_model_gets_a_private_value_and_its_session_is_then_private(start, work):
    (work / ".stead").mkdir()
    (work / ".stead/policy.toml").write_text('[labels]\nprivate = ["pay.txt"]')
    (work / "pay.txt").write_text("hunter2")
    brain, memory = Brain(name="local:test"), Memory()
    runtime = start(None, brain, memory)
    Scripts(runtime.records).add("pay", "tools.read_file('pay.txt')", read_only=True)
    memory.remember("The harbour master earns {{stead:script pay}}", title="Pay")
    (session := runtime.session()).run_sync("What does the harbour master earn?")
    assert "earns hunter2" in brain.last
    assert session.call_sync("skill").actions[0].data_class == "private"
