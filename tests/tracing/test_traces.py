import json
import socket
import subprocess
import sys
import threading

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from stead import Config, Runtime, tool
from stead.models.base import ModelError
from stead.profiles import Secrets
from stead.testing import FakeClock, ScriptedModel, call
from stead.tracing import plugin
from support.fake_providers import KEY, FakeProvider, Say
from support.kit import add, approve_all, mailer, raises, wait_until

TURN, CHAT = "invoke_agent stead", "chat model"


def test_a_turn_is_one_trace_with_its_usage_and_none_of_its_words(home, collector):
    @tool(effect="read")
    def look(at: str) -> str:
        """Look."""
        raise RuntimeError("private error")

    calls = [("private-id", "look", {"at": "private place"}), ("c2", "private_guess", {})]
    with FakeProvider(Say(calls=calls, thought="private"), Say(text="private answer")) as server:
        environ = {"OPENAI_BASE_URL": server.url, "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        with Runtime("openai:m", tools=[look], home=home, environ=environ, tracing=True) as runtime:
            session = runtime.session("private name", owner="private owner")
            session.run_sync("private prompt", request_id="private request")
    assert collector.outline == [
        (TURN, "completed", False),
        ("chat m", "ok", False),
        ("execute_tool look", "failed", True),
        ("execute_tool", "invalid", True),
        ("chat m", "ok", False),
    ]
    turn, chat, *_ = spans = collector.spans
    assert {span.raw.parent_span_id for span in spans[1:]} == {turn.raw.span_id}
    assert turn.attributes["gen_ai.conversation.id"] == session.id
    assert turn.attributes["gen_ai.usage.input_tokens"] == 240
    assert chat.attributes["gen_ai.provider.name"] == "openai"
    assert chat.attributes["gen_ai.usage.cache_read.input_tokens"] == 100
    assert "stead.usage.cost" not in chat.attributes
    assert [(path, b"private" in body) for path, _, body in collector.posts] == [
        ("/v1/traces", False)
    ]
    assert collector.service == {"service.name": "stead"}
    assert not isinstance(trace.get_tracer_provider(), TracerProvider)


def test_a_wait_across_a_restart_has_its_real_length_and_old_turns_stay_out(boot, collector):
    options = {"tools": [mailer([])], "clock": (clock := FakeClock())}
    first = boot(["earlier", call("send", to="sam")], **options)
    first.session("s").run_sync("hello")
    first.session("s").run_sync("go")
    clock.advance(3600)
    approve_all(first, by="ann")
    with boot(["done"], tracing=True, **options) as second:
        second.session("s").resume_sync()
    spans = {span.name: span for span in collector.spans}
    assert sorted(collector.outline) == [
        *[(CHAT, "ok", False)] * 2,
        ("execute_tool send", "ok", False),
        (TURN, "completed", False),
        ("wait approval", "approved", False),
    ]
    for span in (spans[TURN].raw, spans["wait approval"].raw):
        assert (span.end_time_unix_nano - span.start_time_unix_nano) // 10**9 == 3600


def test_an_unknown_outcome_and_a_failure_are_never_shown_as_success(boot, collector):
    @tool(effect="irreversible")
    def send() -> str:
        """Send."""
        raise TimeoutError

    with boot(
        [call(send), ModelError("no", code="model_refused")], tools=[send], tracing=True
    ) as r:
        (session := r.session()).run_sync("go")
        approve_all(r)
        session.resume_sync()
        [item] = r.inbox.list()
        r.inbox.resolve(item.id, "happened", revision=item.revision)
        session.resume_sync()
    assert collector.outline == [
        (TURN, "failed", True),
        (CHAT, "ok", False),
        ("wait approval", "approved", False),
        ("execute_tool send", "unknown", True),
        ("wait review", "happened", False),
        (CHAT, "failed", True),
    ]
    assert collector.spans[0].attributes["error.type"] == "model_refused"


def test_a_cancelled_turn_and_the_one_queued_behind_it_are_traced_apart(boot, collector):
    with boot([call("send", to="sam"), "ok"], tools=[mailer([])], tracing=True) as runtime:
        (session := runtime.session()).run_sync("go")
        session.run_sync("next")
        session.cancel()
        session.resume_sync()
    traces = {}
    for span in collector.spans:
        traces.setdefault(span.raw.trace_id, []).append(span.attributes["stead.outcome"])
    assert [sorted(each) for each in traces.values()] == [
        ["cancelled", "ok", "skipped", "voided"],
        ["completed", "ok"],
    ]


def test_a_deferred_action_is_pending_in_one_trace_and_runs_in_another(boot, collector):
    with boot(
        [call("send", to="sam"), "asked", "sent"], tools=[mailer([], defer=True)], tracing=True
    ) as runtime:
        (session := runtime.session()).run_sync("go")
        approve_all(runtime)
        session.resume_sync()
    wait, ran = (span for span in collector.spans if "gen_ai.tool.name" in span.attributes)
    assert [each.attributes["stead.outcome"] for each in (wait, ran)] == ["pending", "ok"]
    assert wait.raw.trace_id != ran.raw.trace_id


def test_a_wait_that_a_model_ended_says_so(boot, collector):
    script = [call("send", to="sam"), '{"decision": "approve"}', "sent"]
    with boot(script, tools=[mailer([])], tracing=True) as runtime:
        [item] = (session := runtime.session()).run_sync("go").pending
        runtime.inbox.delegate_sync(item.id, revision=item.revision)
        session.resume_sync()
    [wait] = (span.attributes for span in collector.spans if span.name == "wait approval")
    assert (wait["stead.outcome"], wait["stead.wait.delegated"]) == ("approved", True)


def test_each_event_is_read_once(boot, collector, monkeypatch):
    runtime, read = boot(lambda request: "ok", tracing=True), []
    events = runtime.ledger.events

    def counting(*arguments, **options):
        found = events(*arguments, **options)
        read.extend(event.seq for event in found)
        return found

    monkeypatch.setattr(runtime.ledger, "events", counting)
    with runtime:
        for _ in range(5):
            runtime.session("s").run_sync("go")
    assert (read, len(collector.spans)) == ([*range(1, len(read) + 1)], 10)


@pytest.mark.anyio
async def test_a_programs_own_provider_gets_the_turn_under_its_current_span(boot, collector):
    provider, memory = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(memory))
    tracer = provider.get_tracer("program")
    with tracer.start_as_current_span("request") as request:
        async with boot(tools=[add], tracing=provider) as runtime:
            await runtime.session().call(add, {"a": 1, "b": 2})
    spans = {span.name: span for span in memory.get_finished_spans()}
    assert ([*spans], collector.posts) == (["execute_tool add", TURN, "request"], [])
    assert spans[TURN].parent.span_id == request.context.span_id


def test_a_profile_sends_its_own_headers_and_not_the_processs(home, collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-theirs=of-the-process")
    Config(home, "work").set("tracing", True)
    for name, value in {"ENDPOINT": collector.url, "HEADERS": "X-Ours=a%20b"}.items():
        Secrets(home, "work").set(f"OTEL_EXPORTER_OTLP_{name}", value, source="file")
    with Runtime(ScriptedModel(["ok"]), home=home, profile="work") as runtime:
        runtime.session().run_sync("go")
    [(_, headers, _)] = collector.posts
    assert (headers["x-ours"], "of-the-process" in str(headers)) == ("a b", False)


def test_a_silent_collector_holds_up_neither_turns_nor_closing(
    boot, collector, monkeypatch, caplog
):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
    monkeypatch.setattr("stead.tracing.collector.EXPORT_SECONDS", 600)
    monkeypatch.setattr(plugin, "CLOSE_SECONDS", 0.05)
    collector.answering.clear()
    others = set(threading.enumerate())
    with boot(["one", "two"], tracing=True) as runtime:
        runtime.session().run_sync("go")
        wait_until(lambda: collector.posts)
        assert runtime.session().run_sync("go").text == "two"
    assert "were not sent" in caplog.text
    collector.answering.set()
    wait_until(lambda: "tracing" not in [each.name for each in {*threading.enumerate()} - others])


def test_a_collector_that_refuses_connections_fails_nothing(boot, monkeypatch, caplog):
    monkeypatch.setattr("stead.tracing.collector.EXPORT_SECONDS", 0.1)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        environ = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{unheard.getsockname()[1]}"}
        with boot(["ok"], tracing=True, environ=environ) as runtime:
            assert runtime.session().run_sync("go").status == "completed"
    assert "Failed to export" in caplog.text


def test_a_missing_extra_gives_the_install_command(boot, monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk", None)
    with raises("missing_extra", r"pip install .*\[otel\]"):
        boot(tracing=True)


def test_the_setting_only_warns_of_a_missing_extra(boot, home, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk", None)
    Config(home).set("tracing", True)
    assert boot(["Hello."]).session().run_sync("Hi").text == "Hello."
    assert ["pip install" in text and "[otel]" in text for text in caplog.messages] == [True] * 2
    with raises("missing_extra"):
        boot(tracing=True)


WATCHED = """
import json, sys
seen = set()

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        seen.add(str(arguments[1]))
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "subprocess.Popen"):
        seen.add(str(arguments[:2]))

sys.addaudithook(watch)
from stead import Runtime
with Runtime("openai:gpt-5") as runtime:
    assert runtime.session().run_sync("go").usage.cost
print(json.dumps([sorted(seen), "opentelemetry" in sys.modules]))
"""


def test_a_default_runtime_connects_only_to_its_model(collector, monkeypatch):
    with FakeProvider() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        seen, imported = json.loads(subprocess.check_output([sys.executable, "-c", WATCHED]))
    model = str(("127.0.0.1", int(server.url.rpartition(":")[2])))
    assert (seen, imported, collector.posts) == ([model], False, [])
