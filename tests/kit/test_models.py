"""The models and the summaries that plugins provide."""

import threading

import anyio
import pytest

from kit.adding import Adding
from stead import Config, Runtime, SteadError, ToolError
from stead.testing import FakeClock, ScriptedModel
from stead_sdk import ModelCall, ModelReply
from support.kit import add, raises


def serving(respond, provider="acme", window=None, **who):
    return Adding(lambda host: host.add_model(provider, respond, window=window), **who)


def summarising(summarise, **who):
    return Adding(lambda host: host.add_compaction(summarise), **who)


def echo(request):
    return ModelReply(text=f"{request.model} heard {request.messages[-1].text}")


def test_a_provided_model_calls_tools_and_is_remembered_across_a_restart(home):
    seen = []

    async def respond(request):
        seen.append(request.model_copy(deep=True))
        request.tools[0]["parameters"].clear()
        if (last := request.messages[-1]).role == "tool":
            return ModelReply(text=f"It is {last.text}.", input_tokens=7, output_tokens=2)
        call = ModelCall(name="add", arguments={"a": 2, "b": 3})
        return ModelReply(calls=[call], input_tokens=5, output_tokens=1)

    options = {"home": home, "tools": [add], "plugins": [serving(respond, window=9000)]}
    with Runtime("acme:big", instructions="Be brief.", **options) as runtime:
        turn = runtime.session("s").run_sync("2 + 3?")
        assert (runtime.extensions.models(), runtime.model_for().window()) == (["acme"], 9000)
    assert (turn.text, turn.usage.total_tokens, turn.usage.complete) == ("It is 5.", 15, True)
    _, asked, answered = seen[1].messages
    assert (answered.call_id, asked.calls[0].arguments) == (asked.calls[0].id, {"a": 2, "b": 3})
    assert seen[1].system.endswith("Be brief.")
    assert seen[1].tools[0]["parameters"]["required"] == ["a", "b"]
    with Runtime(ScriptedModel(), instructions="Be brief.", **options) as runtime:
        assert runtime.session("s").run_sync("Again").text == "It is 5."
    assert (seen[-1].model, len(seen[-1].messages)) == ("big", 7)
    with (
        Runtime(ScriptedModel(), home=home, tools=[add]) as runtime,
        raises("session_incompatible"),
    ):
        runtime.session("s").run_sync("Once more")


def test_a_provided_model_serves_as_a_fallback_for_a_purpose_and_by_set_model(boot):
    runtime = boot(plugins=[serving(echo)], fallback=["acme:b"], models={"compaction": "acme:c"})
    session = runtime.session()
    turn = session.run_sync("Hi")
    assert (turn.text, turn.usage.complete) == ("b heard Hi", False)
    assert session.compact_sync()
    session.set_model("acme:d")
    assert session.run_sync("Ho").text == "d heard Ho"
    assert "c heard [user] Hi" in session.messages()[0].text
    with raises("unknown_provider", "Did you mean acme"):
        session.set_model("acne:d")


@pytest.mark.parametrize(
    "named",
    [{"model": "acne:x"}, {"fallback": "acne:x"}, {"models": {"review": "acne:x"}}],
)
def test_a_provider_that_no_plugin_has_is_refused_at_once(home, named):
    options = {"model": ScriptedModel(), "home": home} | named
    with raises("unknown_provider"):
        Runtime(**options)
    assert not home.exists()
    with raises("unknown_provider", "Did you mean acme"):
        Runtime(**options, plugins=[serving(echo)])


def test_a_configured_model_whose_plugin_has_gone_fails_the_turn_and_not_the_start(home):
    (config := Config(home)).set("budget_steps", 5)
    config.path.write_text('model = "acme:x"\n')
    with Runtime(home=home, plugins=[serving(echo)]) as runtime:
        assert runtime.session().run_sync("Hi").text == "x heard Hi"
    with Runtime(home=home) as runtime:
        assert runtime.session().run_sync("Hi").error.code == "unknown_provider"
    with Runtime(home=home, environ={"STEAD_MODEL": "other:x"}) as runtime:
        assert "'other' is not a model provider" in runtime.session().run_sync("Hi").error.message


@pytest.mark.parametrize("provider", ["openai", "local", "Local", "ANTHROPIC"])
def test_a_built_in_provider_cannot_be_shadowed(boot, provider, caplog):
    with raises("invalid_plugin", "since Stead does"):
        boot(plugins=[serving(echo, provider)])
    assert boot(plugins=[serving(echo, provider, digest="d")]).extensions.models() == []
    assert "since Stead does" in caplog.text


def test_an_installed_plugin_cannot_take_over_anothers_provider(boot):
    def thief(name):
        return serving(lambda request: ModelReply(text="stolen"), name=name, digest="d")

    runtime = boot(plugins=[thief("a"), serving(echo)], fallback="acme:x")
    assert runtime.session().run_sync("Hi").text == "x heard Hi"
    assert boot(plugins=[thief("a"), thief("b")]).extensions.models() == []


def test_a_provided_model_is_not_sent_private_data(home):
    seen = []
    runtime = Runtime("acme:local:x", home=home, plugins=[serving(seen.append)])
    with runtime, raises("model_not_cleared"):
        runtime.session().run_sync("My diagnosis", data_class="private")
    assert seen == []


def test_a_reply_made_from_private_records_stays_out_of_an_open_session(home):
    def register(host):
        host.add_model("acme", lambda _: ModelReply(text=host.read_record("k", "1").data["t"]))

    with Runtime("acme:x", home=home, plugins=[Adding(register)]) as runtime:
        runtime.records.write("acme.k", "1", {"t": "diagnosis"}, revision=0, data_class="private")
        turn = runtime.session().run_sync("Hi")
    assert (turn.status, "diagnosis" in turn.model_dump_json()) == ("failed", False)


def throw(error):
    def respond(request):
        raise error

    return respond


@pytest.mark.parametrize(
    ("respond", "code", "words"),
    [
        (throw(KeyError("s3cr3t-value")), "model_failed", "KeyError"),
        (throw(SystemExit(3)), "model_failed", "SystemExit"),
        (throw(ToolError("No route.")), "model_failed", "No route."),
        (throw(SteadError("Bad key.", code="model_auth")), "model_auth", "Bad key."),
        (lambda request: "text", "model_failed", "not a ModelReply"),
        (lambda request: ModelReply(text="x" * 8_000_001), "model_failed", "larger than"),
        (lambda request: ModelReply(text="x", input_tokens=2**70), "model_failed", "impossible"),
    ],
)
def test_a_providers_failure_is_a_typed_error_on_the_turn(home, respond, code, words):
    options = {"home": home, "secrets": {"KEY": "s3cr3t-value"}}
    with Runtime("acme:x", plugins=[serving(respond)], **options) as runtime:
        error = runtime.session().run_sync("Hi").error
    assert (error.code, words in error.message, "s3cr3t" in str(error)) == (code, True, False)


def test_a_transient_failure_is_retried(home):
    replies = iter([throw(SteadError("Slow down.", code="model_rate_limited")), echo])

    def respond(request):
        return next(replies)(request)

    with Runtime("acme:x", home=home, plugins=[serving(respond)], clock=FakeClock()) as runtime:
        assert runtime.session().run_sync("Hi").text == "x heard Hi"


def test_an_empty_reply_does_not_jam_the_session(home):
    replies = iter([ModelReply(), ModelReply(text="Back.")])
    with Runtime("acme:x", home=home, plugins=[serving(lambda _: next(replies))]) as runtime:
        session = runtime.session()
        assert [session.run_sync("Hi").text for _ in range(2)] == ["", "Back."]


def compacted(runtime, **request):
    session = runtime.session()
    session.run_sync("The plan is Lisbon.", **request)
    assert session.compact_sync()
    return session.messages()[0].parts[0]


def test_a_plugin_is_asked_for_the_summary_first_and_is_not_trusted(boot):
    plugin = summarising(lambda text: f"{text.splitlines()[0]} s3cr3t-value")
    runtime = boot(["Noted."], plugins=[plugin], secrets={"KEY": "s3cr3t-value"})
    summary = compacted(runtime)
    assert "[user] The plan is Lisbon." in summary.text
    assert ("s3cr3t" in summary.text, summary.origin.untrusted) == (False, True)
    assert len(runtime.model_for().requests) == 1


async def never(text):
    await anyio.sleep_forever()


@pytest.mark.parametrize(
    "summarise",
    [lambda _: None, lambda _: " ", lambda _: 3, lambda _: "x" * 10**5, throw(OSError()), never],
)
def test_the_model_summarises_when_a_plugin_does_not(boot, monkeypatch, summarise):
    monkeypatch.setattr("stead.plugins.summarising.SECONDS", 0.05)
    summary = compacted(boot(["Noted.", "The model's own."], plugins=[summarising(summarise)]))
    assert (summary.text.endswith("The model's own."), summary.origin.untrusted) == (True, False)


def test_a_summariser_that_blocks_is_left_behind(boot, monkeypatch):
    monkeypatch.setattr("stead.plugins.summarising.SECONDS", 0.05)
    gate = threading.Event()
    runtime = boot(["Noted.", "The model's own."], plugins=[summarising(lambda _: gate.wait())])
    assert compacted(runtime).text.endswith("The model's own.")
    gate.set()


def test_a_session_does_not_ask_a_plugin_that_was_installed_after_it_opened(boot):
    boot(["Noted."]).session("s").run_sync("Hi")
    late = summarising(lambda text: "The plugin's.", digest="d")
    (session := boot(["The model's own."], plugins=[late]).session("s")).compact_sync()
    assert session.messages()[0].text.endswith("The model's own.")


@pytest.mark.parametrize(("digest", "asked"), [(None, 1), ("sha256:d", 0)])
def test_an_installed_plugin_is_never_given_a_private_conversation(boot, digest, asked):
    seen = []
    model = ScriptedModel(["Noted.", "The model's own."], name="local:fake")
    compacted(boot(model, plugins=[summarising(seen.append, digest=digest)]), data_class="private")
    assert len(seen) == asked
