"""A kill at any step of a reflection, and of the writing of its files."""

import shutil
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from stead import Runtime
from stead.memory.files import Folder
from stead_memory import Memory
from support import forks
from support.minds import Brain, finding

FACTS = ["Sam is allergic to peanuts", "Kim plays the oboe", "The boiler is in the attic"]


def test_a_patch_set_applies_whole_and_no_turn_is_reflected_on_twice(tmp_path):
    with Runtime(Brain(), plugins=[Memory()], home=tmp_path / "seed") as runtime:
        runtime.session().run_sync(". ".join(FACTS))
    homes = [shutil.copytree(tmp_path / "seed", tmp_path / str(number)) for number in range(24)]
    victim = Path(__file__).with_name("victim.py")
    ended = forks.run([sys.executable, victim, *homes], stdout=PIPE, text=True, check=True)
    codes = ended.stdout.split()
    assert (codes[0], codes[-1]) == ("-9", "0")
    lost = 0
    for home in homes:
        (model := Brain()).findings = [finding(fact) for fact in FACTS]
        with Runtime(model, plugins=[memory := Memory()], home=home) as runtime:
            assert len(memory.tree.list()) == len(list(memory.tree.folder.glob("*.md"))) in (0, 3)
            memory.reflect_sync()
            asked = len((home / "asked").read_text()) if (home / "asked").exists() else 0
            assert asked + len(model.reflections) <= 1
            assert sorted(node.text for node in memory.tree.list()) in ([], sorted(FACTS))
            lost += not memory.tree.list()
            assert (runtime.inbox.list(), runtime.diagnose().ok) == ([], True)
    assert lost == 2  # Just before the model was called, and while it was.


def test_a_file_edited_between_the_commit_and_its_write_wins_as_a_conflict(agent, monkeypatch):
    nodes = [agent.memory.remember(text) for text in ("Sam lives in Berlin", "Kim plays the oboe")]
    news = ["Sam lives in Paris", "Kim plays the flute"]
    agent.say(". ".join(news))
    agent.model.findings = [
        finding(text, action="update", target=node.id)
        for text, node in zip(news, nodes, strict=True)
    ]
    agent.memory.reflect_sync()
    with monkeypatch.context() as patched:
        patched.setattr(Folder, "place", lambda *_: patched.undo() or sys.exit("killed"))
        [item] = agent.runtime.inbox.list()
        agent.runtime.inbox.approve(item.id, revision=item.revision)
        agent.runtime.session(item.session).resume_sync()
    (agent.memory.tree.folder / nodes[0].path).write_text("Sam lives in Rome")
    assert agent.texts() == ["Kim plays the flute", "Sam lives in Rome"]
    history = agent.memory.tree.history(nodes[0].id)
    assert [each.node.text for each in history[1:]] == ["Sam lives in Paris", "Sam lives in Rome"]
    assert history[-1].steps[0].step == "conflict"
    assert nodes[0].id in agent.memory.patch_sets()[0].note


def test_a_write_that_the_store_refuses_leaves_the_file_as_it_was(tree, monkeypatch):
    node = tree.create("One")
    with monkeypatch.context() as patched, pytest.raises(SystemExit):  # noqa: PT012
        patched.setattr("stead.store.sqlite.SqliteStore.commit", lambda *_: sys.exit("killed"))
        tree.edit(node.id, revision=1, text="Two")
    assert (tree.get(node.id), list(tree.folder.rglob("*.draft"))) == (node, [])
    assert (tree.folder / node.path).read_text().endswith("One\n")
