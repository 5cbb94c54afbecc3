"""Several models are asked, and one merges their answers."""

import json

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stead import Attachment, Budget, Config, Plugin, Runtime, Usage
from stead.models import Mixture, registry
from stead.models.base import ModelError, Reply, Request
from stead.models.local.prompt import flatten
from stead.models.messages import MODEL, USER, Message, Text
from stead.testing import FakeClock, ScriptedModel, call
from stead_sdk import ModelReply
from support.fake_providers import GEMINI, KEY, PROTOCOLS, SIGNATURE, FakeProvider, Say, extends
from support.invariants import check_requests
from support.kit import add, raises

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def model(name, script=lambda request: "advice", **options):
    return ScriptedModel(script, name=f"scripted:{name}", **options)


def using(text, tokens, cost=None):
    usage = Usage(input_tokens=tokens, output_tokens=1, cost=cost)
    return lambda request: Reply(parts=[Text(text=text, origin=MODEL)], usage=usage)


def sent(member):
    return "\n".join(message.text for message in member.requests[-1].messages)


def replies(runtime, session):
    return [e.payload for e in runtime.ledger.events(session.id) if e.type == "model.replied"]


@pytest.fixture
def mix(home):
    opened = []

    def open_runtime(merger, *advisers, timeout=300, **options):
        options = {"home": home, "clock": FakeClock(), **options}
        opened.append((Runtime(Mixture(merger, advisers, timeout=timeout), **options), merger))
        opened.extend((opened[-1][0], each) for each in advisers)
        return opened[-1][0]

    yield open_runtime
    for runtime, member in opened:
        runtime.close()
        check_requests(getattr(member, "requests", ()))


@pytest.mark.anyio
async def test_advisers_answer_in_parallel_and_only_the_merger_streams(mix):
    began = [anyio.Event(), anyio.Event()]

    def waiting(own, text):
        async def answer(request):
            began[own].set()
            await began[1 - own].wait()
            return text

        return answer

    merger = model("m", ["Merged."])
    runtime = mix(merger, model("a", waiting(0, "Say red.")), model("b", waiting(1, "Say blue.")))
    updates = [update async for update in runtime.session().stream("Which colour?")]
    assert "".join(each.text for each in updates if each.kind in ("text", "reasoning")) == "Merged."
    heading, red, blue = merger.requests[0].messages[-1].parts
    assert "data" in heading.text
    assert ("Say red." in red.text, red.origin.name) == (True, "scripted:a")
    assert ("Say blue." in blue.text, blue.origin.untrusted) == (True, True)


def test_only_the_merger_calls_tools_and_advisers_see_the_results(mix):
    adviser = model("a", lambda request: ["Add them.", call(add, a=7, b=7)])
    runtime = mix(model("m", [call(add, a=2, b=3), "Five."]), adviser, tools=[add])
    turn = runtime.session().run_sync("2 + 3?")
    assert (turn.text, [action.arguments for action in turn.actions]) == (
        "Five.",
        [{"a": 2, "b": 3}],
    )
    last = adviser.requests[-1]
    assert not last.tools
    assert {part.type for message in last.messages for part in message.parts} == {"text"}
    assert '[Called add with {"a": 2, "b": 3}]' in sent(adviser)
    assert "\n5\n" in sent(adviser)
    assert "Add them." not in sent(adviser)


def test_usage_is_summed_and_an_unknown_price_stays_unknown(mix):
    merger, priced = model("m", using("Done.", 100, 0.5)), model("a", using("x", 10, 0.25))
    usage = mix(merger, priced, priced).session().run_sync("Go").usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == (120, 3, 1.0)
    usage = mix(merger, priced, model("b", using("y", 10))).session().run_sync("Go").usage
    assert (usage.input_tokens, usage.cost, usage.complete) == (120, None, True)


@pytest.mark.parametrize(
    "failure", [ModelError("No key.", code="model_auth"), RuntimeError("No key."), ""]
)
def test_a_failed_adviser_is_reported_and_the_turn_goes_on(mix, caplog, failure):
    merger = model("m", ["Merged."])
    runtime = mix(merger, model("bad", lambda request: failure), model("good", ["Useful."]))
    session = runtime.session()
    assert session.run_sync("Go").text == "Merged."
    assert "Useful." in sent(merger)
    assert "Going on without the adviser scripted:bad" in caplog.text
    (reply,) = replies(runtime, session)
    assert [each["message"][:21] for each in reply["setbacks"]] == ["Adviser scripted:bad:"]


def test_a_slow_adviser_is_left_out_and_its_bill_is_unknown(mix, caplog):
    merger = model("m", ["Alone."], price=1)
    slow = model("a", lambda request: anyio.sleep_forever(), price=1)
    turn = mix(merger, slow, timeout=0.05).session().run_sync("Go")
    assert (turn.text, turn.usage.complete, turn.usage.cost) == ("Alone.", False, None)
    assert sent(merger) == "Go"
    assert "no answer in 0.05 seconds" in caplog.text


def test_the_sum_is_not_taken_for_the_size_of_the_transcript(mix):
    merger = model("m", using("Done.", 4000), window=10_000)
    runtime = mix(merger, *[model("a", using("x", 4000))] * 3)
    session = runtime.session()
    for _ in range(3):
        session.run_sync("word " * 2500)
    assert "context.compacted" not in [each.type for each in runtime.ledger.events(session.id)]


def test_a_cost_budget_holds_when_an_advisers_bill_is_lost(mix):
    usage = Usage(input_tokens=1, cost=1.0)
    merger = model("m", lambda r: Reply(parts=[call(add, a=len(r.messages), b=1)], usage=usage))
    broken = model("a", lambda request: ModelError("Cut.", code="model_context_truncated"))
    runtime = mix(merger, broken, tools=[add], budget=Budget(cost=1.5, steps=9))
    assert "dollars" in runtime.session().run_sync("Go").error.message
    assert len(merger.requests) == 2


def test_each_member_is_retried_alone_and_advice_is_paid_for_if_the_merger_fails(mix):
    busy = ModelError("Busy.", code="model_rate_limited")
    flaky, steady = model("a", [busy, "Second try."]), model("b", using("x", 1000))
    merger = model("m", [busy, ModelError("No.", code="model_auth")])
    turn = mix(merger, flaky, steady).session().run_sync("Go")
    assert (turn.error.code, len(steady.requests)) == ("model_auth", 1)
    assert "Second try." in sent(merger)
    assert turn.usage.input_tokens > 1000


def test_advice_that_led_to_no_reply_is_not_sent_again(mix):
    merger = model("m", [ModelError("No.", code="model_auth"), "Fine."])
    session = mix(merger, model("a", ["Old advice.", "New advice."])).session()
    session.run_sync("One")
    assert session.run_sync("Two").text == "Fine."
    assert "Old advice." not in sent(merger)
    assert "New advice." in sent(merger)


@pytest.mark.anyio
async def test_cancelling_keeps_what_was_spent_and_marks_the_rest_unknown(mix):
    async def cancel(request):
        await anyio.wait_all_tasks_blocked()
        session.cancel()
        await anyio.sleep_forever()

    session = mix(model("m"), model("a", using("x", 1000)), model("b", cancel)).session()
    turn = await session.run("Go")
    assert (turn.status, turn.usage.input_tokens, turn.usage.complete) == ("cancelled", 1000, False)


@pytest.mark.parametrize("protocol", PROTOCOLS, ids=str)
def test_each_members_requests_extend_byte_for_byte_across_a_restart(mix, protocol):
    first = Say(thought="Hmm.", calls=[("call_1", "add", {"a": 1, "b": 2})])
    with FakeProvider(first) as merging, FakeProvider(Say(text="Add.")) as advising:
        for prompt in ("One", "Two"):
            members = merging.model(protocol, "m"), advising.model(protocol, "a")
            with mix(*members, tools=[add]) as runtime:
                assert runtime.session("s").run_sync(prompt).status == "completed"
    for one, two, three in (merging.requests, advising.requests):
        assert extends(two, one)
        assert extends(three, two)
    signed = (SIGNATURE if protocol is GEMINI else "Hmm.").encode()
    assert signed in merging.requests[-1].raw
    assert b"Add." in merging.requests[-1].raw
    assert signed not in advising.requests[-1].raw
    assert "tools" not in advising.last


def test_no_other_model_is_sent_the_advice(mix):
    with FakeProvider() as fake:
        merger = model("m", [call(add, a=1, b=1), ModelError("No.", code="model_auth")] * 2)
        watcher = model("w", lambda request: ModelError("No.", code="model_auth"))
        adviser = model("a", lambda request: "Secret counsel.")
        runtime = mix(merger, adviser, tools=[add], fallback=[watcher, fake.model(PROTOCOLS[0])])
        assert runtime.session().run_sync("Go").text == "done"
    assert b"counsel" not in fake.requests[-1].raw
    assert "counsel" not in str(flatten(watcher.requests[-1]).messages)


def clear(home, table):
    (pack := Config(home).path.with_name("policy.toml")).parent.mkdir(parents=True, exist_ok=True)
    pack.write_text(f"[recipients.model]\n{table}\n")


@pytest.mark.parametrize("cleared", ["scripted:m", "scripted:a*", "mixture:*"])
def test_private_data_needs_every_member_to_be_cleared(mix, home, cleared):
    merger, adviser = model("m"), model("a+b")
    runtime = mix(merger, adviser)
    clear(home, f'"{cleared}" = "private"')
    with raises("model_not_cleared", "The model scripted:"):
        runtime.session().run_sync("My diagnosis", data_class="private")
    assert merger.requests == adviser.requests == []
    clear(home, '"scripted:m" = "private"\n"scripted:a+b" = "private"')
    assert runtime.session().run_sync("My diagnosis", data_class="private").status == "completed"


def test_a_private_transcript_never_reaches_an_adviser_by_a_switch_or_a_fallback(boot, home):
    adviser = model("a")
    mixture = Mixture(model("m"), [adviser])
    runtime = boot(["Noted.", ModelError("No.", code="model_auth")], fallback=[mixture])
    clear(home, '"scripted:m*" = "private"')
    session = runtime.session()
    session.run_sync("My diagnosis", data_class="private")
    assert session.run_sync("And?").error.code == "model_auth"
    session.set_model(mixture)
    assert session.run_sync("And?").error.code == "model_not_cleared"
    assert adviser.requests == []


def test_every_members_key_is_redacted_even_under_one_label(mix):
    merger, adviser = model("m", ["Done."]), model("a", ["Use sk-Merger-12345 or sk-Adviser-12345"])
    merger.secrets, adviser.secrets = {"KEY": "sk-Merger-12345"}, {"KEY": "sk-Adviser-12345"}
    runtime = mix(merger, adviser)
    (session := runtime.session()).run_sync("I have sk-Adviser-12345")
    assert "-12345" not in sent(merger) + sent(adviser) + json.dumps(replies(runtime, session))
    assert sent(merger).count("[REDACTED:") == 3


def test_the_window_is_the_smallest_and_the_abilities_are_the_mergers(mix):
    merger, blind = model("m", window=2000), model("a", lambda r: "x" * 9000, abilities=())
    assert Mixture(merger, [model("b", window=1000), blind]).window() == 1000
    assert Mixture(blind, [blind]).window() is None
    assert Mixture(blind, [merger]).abilities == frozenset()
    mix(merger, blind).session().run_sync("What is it?", attachments=[Attachment(PNG, "cat.png")])
    assert "cat.png (image/png) was attached, but you cannot see it" in sent(blind)
    assert "media" in [part.type for part in merger.requests[0].messages[0].parts]
    assert "x" * 1200 + " [cut off]" in sent(merger)
    assert "x" * 1201 not in sent(merger)


def test_closing_the_runtime_closes_each_member(mix):
    closed, members = [], [model("m"), model("a")]
    for each in members:
        each.close = lambda name=each.name: closed.append(name)
    mix(*members, members[1]).close()
    assert closed == ["scripted:m", "scripted:a"]


@pytest.mark.anyio
async def test_outside_a_session_the_reply_has_the_usage_of_all():
    mixture = Mixture(model("m", using("Done.", 5, 1), price=1), [model("a", using("x", 2, 2))])
    messages = [Message(role="user", parts=(Text(text="Go", origin=USER),))]
    unused = {"read_blob": None, "emit": lambda kind, text: None, "connections": None}
    reply = await mixture.respond(Request(system="", tools=(), messages=messages, **unused))
    assert (reply.usage.input_tokens, reply.usage.cost) == (7, 3)
    assert mixture.cost(Usage(input_tokens=10**6)) is None
    assert Mixture(model("m", price=1), [model("a", price=2)]).cost(Usage(input_tokens=10**6)) == 3


class Echo(Plugin):
    name = "echo"

    def setup(self, host):
        host.add_model("echo", lambda request: ModelReply(text=f"From {request.model}, {KEY}."))


def test_a_session_remembers_a_mixture_by_name_with_a_plugins_member(home):
    with FakeProvider() as fake:
        environ = {"OPENAI_BASE_URL": f"{fake.url}/v1", "OPENAI_API_KEY": KEY}
        place = {"home": home, "environ": environ}
        with Runtime("mixture:openai:m + openai:a + echo:e", plugins=[Echo()], **place) as runtime:
            runtime.session("s").run_sync("One")
        with Runtime(model("other"), **place) as runtime, raises("session_incompatible", "echo"):
            runtime.session("s").run_sync("Two")
        with Runtime(model("other"), plugins=[Echo()], **place) as runtime:
            assert runtime.session("s").run_sync("Two").text == "done"
            assert runtime.session("s").info().model == "mixture:openai:m+openai:a+echo:e"
    assert [each.body["model"] for each in fake.requests] == ["a", "m", "a", "m"]
    assert "From e, [REDACTED:OPENAI_API_KEY]" in json.dumps(fake.last)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("mixture", "unknown_provider"),
        ("mixture:", "unknown_provider"),
        ("mixture:openai:m", "invalid_mixture"),
        ("mixture:openai:m+gpt-5", "unknown_provider"),
        ("mixture:openai:m+nobody:x", "unknown_provider"),
        ("mixture:openai:m" + "+openai:a" * 9, "invalid_mixture"),
        ("mixture:openai:m+mixture:openai:a%2Bopenai:b", "invalid_mixture"),
    ],
)
def test_a_bad_name_is_refused_by_the_runtime_and_the_settings(home, name, code):
    with raises(code):
        Config(home).set("model", name)
    with raises(code):
        Runtime(name, home=home)


def test_bad_arguments_are_refused():
    with raises("invalid_mixture", "is a Model"):
        Mixture(model("m"), ["openai:gpt-5"])
    with raises("invalid_mixture", "timeout"):
        Mixture(model("m"), [model("a")], timeout=float("nan"))


@given(st.lists(st.text("a:+%25B", min_size=1), min_size=2, max_size=4))
def test_the_name_gives_back_exactly_the_members(names):
    assert registry.members(registry.mixture_name(names)) == names
