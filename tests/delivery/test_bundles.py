import zipfile
from html.parser import HTMLParser
from urllib.parse import quote

import pytest

from stead import SteadError, delivery, tool
from stead.graphs.checks.terms import Check
from stead.graphs.definition import Agent, Approval
from stead.graphs.facts import Purpose
from stead.subagents import Subagents
from stead.testing import ScriptedModel, call
from stead_sdk import Plugin
from support.graphs import node, run, use
from support.kit import add, approve_all, mailer, raises


def test_a_claim_leads_to_its_action_its_approval_and_its_raw_output(mailed):
    runtime, done = mailed
    bundle = runtime.runs.bundle(done.id)
    assert (bundle.outcome, bundle.verified, bundle.delivered) == ("completed", "passed", None)
    actions = {each.action: each for each in bundle.evidence}
    assert actions[bundle.artifacts[0].action].tool == "write_file"
    assert actions[bundle.checks[0].action].tool == "check.file"
    (mail,) = (actions[each] for each in bundle.lasting)
    (approval,) = mail.approvals
    assert (approval.item, approval.by, mail.output) == (mail.rule, "Ada", "sent to sam")
    assert runtime.ledger.events(mail.session)[approval.seq - 1].type == "approval.decided"
    assert runtime.ledger.verify(receipts=bundle.receipts).ok


def test_a_call_with_no_session_is_evidence(boot):
    stamp = tool(lambda: "stamped", name="stamp", description="Stamp it.")
    runtime = boot(tools=[add, stamp])
    done = run(runtime, node("a", use("add", a=1, b=2)), node("b", use("stamp"), "a"))
    bundle = runtime.runs.bundle(done.id)
    assert [(each.part, each.output) for each in bundle.evidence] == [("a", "3"), ("b", "stamped")]
    assert bundle.lasting == (bundle.evidence[1].action,)


def test_accepted_finished_and_delivered_are_different_facts(boot):
    runtime, purpose = boot(), Purpose(objective="Ship", risks=("It may rain",))
    done = run(runtime, node("r", Approval(question="Good?", gate="review")), purpose=purpose)
    waiting = runtime.runs.bundle(done.id)
    assert (waiting.outcome, waiting.finished, waiting.delivered) == ("unfinished", None, None)
    assert done.pending[0].id in waiting.next_steps[0]
    approve_all(runtime)
    bundle = runtime.runs.bundle(runtime.runs.resume_sync(done.id).id)
    assert bundle.accepted < bundle.delivered <= bundle.finished
    assert (bundle.verified, bundle.purpose, bundle.risks) == ("unchecked", purpose, purpose.risks)


def test_a_failed_check_is_not_verified(boot, site):
    runtime = boot(["I wrote it."], workspace=site)
    done = run(runtime, node("a", Agent(prompt="Go"), checks=(Check(kind="file", path="x.md"),)))
    bundle = runtime.runs.bundle(done.id)
    assert (bundle.outcome, bundle.verified, bundle.summary) == ("failed", "failed", "")


def test_checks_do_not_verify_a_file_that_was_altered_after_them(boot, site):
    runtime, check = boot(workspace=site), Check(kind="file", path="a")
    write = node("w", use("write_file", path="a", content="x"), checks=(check,))
    waiting = run(runtime, write, node("ask", Approval(question="Go on?"), "w"))
    (site / "a").write_text("other")
    approve_all(runtime)
    assert runtime.runs.bundle(runtime.runs.resume_sync(waiting.id).id).verified == "incomplete"


def test_an_unknown_outcome_is_not_success_whatever_the_model_says(boot):
    @tool(effect="irreversible")
    def send() -> str:
        """Send."""
        raise TimeoutError

    runtime = boot([call("send"), "All sent!"], tools=[send])
    (session := runtime.session()).run_sync("Send it")
    approve_all(runtime)
    (review,) = session.resume_sync().pending
    runtime.inbox.resolve(review.id, "unknown", revision=review.revision)
    assert session.resume_sync().status == "completed"
    assert session.bundle().outcome == "unknown"


def test_an_earlier_turn_that_fell_short_makes_a_session_partial(boot):
    session = boot([call("send", to="x"), "Hello."], tools=[mailer([])]).session()
    assert session.bundle().outcome == "unfinished"
    session.run_sync("Mail x")
    session.cancel()
    session.run_sync("Greet me")
    bundle = session.bundle()
    assert (bundle.outcome, bundle.summary) == ("partial", "Hello.")
    assert "Mail x" in bundle.missing[0]
    assert bundle.usage.cost is None


def test_subagents_belong_to_their_parents_bundle_and_are_paid_for_once(boot, site, tmp_path):
    script = [
        call("delegate", tasks=[{"prompt": "Write it"}]),
        call("write_file", path="child.md", content="by a child"),
        "Written.",
        "Done.",
    ]
    runtime = boot(ScriptedModel(script, price=10), workspace=site, plugins=[Subagents()])
    turn = (session := runtime.session()).run_sync("Delegate")
    (site / "child.md").write_text("overwritten")
    bundle = session.bundle()
    assert [(each.path, each.state) for each in bundle.artifacts] == [("child.md", "kept")]
    assert bundle.usage == turn.usage
    assert [each.tool for each in bundle.undoable] == ["write_file"]
    check, (artifact,) = delivery.verify(bundle.export(tmp_path / "b.zip").path), bundle.artifacts
    assert (check.streams, check.blob(artifact.sha256)) == (4, b"by a child")
    assert artifact.action == bundle.undoable[0].action
    (site / "child.md").write_text("by a child")
    session.undo_sync()
    assert (session.bundle().artifacts, session.bundle().undoable) == ((), ())


def test_a_bundle_owns_up_to_subagents_that_wait_fail_or_are_erased(boot, tmp_path):
    failure = SteadError("The model is down.")
    script = [call("delegate", tasks=[{"prompt": "Mail"}]), call("send", to="a"), failure, "Done."]
    runtime = boot(ScriptedModel(script, price=10), tools=[mailer([])], plugins=[Subagents()])
    (session := runtime.session()).run_sync("Delegate")
    waiting, (child,) = session.bundle(), runtime.runs.list()
    assert waiting.usage.cost > runtime.runs.get(child.id).usage.cost > 0
    assert waiting.usage == session.turns()[0].usage
    approve_all(runtime)
    assert session.resume_sync().status == "completed"
    assert any("subagent" in e and "The model is down" in e for e in session.bundle().risks)
    runtime.runs.delete(child.id)
    after = delivery.verify(session.bundle().export(tmp_path / "b.zip").path).bundle
    assert (after.outcome, "erased" in after.missing[0]) == ("partial", True)


def test_prompts_recall_and_inherited_history_do_not_leave(boot, tmp_path):
    class Recall(Plugin):
        name = "recall"

        def setup(self, host):
            host.add_context(lambda _: "HOMEBOUND memory")

    runtime = boot(["One.", "Two."], instructions="HOMEBOUND prompt", plugins=[Recall()])
    (parent := runtime.session()).run_sync("HOMEBOUND history")
    (session := parent.branch()).run_sync("A question")
    stored = str([each.payload for each in runtime.ledger.events(session.id)])
    assert all(f"HOMEBOUND {each}" in stored for each in ("memory", "prompt", "history"))
    with zipfile.ZipFile(session.bundle().export(tmp_path / "b.zip").path) as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert b"A question" in everything
    assert b"HOMEBOUND" not in everything


def test_a_compacted_branch_has_a_bundle(boot):
    (parent := boot(lambda _: "Fine.").session()).run_sync("One")
    parent.run_sync("Two")
    (session := parent.branch()).run_sync("Three")
    session.compact_sync()
    assert session.bundle().outcome == "completed"


def test_private_data_leaves_only_on_request(boot, site, tmp_path):
    (pack := tmp_path / "pack.toml").write_text('[labels]\nprivate = ["health/"]')
    (session := boot(workspace=site).session()).set_policy(pack)
    assert not session.bundle().private
    session.call_sync("write_file", {"path": "health/notes", "content": "A diagnosis"})
    with raises("private_data"):
        session.bundle().export(tmp_path / "b.zip")
    assert not (tmp_path / "b.zip").exists()
    exported = session.bundle().export(tmp_path / "b.zip", private=True)
    assert delivery.verify(exported.path).bundle.private
    with raises("path_exists"):
        session.bundle().export(exported.path, private=True)


def test_another_owners_run_has_no_bundle(boot):
    runtime = boot(tools=[add])
    done = run(runtime, node("a", use("add", a=1, b=2)), owner="ann")
    for method in (runtime.runs.bundle, runtime.runs.delete):
        with raises("run_not_found"):
            method(done.id, owner="bob")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("text", ['"><script>x()</script><img src=x>', "报告 &amp; </pre></title>"])
def test_the_report_keeps_text_as_text_and_all_its_links_lead_somewhere(boot, site, tmp_path, text):
    @tool(effect="read")
    def dump() -> str:
        """Return more than a model is shown."""
        return text * 5000

    name = text.replace("/", "")
    steps = [call("write_file", path=name, content=text), call("send", to=text), call("dump")]
    runtime = boot([*steps, text], workspace=site, tools=[mailer([]), dump])
    (session := runtime.session()).run_sync(text)
    approve_all(runtime, by=text)
    session.resume_sync()
    with zipfile.ZipFile(session.bundle().export(tmp_path / "b.zip").path) as archive:
        page, names = Page(archive.read("report.html").decode()), archive.namelist()
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert f"Approved by {text}" in page.text
    targets = {f"#{value}" for key, value in page.attributes if key == "id"} | set(
        map(quote, names)
    )
    links = {value for key, value in page.attributes if key == "href"}
    assert links <= targets
    assert {each[:5] for each in links} >= {"#act_", "#out-", "blobs", "artif"}
