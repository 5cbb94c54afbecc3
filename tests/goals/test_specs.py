import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stead.goals import GoalSpec
from stead.goals.faults import examine
from support.goals import opens, spec, task
from support.kit import raises

YAML = """\
objective: Résumé für Zoë, déjà prêt à être envoyé
deliverables: [a.txt]
criteria:
  - no
tasks:
  - id: a
    prompt: Write a.txt
    checks:
      - {kind: file, path: a.txt}
"""
FAULTY = {
    "tasks.0: It has no checks": spec(task("a", checks=[])),
    "a needs b needs a": spec(task("a", "b"), task("b", "a")),
    "There is no task z": spec(task("a", "z")),
    "Two tasks are named a": spec(task("a"), task("a")),
    "The id review is": spec(task("review")),
    "contain: There is no such field": spec(task("a", checks=[opens("a", contain="x")])),
    "kind command needs command": spec(task("a", checks=[{"kind": "command"}])),
    "kind file has no command": spec(task("a", checks=[opens("a", command="true")])),
    "criteria: It needs at least one": spec(task("a"), criteria=[]),
    "inside the workspace": spec(task("a"), deliverables=["../a.txt"]),
    "not a folder or a pattern": spec(task("a"), deliverables=["out/"]),
    "each opinion here needs a path": spec(*(task(f"t{n}") for n in range(20)), criteria=["Good"]),
    "deliverables.0: Stead cannot open .parquet": spec(task("a"), deliverables=["a.parquet"]),
    "no text to search": spec(task("a", checks=[opens("a.png", contains="Sales")])),
    "A schema applies only": spec(
        task("a", checks=[{"kind": "schema", "path": "a.md", "json_schema": {"type": "object"}}])
    ),
    "cannot be shown a .zip": spec(task("a"), deliverables=["a.zip"], criteria=["Good"]),
    "is protected": spec(task("a"), protected=["out/"], deliverables=["out/a.txt"]),
    "protected.0: '../t' must be": spec(task("a"), protected=["../t"]),
    "the limit is 200,000": spec(*(task(f"t{n}", prompt="x" * 20_000) for n in range(11))),
}


def test_each_fault_is_named_and_nothing_is_stored(office):
    goals = office().goals
    for words, document in FAULTY.items():
        with raises("invalid_spec", words):
            goals.start_sync(spec=document)
    with raises("invalid_input", "The goal is empty"):
        goals.start_sync(" ")
    with raises("too_large"):
        goals.start_sync("x" * 20_001)
    with raises("invalid_input", "not both"):
        goals.start_sync("Words", spec=spec(task("a")))
    assert goals.list() == []


def test_files_need_a_workspace(boot):
    with raises("invalid_spec", "no workspace"):
        boot().goals.start_sync(spec=spec(task("a")))


def test_a_file_reads_alike_however_it_was_saved(office, work):
    goals, file = office().goals, work / "goal.yaml"
    for encoding, end in ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r"):
        file.write_bytes(YAML.replace("\n", end).encode(encoding))
        read = goals.start_sync(spec=file).spec
        assert read.objective == "Résumé für Zoë, déjà prêt à être envoyé"
        assert read.criteria[0].text == "no"


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("path:", "paht:", "line 9: tasks.0.checks.0.paht"),
        ("    prompt: Write a.txt\n", "", "line 6: tasks.0.prompt: It is missing"),
        ("[a.txt]", "[a.txt", "line 3"),
        (YAML, "", "line 1"),
    ],
)
def test_a_fault_in_a_file_has_its_line(office, work, old, new, fault):
    (file := work / "goal.yaml").write_text(YAML.replace(old, new), "utf-8")
    with raises("invalid_spec", fault):
        office().goals.start_sync(spec=file)


WORDS = st.sampled_from(["id", "kind", "file", "checks", "text", "check", "path", "a", ""])
JUNK = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.data(), JUNK)
def test_whatever_a_model_answers_is_a_spec_or_has_a_fault(data, junk):
    holder = document = {"": json.loads(json.dumps(spec(task("a"), task("b", "a"))))}
    key = ""
    while holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4)):
        holder = holder[key]
        key = data.draw(
            st.sampled_from([*holder] if isinstance(holder, dict) else range(len(holder)))
        )
    holder[key] = junk
    found = examine(document[""], has_workspace=True)
    assert all(each.checks for each in found.tasks) if isinstance(found, GoalSpec) else found
