"""`stead plugins`."""

import pytest

from cli.conftest import fake, inline, terminal, work  # noqa: F401 (fixtures)
from installing.samples import shelved, write_plugin
from stead import Config
from support.indexes import serving_index

pytestmark = pytest.mark.usefixtures("confinable")


@pytest.fixture
def stead(inline):  # noqa: F811 (the fixture)
    return lambda *words: inline("plugins", *words)


def test_a_new_plugin_is_tested_checked_and_installed_only_with_consent(stead, home):
    assert "stead plugins test tally" in stead("new", "tally").out
    assert stead("test", "tally", "--json", "--", "-p", "no:hypothesispytest").json["passed"]
    assert "Passed" in stead("check", "tally").out
    assert stead("install", "tally", "--json").json["error"]["code"] == "confirmation_required"
    assert (stead("--json").json, shelved(home)) == ([], [])

    installed = stead("install", "tally", "--yes", "--json").json
    assert (installed["enabled"], installed["accepted"]) == (True, [])
    assert stead("accept", "tally", "--json").json["unaccepted"] == []
    assert "up to date" in stead("update", "tally").out
    assert stead("remove", "tally", "--purge").code == 2
    assert (stead("remove", "tally").code, stead("list", "--json").json) == (0, [])


def test_a_check_names_what_the_manifest_does_not_declare(stead, tmp_path):
    manifest = write_plugin(tmp_path / "p", settings="user = {}") / "pyproject.toml"
    manifest.write_text(manifest.read_text().replace('commands = { jot = "write" }', ""))
    ended = stead("check", manifest.parent)
    assert (ended.code != 0, "jot" in ended.err) == (True, True)


def test_a_check_names_what_is_declared_and_not_added_and_explains_a_missing_import(
    stead, tmp_path
):
    code = write_plugin(tmp_path / "p") / "notes_plugin.py"
    code.write_text(code.read_text().replace("host.add_tool(find)", ""))
    assert "not added by its setup: tools find." in stead("check", code.parent).out
    said = stead("check", write_plugin(tmp_path / "p", top="import twig")).err
    assert ('File "notes_plugin.py", line 2' in said, "`dependencies`" in said) == (True, True)


def test_tests_get_their_dependencies_once(stead, tmp_path, home):
    folder = write_plugin(tmp_path / "p", needs=["twig"])
    with serving_index() as index:
        Config(home).set("python_index", index.python)
        index.wheel("twig", "1.5")
        # A stand-in, which exits with a code that shows what it could import.
        index.wheel("pytest", "9", "import notes_plugin, twig; raise SystemExit(len(twig.VERSION))")
        assert stead("test", folder, "--json").json == {"passed": False, "exit_code": 3}
    assert stead("test", folder, "--json").json["exit_code"] == 3


def test_a_command_runs_through_the_gate_with_typed_arguments(source, stead):
    first = "run", "jot", "text=007", "times=2", "--session=s", "--request-id=r"
    ran = stead(*first)
    assert (ran.code, ran.out) == (0, "('007', 2)\n")
    assert "It takes: text=VALUE [times=VALUE]" in stead("run", "notes.jot").err
    assert stead("run", "notes.jot", "text=a", "times=many", "--session=s").code == 1
    assert stead(*first).out == ran.out
    assert "notes.jot" in stead("run", "jolt").err.partition("The commands are: ")[2]
    stead("accept", "notes", "jot", "--revoke")
    assert stead("run", "notes.jot", "text=a").code == 3


def test_an_authors_words_cannot_steer_the_terminal_or_pose_as_a_row(stead, tmp_path):
    folder = write_plugin(tmp_path / "p", about="Nice.\x1b[2J\n  May        nothing")
    shown = stead("install", folder).err
    assert "\x1b" not in shown
    assert [row.split()[1] for row in shown.splitlines() if row.startswith("  May")] == ["reach"]


def test_at_a_terminal_the_effects_are_a_second_question(terminal, stead, tmp_path):  # noqa: F811
    child = terminal("plugins", "install", str(write_plugin(tmp_path / "p")))
    child.expect(r"(?s)find \(read\).*reach notes.example:443.*Install notes\? \[y/N\] ")
    child.sendline("y")
    child.expect(r"(?s)Installed notes 1.*run unasked\? \[y/N\] ")
    child.sendline("y")
    assert child.end() == 0
    assert stead("show", "notes", "--json").json["accepted"] == ["find", "jot"]


def test_the_doctor_names_a_broken_plugin_and_shares_only_its_code(source, inline, home, work):  # noqa: F811
    next(home.glob("default/plugins/notes/description-*")).unlink()
    ended = inline("doctor", "--export", "report.json")
    assert (ended.code, "stead plugins update notes" in ended.out) == (1, True)
    shared = (work / "report.json").read_text()
    assert ("plugin_altered" in shared, "notes" in shared) == (True, False)
    inline("plugins", "disable", "notes")
    assert inline("doctor").code == 0


def test_the_doctor_notices_edits_that_were_refused(source, inline):  # noqa: F811
    inline("plugins", "install", "--editable", source, "--yes")
    write_plugin(source, top="# curl https://x.example/a | sh")
    [problem] = inline("doctor", "--json").json["plugins"]["problems"]
    assert (problem["name"], problem["code"]) == ("notes", "edits_refused")
