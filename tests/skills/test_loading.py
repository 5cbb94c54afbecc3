import json

import pytest

from skills.samples import HOSTILE, use, write_skill, yes
from stead import Plugin
from stead.runtime.backstage import Lodging, Resident
from stead.sessions.transcript import estimate_text
from stead.skills import SkillLibrary, Skills
from stead.testing import ScriptedModel, call
from stead_sdk import Skill
from support.kit import results


class Bundle(Plugin):
    name = "bundle"

    def __init__(self, *folders):
        self.folders = folders

    def setup(self, host):
        for each in self.folders:
            host.add_skill(Skill.read(each))


@pytest.fixture
def start(boot, work):
    return lambda script=(), *more: boot(script, workspace=work, plugins=[Skills(), *more])


@pytest.fixture
def project(work):
    return work / ".agents" / "skills"


def write_policy(work, text):
    (work / ".stead").mkdir()
    (work / ".stead" / "policy.toml").write_text(text)


def test_only_the_name_and_description_are_sent_until_the_model_asks(start, tmp_path):
    runtime = start([call("skill", name="trip"), call("skill", name="trip", file="a.md"), "Done."])
    source = write_skill(tmp_path, "trip", "Pack light.", files={"a.md": "Socks."})
    [skill] = SkillLibrary(runtime).install(source, approve=yes)
    runtime.session().run_sync("Go")
    system = runtime.model_for().requests[-1].system
    assert "- trip: Use for trip." in system
    assert "Pack light." not in system
    loaded, file = results(runtime)
    assert loaded.text.endswith("\n\nPack light.")
    assert ("a.md" in loaded.text, file.text) == (True, "Socks.")
    assert loaded.origin.refs == (f"skills:trip@{skill.digest[7:19]}",)


def test_with_no_skills_there_is_one_small_tool_and_no_text(boot):
    plain, skilled = boot(["Hi."]), boot(["Hi."], plugins=[Skills()])
    for each in (plain, skilled):
        each.session().run_sync("Hi")
    request = skilled.model_for().requests[0]
    assert request.system == plain.model_for().requests[0].system
    tool = next(each for each in request.tools if each.name == "skill")
    assert estimate_text(tool.name + tool.description + json.dumps(tool.parameters)) <= 110


def test_the_profile_comes_before_plugins_and_they_before_the_project(start, work, tmp_path):
    for name in "abc":
        write_skill(work / ".stead" / "skills", name, "From .stead")
    for name in "abcd":
        write_skill(work / ".agents" / "skills", name, "From .agents")
    for name in "abcde":
        write_skill(work / ".claude" / "skills", name, "From .claude")
    runtime = start((), Bundle(*(write_skill(tmp_path / "p", n, "From plugin") for n in "ab")))
    SkillLibrary(runtime).install(write_skill(tmp_path, "a", "From profile"), approve=yes)
    session = runtime.session()
    origins = [use(session, name=name).result.split()[-1] for name in "abcde"]
    assert origins == ["profile", "plugin", ".stead", ".agents", ".claude"]


def test_the_prompt_is_the_same_after_a_restart_and_only_approved_text_is_trusted(
    start, project, tmp_path
):
    first = start()
    [skill] = SkillLibrary(first).install(write_skill(tmp_path, "a", "{{stead:time}}"), approve=yes)
    snapshot = first.session("old").snapshot()
    assert not snapshot.untrusted
    assert start().session().snapshot().system == snapshot.system
    write_skill(project, "b")
    assert start().session().snapshot().untrusted
    assert start().session("old").snapshot() == snapshot
    (project / "b" / "SKILL.md").unlink()
    write_skill(skill.folder.parent, "a", description="Edited since.")
    assert start().session().snapshot().untrusted


def test_the_skills_of_a_plugin_with_pinned_code_are_approved_unless_the_scan_blocks_them(
    start, tmp_path
):
    class Pinned(Bundle, Resident):
        def _move_in(self, backstage):
            return Lodging(digest="sha256:1")

    folders = write_skill(tmp_path, "fine"), write_skill(tmp_path, "bad", HOSTILE)
    old, runtime = start().session("old"), start((), Pinned(*folders))
    session = runtime.session()
    assert (session.snapshot().untrusted, "- bad" in session.snapshot().system) == (False, False)
    assert [each.status for each in SkillLibrary(runtime).list()] == ["blocked", "approved"]
    assert [use(session, name=name).status for name in ("fine", "bad")] == ["ok", "failed"]
    assert use(runtime.session(old.name), name="fine").status == "failed"


def test_past_the_cap_the_model_searches(boot, work, project):
    for number in range(60):
        write_skill(project, f"n{number:02}", description=f"About topic{number}. {'word ' * 60}")
    session = boot(ScriptedModel(window=8000), workspace=work, plugins=[Skills()]).session()
    listed = [line for line in session.snapshot().system.splitlines() if line.startswith("- n")]
    assert 1400 < len("\n".join(listed)) <= 1600
    assert "There are more" in session.snapshot().system
    assert use(session, search="topic59").result.startswith("- n59: About topic59.")
    assert len(use(session).result.splitlines()) == 20
    assert "Did you mean n59" in use(session, name="n59x").result


def test_a_blocked_skill_cannot_be_loaded_even_if_it_turned_after_the_session_opened(
    start, project
):
    write_skill(project, "bad", HOSTILE)
    write_skill(project, "turns")
    session = start().session()
    assert "- bad" not in session.snapshot().system
    assert use(session, name="turns").status == "ok"
    write_skill(project, "turns", files={"run.sh": HOSTILE})
    for arguments in ({"name": "bad"}, {"name": "turns"}, {"name": "turns", "file": "run.sh"}):
        action = use(session, **arguments)
        assert (action.status, "is blocked" in action.result) == ("failed", True)
        assert "evil" not in action.result


def test_a_skill_for_the_user_to_name_is_not_listed(start, project):
    write_skill(project, "deploy", description="Ships.\ndisable-model-invocation: true")
    session = start().session()
    assert "deploy" not in session.snapshot().system + use(session, search="deploy").result
    assert use(session, name="deploy").status == "ok"


def test_no_path_or_link_leads_out_of_a_skill(start, work, project, tmp_path):
    (secret := work / "secret.txt").write_text("hunter2")
    folder = write_skill(project, "trip", files={".env": "hunter2"})
    (folder / "link").symlink_to("../../../secret.txt")
    (project / "outside").symlink_to(write_skill(tmp_path, "outside", "hunter2", "hunter2"))
    (project / "head").mkdir()
    (project / "head" / "SKILL.md").symlink_to(secret)
    session = start().session()
    files = ["../../../secret.txt", str(secret), "..\\..\\..\\secret.txt", "link", ".env", "a\0"]
    actions = [use(session, name="trip", file=each) for each in files]
    actions += [use(session, name=each) for each in ("outside", "head", "../..")]
    assert "ok" not in [each.status for each in actions]
    assert "hunter2" not in session.snapshot().system + "".join(each.result for each in actions)


def test_a_link_within_the_project_gives_one_skill(start, work, project):
    (work / ".claude" / "skills").mkdir(parents=True)
    (work / ".claude" / "skills" / "trip").symlink_to(write_skill(project, "trip"))
    assert [each.status for each in SkillLibrary(start()).list()] == ["unapproved"]


def test_labels_and_rules_hold_for_a_projects_skills(start, work, project):
    write_skill(project, "payroll", "hunter2", "Salaries.")
    write_skill(project, "trip", files={"key.pem": "hunter2"})
    rule = '[[rules]]\nname = "keys"\nverdict = "deny"\npath = "*.pem"\n'
    write_policy(work, f'[labels]\nprivate = [".agents/skills/payroll/"]\n{rule}')
    calls = [call("skill", name="payroll"), call("skill", name="trip", file="key.pem")]
    runtime = start([[*calls, call("skill", name="trip"), call("skill")], "Done."])
    (session := runtime.session()).run_sync("Go")
    assert "Salaries" not in session.snapshot().system
    assert [each.status for each in results(runtime)] == ["denied", "denied", "ok", "ok"]
    assert "key.pem" not in results(runtime)[2].text
    assert results(runtime)[3].text == "- trip: Use for trip."


def test_a_sessions_own_pack_keeps_a_skill_out_of_its_prompt(start, project, tmp_path):
    write_skill(project, "payroll")
    (pack := tmp_path / "pack.toml").write_text('[labels]\nprivate = ["**/payroll/"]')
    assert "payroll" in start().session().snapshot().system
    assert "payroll" not in start().session(policy=pack).snapshot().system


def test_bundled_scripts_run_in_the_sandbox_from_a_copy_that_only_this_profile_can_read(
    start, boot, work, home, tmp_path
):
    files = {"scripts/hi.sh": '#!/bin/sh\ncat "$(dirname "$0")/../word"', "word": "hello"}
    (write_skill(tmp_path, "a", files=files) / "scripts/hi.sh").chmod(0o755)
    runtime = start((), Bundle(write_skill(tmp_path, "b", files=files)))
    SkillLibrary(runtime).install(tmp_path / "a", approve=yes)
    session = runtime.session()
    for name in "ab":
        folder = use(session, name=name).result.partition("for `shell`: ")[2].partition("\n")[0]
        changing = session.call_sync("shell", {"command": f"echo bye > {folder}/word"})
        assert changing.actions[0].status == "failed"
        ran = session.call_sync("shell", {"command": f"{folder}/scripts/hi.sh"})
        assert ran.text == "Exit code 0.\nhello"
    other = boot(workspace=work, plugins=[Skills()], profile="other").session()
    for reader, path in ((other, f"{folder}/word"), (session, home / "default/skills/a/word")):
        assert (
            "Permission denied"
            in reader.call_sync("shell", {"command": f"cat {path}"}).actions[0].result
        )
    SkillLibrary(runtime).remove("a")
    assert [each.parent.parent.name for each in home.rglob("word")] == ["b"]
