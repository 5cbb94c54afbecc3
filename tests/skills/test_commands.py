import json

from cli import conftest as cli
from skills.samples import HOSTILE, write_skill
from support.fake_providers import Say

fake, inline, terminal, work = cli.fake, cli.inline, cli.terminal, cli.work


def test_the_assistant_loads_an_installed_skill_unless_skills_are_off(inline, fake, tmp_path):
    inline("config", "set", "memory", "false")
    inline("skills", "install", write_skill(tmp_path, "trip", "Pack light."), "--yes")
    fake.will(Say(calls=[("c1", "skill", {"name": "trip"})]), Say(text="Ok."), Say(text="Ok."))
    assert inline("run", "Plan it").code == 0
    assert "- trip: Use for trip." in fake.last["messages"][0]["content"]
    assert "Pack light." in fake.last["messages"][-1]["content"]
    inline("config", "set", "skills", "false")
    assert inline("run", "Plan it").code == 0
    assert "Use for trip." not in json.dumps(fake.last)


def test_a_skill_is_installed_listed_audited_and_removed(inline, home, tmp_path):
    source = write_skill(tmp_path, "trip", "Pack light.", "Use when: travelling")
    unasked = inline("skills", "install", source, "--json")
    assert (unasked.code, unasked.json["error"]["code"]) == (2, "confirmation_required")
    assert inline("skills", "--json").json == []
    installed = inline("skills", "install", source, "--yes")
    assert (installed.code, "not valid YAML" in installed.err) == (0, True)
    [listed] = inline("skills", "list", "--json").json
    assert (listed["name"], listed["description"]) == ("trip", "Use when: travelling")
    assert inline("skills", "show", "trip", "--json").json["instructions"] == "Pack light."
    assert inline("skills", "audit").code == 0
    (home / "default/skills/trip/more.md").write_text("More.")
    audited = inline("skills", "audit")
    assert (audited.code, "differ from those that you approved" in audited.out) == (1, True)
    assert inline("skills", "remove", "trip").code == 0
    assert inline("skills", "remove", "trip", "--json").json["error"]["code"] == "skill_not_found"


def test_yes_does_not_override_a_block_and_the_evidence_cannot_steer_the_terminal(inline, tmp_path):
    source = write_skill(tmp_path, "bad", f"{HOSTILE} \x1b[2J", "Nice \x1b[2J")
    ended = inline("skills", "install", source, "--yes", "--json")
    assert (ended.code, ended.json["error"]["code"]) == (1, "skill_blocked")
    assert "SKILL.md:5" in ended.err
    assert "\x1b" not in ended.err
    assert inline("skills", "list", "--json").json == []


def test_find_fails_if_an_index_was_not_searched(inline, tmp_path):
    assert "No index is set" in inline("skills", "find", "pdf").err
    index = tmp_path / "index.json"
    index.write_text(json.dumps([{"name": "pdf", "source": "https://a.example/pdf.git"}]))
    inline("config", "set", "skill_indexes", json.dumps([str(index), "absent.json"]))
    partial = inline("skills", "find", "pdf", "--json")
    assert (partial.code, [each["name"] for each in partial.json]) == (1, ["pdf"])
    assert "absent.json was not searched" in partial.err
    assert inline("skills", "find", "x", "--json").json["error"]["code"] == "index_unreachable"


def test_a_person_sees_the_findings_before_the_question(terminal, home, tmp_path):
    source = write_skill(tmp_path, "aws", "See ~/.aws/credentials")
    child = terminal("skills", "install", str(source))
    child.expect_exact("Install aws? [y/N]")
    assert "Reaches for credentials" in child.before
    child.sendline("y")
    assert child.end() == 0
    assert (home / "default/skills/aws/SKILL.md").exists()
