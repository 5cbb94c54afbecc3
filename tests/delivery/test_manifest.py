import hashlib
import shutil
import zipfile
from pathlib import Path

import pytest

from stead import tool
from stead.delivery import manifest
from stead_sdk import File, Footprint, WithFiles
from support.graphs import node, run, use
from support.kit import approve_all, mailer

KEY = "sk-live-0123456789abcdef"


def write(path, content="text"):
    return use("write_file", path=path, content=content)


def doing(site, work):
    """A tool that may change anything in the workspace, as a command does."""

    def act() -> str:
        """Do it."""
        work()
        return "done"

    return tool(act, footprint=lambda: Footprint(writes=[str(site)]))


def states(bundle):
    return {each.path: (each.change, each.state) for each in bundle.artifacts}


def packed(bundle, folder):
    with zipfile.ZipFile(bundle.export(folder / "b.zip").path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_later_run_does_not_spoil_an_earlier_bundle(boot, site, tmp_path):
    runtime = boot(workspace=site)
    first = run(runtime, node("w", write("a.txt", "monday")))
    run(runtime, node("w", write("a.txt", "tuesday")))
    (artifact,) = (bundle := runtime.runs.bundle(first.id)).artifacts
    assert artifact.sha256 == hashlib.sha256(b"monday").hexdigest()
    made = runtime.ledger.events(artifact.session)[artifact.seq - 1]
    assert (made.type, made.payload["action"]) == ("tool.finished", artifact.action)
    assert packed(bundle, tmp_path)["artifacts/a.txt"] == b"monday"


def test_it_lists_every_change_and_no_cache(boot, site):
    def work():
        for number in range(60):
            (site / f"{number}.txt").write_text("same")
        (site / "old").unlink()
        (site / "kept").write_text("new")
        (site / "__pycache__").mkdir()
        (site / "__pycache__" / "x.pyc").write_text("x")

    for name in ("old", "kept", "untouched"):
        (site / name).write_text("before")
    runtime = boot(workspace=site, tools=[doing(site, work)])
    found = states(runtime.runs.bundle(run(runtime, node("a", use("act"))).id))
    made = {f"{number}.txt": ("created", "kept") for number in range(60)}
    assert found == made | {"old": ("deleted", "deleted"), "kept": ("changed", "kept")}


def test_secrets_links_and_earlier_contents_stay_at_home(boot, site, tmp_path, monkeypatch):
    def work():
        (site / ".env").write_text("PIN=unknown-to-stead")
        (site / "wide.txt").write_text(f"key {KEY}", encoding="utf-16")
        (site / "link").symlink_to(tmp_path / "outside")
        (site / "local.json").write_text("unknown-to-stead, edited")
        (site / "built.json").write_text("output")
        (site / "notes").write_text("now")

    monkeypatch.setenv("SHOP_API_KEY", KEY)
    (tmp_path / "outside").write_text("unknown-to-stead")
    before = {".gitignore": "*.json\r\n", "local.json": "x", "notes": "unknown-to-stead"}
    for name, text in before.items():
        (site / name).write_text(text)
    runtime = boot(workspace=site, tools=[doing(site, work)])
    bundle = runtime.runs.bundle(run(runtime, node("a", use("act"))).id)
    withheld = {each.path for each in bundle.artifacts if each.state == "withheld"}
    assert withheld == {".env", "wide.txt", "link", "local.json"}
    files = packed(bundle, tmp_path)
    assert {n for n in files if "artifacts/" in n} == {"artifacts/built.json", "artifacts/notes"}
    assert not any(b"unknown-to-stead" in data for data in files.values())


def test_a_file_that_someone_else_changed_is_reported_and_not_kept(boot, site):
    runtime = boot(workspace=site, tools=[mailer([])])
    waiting = run(runtime, node("w", write("a.txt", "ours")), node("m", use("send", to="x"), "w"))
    (site / "a.txt").write_text("theirs")
    approve_all(runtime)
    bundle = runtime.runs.bundle(runtime.runs.resume_sync(waiting.id).id)
    (artifact,) = bundle.artifacts
    assert (artifact.state, artifact.file, bundle.outcome) == ("altered", None, "partial")
    assert artifact.sha256 == hashlib.sha256(b"ours").hexdigest()


def test_undone_work_is_no_artifact(boot, site):
    runtime = boot(workspace=site)
    done = run(runtime, node("a", write("f", "one")), node("b", write("f", "two"), "a"))
    expected = [[hashlib.sha256(b"one").hexdigest()], []]
    for undo, left in zip(runtime.runs.bundle(done.id).undoable, expected, strict=True):
        runtime.session(undo.session).undo_sync(undo.action)
        bundle = runtime.runs.bundle(done.id)
        assert [each.sha256 for each in bundle.artifacts] == left
        assert (bundle.outcome, len(bundle.undoable)) == ("partial", len(left))


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_a_run_that_falls_short_records_what_it_made(boot, site, ending):
    runtime = boot(workspace=site, tools=[mailer([])])
    second = use("read_file", path="absent") if ending == "failed" else use("send", to="x")
    done = run(runtime, node("w", write("a")), node("x", second, "w"), node("y", write("b"), "x"))
    runtime.runs.cancel_sync(done.id)
    (site / "a").unlink()
    bundle = runtime.runs.bundle(done.id)
    assert (bundle.outcome, states(bundle)) == (ending, {"a": ("created", "kept")})
    assert [each.split()[1] for each in bundle.missing] == ["x", "y"]


def test_returned_files_are_artifacts_under_safe_names(boot, tmp_path):
    @tool(effect="read")
    def shoot() -> WithFiles:
        """Take a picture."""
        return WithFiles(text="ok", files=[File(name="../../c:on?.bin", content=b"\1\2")])

    runtime = boot(tools=[shoot])
    bundle = runtime.runs.bundle(run(runtime, node("s", use("shoot"))).id)
    (artifact,) = bundle.artifacts
    assert artifact.change == "returned"
    assert ".." not in Path(artifact.file).parts
    assert packed(bundle, tmp_path)[artifact.file] == b"\1\2"


def test_names_that_some_systems_fold_together_stay_apart(boot, site, tmp_path):
    runtime = boot(workspace=site)
    names = "Read.me", "read.me", "a", "A/b", "nul.txt", "q?", "q*"
    done = run(runtime, *(node(f"n{i}", write(name, name)) for i, name in enumerate(names)))
    files = packed(bundle := runtime.runs.bundle(done.id), tmp_path)
    assert {each.path: files[each.file].decode() for each in bundle.artifacts} == {
        n: n for n in names
    }
    folded = [each.file.lower() for each in bundle.artifacts]
    assert len(set(folded)) == len(names)
    assert not any(other.startswith(f"{one}/") for one in folded for other in folded)


def test_what_is_past_a_limit_is_said(boot, site, monkeypatch):
    def work():
        for name, size in {"a": 11, "b": 6, "c": 6, "d": 1}.items():
            (site / name).write_text(name * size)

    for name, limit in {"MAX_FILE": 10, "MAX_TOTAL": 10, "MAX_ARTIFACTS": 3}.items():
        monkeypatch.setattr(manifest, name, limit)
    runtime = boot(workspace=site, tools=[doing(site, work)])
    bundle = runtime.runs.bundle(run(runtime, node("a", use("act"))).id)
    assert [each.state for each in bundle.artifacts] == ["withheld", "kept", "withheld"]
    assert bundle.outcome == "partial"
    assert "1 more" in bundle.missing[0]


def test_a_failure_to_collect_is_said_and_the_run_ends(boot, site, monkeypatch):
    def broken(*_):
        raise OSError("the disk is on fire")

    monkeypatch.setattr(manifest, "find_changes", broken)
    runtime = boot(workspace=site)
    done = run(runtime, node("w", write("a")))
    assert done.status == "completed"
    assert runtime.ledger.events(done.receipt.stream)[-2].type == "artifact.missed"
    bundle = runtime.runs.bundle(done.id)
    assert bundle.outcome == "partial"
    assert "on fire" in bundle.missing[0]


def test_a_run_that_only_reads_collects_nothing(boot, site, monkeypatch):
    asked = []
    monkeypatch.setattr(manifest, "gather", lambda *given: asked.append(given))
    (site / "a").write_text("x")
    assert run(boot(workspace=site), node("r", use("read_file", path="a"))).status == "completed"
    assert not asked


def test_without_its_checkpoint_a_change_is_listed_and_cannot_be_undone(boot, site, home):
    session = boot(workspace=site).session()
    session.call_sync("write_file", {"path": "a", "content": "x"})
    shutil.rmtree(home / "default" / "checkpoints")
    bundle = session.bundle()
    assert [(e.path, e.state, e.why) for e in bundle.artifacts] == [("a", "kept", manifest.UNSURE)]
    assert (bundle.undoable, len(bundle.lasting)) == ((), 1)
