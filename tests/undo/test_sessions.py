"""Undo as a program uses it: real file tools, a confined shell, and tools' own handlers."""

import threading
import uuid
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from stead import Runtime, sandbox, tool
from stead.plugins import Processes
from stead.testing import FakeClock, ScriptedModel, call
from support.kit import approve_all, event_types, longer_each_time, raises, wait_until
from undo.bench import picture, sh
from undo.edits import paths, scripts, trees
from undo.shop import tools

texts = st.sampled_from(["", "one", "two\r\n", "北京"])
calls = st.one_of(
    st.builds(lambda path, text: call("write_file", path=path, content=text), paths, texts),
    st.builds(lambda path, text: call("edit_file", path=path, old="one", new=text), paths, texts),
    scripts.map(lambda script: call("shell", command=script)),
)


@pytest.fixture(autouse=True)
def confined():
    if not (status := sandbox.status()).available:
        pytest.skip(status.reason)


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder


@pytest.fixture
def log(tmp_path):
    return tmp_path / "shop.log"


@pytest.fixture
def shop(boot, work, log):
    return lambda script=(), **options: boot(script, tools=tools(log), workspace=work, **options)


def write(path, content="new"):
    return call("write_file", path=path, content=content)


def shell(command):
    return call("shell", command=command)


@settings(max_examples=15)
@given(trees, st.lists(st.lists(calls, min_size=1, max_size=4), min_size=1, max_size=2))
def test_undo_restores_the_tree_before_each_turn_byte_for_byte(tmp_path_factory, tree, turns):
    (work := tmp_path_factory.mktemp("tree") / "work").mkdir()
    sh(work, tree, check=False)
    model = ScriptedModel(step for turn in turns for step in (turn, "Done."))
    with Runtime(model, workspace=work, home=work.with_name("home")) as runtime:
        session, pictures = runtime.session(), {}
        start = picture(work)
        for _ in turns:
            before = picture(work)
            turn = session.run_sync("Go")
            assert turn.status == "completed"
            pictures[turn.id] = before
        while (plan := session.undo_plan()).actions:
            assert session.undo_sync(plan=plan).complete
            assert picture(work) == pictures.pop(plan.turn)
        assert picture(work) == start


def test_an_undo_is_recorded_and_the_model_is_told(shop, work):
    (work / ".env").write_text("KEY=old-private-words\n")
    runtime = shop([shell("rm .env"), "Done.", "I see."])
    (session := runtime.session()).run_sync("Tidy")
    assert "+KEY=old-private-words" in session.undo_plan().files[0].diff
    done = session.undo_sync()
    assert (done.complete, done.turn.kind) == (True, "undo")
    assert event_types(runtime, session).count("tool.finished") == 2
    assert [action.undone for action in session.turns()[0].actions] == [True]
    session.run_sync("Well?")
    assert "The user undid" in repr(runtime.model_for().requests[-1].messages)
    assert "private-words" not in repr([*runtime.ledger.events(session.id)])
    assert "private-words" not in repr(runtime.model_for().requests)
    with raises("nothing_to_undo"):
        session.undo_sync()


def test_one_named_action_goes_back_alone(shop, work):
    session = shop([[write("a"), write("b"), write("c")], "Done."]).session()
    assert session.undo_sync(session.run_sync("Go").actions[1].id).complete
    assert set(picture(work)) == {"a", "c"}
    assert session.undo_sync().complete
    assert picture(work) == {}


def test_an_undo_can_itself_be_taken_back(shop, work):
    (session := shop().session()).call_sync("write_file", {"path": "a", "content": "kept"})
    assert session.undo_sync(session.undo_sync().turn.actions[0].id).complete
    assert (work / "a").read_text() == "kept"


def test_handlers_are_called_once_and_irreversible_actions_are_listed(shop, work, log):
    script = [[call("book", room="12"), call("send", to="sam"), write("a")], "Done."]
    (session := (runtime := shop(script)).session()).run_sync("Go")
    approve_all(runtime)
    booking = session.resume_sync().actions[0].id
    plan, done = session.undo_plan(), session.undo_sync()
    assert (plan.calls, plan.left) == (done.calls, done.left)
    assert ([each.tool for each in done.left], done.complete) == (["send"], False)
    assert "never called twice" in session.undo_sync(booking).left[0].reason
    assert log.read_text().splitlines() == ["booked 12", "sent sam", "released 12 ticket-7"]
    assert picture(work) == {}


def test_a_handler_that_fails_does_not_stop_the_rest(shop, work):
    (session := shop([[write("a"), call("book", room="stuck")], "Done."]).session()).run_sync("Go")
    done = session.undo_sync()
    assert (done.complete, picture(work)) == (False, {})
    assert "does not answer" in done.left[0].reason
    assert [each.tool for each in session.undo_plan().calls] == ["book"]


def test_an_edit_between_the_plan_and_the_undo_is_kept(shop, work):
    (session := shop([[write("a"), write("b")], "Done."]).session()).run_sync("Go")
    plan = session.undo_plan()
    (work / "a").write_text("mine")
    assert [each.path for each in session.undo_sync(plan=plan).left] == ["a"]
    assert sh(work, "cat *") == "mine"


def test_a_command_that_fails_or_times_out_is_undone_too(shop, work):
    for limit in longer_each_time(0.5):
        slow = call("shell", command="touch b; sleep 60", timeout=limit)
        (session := shop([[shell("touch a; exit 3"), slow], "."]).session()).run_sync("Go")
        if (work / "b").exists():
            break
        (work / "a").unlink()
    assert set(picture(work)) == {"a", "b"}
    assert session.undo_sync().complete
    assert picture(work) == {}


def test_a_cancelled_command_is_undone_too(shop, work):
    runtime = shop([shell("touch a; sleep 60"), "Done."])
    (thread := threading.Thread(target=runtime.session("s").run_sync, args=["Go"])).start()
    wait_until((work / "a").exists)
    runtime.session("s").cancel()
    thread.join()
    for item in runtime.inbox.list():
        runtime.inbox.resolve(item.id, "unknown", revision=item.revision)
    runtime.session("s").resume_sync()
    runtime.session("s").undo_sync()
    assert picture(work) == {}


def test_sessions_in_one_workspace_take_turns_and_undo_only_their_own(shop, work):
    runtime = shop()
    slow = {"command": "touch started; sleep 0.5; touch ended"}
    (
        thread := threading.Thread(target=runtime.session("a").call_sync, args=["shell", slow])
    ).start()
    wait_until((work / "started").exists)
    runtime.session("b").call_sync("write_file", {"path": "other", "content": "x"})
    assert (work / "ended").exists()
    thread.join()
    assert runtime.session("a").undo_sync().complete
    assert set(picture(work)) == {"other"}


def test_a_hook_is_pointed_out_once_and_policy_cannot_be_edited(shop, work):
    command = "mkdir -p .git/hooks .stead; touch .git/hooks/pre-push .stead/policy.toml"
    sh(work, "mkdir .git")
    turn = (session := shop([shell(command), "Done."]).session()).run_sync("Go")
    assert turn.status == "completed"
    assert [".stead" in each for each in turn.warnings] == [True, False]
    assert session.undo_sync().turn.warnings == ()
    assert set(picture(work)) == {".git"}


def test_the_background_is_listed(boot, work):
    session = boot(workspace=work, plugins=[Processes()]).session()
    assert session.call_sync("start_process", {"command": "sleep 60"}).status == "completed"
    assert "background" in session.undo_plan().left[0].reason


def test_an_expired_checkpoint_is_listed(shop, work):
    runtime = shop(clock=(clock := FakeClock()))
    runtime.session("old").call_sync("write_file", {"path": "a", "content": "x"})
    clock.advance(31 * 86400)
    runtime.session("new").call_sync("write_file", {"path": "b", "content": "x"})
    assert "expired" in runtime.session("old").undo_sync().left[0].reason


def test_deleting_a_session_removes_its_checkpoints(shop, work, home):
    (work / "a").write_text("erased-words")
    (session := shop().session()).call_sync("shell", {"command": "rm a"})

    def copies():
        return [
            p for p in home.rglob("*") if p.is_file() and p.stat().st_size == len("erased-words")
        ]

    assert copies()
    session.delete()
    assert not copies()


@pytest.mark.parametrize(
    "pack",
    [
        '[[rules]]\nname = "keys"\nverdict = "deny"\npath = ".env*"',
        '[defaults]\nwrite = "deny"\n[[rules]]\nname = "here"\nverdict = "allow"\npath = "."',
    ],
)
def test_a_pack_that_let_a_command_run_lets_it_be_undone(shop, work, home, pack):
    sh(work, "touch .env a")
    session = shop().session()
    (home / "policy.toml").write_text(pack)
    assert session.call_sync("shell", {"command": "rm a"}).status == "completed"
    assert session.undo_sync().complete
    assert set(picture(work)) == {".env", "a"}


@pytest.mark.parametrize("scope", ['path = "."', 'tool = "undo_*"'])
def test_a_pack_can_still_have_an_undo_ask(shop, work, home, scope):
    (session := (runtime := shop()).session()).call_sync("shell", {"command": "touch a"})
    (home / "policy.toml").write_text(f'[[rules]]\nname = "all"\nverdict = "ask"\n{scope}')
    assert session.undo_sync().turn.status == "needs_approval"
    approve_all(runtime)
    assert session.undo_sync().complete
    assert picture(work) == {}


def test_a_handler_that_is_not_here_is_passed_over_and_kept_for_its_program(shop, boot, work, log):
    session = shop([write("a"), "Done.", call("book", room="12"), "Done."]).session("s")
    session.run_sync("Write")
    session.run_sync("Book")
    elsewhere = boot(workspace=work).session("s")
    assert "only the program" in elsewhere.undo_sync().left[0].reason
    assert [each.path for each in elsewhere.undo_sync().files] == ["a"]
    assert session.undo_sync().complete
    assert log.read_text().splitlines() == ["booked 12", "released 12 ticket-7"]


def test_each_undo_of_an_undo_turns_the_mark_over_and_tells_the_model(shop, work):
    model = ScriptedModel([write("a"), *["Done."] * 5])
    session = shop(model).session()
    action = session.run_sync("Go").actions[0].id
    for undone in (True, False, True, False):
        action = session.undo_sync(action).turn.actions[0].id
        assert (session.turns()[0].actions[0].undone, (work / "a").exists()) == (undone, not undone)
        session.run_sync("And now?")
        news = model.requests[-1].messages[-2].text
        assert f"user {'undid' if undone else 'took back the undo of'} write_file" in news
        assert "in part" not in news


def test_a_turn_that_was_redone_is_the_next_to_be_undone(shop, work):
    session = shop([write("old"), "Done.", write("new"), "Done."]).session()
    session.run_sync("One")
    session.run_sync("Two")
    session.undo_sync(session.undo_sync().turn.actions[0].id)
    assert [each.path for each in session.undo_sync().files] == ["new"]
    assert [each.path for each in session.undo_sync().files] == ["old"]


@pytest.mark.parametrize("effect", ["write", "irreversible"])
def test_a_handler_never_gets_another_default_than_its_call_did(boot, effect):
    made, removed = [], []

    def remove(key):
        removed.append(key)

    @tool(effect=effect, undo=remove)
    def make(key: Annotated[str, Field(default_factory=lambda: uuid.uuid4().hex)]) -> None:
        """Make something."""
        made.append(key)

    session = (runtime := boot(tools=[make])).session()
    session.call_sync("make", {})
    if effect == "write":
        assert "'key'" in session.undo_sync().left[0].reason
        assert removed == []
    else:
        approve_all(runtime)
        session.resume_sync()
        session.undo_sync()
        approve_all(runtime)
        assert (session.undo_sync().complete, removed) == (True, made)
