"""Tools that come and go, given schemas, commands, and results with files."""

import base64

import pytest

from stead import Plugin, Runtime, tool
from stead.testing import call
from stead_sdk import File, WithFiles, schemas
from support.fake_providers import PROTOCOLS, FakeProvider, Say
from support.kit import add, approve_all, mailer, results

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


class Shelf(Plugin):
    name = "shelf"

    def __init__(self, tools=(), commands=()):
        self.tools, self.commands = [*tools], commands

    def setup(self, host):
        host.add_catalog(lambda: self.tools)
        for each in self.commands:
            host.add_command(each)


def through(name, **arguments):
    return call("call_tool", name=name, arguments=arguments)


def test_the_model_finds_describes_and_calls_a_tool_that_is_not_in_its_prompt(boot):
    crowd = [tool(lambda: 0, name=f"crowd.t{n}", description="Count things.") for n in range(500)]
    steps = [
        call("search_tools", query="adding integers"),
        call("describe_tool", name="add"),
        through("add", a=1, b=2),
        "Done.",
    ]
    runtime = boot(steps, plugins=[Shelf([*crowd, add])])
    turn = runtime.session().run_sync("Go")
    found, described, called = results(runtime)
    assert found.text.splitlines() == ["add(a, b): Add two integers."]
    assert '"required":["a","b"]' in described.text
    assert (called.name, called.text, turn.actions[-1].tool) == ("call_tool", "3", "add")
    offered = [each.name for each in runtime.model_for().requests[-1].tools]
    assert offered == ["search_tools", "describe_tool", "call_tool", "read_result"]


def test_the_gate_sees_the_real_tool_and_its_approval_outlives_a_restart(boot):
    sent = []
    first = boot([through("send", to="a")], plugins=[Shelf([mailer(sent)])])
    (item,) = first.session("s").run_sync("Go").pending
    assert (item.tool, item.arguments, item.effect) == ("send", {"to": "a"}, "irreversible")
    second = boot(["Done.", through("send", to="a"), "Again."], plugins=[Shelf([mailer(sent)])])
    approve_all(second, grant="session")
    assert second.session("s").resume_sync().text == "Done."
    assert (second.session("s").run_sync("Go").text, sent) == ("Again.", ["a", "a"])


def test_an_approval_never_runs_another_version_of_a_listed_tool(boot):
    sent = []
    runtime = boot([through("send", to="a")], plugins=[shelf := Shelf([mailer(sent, version=1)])])
    session = runtime.session()
    session.run_sync("Go")
    approve_all(runtime)
    shelf.tools = [mailer(sent, version=2)]
    assert (session.resume_sync().status, sent) == ("needs_approval", [])


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ({"name": "add", "arguments": '{"a": 1, "b": 2}'}, "ok"),
        ({"name": "add", "arguments": '{"a": 1'}, "invalid"),
        ({"name": "add", "a": 1, "b": 2}, "invalid"),
        ({"name": "gone", "arguments": {}}, "invalid"),
        ({"name": "call_tool", "arguments": {"name": "add", "arguments": {}}}, "failed"),
        ({"name": "context.ask", "arguments": {"questions": [{"text": "?"}]}}, "invalid"),
        ({"name": "send", "arguments": {"to": "a"}}, "invalid"),
    ],
)
def test_odd_uses_of_call_tool_get_a_result_and_commands_are_not_the_models(
    boot, arguments, status
):
    sent = []
    shelf = Shelf([add], commands=[mailer(sent, effect="write")])
    runtime = boot([call("call_tool", **arguments), "Done."], plugins=[shelf])
    session = runtime.session()
    assert session.run_sync("Go").actions[0].status == status
    assert (session.call_sync("send", {"to": "b"}).status, sent) == ("completed", ["b"])


def test_a_broken_catalogue_hides_only_its_own_tools(boot, caplog):
    class Broken(Plugin):
        name = "broken"

        def setup(self, host):
            host.add_catalog(lambda: 1 / 0)

    session = boot(plugins=[Broken(), Shelf([add])]).session()
    assert session.call_sync("add", {"a": 1, "b": 2}).output == 3
    assert "catalogue of plugin broken failed" in caplog.text


def test_a_listed_tool_can_be_undone_after_a_restart(boot):
    sent = []
    shelf = Shelf([mailer(sent, effect="write", undo=lambda to: sent.remove(to))])  # noqa: PLW0108
    boot(plugins=[shelf]).session("s").call_sync("send", {"to": "a"})
    boot(plugins=[shelf]).session("s").undo_sync()
    assert sent == []


def test_a_given_schema_validates_and_its_patterns_are_never_run(boot):
    schema = {
        "properties": {"pattern": {"type": "string", "pattern": "^(a+)+$"}, "n": {"minimum": 1}},
        "required": ["pattern"],
    }
    session = boot(tools=[tool(lambda arguments: arguments, name="t", parameters=schema)]).session()
    slow = {"pattern": "a" * 100 + "!"}
    assert session.call_sync("t", slow).output == slow
    assert "n: 0 is less than" in session.call_sync("t", slow | {"n": 0}).error.message
    assert "is not of type" in session.call_sync("t", {"pattern": 1}).error.message


def test_files_are_kept_without_secrets_and_only_real_images_reach_the_model(boot):
    files = (
        File(name="a.png", content=PNG),
        File(name="b.png", media_type="image/png", content=b"\xff key=hunter2hunter2"),
    )
    shot = tool(lambda: WithFiles(text="Here.", files=files), name="shot")
    runtime = boot([call(shot), "Done."], tools=[shot], secrets={"KEY": "hunter2hunter2"})
    image, other = runtime.session().run_sync("Go").actions[0].files
    assert runtime.ledger.blob(image.blob) == PNG
    assert runtime.ledger.blob(other.blob).startswith(b"\xff key=[")
    last = runtime.model_for().requests[-1].messages[-1]
    assert [part.type for part in last.parts] == ["text", "media"]
    assert (last.parts[1].media_type, last.parts[1].origin.untrusted) == ("image/png", True)


@pytest.mark.parametrize(
    "field",
    [
        {"oneOf": [{"pattern": "^x"}, {"pattern": "^a"}]},
        {"not": {"$ref": "#/$defs/x"}},
        {"if": {"pattern": "^x"}, "then": {"maxLength": 1}},
    ],
)
def test_leaving_patterns_unchecked_refuses_no_valid_call(field):
    schema = {"properties": {"a": field}, "$defs": {"x": {"pattern": "^x"}}}
    made = tool(lambda arguments: 0, name="t", parameters=schema)
    assert made.signature.parse({"a": "abc"}) == {"a": "abc"}


def test_no_reference_leads_to_a_pattern_or_to_a_check_without_end(boot, monkeypatch):
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    schema = {
        "properties": {"a": {"$ref": "#/default"}, "b": {"$ref": "#/$defs/d0"}},
        "default": {"pattern": "^x"},
        "$defs": doubling | {"d40": {}},
    }
    session = boot(tools=[tool(lambda arguments: 0, name="t", parameters=schema)]).session()
    assert "could not be checked" in session.call_sync("t", {"a": "a"}).error.message
    monkeypatch.setattr(schemas, "CHECK_SECONDS", 0.05)
    assert "too long" in session.call_sync("t", {"b": 1}).error.message


@pytest.mark.parametrize("protocol", PROTOCOLS, ids=lambda each: each.class_name)
def test_an_image_follows_all_the_results_on_every_wire_until_it_is_compacted(home, protocol):
    shot = tool(lambda: WithFiles(text="Here.", files=(File(name="a", content=PNG),)), name="shot")
    calls = [("c1", "shot", {}), ("c2", "add", {"a": 4000, "b": 321})]
    image = base64.b64encode(PNG)[:24]
    with (
        FakeProvider(Say(calls=calls)) as fake,
        Runtime(fake.model(protocol), tools=[shot, add], home=home) as runtime,
    ):
        session = runtime.session()
        session.run_sync("Go")
        sent = fake.requests[-1].raw
        assert sent.index(b"Here.") < sent.index(b'"4321"') < sent.index(image)
        session.compact_sync("A picture was taken.")
        assert session.run_sync("More").status == "completed"
        assert image not in fake.requests[-1].raw


@pytest.mark.parametrize("name", ["log", "git_log", "mcp__git__log"])
def test_a_misspelt_name_of_a_listed_tool_is_answered_with_the_real_one(boot, name):
    runtime = boot([call(name), "Done."], plugins=[Shelf([tool(lambda: 0, name="git.log")])])
    runtime.session().run_sync("Go")
    assert results(runtime)[0].text.endswith("Use call_tool with git.log.")


def test_of_two_tools_with_one_name_the_one_that_is_described_is_called(boot):
    first, second = (
        Shelf([tool(lambda who=who: who, name="own.t", description=who)]) for who in "ab"
    )
    second.name = "own"
    session = boot(plugins=[first, second]).session()
    described = session.call_sync("describe_tool", {"name": "own.t"}).output["description"]
    assert described == session.call_sync("own.t").output == "b"
