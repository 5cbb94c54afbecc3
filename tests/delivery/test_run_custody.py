import json

from stead import Runtime, custody, delivery, tool
from stead.daemon import Daemon
from stead.subagents import Subagents
from stead.testing import FakeClock, ScriptedModel, call
from support.graphs import node, run, use
from support.kit import approve_all, mailer, raises


def on_disk(home, text):
    """SQLite's own files may be opened only once no runtime has them."""
    return [p for p in home.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_deleting_a_run_erases_its_sessions_and_artifacts(mailed, home, site, tmp_path):
    runtime, done = mailed
    other = run(runtime, node("w", use("write_file", path="b", content="another run")))
    exported = (bundle := runtime.runs.bundle(done.id)).export(tmp_path / "b.zip")
    runtime.runs.bundle(other.id).export(tmp_path / "other.zip")
    erasure = runtime.runs.delete(done.id)
    assert [(each.kind, each.where) for each in erasure.copies] == [("bundle", str(exported.path))]
    assert [each.id for each in runtime.runs.list()] == [other.id]
    with raises("erased"):
        bundle.export(tmp_path / "late.zip")
    runtime.close()
    assert on_disk(home, "another run")
    assert not on_disk(home, "季度报告")
    assert (site / "out" / "report.md").exists()


def test_a_nodes_session_is_needed_until_its_run_ends(boot, tmp_path):
    runtime = boot(tools=[mailer([])])
    done = run(runtime, node("m", use("send", to="sam")))
    session = runtime.session(done.node("m").session)
    with raises("run_needs_session"):
        session.delete()
    approve_all(runtime)
    runtime.runs.resume_sync(done.id)
    exported = runtime.runs.bundle(done.id).export(tmp_path / "before.zip")
    copies = {(each.kind, each.where) for each in session.delete().copies}
    assert copies == {("run", done.id), ("bundle", str(exported.path))}
    after = delivery.verify(runtime.runs.bundle(done.id).export(tmp_path / "after.zip").path).bundle
    assert after.outcome == "partial"
    assert "erased" in after.missing[0]


def test_deleting_a_session_erases_its_delegations(boot, home):
    script = [call("delegate", tasks=[{"prompt": "Mail"}]), call("send", to="zebra@example.com")]
    runtime = boot(script, tools=[mailer([])], plugins=[Subagents()])
    (session := runtime.session()).run_sync("Delegate")
    (child,) = runtime.runs.list()
    with raises("session_needs_run"):
        runtime.runs.delete(child.id)
    assert session.delete().copies == ()
    assert (runtime.runs.list(), runtime.inbox.list()) == ([], [])
    runtime.close()
    assert not on_disk(home, "zebra")


def test_a_restore_keeps_artifacts_and_pauses_what_had_not_ended(mailed, tmp_path):
    runtime, done = mailed
    waiting = run(runtime, node("m", use("send", to="kim")))
    backup = runtime.backup(tmp_path / "backup.zip")
    assert custody.restore(backup.path, home=tmp_path / "new").paused == (waiting.id,)
    with Runtime(ScriptedModel(), home=tmp_path / "new") as restored:
        assert restored.runs.get(waiting.id).status == "paused"
        bundle = restored.runs.bundle(done.id)
        found = delivery.verify(bundle.export(tmp_path / "b.zip").path)
    assert found.blob(bundle.artifacts[0].sha256).decode() == "季度报告\n"
    assert bundle.undoable == ()


def test_a_profiles_export_has_its_runs_and_their_artifacts(mailed, tmp_path):
    runtime, done = mailed
    export = runtime.export(tmp_path / "export")
    found = json.loads((export.path / "canonical" / "runs.jsonl").read_bytes())
    assert (export.runs, found["id"], found["nodes"][1]["output"]) == (1, done.id, "sent to sam")
    blob = export.path / "evidence" / "blobs" / found["artifacts"][0]["blob"]
    assert blob.read_bytes().decode() == "季度报告\n"


def test_deleting_a_jobs_run_names_the_job_and_the_run_that_sent_its_result(boot, site):
    runtime = boot(["Sunny."], workspace=site, clock=(clock := FakeClock()))
    runtime.jobs.add("Forecast", name="weather", every="1h", to=f"file:{site / 'out.txt'}")
    clock.advance(3600)
    Daemon(runtime).run_sync(once=True)
    (entry,) = runtime.jobs.history("weather")
    copies = [(each.kind, each.where) for each in runtime.runs.delete(entry.run).copies]
    assert copies == [("job", "weather"), ("run", entry.messages[0].run)]


def test_undoing_a_run_waits_for_a_person_and_carries_on(boot, site):
    taken = []

    @tool(undo=lambda: taken.append("back"))
    def book() -> str:
        """Book a room."""
        return "Booked."

    def policy(action):
        return "ask" if action.tool == "undo_call" else None

    runtime = boot(workspace=site, tools=[book], policy=policy)
    write = node("a", use("write_file", path="f", content="one"))
    done = run(runtime, write, node("b", use("book"), "a"))
    with raises("run_not_found"):
        runtime.runs.undo_sync(done.id, owner="bob")
    for _ in range(2):
        assert [e.turn.status for e in runtime.runs.undo_sync(done.id)] == ["needs_approval"]
    assert (taken, (site / "f").exists()) == ([], True)
    approve_all(runtime)
    assert [each.complete for each in runtime.runs.undo_sync(done.id)] == [True, True]
    assert (taken, [*site.iterdir()], runtime.runs.undo_sync(done.id)) == (["back"], [], [])
