import pytest

from stead.graphs.definition import Approval
from support.goals import spec, task
from support.graphs import node, run, use
from support.kit import approve_all


@pytest.fixture
def failed(library):
    waiting = run(
        library,
        node("ask", Approval(question="Go on?")),
        node("write", use("write_file", path="a.md", content="hello"), "ask"),
        node("read", use("read_file", path="absent"), "write"),
    )
    approve_all(library, by="Ada")
    return library.runs.resume_sync(waiting.id)


def test_an_intact_bundle_of_failed_work_is_checked_with_no_home(inline, failed, tmp_path):
    made = inline("bundle", failed.id, "--output", file := tmp_path / "b.zip", "--json")
    assert (made.code, made.json["bundle"]["outcome"]) == (0, "failed")
    nowhere = "--home", tmp_path / "nowhere"
    checked = inline("verify", file, *nowhere)
    assert checked.code == 0
    assert all(each in checked.out for each in ("Intact", made.json["digest"], "did not succeed"))
    for replayed in (inline("replay", file, *nowhere), inline("replay", failed.id)):
        assert all(e in replayed.out for e in ("a.md (created)", "Approved by Ada", "raw output"))
    assert not nowhere[1].exists()
    file.write_bytes(file.read_bytes()[:-9])
    for command in ("verify", "replay"):
        ended = inline(command, file)
        assert (ended.code, ended.out[:10]) == (1, "Not intact")


def test_the_undo_that_a_bundle_offers_works(inline, failed, work):
    (undo,) = inline("bundle", failed.id, "--json").json["undoable"]
    assert undo["command"] in inline("bundle", failed.id).out
    assert inline(*undo["command"].split()[1:], "--yes").code == 0
    assert not (work / "a.md").exists()
    assert inline("bundle", undo["session"], "--json").json["artifacts"] == []


@pytest.mark.parametrize("edited", [False, True])
def test_a_whole_run_is_undone_newest_first_and_spares_later_edits(inline, library, work, edited):
    first, second = (use("write_file", path="f", content=each) for each in ("one", "two"))
    done = run(library, node("a", first), node("b", second, "a"))
    assert len(inline("undo", "--run", done.id, "--dry-run", "--json").json) == 2
    if edited:
        (work / "f").write_text("mine")
    ended = inline("undo", "--run", done.id, "--yes", "--json")
    left = [each.read_text() for each in work.iterdir()]
    assert (ended.code, len(ended.json), left) == ((1, 1, ["mine"]) if edited else (0, 2, []))


def test_deleting_a_run_asks_first(inline, failed):
    assert inline("runs", "delete", failed.id).code == 2
    assert inline("runs", "delete", failed.id, "--yes").code == 0
    assert inline("bundle", failed.id, "--json").json["error"]["code"] == "run_not_found"


def test_deleting_a_goal_asks_first(inline, library):
    goal = library.goals.start_sync(spec=spec(task("a")))
    assert inline("goals", "delete", goal.id).code == 2
    assert inline("goals", "delete", goal.id, "--yes").code == 0
    assert (library.goals.list(), library.runs.list(), library.inbox.list()) == ([], [], [])
