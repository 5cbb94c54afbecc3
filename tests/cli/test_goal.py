import json
import shlex
import zipfile

import yaml

from support.fake_providers import Say
from support.goals import opens, spec, task

PLAN = {
    "objective": "Report the stock",
    "deliverables": ["stock.json"],
    "criteria": [
        {
            "text": "Pens are counted",
            "check": {"kind": "command", "command": "grep pens stock.json"},
        },
        {"text": "The count is plausible"},
    ],
    "risks": ["The count may be stale"],
    "tasks": [{"id": "count", "prompt": "Count the pens.", "checks": [opens("stock.json")]}],
}


def writes(path, content):
    return Say(calls=[("c", "write_file", {"path": path, "content": content})]), Say(
        text="Written."
    )


def offered(ended, start):
    """The words of the last command that the screen offers with some start."""
    return shlex.split(start + ended.err.rpartition(f"stead {start}")[2].splitlines()[0])


def test_a_goal_goes_from_the_plan_gate_to_a_verified_bundle(
    stead, inline, fake, work, tmp_path, confined
):
    fake.will(Say(text=json.dumps(PLAN)), *writes("stock.json", "{pens"))
    fake.will(
        *writes("stock.json", '{"pens": 4}'), Say(text='{"reason": "Four.", "verdict": "passed"}')
    )
    planned = stead("goal", "Take stock", "--budget", "steps=20", "--json")
    goal = planned.json
    assert (planned.code, goal["status"], len(fake.requests)) == (3, "needs_approval", 1)
    assert "grep pens stock.json" in planned.err
    assert "budget: steps=20" in planned.err

    assert inline(*offered(planned, "inbox approve")).code == 0
    reviewed = inline("goals", "resume", goal["id"])
    assert (reviewed.code, "The count is plausible" in reviewed.err) == (3, True)
    assert inline(*offered(reviewed, "inbox approve")).code == 0
    done = inline("goals", "resume", goal["id"])
    assert (done.code, "The count may be stale" in done.err) == (0, True)

    archive = tmp_path / "stock.zip"
    assert inline("bundle", goal["run"]["id"], "--output", archive).code == 0
    verified = stead("verify", archive, "--home", tmp_path / "elsewhere", "--json")
    bundle = verified.json["bundle"]
    assert (verified.code, verified.json["intact"], bundle["outcome"]) == (0, True, "completed")
    assert [each["path"] for each in bundle["artifacts"]] == ["stock.json"]
    assert {each["verdict"] for each in bundle["checks"] + bundle["opinions"]} == {"passed"}
    assert [each["check"] for each in bundle["opinions"]] == ["The count is plausible"]
    assert bundle["usage"]["output_tokens"] == 30 * len(fake.requests) == 180
    with zipfile.ZipFile(archive) as opened:
        assert b'{"pens": 4}' in map(opened.read, opened.namelist())


def test_a_rejected_plan_is_amended_in_words_and_then_as_a_file(inline, fake, work):
    fake.will(
        Say(text=json.dumps(PLAN)), Say(text=json.dumps(spec(task("a")))), *writes("b.txt", "made")
    )
    planned = inline("goal", "Take stock", "--json")
    name = planned.json["id"]
    inline(*offered(planned, "inbox reject"), "--reason", "Just a.txt")
    rejected = inline("goals", "resume", name)
    assert (rejected.code, f"stead goals amend {name}" in rejected.err) == (1, True)
    assert inline("goals", "amend", name).code == 3
    assert "Just a.txt" in json.dumps(fake.last)

    text = inline("goals", "show", name, "--spec").out
    assert yaml.safe_load(text)["deliverables"] == ["a.txt"]
    (work / "goal.yaml").write_text(text.replace("a.txt", "b.txt"))
    inline(*offered(inline("goals", "amend", name, "--spec", "goal.yaml"), "inbox approve"))
    assert inline("goals", "pause", name, "--json").json["status"] == "paused"
    assert inline("goals", "resume", name).code == 0
    assert "check passed: b.txt opens" in inline("goals", "show", name).out
    assert "completed" in inline("goals").out
    assert "already ended" in inline("goals", "cancel", name).out


def test_a_model_that_cannot_draft_leads_to_a_next_step(inline, fake):
    ended = inline("goal", "Take stock")
    assert (ended.code, len(fake.requests)) == (1, 3)
    assert "stead goal --model PROVIDER:NAME 'Take stock'" in ended.err
    assert offered(ended, "goals amend")[-2:] == ["--spec", "FILE"]
    for words in ["goal"], ["goal", "--spec", "absent.yaml"], ["goal", "x", "--budget", "lots"]:
        assert inline(*words).code == 2
    assert "stead goals" in inline("goals", "show", "goal_0").err
