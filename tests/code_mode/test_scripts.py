import pytest

from stead.code import Scripts
from stead.testing import call
from support.coding import ran
from support.kit import approve_all, raises, results

SCHEMA = {"properties": {"n": {"type": "integer"}, "by": {"default": 10}}, "required": ["n"]}


def test_a_script_is_a_snapshot_that_the_model_finds_and_runs_afresh(coder, tmp_path):
    run = call("call_tool", name="script.bump", arguments={"n": 1})
    runtime = coder([call("search_tools", query="raise a number"), run, run, "Done."])
    scripts, file = Scripts(runtime.records), tmp_path / "bump.py"
    source = "fresh = 'fresh' not in dir()\n{'é': tools.add(args['n'], args['by']), 'new': fresh}\n"
    file.write_bytes(source.replace("\n", "\r\n").encode("utf-16"))
    first = scripts.add_file("bump", file, description="Raise a number.", parameters=SCHEMA)
    assert first.source == source
    file.write_text("'edited'")
    session = runtime.session()
    session.run_sync("Bump it twice.")
    found, *twice = (each.text for each in results(runtime))
    assert "script.bump" in found
    assert twice == ['{"é":11,"new":true}'] * 2
    assert session.call_sync("script.bump", {"n": "x"}).actions[0].status == "invalid"
    assert scripts.add_file("bump", file).digest != first.digest
    assert ran(session, "tools.script.bump()") == "edited"
    scripts.remove("bump")
    assert session.call_sync("script.bump").actions[0].status == "invalid"
    assert scripts.list() == []
    scripts.add("bump", "print('said')")
    assert session.call_sync("script.bump").output == "said"


def test_an_approval_or_its_grant_does_not_cover_a_script_that_has_changed(coder):
    runtime = coder(policy=lambda action: "ask")
    scripts, session = Scripts(runtime.records), runtime.session()
    scripts.add("job", "'old'")
    session.call_sync("script.job")
    approve_all(runtime)
    scripts.add("job", "'new'")
    assert session.resume_sync().status == "needs_approval"
    approve_all(runtime, grant="standing")
    assert session.resume_sync().text == "new"
    assert session.call_sync("script.job").text == "new"
    scripts.add("job", "'newer'")
    assert session.call_sync("script.job").status == "needs_approval"


def test_a_read_only_script_can_call_only_reads(coder, folder):
    runtime = coder()
    source = "print(tools.add(1, 1)); tools.write_file('a.txt', 'x')"
    Scripts(runtime.records).add("look", source, read_only=True)
    turn = runtime.session().call_sync("script.look")
    assert [(each.effect, each.status) for each in turn.actions][:2] == [
        ("read", "failed"),
        ("read", "ok"),
    ]
    assert (turn.actions[2].status, list(folder.iterdir())) == ("denied", [])


def test_a_missing_number_in_a_scripts_value_is_null(coder):
    runtime = coder()
    Scripts(runtime.records).add("gaps", "[1.5, float('nan')]")
    assert runtime.session().call_sync("script.gaps", {}).output == [1.5, None]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"name": "A b"}, "not a name"),
        ({"source": " \n"}, "empty"),
        ({"source": "x = 1\nbreak"}, "Line 2"),
        ({"source": "key = 'a-very-secret-value'"}, "secrets"),
        ({"parameters": {"type": "thing"}}, "not a JSON schema"),
        ({"parameters": {"n": "integer"}}, "schema of an object"),
    ],
)
def test_a_script_that_cannot_work_is_not_registered(boot, given, cause):
    scripts = Scripts(boot(secrets={"KEY": "a-very-secret-value"}).records)
    with raises("invalid_script", cause):
        scripts.add(**{"name": "a", "source": "1"} | given)
    assert scripts.list() == []
