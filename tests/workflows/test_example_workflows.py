import json
import subprocess
import sys
from pathlib import Path

import pytest

from stead import sandbox
from stead.code import Code
from stead.testing import FakeClock, ScriptedModel
from stead.web import Web
from stead_studio.workflows import Workflows
from support.kit import approve_all
from web.sites import serving

pytestmark = pytest.mark.skipif(
    sys.platform == "win32" or not sandbox.status().available, reason="They need the sandbox."
)
EXAMPLES = Path(__file__).parents[2] / "examples/workflows"


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder


@pytest.fixture
def example(boot, work):
    def save(name, model, *plugins, **options):
        flows = Workflows()
        runtime = boot(model, plugins=[flows, Code(), *plugins], workspace=work, **options)
        flows.save_sync(EXAMPLES / f"{name}.yaml")
        return runtime, flows

    return save


def test_release_notes_are_written_once_approved(example, work):
    git = ["git", "-C", work, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    commit = "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m"
    for words in (("init", "-q"), (*commit, "Old"), ("tag", "v1"), (*commit, "Add dark mode")):
        subprocess.run([*git, *words], check=True)
    runtime, flows = example("release-notes", model := ScriptedModel(["- Dark mode"]))
    idle = flows.run_sync("release-notes", {"since": "HEAD", "version": "2.0"})
    assert idle.output == "There are no commits since HEAD."

    run = flows.run_sync("release-notes", {"since": "v1", "version": "2.0"})
    assert (run.status, (work / "releases").exists()) == ("needs_approval", False)
    sent = str(model.requests[0].messages)
    assert ("Add dark mode" in sent, "Old" in sent) == (True, False)
    approve_all(runtime)
    assert runtime.runs.resume_sync(run.id).output == "Wrote releases/2.0.md."
    assert (work / "releases/2.0.md").read_text() == "- Dark mode\n"


def test_the_digest_says_which_page_it_could_not_read(example, work):
    model, clock = ScriptedModel(["- Version 9 is out."]), FakeClock()
    with serving() as site:
        site.page("/news", "Version 9 is out today.", "text/plain")
        runtime, flows = example("morning-digest", model, Web(allow=["127.0.0.1"]), clock=clock)
        pages = [f"{site.url}/news", f"{site.url}/gone"]
        run = runtime.runs.resume_sync(flows.start("morning-digest", {"pages": pages}).id, wait=0)
        clock.advance(2)
        run = runtime.runs.resume_sync(run.id)
    assert run.status == "completed"
    assert "out today" in str(model.requests[0].messages)
    digest = (work / f"digests/{clock.now():%Y-%m-%d}.md").read_text()
    assert digest.startswith(f"## {pages[0]}\n\n- Version 9 is out.\n\n## {pages[1]}\n\nNot read: ")
    assert "404" in digest


def test_a_large_receipt_is_booked_only_if_approved(example, work):
    def read(seller, total):
        return json.dumps(
            {"date": "2027-01-31", "seller": seller, "total": total, "currency": "EUR"}
        )

    replies = [read("=Tea, 'n' cake", 4.5), read("Hotel", 310), read("Hotel", 301)]
    runtime, flows = example("receipts", replies)
    (work / "r.txt").write_text("A receipt")
    runs = [flows.run_sync("receipts", {"path": "r.txt"}) for _ in replies]
    (wrong,), (right,) = (each.pending for each in runs[1:])
    runtime.inbox.reject(wrong.id, revision=wrong.revision)
    runtime.inbox.approve(right.id, revision=right.revision)
    ended = [runtime.runs.resume_sync(each.id).status for each in runs]
    assert ended == ["completed", "failed", "completed"]
    assert (work / "expenses.csv").read_text().splitlines() == [
        "date,seller,total,currency,receipt",
        "2027-01-31,\"'=Tea, 'n' cake\",4.50,EUR,r.txt",
        "2027-01-31,Hotel,301.00,EUR,r.txt",
    ]
