"""A server's questions, in both generations of the protocol."""

import asyncio
import json
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from mcp_client import modern
from mcp_client.kit import answer, serving, use
from stead import Config
from stead.mcp import MCP, forms
from support.kit import wait_until

FORM = {
    "message": "How many?",
    "requestedSchema": {
        "type": "object",
        "properties": {"n": {"type": "integer"}},
        "required": ["n"],
    },
}
FIELDS = [
    {"type": "integer", "minimum": 0, "maximum": 9},
    {"type": "number", "minimum": -1},
    {"type": "boolean"},
    {"type": "string", "minLength": 2, "maxLength": 4},
    {"type": "string", "format": "date"},
    {"type": "string", "enum": ["a", "A", "1"]},
    {"type": "array", "items": {"enum": ["a", "1"]}, "minItems": 1},
]


@pytest.mark.parametrize("by", ["stdio", "http"])
def test_a_server_of_2026_asks_each_session_and_announces_changes(boot, by):
    with serving(lambda _: modern.build().streamable_http_app()) as origin:
        local = {"command": sys.executable, "args": [modern.__file__]}
        plugin = MCP(
            {"m": local if by == "stdio" else {"url": f"{origin}/mcp"}}, effects={"m": "write"}
        )
        runtime = boot(plugins=[plugin])
        oslo, rome, bern = (use(runtime, "m.book", place=p) for p in ("Oslo", "Rome", "Bern"))
        asked = "The MCP server m asks: How many for Rome?\nGuests (a whole number)"
        assert rome.pending[0].questions[0].text == asked
        assert answer(runtime, rome, "3").text == "Rome for 3"
        assert answer(runtime, oslo, " 2 ").text == "Oslo for 2"
        runtime.inbox.reject(bern.pending[0].id, revision=bern.pending[0].revision)
        assert runtime.session(bern.session).resume_sync().text == "decline"
        assert answer(runtime, use(runtime, "m.connect"), "done").text == "accept"
        use(runtime, "m.grow")
        wait_until(lambda: "m.sprout" in use(runtime, "search_tools", query="sprout").text)
        runtime.close()


def test_the_clock_of_a_call_stands_still_while_the_user_is_asked(staged):
    turn = use(runtime := staged(timeout=1), "p.act", do="ask", request=FORM)
    time.sleep(1.1)
    assert json.loads(answer(runtime, turn, "4").text) == {"action": "accept", "content": {"n": 4}}


def test_three_bad_answers_or_none_in_time_decline(staged, home):
    turn = use(runtime := staged(), "p.act", do="ask", request=FORM)
    for each in ("many", "-", "1.5"):
        turn = answer(runtime, turn, each)
    assert json.loads(turn.text) == {"action": "decline"}
    Config(home).set("live_wait_seconds", 0.1)
    turn = use(runtime := staged(), "p.act", do="ask", request=FORM)
    wait_until(lambda: not runtime.inbox.list())
    assert json.loads(runtime.session(turn.session).resume_sync().text) == {"action": "decline"}


def test_a_page_that_is_not_on_the_web_is_declined_unasked(staged):
    request = {"mode": "url", "message": "Go", "url": "file:///etc/motd", "elicitationId": "1"}
    assert json.loads(use(staged(), "p.act", do="ask", request=request).text)["action"] == "decline"


@pytest.mark.anyio
async def test_a_question_that_names_no_call_never_reaches_another_session(staged, puppet):
    runtime = staged()
    busy = asyncio.create_task(runtime.session(owner="ann").call("p.act", {"do": "ignore"}))
    await asyncio.to_thread(wait_until, lambda: puppet.seen("call"))
    turn = await runtime.session(owner="bob").call("p.act", {"do": "ask", "request": FORM})
    assert (json.loads(turn.text), runtime.inbox.list()) == ({"action": "cancel"}, [])
    busy.cancel()
    await asyncio.wait([busy])
    # The server may go on with the call that was given up, and the question may be that one's.
    await asyncio.to_thread(wait_until, lambda: puppet.seen("cancelled"))
    turn = await runtime.session(owner="bob").call("p.act", {"do": "ask", "request": FORM})
    assert (turn.status, runtime.inbox.list()) == ("completed", [])


@settings(max_examples=200)
@given(st.sampled_from(FIELDS), st.text("aA1-+.e9, ny٣", max_size=6))
def test_an_answer_is_refused_or_fits_its_field(field, typed):
    try:
        value = forms.coerce(typed, field)
    except ValueError:
        return
    Draft202012Validator(field).validate(json.loads(json.dumps(value, allow_nan=False)))
