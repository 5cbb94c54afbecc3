import errno
import hashlib
import os
import sqlite3
import sys
import zipfile
from contextlib import closing

import pytest

from stead import Attachment, Runtime
from stead.custody import archive, restore
from stead.testing import ScriptedModel
from support.kit import raises, wait_until

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")

WRITER = """
import itertools
@tool(effect="read")
def dump(number: int) -> str:
    "Return something long."
    return f"{sys.argv[2]} {number} " * 8000
with Runtime(ScriptedModel(), tools=[dump], home=home) as runtime:
    for number in itertools.count():
        runtime.session(sys.argv[2]).call_sync(dump, {"number": number})
        runtime.session(sys.argv[2]).turns()
        doomed = runtime.session()
        doomed.call_sync(dump, {"number": -number - 1})
        if sys.argv[2] == "eraser" and number % 3 == 0:
            doomed.delete(reason="test")
"""


@pytest.fixture
def runtime(boot):
    runtime = boot(lambda _: "Hello.")
    runtime.session("s").run_sync("Hi", attachments=[Attachment(b"%PDF-1.7")])
    return runtime


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "out").mkdir()
    return folder


def names(path):
    with zipfile.ZipFile(path) as opened:
        return {name.removeprefix("profile/") for name in opened.namelist()}


def test_backups_taken_while_other_processes_write_and_erase_restore_whole(boot, spawn, tmp_path):
    runtime, writers = boot(), ("first", "second", "eraser")
    processes = [spawn(WRITER, name) for name in writers]

    def turns():
        found = [runtime.sessions(name=name) for name in writers]
        return min(infos[0].turns if infos else 0 for infos in found)

    taken = []
    for number in range(3):
        reached = turns()
        wait_until(lambda reached=reached: turns() > reached + 1)
        done = [t for t in runtime.session("first").turns() if t.status == "completed"]
        taken.append((runtime.backup(tmp_path / f"{number}.zip"), done))
    assert [process.poll() for process in processes] == [None] * 3
    for process in processes:
        process.kill()
        process.wait()
    assert taken[0][0].events < taken[1][0].events < taken[2][0].events
    for backup, done in taken:
        assert restore(backup.path, home=tmp_path / backup.path.stem).events == backup.events
        with Runtime(ScriptedModel(), home=tmp_path / backup.path.stem) as restored:
            assert restored.diagnose().ok
            assert restored.ledger.verify(receipts=[turn.receipt for turn in done]).ok
            assert restored.session("first").turns()[: len(done)] == done
            assert done[-1].actions[0].blob


def test_every_file_of_the_profile_is_kept_but_secrets_locks_indexes_and_checkpoints(
    runtime, home, out
):
    kept = ["config.toml", "policy.toml", "memory/people/李.md", "skills/a/uv.lock", "m/.env.md"]
    secret = [".env", ".env.bak", "secrets.toml"]
    for name in [*kept, *secret, "checkpoints/blobs/x", "memory/.draft_1"]:
        (home / "default" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "default" / name).write_text("# text\n")
    (home / "default" / "memory" / "tree.lock").touch()
    runtime.search("hi")
    blob = hashlib.sha256(b"%PDF-1.7").hexdigest()
    always = {"manifest.json", "stead.db", f"blobs/{blob[:2]}/{blob}", *kept}
    plain, full = runtime.backup(out / "plain.zip"), runtime.backup(out / "full.zip", secrets=True)
    assert (names(plain.path), names(full.path)) == (always, {*always, *secret})
    assert (plain.secrets, full.secrets, plain.files, plain.blobs) == (False, True, len(kept), 1)
    assert plain.left_out == (".env", ".env.bak", "checkpoints", "secrets.toml")
    assert plain.sha256 == hashlib.sha256(plain.path.read_bytes()).hexdigest()
    assert sorted(path.name for path in out.iterdir()) == ["full.zip", "plain.zip"]


@posix
def test_the_archive_is_private_and_links_bring_in_neither_secrets_nor_folders(
    runtime, home, out, tmp_path
):
    folder = home / "default"
    (tmp_path / "dotfile").write_text("# mine\n")
    (folder / ".env").write_text("KEY=value\n")
    (folder / "run.sh").touch(0o755)
    links = {"config.toml": tmp_path / "dotfile", "alias": ".env", "up": "..", "db": "stead.db"}
    (folder / "plugin-data" / "p").mkdir(parents=True)
    links["plugin-data/p/planted"] = tmp_path / "dotfile"
    for name, target in {**links, "loop": "loop"}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    backup = runtime.backup(out / "b.zip")
    assert backup.left_out == (".env", "alias", "loop", "pipe", "plugin-data/p/planted", "up")
    restored = restore(backup.path, home=tmp_path / "new").folder
    modes = [path.stat().st_mode & 0o777 for path in (backup.path, restored, restored / "run.sh")]
    assert (modes, (restored / "config.toml").read_text()) == ([0o600, 0o700, 0o700], "# mine\n")
    assert not (restored / "db").exists()


@pytest.mark.parametrize("place", ["elsewhere.db", "home/default/second.db"])
def test_a_database_in_another_place_is_backed_up_and_comes_back_in_the_profile(
    runtime, boot, out, tmp_path, place
):
    elsewhere = boot(["Far."], store=f"sqlite:///{tmp_path / place}")
    elsewhere.session("far").run_sync("Hi")
    assert names(elsewhere.backup(out / "b.zip").path) == {"manifest.json", "stead.db"}
    restored = restore(out / "b.zip", home=tmp_path / "new")
    assert "store=" in restored.warnings[-1]
    assert [info.name for info in boot(home=tmp_path / "new").sessions()] == ["far"]


def test_an_unusable_destination_is_refused_and_nothing_is_overwritten(runtime, home, out):
    (out / "taken").write_text("mine")
    for path, code in [
        (out / "taken", "path_exists"),
        (out, "path_exists"),
        (out / "missing" / "b.zip", "invalid_path"),
        (home / "default" / "b.zip", "invalid_path"),
        ("nul\0", "invalid_input"),
    ]:
        for save in (runtime.backup, runtime.export):
            with raises(code):
                save(path)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [("taken", "mine")]


def test_a_file_that_appears_meanwhile_is_not_overwritten(runtime, out, monkeypatch):
    monkeypatch.setattr(archive.Reader, "check", lambda _: (out / "b.zip").write_text("theirs"))
    with raises("path_exists"):
        runtime.backup(out / "b.zip")
    assert [path.read_text() for path in out.iterdir()] == ["theirs"]


def test_a_full_disk_leaves_no_archive_and_no_note_of_one(runtime, out, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(archive.Writer, "finish", full)
    with raises("disk_full"):
        runtime.backup(out / "b.zip")
    assert (list(out.iterdir()), runtime.session("s").delete(reason="r").copies) == ([], ())


def test_an_archive_that_does_not_read_back_is_not_reported_done(runtime, out, monkeypatch):
    fsync = os.fsync

    def rot(descriptor):
        for draft in out.iterdir():
            with draft.open("rb+") as file:
                file.seek(200)
                file.write(b"rotten")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", rot)
    with raises("backup_damaged"):
        runtime.backup(out / "b.zip")
    assert list(out.iterdir()) == []


def test_a_killed_backup_leaves_no_archive_and_erasure_lists_its_draft(runtime, spawn, out):
    program = """
from stead.custody.archive import Reader
Reader.check = lambda _: os._exit(9)
Runtime(ScriptedModel(), home=home).backup(sys.argv[2])
"""
    assert spawn(program, out / "b.zip").wait() == 9
    [draft], [copy] = out.iterdir(), runtime.session("s").delete(reason="r").copies
    assert (draft.name.startswith(".draft"), copy.where) == (True, str(draft))


def test_a_profile_whose_chain_is_broken_is_not_called_backed_up(home, out):
    with Runtime(ScriptedModel(["Hello."]), home=home) as runtime:
        runtime.session("s").run_sync("Hi")
        with closing(sqlite3.connect(home / "default" / "stead.db")) as database, database:
            database.execute("UPDATE events SET payload = '{}' WHERE seq = 2")
        with raises("ledger_altered", "Event 2"):
            runtime.backup(out / "b.zip")
    assert list(out.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that differ only in case")
def test_a_name_that_a_restore_would_refuse_is_left_out_and_listed(runtime, home, out):
    (home / "default" / "Blobs").write_text("notes")
    assert runtime.backup(out / "b.zip").left_out == ("Blobs",)
    assert restore(out / "b.zip", home=out / "home").events
