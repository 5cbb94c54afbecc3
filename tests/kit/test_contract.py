"""One plugin on the test kit, in a runtime's process, and installed: all three must agree."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from kit.adding import Adding
from kit.probe.probe_plugin import Probe
from stead import Runtime, ToolError, sandbox, tool
from stead.installing import InstalledPlugins
from stead.plugins import Installed
from stead.runtime.backstage import Lodging
from stead.testing import ScriptedModel
from stead_sdk import CallFailed
from stead_sdk.testing import Harness
from support.kit import add
from web.sites import serving

FOLDER = Path(__file__).with_name("probe")
SECRETS = {"PROBE_KEY": "twelve-chars", "OTHER_KEY": "not-for-the-probe"}


@tool
def note() -> str:
    return "noted"


@tool(effect="read")
def broken() -> None:
    raise ToolError("Broken.")


@tool(effect="read")
def undeclared() -> str:
    return "reached"


class OnTheKit:
    def __init__(self, stack, home, site, elsewhere):
        options = {"settings": {"server": site.url}, "secrets": SECRETS}
        self.plugin = plugin = stack.enter_context(Harness.load(FOLDER, **options))
        plugin.network.reply(f"{site.url}/old", status=302, headers={"Location": "/new"})
        plugin.network.reply(f"{site.url}/new", method="GET", status=404, body="Gone")
        plugin.session.add_tool("add", lambda given: given["a"] + given["b"])
        plugin.session.add_tool("note", "noted", effect="write")
        plugin.session.add_tool("broken", CallFailed("Broken."))
        plugin.session.add_tool("undeclared", "reached")
        plugin.session.answer("That one")
        self.poll, self.undo = lambda cursor: plugin.poll("ticks", cursor), plugin.undo

    def call(self, name, /, **arguments):
        try:
            return "ok", self.plugin.call_sync(name, arguments)
        except CallFailed as error:
            return error.status, None if error.status == "unknown" else error.message


class InARuntime:
    prefix = ""

    def __init__(self, stack, home, site, elsewhere):
        options = {"home": home, "environ": SECRETS, "tools": [add, note, broken, undeclared]}
        plugins = [self.make_plugin(options, site)]
        self.runtime = stack.enter_context(Runtime(ScriptedModel(), plugins=plugins, **options))

    def make_plugin(self, options, site):
        class WithSettings(Adding):
            def _move_in(self, backstage):
                return Lodging(settings={"server": site.url, "level": 2})

        return WithSettings(Probe().setup, "probe")

    def call(self, name, /, **arguments):
        self.session = self.runtime.session()
        turn = self._settled(self.session.call_sync(self.prefix + name, arguments))
        if turn.status == "completed":
            return "ok", turn.output
        [action] = [each for each in turn.actions if each.parent is None]
        return action.status, None if action.status == "unknown" else action.result

    def undo(self):
        self.session.undo_sync()
        return json.loads(self._settled(self.session.turns()[-1]).actions[0].result)

    def poll(self, cursor):
        return self.runtime.extensions.poll_sync("probe.ticks", cursor)

    def _settled(self, turn):
        inbox = self.runtime.inbox
        while turn.status in ("needs_approval", "needs_input"):
            [item] = turn.pending
            if turn.status == "needs_input":
                inbox.answer(item.id, ["That one"], revision=item.revision)
            else:
                inbox.approve(item.id, revision=item.revision)
            turn = self.session.resume_sync()
        return turn


class Isolated(InARuntime):
    prefix = "probe."

    def make_plugin(self, options, site):

        if not (found := sandbox.status()).available:
            pytest.skip(f"Plugins cannot be confined here: {found.reason}")
        with Runtime(ScriptedModel(), **options) as runtime:
            InstalledPlugins(runtime).install(
                FOLDER, approve=lambda _: True, settings={"server": site.url}, accept=True
            )
        return Installed()


@pytest.fixture(scope="module")
def site():
    with serving() as site:
        site.redirect("/old", "/new")
        site.page("/new", "Gone", status=404)
        yield site


@pytest.fixture(scope="module")
def elsewhere():
    with serving() as site:
        site.page("/", "Reached")
        yield site


@pytest.fixture(scope="module", params=[OnTheKit, InARuntime, Isolated])
def host(request, tmp_path_factory, site, elsewhere):
    with ExitStack() as stack:
        yield request.param(stack, tmp_path_factory.mktemp("home"), site, elsewhere)


pytestmark = pytest.mark.xdist_group("contract")


def test_arguments_are_validated_and_results_become_json(host):
    assert host.call("shapes", day="2020-01-05", count="3") == (
        "ok",
        {"weekday": 7, "day": "2020-01-05", "pair": [3, [3]], "7": "Infinity"},
    )
    for wrong, word in (({}, "day"), ({"day": "2020-01-05", "extra": 1}, "extra")):
        status, message = host.call("shapes", **wrong)
        assert (status, word in message) == ("invalid", True)
    # Stead has only an installed tool's schema. The rest is checked in the plugin's own process.
    status, message = host.call("shapes", day="soon")
    assert status == ("failed" if type(host) is Isolated else "invalid")
    assert "The arguments are not valid: day" in message


def test_a_failure_has_the_same_status_and_words(host):
    assert host.call("stumble", how="cleanly") == ("failed", "Error: Not today.")
    assert host.call("stumble", how="midway") == ("failed", "Half done.")
    assert host.call("stumble", how="odd") == ("failed", "Error: KeyError: 'odd'")
    assert host.call("launch", how="cleanly") == ("failed", "Error: Not today.")
    assert host.call("launch", how="odd") == ("unknown", None)


def test_records_have_revisions_and_conflicts(host):
    record = {"kind": "probe.thing", "id": "a", "data": {"on": "2020-01-02"}}
    record |= {"trashed": False, "data_class": "internal"}
    assert [host.call("keep", key="a", revision=each)[1] for each in (1, 0, 0, 1)] == [
        ["NotFound", "record_not_found", "'a' does not exist."],
        record | {"revision": 1},
        ["Conflict", "stale_revision", "'a' is at revision 1, not 0."],
        record | {"revision": 2},
    ]
    for key in ("", "two\nlines", "x" * 257):
        assert host.call("keep", key=key, revision=0)[1][:2] == ["InvalidInput", "invalid_input"]


def test_a_request_follows_redirects_and_returns_any_status(host, site):
    assert host.call("post", url=f"{site.url}/old") == ("ok", [f"{site.url}/new", 404, "Gone"])
    assert host.call("post", url=site.url, title="Café") == ("ok", "invalid_request")
    assert host.call("post", url="new") == ("ok", "invalid_request")


def test_settings_secrets_and_the_folder_are_there(host):
    assert host.call("peek", name="PROBE_KEY") == ("ok", [12, 2, True])
    assert host.call("peek", name="UNSET_KEY") == ("ok", [0, 2, True])


def test_a_tool_calls_others_and_asks_the_user(host):
    assert host.call("relay", name="add", arguments={"a": 1, "b": 2}) == ("ok", 3)
    assert host.call("relay", name="note", arguments={}) == ("ok", "noted")
    assert host.call("relay", name="broken", arguments={}) == ("ok", "failed")
    assert host.call("relay_reading", name="note", arguments={}) == ("ok", "denied")
    assert host.call("consult") == ("ok", ["That one"])


def test_a_footprint_can_refuse_or_raise_the_effect_and_undo_gets_the_result(host):
    status, message = host.call("book", room="roof")
    assert (status, "Not the roof." in message) == ("failed", True)
    assert host.call("book", room="hall")[1]["effect"] == "irreversible"
    assert host.call("book", room="12") == ("ok", booked := {"effect": "write", "nights": [1, 2]})
    assert host.undo() == ["12", booked]


def test_a_trigger_drops_repeats_and_keeps_its_cursor(host):
    polled = host.poll(None)
    assert [(each.id, each.data["at"]) for each in polled.happenings] == [
        ("a", "2020-01-01"),
        ("b", "2020-01-02"),
    ]
    assert (host.poll("3").happenings, host.poll("3").cursor) == ((), "3")


def test_only_a_plugin_that_a_program_passes_in_may_go_beyond_its_manifest(host, elsewhere):
    found = [
        host.call("peek", name="OTHER_KEY")[1],
        host.call("post", url=f"{elsewhere.url}/")[1],
        host.call("relay", name="undeclared", arguments={})[1],
    ]
    free = [[17, 2, True], [f"{elsewhere.url}/", 200, "Reached"], "reached"]
    assert found == (free if type(host) is InARuntime else ["not_permitted"] * 3)


def test_only_such_a_plugin_may_post_in_a_read_fetch_in_a_footprint_or_keep_bulk(host, site):
    free, url = type(host) is InARuntime, f"{site.url}/old"
    assert (host.call("post_reading", url=url)[1] == "not_permitted") is not free
    assert host.call("post_early", url=url)[0] == ("ok" if free else "failed")
    assert ("too_large" in host.call("keep", key="big", revision=0, size=256_000)[1]) is not free
