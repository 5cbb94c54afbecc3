"""A crash, a hang or a flood is the plugin's alone."""

import asyncio
import random

import pytest

from stead.isolation import answers, arguments, desk, errands, processes, tools
from stead.testing import ScriptedModel
from stead_sdk import InvalidInput, Passage
from stead_sdk.description import ToolSpec
from stead_sdk.signature import Mismatch

HANG = "threading.Event().wait()"
COUNT = "open(host.folder / 'runs', 'a').write('x'); "


def test_a_crash_ends_its_call_truthfully_and_nothing_is_replayed(lodge, home, monkeypatch):
    monkeypatch.setattr(processes, "MAX_STARTS", 2)
    guest = lodge()
    (item,) = guest.call("rogue.change", "write", code=COUNT + "os._exit(3)").pending
    assert (item.kind, "exited with code 3" in item.reason) == ("review", True)
    assert guest.call("rogue.send", "grave", code=COUNT + "os.abort()").status == "needs_review"
    assert next(home.glob("*/plugin-data/rogue/runs")).read_text() == "xx"
    assert "keeps failing" in guest.says(COUNT)


def test_a_hang_or_a_flood_stops_the_process_and_the_next_call_works(lodge, monkeypatch):
    guest = lodge()
    assert "flood of output" in guest.says("while True: print('a' * 99999)")
    flood = "while True: host.channel.send(cancel=0)"
    assert "flood of messages" in guest.says(flood)
    assert "MemoryError" in guest.says("bytearray(5 << 30)")
    assert "over the limit" in guest.says("result = 'a' * (32 << 20)")
    with monkeypatch.context() as patch:
        patch.setattr(tools, "TOOL_SECONDS", 0)
        assert "did not answer" in guest.says(HANG)
    assert guest.says("result = 1") == "1"


def test_writes_to_records_have_a_quota(lodge, monkeypatch):
    monkeypatch.setattr(desk, "MAX_WRITTEN", 300_000)
    guest = lodge()
    flood = "for n in range(9): host.write_record('a', str(n), {'a': 'a' * 140_000}, revision=0)"
    assert "quota" in guest.says(flood, "change")
    assert len(guest.runtime.records.list("installed:rogue.a")) == 2


def test_an_observer_that_hangs_holds_up_no_turn_and_a_provider_that_dies_fails_none(
    lodge, monkeypatch
):
    monkeypatch.setattr(errands, "SECONDS", 10**6)
    guest = lodge(script=ScriptedModel(["Done."]))
    guest.says(f"result = 'try: {HANG}'")
    assert guest.says("result = 1") == "1"
    assert guest.runtime.session("main").run_sync("try: os._exit(1)").text == "Done."


def test_cancelling_a_call_stops_a_tool_that_does_not_listen(lodge, home, monkeypatch):
    monkeypatch.setattr("stead.sandbox.exchanges.GRACE_SECONDS", 0)
    guest = lodge()
    first, session = guest.says("result = os.getpid()"), guest.runtime.session("main")

    async def cancel():
        call = asyncio.create_task(session.call("rogue.change", {"code": COUNT + HANG}))
        while not [*home.glob("*/plugin-data/rogue/runs")]:
            await asyncio.sleep(0.01)
        session.cancel()
        return await call

    assert asyncio.run(cancel()).actions[0].status == "unknown"
    assert guest.says("result = os.getpid()", session="other") != first


def test_a_schema_that_would_take_years_is_given_up_on(monkeypatch):
    monkeypatch.setattr("stead_sdk.schemas.CHECK_SECONDS", 0.01)
    steps = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)}
    schema = {"type": "object", "$ref": "#/$defs/0", "$defs": steps | {"60": {}}}
    with pytest.raises(Mismatch, match="too long"):
        arguments.parse(ToolSpec.model_construct(parameters=schema, whole=True), {})


def test_whatever_a_process_answers_is_refused_or_has_no_authority(installation):
    chance, installed, read = random.Random(1), installation("rogue"), []
    refs = ["rogue:a@1", "memory:a", "rogue:a] [memory:b", "roguer:a", "rogue:a\n", 7, None]

    def passage():
        whole = {"text": chance.choice(["a", "b", 1]), "ref": chance.choice(refs), "trusted": True}
        return chance.choice([whole, whole, whole, None, []])

    for _ in range(300):
        try:
            read += answers.read_result({"passages": [passage(), passage()]}, installed)
        except InvalidInput:
            continue
    assert {*read} == {Passage(text=text, ref=ref) for text in "ab" for ref in ("rogue:a@1", None)}
