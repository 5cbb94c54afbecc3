import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from stead import Config, Conflict, Runtime
from stead.clock import Clock
from stead.ledger.facts import Fact
from stead.ledger.journal import seal_fact
from stead.records.history import Trashed
from stead.store import schema, sqlite
from stead.store.protocol import Append, Head, Row
from stead.testing import ScriptedModel
from support import forks
from support.kit import raises

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes and permissions")


def hello(_):
    return "hello"


@pytest.fixture
def database(home):
    with Runtime(ScriptedModel(hello), home=home) as runtime:
        runtime.session("s").run_sync("first")
    return home / "default" / "stead.db"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def python(program, *arguments):
    return [sys.executable, "-c", program, *map(str, arguments)]


def test_a_commit_over_several_streams_is_all_or_nothing(tmp_path):
    def append(stream, after=0, row="r"):
        entry = seal_fact(stream, Head(after), Trashed(), Clock().now())
        return Append(stream, after, [entry], [Row("p", row, stream, "{}")])

    with closing(sqlite.SqliteStore(tmp_path / "db")) as store:
        store.commit(append("a", row="a"), append("b", row="b"))
        for doomed in (append("b", after=0), append("c", row="b")):
            with pytest.raises(Conflict):
                store.commit(append("a", after=1, row="new"), doomed)
        assert (store.streams(), store.head("a").seq, store.row("p", "new")) == (
            ["a", "b"],
            1,
            None,
        )


def test_sixteen_processes_open_one_new_home_and_one_new_session_at_once(boot, home):
    program = """
import sys, stead, stead.testing
print(flush=True); sys.stdin.read()
with stead.Runtime(stead.testing.ScriptedModel(["hi"]), home=sys.argv[1]) as runtime:
    sys.exit(runtime.session("shared").run_sync("go").text != "hi")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [forks.popen(python(program, home), **pipes) for _ in range(16)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 16
    assert [info.turns for info in boot().sessions()] == [16]


def test_a_home_from_a_newer_version_is_refused_untouched(database, home):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = contents(home)
    with raises("home_too_new", "format 99"):
        Runtime(ScriptedModel(), home=home)
    with raises("home_too_new"):
        Config(home).set("effort", "high")
    assert contents(home) == before


def test_an_event_from_a_newer_version_is_refused_rather_than_skipped(database, home):
    class Future(Fact):
        TYPE = "turn.teleported"

    with closing(sqlite.SqliteStore(database)) as store:
        [stream] = store.streams()
        head = store.head(stream)
        store.commit(Append(stream, head.seq, [seal_fact(stream, head, Future(), Clock().now())]))
    with Runtime(ScriptedModel(), home=home) as runtime, raises("home_too_new", "teleported"):
        runtime.session("s").turns()


def test_migrations_apply_whole_or_not_at_all_and_shut_out_older_writers(
    database, home, monkeypatch
):
    released, step = schema.MIGRATIONS, "ALTER TABLE streams ADD COLUMN colour TEXT"
    older = Runtime(ScriptedModel(hello), home=home)
    monkeypatch.setattr(schema, "MIGRATIONS", (*released, (step, "NOT SQL")))
    with raises("store_corrupt"):
        Runtime(ScriptedModel(), home=home)
    monkeypatch.setattr(schema, "MIGRATIONS", (*released, (step,)))
    with Runtime(ScriptedModel(), home=home) as newer:
        assert newer.session("s").turns()[0].text == "hello"
    monkeypatch.setattr(schema, "MIGRATIONS", released)
    with older, raises("home_too_new"):
        older.session("new")


def test_a_full_disk_is_named_and_loses_nothing(boot):
    runtime = boot(hello)
    session = runtime.session("s")
    session.run_sync("first")
    writer = runtime._services.store._writer
    writer.execute("PRAGMA max_page_count = 1")  # SQLite then answers as it does to ENOSPC.
    with raises("disk_full"):
        session.run_sync("x" * 100_000)
    writer.execute("PRAGMA max_page_count = 100000")
    session.run_sync("second")
    assert [turn.prompt for turn in session.turns()] == ["first", "second"]


def test_a_locked_database_is_named_and_loses_nothing(database, boot, monkeypatch):
    monkeypatch.setattr(sqlite, "PATIENCE", 0.05)
    session = boot(hello).session("s")
    with closing(sqlite3.connect(database)) as other:
        other.execute("BEGIN IMMEDIATE")
        with raises("store_locked"):
            session.run_sync("lost?")
    session.run_sync("second")
    assert [turn.prompt for turn in session.turns()] == ["first", "second"]


@posix
def test_a_home_without_permission_is_named_and_loses_nothing(database, boot, home):
    program = """
import os, sys, stead, stead.testing
with stead.testing.throwaway_runtime():
    pass  # Everything is imported while it can still be read.
if os.getuid() == 0:
    os.setuid(65534)
try:
    stead.Runtime(stead.testing.ScriptedModel(), home=sys.argv[1]).session("new")
except stead.SteadError as error:
    print(error.code)
"""
    database.parent.chmod(0o400)
    printed = subprocess.check_output(python(program, home), text=True)
    database.parent.chmod(0o700)
    assert (printed, len(boot().session("s").turns())) == ("no_permission\n", 1)


@pytest.mark.parametrize("start", [0, 4096])
def test_a_corrupt_database_is_named_and_left_as_it_is(database, home, start):
    damaged = database.read_bytes()[:start].ljust(database.stat().st_size, b"\xa5")
    database.write_bytes(damaged)
    with raises("store_corrupt"), Runtime(ScriptedModel(), home=home) as runtime:
        runtime.sessions()
    assert database.read_bytes() == damaged


def test_the_database_can_live_outside_the_home_but_not_in_the_workspace(tmp_path, home):
    url = f"sqlite:///{tmp_path / 'elsewhere.db'}"
    for expected in (1, 2):
        with Runtime(ScriptedModel(hello), home=home, store=url) as runtime:
            runtime.session("s").run_sync("hi")
            assert len(runtime.session("s").turns()) == expected
    assert not (home / "default" / "stead.db").exists()
    with raises("unsupported_store", "workspace"):
        Runtime(ScriptedModel(), home=home, store=url, workspace=tmp_path)
    with raises("unsupported_store", "not 'postgresql'"):
        Runtime(ScriptedModel(), home=home, store="postgresql://ana:secret@localhost/db")


def test_a_record_keeps_every_revision_and_refuses_a_stale_write(boot):
    records = boot().records
    records.write("note", "n", {"body": "one"}, revision=0)
    records.write("note", "n", {"body": "two"}, revision=1)
    for stale in (0, 1):
        with raises("stale_revision"):
            boot().records.write("note", "n", {"body": "lost"}, revision=stale)
    records.trash("note", "n", revision=2)
    assert (records.list("note"), len(records.list("note", trashed=True))) == ([], 1)
    with raises("conflict", "in the trash"):
        records.write("note", "n", {}, revision=3)
    assert records.restore("note", "n", revision=3) == records.get("note", "n")
    assert [(r.data["body"], r.trashed) for r in records.history("note", "n")] == [
        ("one", False), ("two", False), ("two", True), ("two", False),
    ]  # fmt: skip
    with raises("record_not_found"):
        records.trash("note", "other", revision=0)
