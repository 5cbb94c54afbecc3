"""Tasks, their dependencies, claims and artifacts, through the Python API."""

import hashlib
import random
import time
import zipfile
from contextlib import suppress
from graphlib import TopologicalSorter

import pytest

from stead import Attachment, Config, Conflict, InvalidInput
from stead_studio.board import Board, evidence, planning
from support.kit import raises

pytestmark = pytest.mark.usefixtures("runtime")

REPORT = Attachment(b"All is well.\r\n\xff", "report.md")


def test_a_task_is_blocked_until_its_dependencies_are_done(board):
    first = board.add("Write")
    second = board.add("Review", after=["t1", "1"])
    assert (first.id, second.status, second.blocked_by) == ("T1", "blocked", ("T1",))
    with raises("task_blocked", "T1"):
        board.claim("T2", by="ann")
    with raises("task_blocked", "T1"):
        board.done("T2")
    board.done("T1")
    assert [each.id for each in board.list("ready")] == ["T2"]
    assert board.done("T2").status == "done"


def test_done_looks_at_the_dependencies_again(board):
    board.done(board.add("Write").id)
    token = board.claim(board.add("Review", after=["T1"]).id, by="ann").claim.token
    board.reopen("T1")
    with raises("task_blocked"):
        board.done("T2", token=token)
    board.done("T1")
    board.done("T2", token=token)
    with raises("task_needed", "T2"):
        board.reopen("T1")


def test_done_needs_its_artifacts_attached_and_intact(board, runtime):
    board.add("Write", requires=["report.md", "re\u0301sume\u0301"])
    (kept,) = board.attach("T1", REPORT).artifacts
    assert kept.sha256 == hashlib.sha256(REPORT.data).hexdigest()
    with raises("artifact_missing", "r\u00e9sum\u00e9"):
        board.done("T1")
    board.attach("T1", Attachment(b""), name="r\u00e9sum\u00e9")
    (blob,) = runtime.home.rglob(kept.sha256)
    for damage in (lambda: blob.write_bytes(b"Forged."), blob.unlink):
        damage()
        with raises("artifact_damaged", "report.md"):
            board.done("T1")
    board.attach("T1", REPORT)
    assert board.done("T1").status == "done"
    with raises("task_done"):
        board.attach("T1", REPORT)
    with raises("task_done"):
        board.edit("T1", revision=board.get("T1").revision, requires=["more"])


def test_an_artifact_survives_a_sweep_and_is_in_backups(board, runtime, tmp_path):
    first = board.attach(board.add("Write").id, REPORT).artifacts[0]
    board.attach("T1", Attachment(b"Second draft.", "report.md"))
    board.trash("T1")
    runtime.session("other").delete()
    assert board.read("T1", "report.md") == b"Second draft."
    assert board.read("T1", first.sha256) == REPORT.data
    runtime.backup(archive := tmp_path / "backup.zip")
    with zipfile.ZipFile(archive) as opened:
        (name,) = (each for each in opened.namelist() if each.endswith(first.sha256))
        assert opened.read(name) == REPORT.data


def test_a_dead_workers_task_is_claimed_again_with_its_evidence(board, clock):
    board.add("Write", requires=["report.md"])
    old = board.claim("T1", by="ann", seconds=60).claim.token
    board.attach("T1", REPORT, token=old)
    board.comment("T1", "Half done.", by="ann")
    for _ in range(3):
        clock.advance(59)
        with raises("task_claimed", "ann"):
            board.claim("T1", by="bob")
        board.heartbeat("T1", token=old)
    clock.advance(60)
    assert (board.get("T1").status, board.get("T1").claim) == ("ready", None)
    taken = board.claim_next(by="bob")
    assert [(c.token, c.by, c.ended) for c in taken.claims] == [
        (old, "ann", "expired"),
        (old + 1, "bob", None),
    ]
    assert [(each.by, each.token) for each in taken.artifacts] == [("ann", old)]
    assert [each.text for each in board.comments("T1")] == ["Half done."]
    assert board.done("T1", token=taken.claim.token).changed_by == "bob"


def test_a_worker_that_was_taken_for_dead_is_fenced_off(board, clock):
    old = board.claim(board.add("Write").id, by="ann", seconds=60).claim.token
    clock.advance(61)
    new = board.claim("T1", by="ann").claim.token
    attempts = (
        board.heartbeat,
        board.done,
        board.release,
        lambda t, **o: board.attach(t, REPORT, **o),
    )
    for attempt in attempts:
        with raises("claim_lost", "ann has claimed it since"):
            attempt("T1", token=old)
        with raises("not_claimed"):
            attempt("T1", token=new + 1)
    for attempt in attempts[1:]:
        with raises("task_claimed"):
            attempt("T1")
    assert board.get("T1").revision == 3
    finished = board.done("T1", token=new)
    assert board.done("T1", token=new) == finished
    with raises("claim_lost", "it has ended"):
        board.done("T1", token=old)


def test_a_claim_holds_through_many_heartbeats(board, clock):
    board.claim(board.add("Write").id, by="ann", seconds=2)
    for _ in range(110):
        clock.advance(1.5)
        assert board.heartbeat("T1", token=1).status == "claimed"
    assert board.get("T1").revision == 2


def test_a_late_worker_carries_on_if_nobody_took_over(board, clock):
    token = board.claim(board.add("Write").id, by="ann", seconds=60).claim.token
    clock.advance(3600)
    assert board.heartbeat("T1", token=token, seconds=10).status == "claimed"
    clock.advance(9)
    assert (board.heartbeat("T1", token=token).claim.expires - clock.now()).seconds == 10
    assert board.release("T1", force=True, by="boss").claims[0].ended == "revoked"
    with raises("claim_lost"):
        board.heartbeat("T1", token=token)


def test_a_claim_expires_on_a_real_clock_and_across_runtimes(boot):
    boot(plugins=[one := Board()])
    boot(plugins=[other := Board()])
    one.claim(one.add("Write").id, by="ann", seconds=0.05)
    time.sleep(0.06)
    assert other.claim("T1", by="bob").claim.token == 2
    with raises("claim_lost"):
        one.done("T1", token=1)


def test_a_task_that_kills_its_workers_holds_up_no_other(board, clock):
    for title in ("Poison", "Fine"):
        board.add(title)
    taken = []
    for _ in range(3):
        taken.append(board.claim_next(by="ann", seconds=1).id)
        clock.advance(2)
    assert taken == ["T1", "T2", "T1"]


def test_a_cycle_is_refused_and_named_even_through_the_trash(board):
    board.add("A"), board.add("B", after=["T1"]), board.add("C", after=["T2"])
    with raises("dependency_cycle", "T1 after T3 after T2 after T1"):
        board.edit("T1", revision=1, after=["T3"])
    with raises("dependency_cycle", "T1 after T1"):
        board.edit("T1", revision=1, after=["T1"])
    board.trash("T3")
    with raises("task_trashed"):
        board.edit("T1", revision=1, after=["T3"])
    with raises("task_not_found"):
        board.add("D", after=["T9"])
    assert board.get("T1").revision == 1


def test_history_trash_and_restore(board):
    board.add("Wrte"), board.add("Review", after=["T1"])
    board.edit("T1", revision=1, title="Write", by="bob")
    with raises("stale_revision"):
        board.edit("T1", revision=1, title="Lost")
    with raises("task_needed", "T2"):
        board.trash("T1")
    board.trash("T2")
    board.heartbeat("T1", token=board.claim("T1", by="ann").claim.token)
    with raises("task_claimed"):
        board.trash("T1")
    board.done("T1", token=1)
    board.trash("T1")
    assert (board.list(), len(board.list("trashed"))) == ([], 2)
    assert board.restore("T2").status == "ready"
    board.restore("T1")
    assert [(e.title, e.change, e.changed_by, e.status) for e in board.history("T1")] == [
        ("Wrte", "added", "user", "ready"),
        ("Write", "edited", "bob", "ready"),
        ("Write", "claimed", "ann", "claimed"),
        ("Write", "done", "ann", "done"),
        ("Write", "trashed", "", "trashed"),
        ("Write", "restored", "", "done"),
    ]
    board.trash("T2")
    assert board.add("Next").id == "T3"


def test_owners_have_separate_boards(board):
    board.attach(board.add("Hers", owner="ann").id, REPORT, owner="ann")
    board.comment("T1", "Mine.", owner="ann")
    for owner in (None, "bob", "Ann"):
        assert (board.list(owner=owner), board.claim_next(by="x", owner=owner)) == ([], None)
        with raises("task_not_found"):
            board.add("Mine", after=["T1"], owner=owner)
        assert board.add("Mine", owner=owner).id == "T1"
        assert board.comments("T1", owner=owner) == []
        with raises("artifact_not_found"):
            board.read("T1", hashlib.sha256(REPORT.data).hexdigest(), owner=owner)


def test_what_is_private_makes_its_task_private(board, home, tmp_path, monkeypatch):
    Config(home).path.with_name("policy.toml").write_text('[labels]\nprivate = ["tax/**"]\n')
    (tmp_path / "tax").mkdir()
    (tmp_path / "tax" / "return.txt").write_text("1")
    monkeypatch.chdir(tmp_path)
    for title in "ABC":
        board.add(title, data_class="public")
    board.attach("T1", "tax/return.txt")
    board.comment("T2", "My salary", data_class="private")
    board.comment("T2", "Hello", data_class="public")
    board.claim("T3", by="ann")
    assert [each.data_class for each in board.list()] == ["private", "private", "public"]


def test_secrets_are_kept_out(boot, home):
    secret = "sk-Live-0123456789"
    boot(plugins=[board := Board()], environ={"SHOP_API_KEY": secret})
    board.add(secret, description=secret, requires=[secret], by=secret)
    board.comment("T1", secret)
    task = board.attach("T1", Attachment(f"key={secret}".encode(), secret))
    assert (task.missing, task.artifacts[0].redacted) == ((), True)
    assert len(board.read("T1", secret)) == task.artifacts[0].size
    assert not [e for e in home.rglob("blobs/*/*") if secret.encode() in e.read_bytes()]
    assert secret not in f"{board.history('T1')}{board.comments('T1')}"


def test_bad_input_is_refused_and_writes_nothing(board):
    before = [board.add("First")]
    for attempt in (
        lambda: board.add(" "),
        lambda: board.add("Two\nlines"),
        lambda: board.add("A", description="x" * 20_001),
        lambda: board.add("A", after="T1"),
        lambda: board.add("A", requires=map(str, range(101))),
        lambda: board.add("A", data_class="secret"),
        lambda: board.add("A", by=""),
        lambda: board.add("A", owner=""),
        lambda: board.get("T1; T2"),
        lambda: board.list("open"),
        lambda: board.comment("T1", "\n"),
        lambda: board.claim("T1", by="ann", seconds=float("nan")),
        lambda: board.claim("T1", by="ann", seconds=1e9),
        lambda: board.heartbeat("T1", token=None),
        lambda: board.done("T1", token="1"),
        lambda: board.attach("T1", b"bytes"),
        lambda: board.attach("T1", "no-such-file"),
        lambda: board.attach("T1", Attachment(bytes((20 << 20) + 1))),
        lambda: Board().list(),
    ):
        with pytest.raises(InvalidInput):
            attempt()
    assert (board.list(), board.comments("T1")) == (before, [])


def test_a_full_board_or_task_refuses_more(board, monkeypatch):
    monkeypatch.setattr(planning, "MAX_TASKS", 1)
    monkeypatch.setattr(evidence, "MAX_COMMENTS", 1)
    monkeypatch.setattr(evidence, "MAX_ARTIFACTS", 1)
    for more in (
        lambda: board.add("A"),
        lambda: board.comment("T1", "A"),
        lambda: board.attach("T1", REPORT),
    ):
        more()
        with raises("too_large"):
            more()


def test_any_order_of_changes_keeps_the_rules(board, clock):
    chance, ids = (
        random.Random(7),
        [board.add("A", requires=["report.md"] * (n % 2)).id for n in range(4)],
    )
    changes = [
        lambda t, k: board.edit(t, revision=board.get(t).revision, after=chance.sample(ids, k % 2)),
        lambda t, k: board.claim(t, by="ann", seconds=5),
        lambda t, k: board.attach(t, REPORT, token=k or None),
        lambda t, k: board.release(t, token=k),
        lambda t, k: board.done(t, token=k or None),
        lambda t, k: board.reopen(t),
        lambda t, k: board.restore(t) if k else board.trash(t),
    ]
    seen, tokens = set(), dict.fromkeys(ids, 0)
    for _ in range(300):
        clock.advance(1)
        with suppress(Conflict, InvalidInput):
            chance.choice(changes)(chance.choice(ids), chance.randrange(3))
        tasks = [board.get(each) for each in ids]
        TopologicalSorter({each.id: each.after for each in tasks}).prepare()
        for task in tasks:
            assert task.status != "done" or not (task.blocked_by or task.missing or task.claim)
            assert all(each.ended for each in task.claims[:-1])
            last = task.claims[-1].token if task.claims else 0
            assert last - tokens[task.id] in (0, 1)
            tokens[task.id] = last
            seen.add(task.status)
    assert seen == {"ready", "blocked", "claimed", "done", "trashed"}
