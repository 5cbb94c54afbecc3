import os
import random
import sys
import time

import pytest

from stead import Runtime, tool
from stead.testing import ScriptedModel, call
from stead_studio.workflows.triggers import files, scanning

EVERY = ["created", "modified", "deleted"]


def watching(*paths, **more):
    return {"files": {"paths": paths, "settle": 0, "changes": EVERY, **more}}


def write(work, *names, text="x"):
    for name in names:
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text, encoding="utf-8")


def changes(desk):
    return [(each.data["change"], each.data["path"]) for each in desk.events()]


def test_changes_made_while_nothing_ran_are_seen(desk, open_desk, work):
    write(work, "kept.txt", "edited.txt", "gone.txt")
    desk.save(watching("*.txt"))
    desk.look()
    before = desk.heads()
    desk.look()
    assert (desk.events(), desk.heads()) == ([], before)
    write(work, "edited.txt", "new.txt", text="longer")
    os.utime(work / "new.txt", (0, 86_400))
    (work / "gone.txt").unlink()
    (desk := open_desk()).look()
    desk.look()
    expected = [("modified", "edited.txt"), ("deleted", "gone.txt"), ("created", "new.txt")]
    assert changes(desk) == expected
    about = {"change": "created", "size": 6, "modified": "1970-01-02T00:00:00+00:00"}
    assert desk.inputs()[-1] == {"path": "new.txt", "name": "new.txt", **about}


def test_a_file_must_settle_and_one_that_passes_through_is_never_seen(desk, work, clock):
    desk.save({"files": {"paths": ["*"], "settle": 5}})
    desk.look()
    write(work, "passing")
    for size in range(1, 5):
        write(work, "growing", text="x" * size)
        desk.look()
        clock.advance(4)
        desk.look()
        (work / "passing").unlink(missing_ok=True)
    assert desk.events() == []
    clock.advance(1)
    desk.look()
    assert [(each["path"], each["size"]) for each in desk.inputs()] == [("growing", 4)]


def test_a_process_that_looks_once_takes_what_has_lain_still(desk, open_desk, work):
    write(work, "gone")
    desk.save({"id": "quick"} | watching("*", settle=0.01), watching("*", settle="1h"))
    desk.look()
    (work / "gone").rename(work / "moved")
    time.sleep(0.02)
    open_desk().look()
    assert [each.data["path"] for each in desk.events("quick")] == ["gone", "moved"]
    assert [each.data["path"] for each in desk.events("files")] == ["gone"]


def test_globs_match_files_as_people_save_them(desk, work):
    wanted = ["in/SCAN.PDF", "in/a b/北京.pdf", "cafe\u0301/1.csv", ".notes", "a[1].md", "x.tmp"]
    others = ["a.pdf", "in/.a.pdf", "in/.git/a.pdf", "in/~$a.pdf", "in/done/a.pdf", "all/a.part"]
    write(work, ".gitignore", text="in/")
    globs = "in/**/*.pdf", "./caf\u00e9/*", ".notes", "a[1].md", "*.tmp", "all/**"
    desk.save(watching(*globs, ignore=["**/done"]))
    desk.look()
    write(work, *wanted, *others, "cafe\u0301/deeper/1.csv")
    desk.look()
    assert changes(desk) == [("created", name) for name in sorted(wanted)]


@pytest.mark.skipif(sys.platform != "linux", reason="It needs links, FIFOs and any bytes in names.")
def test_links_homes_and_pipes_are_passed_over(desk, work, tmp_path):
    desk.save(watching("**", "link/*", "home/**"))
    desk.look()
    write(tmp_path, "outside/a.txt")
    (work / "link").symlink_to(tmp_path / "outside")
    (work / "file").symlink_to(tmp_path / "outside" / "a.txt")
    os.mkfifo(work / "pipe")
    Runtime(ScriptedModel(), home=work / "home").close()
    write(work, os.fsdecode(b"caf\xe9"))
    desk.look()
    desk.look()
    assert changes(desk) == [("created", "caf\ufffd")]


def test_a_missing_workspace_or_too_many_files_is_an_error_and_deletes_nothing(
    desk, work, monkeypatch
):
    write(work, "a")
    desk.save(watching("*"))
    desk.look()
    away = work.rename(work.with_name("away"))
    desk.look()
    assert desk.status().error.code == "folder_unreadable"
    away.rename(work)
    write(work, "b")
    with monkeypatch.context() as patch:
        patch.setattr(scanning, "MAX_FILES", 1)
        desk.look()
        assert desk.status().error.code == "too_many_files"
    desk.look()
    assert (changes(desk), desk.status().status) == ([("created", "b")], "active")


def test_the_events_always_add_up_to_the_folder(desk, open_desk, work, monkeypatch):
    monkeypatch.setattr(files, "MAX_AMENDMENTS", 2)
    desk.save(watching("**") | {"when": "false"})
    desk.look()
    dice, desks = random.Random(6), [desk, open_desk()]
    for size in range(1, 36):
        name = dice.choice(["", "d/"]) + dice.choice("abc")
        if dice.random() < 0.4:
            (work / name).unlink(missing_ok=True)
        else:
            write(work, name, text="x" * size)
        if dice.random() < 0.5:
            dice.choice(desks).look()
    desk.look()
    told = {}
    for event in (each.data for each in desk.events()):
        assert (told.get(event["path"]) is None) == (event["change"] == "created")
        assert told.get(event["path"]) != event["size"]
        told[event["path"]] = event["size"]
    real = {p.relative_to(work).as_posix(): p.stat().st_size for p in work.rglob("[abc]")}
    assert {path: size for path, size in told.items() if size} == real != {}


def settle_down(desk, work, *first):
    """On the real clock, which is the one that stamps files."""
    desk.look()
    write(work, *first)
    for _ in range(5):
        desk.look()
        desk.work()


def test_a_workflow_is_not_started_by_what_it_writes_but_another_is(open_desk, work):
    desk = open_desk(clock=None)
    arguments = {"path": "${{ input.path }}.md", "content": "A summary"}
    desk.save(watching("*.md"), nodes={"n": {"tool": "write_file", "arguments": arguments}})
    desk.save(watching("*.md.md"), name="next")
    settle_down(desk, work, "a.md")
    assert (desk.fates(), desk.fates(name="next")) == (["started", "own_write"], ["started"])
    time.sleep(0.02)
    write(work, "a.md.md", text="Edited by a person")
    desk.look()
    assert desk.fates()[-1] == "started"


def test_an_agent_that_is_still_at_work_owns_its_writes_and_not_a_persons(open_desk, work):
    @tool
    def dawdle() -> str:
        """Take long enough for a person to add a file, and for a look."""
        write(work, "added")
        desk.look()
        return "Done."

    script = [call("write_file", path="made", content="x"), call("dawdle"), "Done."]
    desk = open_desk(clock=None, tools=[dawdle], script=script)
    desk.save(watching("*"), nodes={"n": {"agent": "Work."}})
    desk.look()
    write(work, "first")
    desk.look()
    desk.work()
    fates = {each.data["path"]: each.fate for each in desk.events()}
    assert fates == {"first": "started", "added": "started", "made": "own_write"}


@pytest.mark.parametrize(
    ("suffix", "fates"), [("", ["started", "own_write"]), ("+", ["started"] * 3 + ["limited"])]
)
def test_writes_that_no_action_declared_cannot_loop_either(
    open_desk, work, monkeypatch, suffix, fates
):
    @tool
    def convert(path: str) -> str:
        """Write a file."""
        write(work, path + suffix, text=str(time.time_ns()))
        return "Done."

    monkeypatch.setattr(files, "MAX_DEPTH", 3)
    desk = open_desk(clock=None, tools=[convert])
    step = {"tool": "convert", "arguments": {"path": "${{ input.path }}"}}
    desk.save(watching("*"), nodes={"n": step})
    settle_down(desk, work, "a")
    assert desk.fates() == fates
