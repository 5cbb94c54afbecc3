import pytest

from stead.testing import ScriptedModel
from support.kit import approve_all


@pytest.mark.parametrize(
    ("words", "files"),
    [
        ("Add up sales.csv into out/sum.txt.", ["out/sum.txt"]),
        ("把sales.csv的总数写到sum.json里", ["sum.json"]),
        ("Does https://a.example/b.html, /etc/c.txt or ../d.md say so, e.g. on a.example?", []),
    ],
)
def test_an_embedded_model_is_not_asked_to_plan(boot, tmp_path, words, files):
    (work := tmp_path / "work").mkdir()
    (work / "sales.csv").write_text("n\n1\n")
    runtime = boot(model := ScriptedModel(name="local:small"), workspace=work)
    goal = runtime.goals.start_sync(words)
    assert ([each.tool for each in goal.pending], model.requests) == (["gate.plan"], [])
    assert ([*goal.spec.deliverables], goal.spec.tasks[0].prompt) == (files, words)
    assert "a model" not in goal.pending[0].arguments["details"].values()
    approve_all(runtime)
    runtime.goals.resume_sync(goal.id)
    assert model.requests[0].messages[0].parts[0].text == words
