import socket
import time
from email.utils import formatdate

import pytest

from stead import models
from stead.models.base import ModelError
from stead.models.hosted import endpoint
from support.fake_providers import (
    ANTHROPIC,
    CHAT,
    KEY,
    PROTOCOLS,
    SIGNATURE,
    Raw,
    Say,
    ask,
    assistant,
    extends,
    refusal,
    user,
)

pytestmark = pytest.mark.anyio
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS, ids=str)

QUOTA = "You exceeded your current quota, please check your plan and billing details."
REFUSALS = {
    "model_rate_limited": [
        (429, {"message": QUOTA, "status": "RESOURCE_EXHAUSTED"}),
        (429, {"message": "Too many tokens a minute: reduce the length of the prompt."}),
    ],
    "model_unavailable": [
        (529, {"type": "overloaded_error"}),
        (502, "<html>Bad gateway"),
        (408, ""),
    ],
    "model_auth": [
        (401, {"message": "invalid x-api-key"}),
        (403, {"type": "permission_error"}),
        (400, {"message": "API key not valid. Please pass a valid API key."}),
    ],
    "model_out_of_credit": [
        (429, {"message": QUOTA, "code": "insufficient_quota"}),
        (400, {"message": "Your credit balance is too low to access the API."}),
        (402, {"message": "Pay up"}),
    ],
    "model_not_found": [
        (404, {"message": "model 'x' not found"}),
        (400, "Model Not Exist"),
        (301, ""),
    ],
    "model_context_too_long": [
        (400, {"message": "Too much.", "code": "context_length_exceeded"}),
        (400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}),
        (400, {"message": "The input token count (9) exceeds the maximum number of tokens (8)."}),
        (500, {"message": "the request exceeds the available context size"}),
        (400, '{"object": "error", "message": "This model\'s maximum context length is 4096"}'),
        (413, "Request Entity Too Large"),
    ],
    "model_bad_request": [(400, {"message": "Unknown parameter: x"}), (422, "[" * 100_000)],
}


async def failure(model, *messages, **options):
    with pytest.raises(ModelError) as raised:
        await ask(model, *messages, **options)
    return raised.value


async def test_each_kind_of_refusal_has_its_own_code_and_next_step(fake):
    steps = set()
    for code, answers in REFUSALS.items():
        for status, said in answers:
            fake.will(refusal(status, said))
            error = await failure(fake.model(CHAT))
            assert error.code == code, said
            assert f"HTTP {status}" in error.message
            assert len(error.message) < 700
            steps.add(error.next_step)
    assert len(steps) == len(REFUSALS)


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (refusal(429, "", retry_after="7"), 7),
        (refusal(503, "", retry_after="2", retry_after_ms="1500"), 1.5),
        (refusal(429, {"details": [{"retryDelay": "34.5s"}]}), 34.5),
        (refusal(429, "", retry_after="Wed, 21 Oct 2015 07:28:00 GMT"), 0),
        *((refusal(429, "", retry_after=junk), None) for junk in ("soon", "-1", "nan", "1e999")),
    ],
)
async def test_the_wait_that_a_server_asks_for_is_read(fake, answer, wait):
    fake.will(answer)
    assert (await failure(fake.model(CHAT))).retry_after == wait


async def test_a_wait_may_be_a_date(fake):
    fake.will(refusal(429, "", retry_after=formatdate(time.time() + 86_400, usegmt=True)))
    assert (await failure(fake.model(CHAT))).retry_after == pytest.approx(86_400, rel=0.01)


async def test_an_error_quotes_the_server_but_never_a_secret(fake):
    fake.will(refusal(401, {"message": f"Wrong key {KEY} or token-in-a-header\x1b[2J"}))
    model = fake.model(CHAT, headers={"X-Auth": "token-in-a-header"})
    error = await failure(model)
    assert "Wrong key [redacted] or [redacted][2J" in error.message
    assert "OPENAI_API_KEY" in error.next_step


async def test_a_model_that_needs_the_responses_api_says_so(fake):
    fake.will(refusal(400, {"message": "To use function tools, use /v1/responses."}))
    assert "openai-responses:" in (await failure(fake.model(CHAT))).next_step


@every_protocol
async def test_a_missing_key_names_its_variable_before_anything_is_sent(protocol):
    class Nowhere:
        def lend(self, url):
            raise AssertionError("a request was made")

    error = await failure(getattr(models, protocol.class_name)("m"), connections=Nowhere())
    assert error.code == "model_key_missing"
    assert f"{protocol.provider.partition('-')[0].upper()}_API_KEY" in error.next_step


async def test_a_closed_port_is_unreachable_and_its_password_is_not_shown():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        model = models.OpenAIChat(
            "m", base_url=f"http://ann:hunter2hunter2@{address}/v1", timeout=2
        )
        error = await failure(model)
    assert error.code == "model_unreachable"
    assert address in error.message
    assert "hunter2" not in f"{error} {model!r}"


@every_protocol
@pytest.mark.parametrize("then", ["drop", "hang"])
async def test_a_stream_that_stops_halfway_is_broken(fake, protocol, then):
    stream = protocol.stream(Say(text="The whole answer, which is rather long."))
    fake.will(Raw(stream[: len(stream) // 2], then=then))
    error = await failure(fake.model(protocol, timeout=1 if then == "hang" else 60))
    assert error.code == "model_stream_broken"


@pytest.mark.parametrize("then", ["drop", "hang"])
async def test_a_whole_reply_stands_whatever_the_connection_does_next(fake, then, monkeypatch):
    monkeypatch.setattr(endpoint, "LINGER_SECONDS", 0.01)
    fake.will(Raw(CHAT.stream(Say(text="Hi")), then=then))
    assert (await ask(fake.model(CHAT))).parts[0].text == "Hi"


async def test_a_signature_that_is_no_longer_valid_is_left_out_from_then_on(fake):
    model, prefix = fake.model(ANTHROPIC), {}
    invalid = refusal(400, {"message": "Invalid `signature` in `thinking` block."})
    fake.will(Say(thought="Hmm.", text="Hi"), invalid, Say(thought="Afresh.", text="Yes"))
    history = [user("Hi"), assistant(model.name, *(await ask(model)).parts), user("And?")]
    reply = await ask(model, *history, prefix=prefix)
    await ask(model, *history, assistant(model.name, *reply.parts), user("So?"), prefix=prefix)
    assert [request.raw.decode().count(SIGNATURE) for request in fake.requests] == [0, 1, 0, 1]
    assert extends(fake.requests[3], fake.requests[2])


PROSE = "The quick brown fox jumps over the lazy dog. " * 1_000  # 10,000 tokens


@pytest.mark.parametrize(
    ("provider", "text", "read"),
    [
        ("openai", PROSE, 4_096),
        ("ollama", PROSE, 2_050),
        ("ollama", PROSE, 400),
        ("ollama", "明天去北京开会，请把会议记录发给我。" * 1_000, 4_096),
        ("ollama", '{"a":[1,2,3],"b":null}' * 1_000, 4_096),
    ],
    ids=["any server", "half a window", "whole messages", "chinese", "json"],
)
async def test_a_server_that_silently_drops_part_of_the_prompt_is_noticed(
    fake, provider, text, read
):
    model, prefix = fake.model(CHAT, provider=provider), {}
    fake.will(Say(text="Hi", prompt_tokens=300), Say(text="A guess", prompt_tokens=read))
    await ask(model, user("Hi"), prefix=prefix)
    error = await failure(model, user("Hi"), user(text), prefix=prefix)
    assert error.code == "model_context_truncated"
    assert f"{read:,}" in error.message
    assert "OLLAMA_CONTEXT_LENGTH" in error.next_step


@pytest.mark.parametrize(
    ("provider", "text", "read"),
    [
        ("openai", PROSE, 10),
        ("ollama", PROSE, 10),
        ("openai", PROSE, 1_000),
        ("ollama", PROSE, 10_000),
        ("ollama", "word" + " " * 100_000 + "=" * 100_000, 2_000),
        ("openai", "x " * 10_000, 5_000),
    ],
    ids=["placeholder", "preset", "round figure", "honest", "compressible", "estimated"],
)
async def test_a_placeholder_or_an_honest_count_is_not_taken_for_truncation(
    fake, provider, text, read
):
    fake.will(Say(text="Hi", prompt_tokens=read))
    reply = await ask(fake.model(CHAT, provider=provider), user(text))
    assert reply.usage.input_tokens == read
