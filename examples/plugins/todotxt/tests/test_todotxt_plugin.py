import re
from pathlib import Path

import pytest

from stead_sdk import CallFailed, ToolError
from stead_sdk.testing import Harness

FOLDER = Path(__file__).parents[1]
DAY = r"\d{4}-\d\d-\d\d"

CAFE = "Book the café +trip due:2020-03-01"
CALL = "(A) 2020-01-05 Call Sam +trip @phone"
LATER = "Renew the passport due:2999-01-01"
PAID = "x 2020-01-06 Pay the rent"
LINES = [LATER, CAFE, PAID, CALL, "xylophone lesson"]
TEXT = "\n".join(LINES) + "\n"

AS_SAVED = {
    "plain": TEXT.encode(),
    "notepad": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": f"\ufeff{TEXT}".encode("utf-16-be"),
    "old mac": TEXT.replace("\n", "\r").encode(),
    "no last line end": TEXT.strip().encode(),
    "loose": ("\n" + TEXT.replace("\n", " \t\n\n  ")).encode(),
}


@pytest.fixture
def todo(tmp_path):
    (tmp_path / "todo.txt").write_bytes(TEXT.encode())
    return tmp_path / "todo.txt"


@pytest.fixture
def plugin(todo):
    with Harness.load(FOLDER, settings={"folder": todo.parent}) as plugin:
        yield plugin


def listed(plugin, **arguments):
    return plugin.call_sync("list_tasks", arguments)["tasks"]


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_reads_alike_however_it_was_saved_and_undo_restores_its_bytes(plugin, todo, content):
    todo.write_bytes(content)
    assert listed(plugin) == [CALL, CAFE, LATER, "xylophone lesson"]
    added = plugin.call_sync("add_task", {"text": "Buy 寿司"})["added"]
    plugin.call_sync("finish_task", {"words": "CAFÉ"})
    assert listed(plugin) == [CALL, LATER, "xylophone lesson", added]
    plugin.undo()
    plugin.undo()
    assert todo.read_bytes() == content


def test_tasks_are_filtered_by_words_and_by_date(plugin):
    assert listed(plugin, words="+trip @phone") == [CALL]
    assert listed(plugin, due_by="2020-03-01") == [CAFE]


def test_a_date_that_could_be_two_days_is_reported_and_not_guessed(plugin, todo):
    todo.write_text("a due:2020/3/1\nb due:01/02/2020\nc due:2020-02-30\n")
    found = plugin.call_sync("list_tasks", {"due_by": "2021-01-01"})
    assert found["tasks"] == ["a due:2020/3/1"]
    assert [each.split()[0] for each in found["faults"]] == ["due:01/02/2020", "due:2020-02-30"]


def test_an_old_encoding_is_refused_until_the_setting_names_it(plugin, todo):
    todo.write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(CallFailed, match="`encoding` setting"):
        listed(plugin)
    with Harness.load(FOLDER, settings={"folder": todo.parent, "encoding": "cp1252"}) as told:
        assert CAFE in listed(told)
        with pytest.raises(CallFailed, match="has no '寿'"):
            told.call_sync("add_task", {"text": "Buy 寿司"})
    assert todo.read_bytes() == TEXT.encode("cp1252")


def test_new_and_finished_tasks_follow_the_format(plugin, todo):
    todo.unlink()
    plugin.call_sync("add_task", {"text": "(B) x marks the spot", "due": "2030-01-02"})
    assert re.fullmatch(rf"\(B\) {DAY} x marks the spot due:2030-01-02\n", todo.read_text())
    plugin.call_sync("finish_task", {"words": "spot"})
    assert re.fullmatch(rf"x {DAY} {DAY} x marks the spot due:2030-01-02 pri:B\n", todo.read_text())


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("add_task", {"text": "One\nTwo"}, "one line"),
        ("add_task", {"text": " "}, "one line"),
        ("add_task", {"text": "Go due:friday"}, "YYYY-MM-DD"),
        ("finish_task", {"words": "+trip"}, "2 tasks have those words"),
        ("finish_task", {"words": "rent"}, "No open task"),
        ("finish_task", {"words": ""}, "No open task"),
    ],
)
def test_an_unclear_request_changes_nothing(plugin, todo, name, arguments, words):
    with pytest.raises(CallFailed, match=words):
        plugin.call_sync(name, arguments)
    assert todo.read_bytes() == TEXT.encode()


def test_undo_keeps_what_the_user_has_edited_since(plugin, todo):
    plugin.call_sync("add_task", {"text": "Water the plants"})
    plugin.call_sync("add_task", {"text": "Feed the cat"})
    todo.write_bytes(b"Mine\n" + todo.read_bytes().replace(b"plants", b"roses"))
    plugin.undo()
    with pytest.raises(CallFailed, match="no longer has the line"):
        plugin.undo()
    assert re.fullmatch(rf"Mine\n{re.escape(TEXT)}{DAY} Water the roses\n", todo.read_text("utf-8"))


def test_archive_moves_finished_tasks_and_can_be_undone(plugin, todo):
    (done := todo.with_name("done.txt")).write_bytes(b"x Older\r\n")
    assert plugin.footprint("archive").writes == (str(todo), str(done))
    assert plugin.call_sync("archive")["archived"] == [PAID]
    assert done.read_bytes() == f"x Older\r\n{PAID}\r\n".encode()
    assert todo.read_text("utf-8") == TEXT.replace(f"{PAID}\n", "")
    plugin.undo()
    assert sorted(todo.read_text("utf-8").splitlines()) == sorted(LINES)
    assert done.read_bytes() == b"x Older\r\n"


def test_undo_removes_the_files_that_were_made(plugin, todo):
    todo.unlink()
    plugin.call_sync("add_task", {"text": "Buy tea"})
    plugin.call_sync("finish_task", {"words": "tea"})
    plugin.call_sync("archive")
    for _ in range(3):
        plugin.undo()
    assert [*todo.parent.iterdir()] == []


def test_each_task_that_falls_due_is_reported_once(plugin):
    first = plugin.poll("due")
    assert [each.data for each in first.happenings] == [{"task": CAFE, "due": "2020-03-01"}]
    late = plugin.call_sync("add_task", {"text": "File the return", "due": "2019-01-01"})["added"]
    second = plugin.poll("due", first.cursor)
    assert [each.data["task"] for each in second.happenings] == [late]
    assert plugin.poll("due", second.cursor).happenings == ()


def test_a_missing_folder_is_not_taken_for_an_empty_list(tmp_path):
    with Harness.load(FOLDER, settings={"folder": tmp_path / "typo"}) as plugin:
        with pytest.raises(CallFailed, match="`folder` setting"):
            listed(plugin)
        with pytest.raises(ToolError, match="`folder` setting"):
            plugin.poll("due")


def test_the_skill_names_exactly_the_tools_that_exist(plugin):
    [skill] = plugin.skills()
    named = set(re.findall(r"`(?:todotxt\.|/)(\w+)`", skill.files["SKILL.md"].decode()))
    assert named == plugin.tools().keys()
