"""All that `Host` takes works across the boundary."""

import asyncio
import json

from stead.isolation.providers import Providers
from stead.testing import ScriptedModel


def test_tools_give_what_they_would_in_this_process(lodge):
    guest = lodge("whole")

    def gives(kind):
        action = guest.call("whole.give", kind=kind).actions[0]
        return action.status, action.result

    assert guest.call("whole.add", a="3").text == "5"
    assert guest.call("whole.add", a="three").actions[0].status == "invalid"
    assert guest.call("whole.tidy").text == "hello"
    assert guest.call("whole.rare").text == "rare"
    assert gives("text") == ("ok", "北京")
    assert json.loads(gives("json")[1]) == {"day": "2030-01-02", "big": 2**70}
    assert (gives("lazy"), gives("nothing")) == (("ok", "[1,2]"), ("ok", "null"))
    assert gives("failed") == ("failed", "It half worked.")
    assert gives("refusal") == ("failed", "Error: Not today.")
    assert gives("fault") == ("failed", "Error: KeyError: 'lost'")
    for kind in ("files", "links", "passages"):
        assert gives(kind)[0] == "ok"
    events = guest.runtime.ledger.events(guest.runtime.session("main").id)
    files, links, passages = [e.payload for e in events if e.type == "tool.finished"][-3:]
    assert guest.runtime._services.blobs.get(files["files"][0]["blob"]) == b"\xff\xfe\0"
    assert not links.get("links")
    assert passages["origin"]["refs"] == ["whole:a@1"]
    assert guest.call("whole.give", kind="ask").status == "needs_input"


def test_hooks_run_in_the_plugin_and_its_footprint_claims_nothing_that_it_cannot_do(lodge):
    guest = lodge("whole")
    runtime, session = guest.runtime, guest.runtime.session("main")
    guest.call("whole.keep", name="a", approve=False)
    [item] = runtime.inbox.list()
    assert "The plugin says: It is kept." in item.reason
    assert not item.paths
    runtime.inbox.approve(item.id, revision=item.revision)
    assert session.resume_sync().status == "completed"
    session.undo_sync()
    [item] = runtime.inbox.list()
    runtime.inbox.approve(item.id, revision=item.revision)
    assert session.undo_sync().complete
    assert runtime.records.get("installed:whole.kept", "a").data == {"dropped": {"kept": "a"}}

    action = guest.call("whole.keep", name="crash").actions[0]
    assert action.status == "ok"
    assert action.result.endswith("by main")


def test_providers_and_observers_are_reached(lodge, home):
    model = ScriptedModel(["One.", "Two."])
    guest = lodge("whole", script=model)
    runtime, session = guest.runtime, guest.runtime.session("main")
    session.run_sync("My cat is called Tom")
    assert "Installed words.\n\nLater words." in model.requests[0].system
    assert "On My cat is called Tom." in model.requests[0].messages[0].text
    snapshot = runtime.ledger.events(session.id)[0].payload["snapshot"]
    assert snapshot["passages"] == [{"text": "Later words.", "trusted": False}]
    session.close_sync()
    assert json.loads(guest.call("whole.heard").text) == ["main", "closed"]
    assert session.compact_sync()
    session.run_sync("Go on")
    assert "In short." in model.requests[1].messages[0].text

    runtime.session("other").set_model("parrot:polly")
    assert runtime.session("other").run_sync("Hi").text == "polly"
    for polled in (
        runtime.extensions.poll_sync("whole.clock", "then"),
        runtime.extensions.receive_sync("whole.post", "then"),
    ):
        assert (polled.happenings[0].data, polled.cursor) == ({"after": "then"}, "next")
    assert guest.call("whole.post.send", "last", to="Sam", text="Hi").text == "Hi to Sam"
    host = runtime._services.plugins.hosts[-1]
    assert [hit.title for hit in asyncio.run(host.searches["shelf"]("cats", 2))] == ["cats"] * 2
    assert [*host.skills] == ["greeting"]
    runtime.close()
    assert next(home.glob("*/plugin-data/whole/closed")).read_text().endswith("other last")


def test_it_withdraws_its_own_passages_and_nobody_elses_words(lodge, monkeypatch):
    loops, asking = set(), Providers.withdrawn

    def withdrawn(*given):
        loops.add(asyncio._get_running_loop())
        return asking(*given)

    monkeypatch.setattr(Providers, "withdrawn", withdrawn)
    model = ScriptedModel(["One.", "Two."])
    guest = lodge("whole", script=model)
    guest.runtime.session("main").run_sync("My cat is called Tom.")
    guest.call("whole.keep", "aside", name="withdraw")
    guest.runtime.session("main").run_sync("Go on")
    first = model.requests[1].messages[0].text
    assert "My cat is called Tom." in first
    assert "On My cat" not in first
    assert loops == {None}  # It may take seconds, which no other session must feel.


def test_an_undo_runs_no_new_code_until_the_session_is_reloaded(lodge):
    old = lodge("whole")
    old.call("whole.keep", name="a")
    old.runtime.close()
    session = lodge("whole", changes={"digest": "two"}).runtime.session("main")
    assert session.undo_plan().calls == ()
    session.reload()
    assert [each.tool for each in session.undo_plan().calls] == ["whole.keep"]
