"""A real model does real file tasks: the default, or the fallback where the hub refuses that."""

import os
import shutil
from pathlib import Path

import pytest

from stead import Budget, Runtime
from stead.testing import ScriptedModel
from stead_memory import Memory

pytestmark = [pytest.mark.embedded, pytest.mark.xdist_group("embedded"), pytest.mark.timeout(1200)]

TASK = "Read LICENSE and write the name of the license to answer.txt"


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    home, workspace = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("workspace")
    options = {"plugins": [Memory(embeddings=False, reflection=False)], "budget": Budget(steps=6)}
    with Runtime("local:", workspace=workspace, home=home, **options) as opened:
        yield opened


@pytest.fixture
def after_the_task(runtime):
    """A runtime in which the README's task was done. `.ci/run` has just done it, and says where."""
    if home := os.environ.get("README_HOME"):
        with Runtime(ScriptedModel(), workspace=os.environ["README_WORKSPACE"], home=home) as there:
            yield there
    else:
        shutil.copy(Path(__file__).parents[2] / "LICENSE", runtime.workspace)
        runtime.session().run_sync(TASK)
        yield runtime


def test_it_reads_one_file_and_writes_another(after_the_task):
    runtime = after_the_task
    turns = (turn for info in runtime.sessions() for turn in runtime.session(info.name).turns())
    [turn] = (turn for turn in turns if turn.prompt == TASK)
    assert turn.status == "completed", turn
    assert "MIT" in (runtime.workspace / "answer.txt").read_text()
    assert turn.usage.cost == 0.0
    assert runtime.ledger.verify().ok


def test_it_streams_an_answer_from_a_file_and_reuses_its_prompt(runtime):
    (runtime.workspace / "notes.txt").write_text("Buy stamps.\nThe boiler is serviced on 3 May.\n")
    *updates, last = runtime.session().stream_sync("What does notes.txt say about the boiler?")
    deltas = [update.text for update in updates if update.kind == "text"]
    assert "May" in last.turn.text
    assert len(deltas) > 1
    assert "".join(deltas).endswith(last.turn.text)
    assert last.turn.usage.cache_read_tokens > 0


def test_a_fact_told_in_one_session_is_recalled_and_used_in_a_new_one(runtime):
    runtime.session().run_sync("Remember that my locker code is 4711.")
    turn = runtime.session().run_sync("What is my locker code?")
    assert ("4711" in turn.text, turn.actions) == (True, ())
