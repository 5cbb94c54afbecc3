import pytest

from stead import Config, Runtime
from stead.testing import ScriptedModel
from stead_studio.workflows import Workflows

NOTE = """\
name: note  # A comment stays.
input:
  properties:
    n: {type: integer}
    zip: {type: string, default: none}
    tags: {type: array, items: {type: number}, default: []}
  required: [n]
nodes:
  write:
    tool: write_file
    arguments: {path: out.txt, content: "${{ input.zip }}"}
output: ${{ input }}
"""


@pytest.fixture(autouse=True)
def note(work):
    Config().set("memory", False)
    (work / "note.yaml").write_text(NOTE)


def test_a_file_runs_directly_with_input_typed_by_its_schema(inline):
    words = "workflows", "run", "note.yaml"
    ran = inline(*words, "zip=007", "tags=1", "tags=2.5", "--input", '{"n": 3, "zip": "x"}')
    assert (ran.code, ran.json) == (0, {"n": 3, "zip": "007", "tags": [1, 2.5]})
    for pair, said in (("n=x", "'x' is not of type 'integer'"), ("n", "is not KEY=VALUE")):
        refused = inline(*words, pair)
        assert (refused.code, said in refused.err) == (2, True)
    assert inline("workflows", "--json").json == []


def test_a_saved_workflow_works_in_its_folder_and_outlives_removal(inline, work, monkeypatch):
    assert "Saved note · revision 1" in inline("workflows", "save", "note.yaml").out
    assert "Kept note · revision 1" in inline("workflows", "save", "note.yaml").out
    (elsewhere := work / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    words = "workflows", "run", "note", "n=1", "--request-id=r", "--json"
    left = inline(*words, "--detach")
    assert (left.json["status"], "No daemon is running" in left.err) == ("queued", True)
    assert inline(*words).json["id"] == left.json["id"]
    assert ((work / "out.txt").read_text(), [*elsewhere.iterdir()]) == ("none", [])

    assert inline("workflows", "remove", "note").code == 0
    assert "was removed" in inline("workflows", "show", "note").err
    history = inline("workflows", "history", "note").out
    assert ("removed" in history, left.json["id"] in history) == (True, True)
    assert inline("workflows", "restore", "note", "--json").json["revision"] == 3
    assert inline("workflows", "show", "note").out == NOTE


def test_a_run_takes_a_budget_and_a_data_class(inline):
    words = "workflows", "run", "note.yaml", "n=1", "--detach", "--json"
    run = inline(*words, "--budget", "steps=3", "--data-class", "private").json
    assert (run["budget"]["steps"], run["data_class"]) == (3, "private")


def test_an_end_users_workflow_is_reached_only_with_its_owner(inline):
    with Runtime(ScriptedModel(), plugins=[flows := Workflows()]):
        flows.save_sync("name: w\nnodes: {a: {value: 1}}", owner="ann")
    assert [len(inline("workflows", "list", "--json", *e).json) for e in ([], ["--owner=ann"])] == [
        0,
        1,
    ]
    for verb in ("show", "remove", "history", "restore"):
        assert [inline("workflows", verb, "w", *e).code for e in ([], ["--owner=ann"])] == [1, 0]


def test_faults_are_listed_with_the_file_and_the_line(inline, work):
    (work / "note.yaml").write_text(NOTE.replace("write_file", "writ_file"))
    checked = inline("workflows", "check", "note.yaml")
    assert "note.yaml:10: There is no tool 'writ_file'. Did you mean write_file?" in checked.err
    saved = inline("workflows", "save", "note.yaml", "--json")
    assert (checked.code, saved.code, saved.json["faults"][0]["line"]) == (2, 2, 10)
