"""`stead batch`."""

import json
import signal
import subprocess
import sys

import pytest

from stead.batches import Batch
from support import forks
from support.fake_providers import Raw, Say, refusal
from support.kit import approve_all, wait_until

BATCH = "batch", "rows.jsonl", "--prompt=Greet {{name}}", "--no-tools", "--parallel=1"


@pytest.fixture(autouse=True)
def rows(work):
    (work / "rows.jsonl").write_text("".join(f'{{"name": "{n}"}}\n' for n in ("Ann", "Bo", "Cy")))


def written(work):
    found = map(json.loads, (work / "rows.results.jsonl").read_text().splitlines())
    return [each["output"] or each["status"] for each in found]


def greeted(fake):
    return [n for r in fake.requests for n in ("Ann", "Bo", "Cy") if f"Greet {n}".encode() in r.raw]


@pytest.mark.skipif(sys.platform == "win32", reason="It sends signals.")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_the_same_command_resumes_and_repeats_no_finished_row(inline, fake, work, how):
    fake.will(Say(text="one"), Raw(b"", then="hang"), Say(text="two"), Say(text="three"))
    command = [sys.executable, "-m", "stead_frontends", *BATCH]
    with forks.popen(command, cwd=work, stdin=subprocess.DEVNULL) as victim:
        wait_until(lambda: len(fake.requests) == 2)
        victim.send_signal(getattr(signal, how))
        assert victim.wait(60) == (1 if how == "SIGINT" else -signal.SIGKILL)
    if how == "SIGINT":
        assert written(work) == ["one", "queued", "queued"]
    assert inline(*BATCH).code == 0
    assert (written(work), greeted(fake)) == (["one", "two", "three"], ["Ann", "Bo", "Bo", "Cy"])


def test_a_failed_row_is_named_and_runs_again_only_when_asked(inline, fake, work):
    fake.will(Say(text="one"), refusal(400, "No."), Say(text="three"), Say(text="two"))
    first = inline(*BATCH)
    assert (first.code, written(work)) == (1, ["one", "failed", "three"])
    assert "Line 2 failed" in first.out
    assert "with --retry" in first.out
    assert inline(*BATCH, "--json").json["counts"] == {"completed": 2, "failed": 1}
    assert (inline(*BATCH, "--retry").code, written(work)) == (0, ["one", "two", "three"])
    assert greeted(fake) == ["Ann", "Bo", "Cy", "Bo"]


def test_no_file_of_the_users_is_replaced_unasked(inline, fake, work):
    (work / "rows.results.jsonl").write_text("mine")
    assert inline(*BATCH, "--json").json["error"]["code"] == "confirmation_required"
    assert "it is the input" in inline(*BATCH, "--output=rows.jsonl", "--yes").err
    assert ((work / "rows.results.jsonl").read_text(), fake.requests) == ("mine", [])
    assert inline(*BATCH, "--output=own.csv").code == 0
    assert inline(*BATCH, "--json").json["error"]["code"] == "confirmation_required"
    assert (work / "rows.results.jsonl").read_text() == "mine"


def test_a_batch_that_was_carried_on_elsewhere_gives_its_results_by_its_id(inline, library, work):
    run = Batch(library, work / "rows.jsonl", "Greet {{name}}", tools=[]).start()
    assert f"To write its results: stead batch {run}\n" in inline("runs", "resume", run).err
    assert "--retries needs the file" in inline("batch", run, "--retries=0").err
    assert (inline("batch", run).code, written(work)) == (0, ["done"] * 3)
    (work / "rows.jsonl").unlink()
    assert "may have the rows' values" in inline("batch", run).err
    assert inline("batch", run, "--output=bare.csv").code == 0


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /proc, and names of any bytes.")
def test_a_batch_that_is_refused_leaves_no_run_for_the_daemon(inline, work):
    assert "no file can be made" in inline(*BATCH, "--output=/proc/out.csv").err
    (work / "rows.jsonl").rename(work / "caf\udce9.jsonl")
    assert "not valid Unicode" in inline("batch", "caf\udce9.jsonl", *BATCH[2:]).err
    assert inline("runs", "--json").json == []


def test_private_rows_reach_no_hosted_model(inline, fake):
    ended = inline(*BATCH, "--data-class=private")
    assert ("Line 1 and 2 more failed [model_not_cleared]" in ended.out, fake.requests) == (
        True,
        [],
    )


WORKFLOW = """
name: order
input:
  properties: {id: {type: string}, n: {type: integer, default: 1}, rush: {type: boolean}}
nodes:
  ask: {approval: "Rush ${{ input.id }}?", when: input.rush}
output: ["${{ input.id }}", "${{ input.n * 2 }}"]
"""


def test_each_row_is_a_workflows_input_in_the_types_that_it_declares(inline, library, work):
    (work / "order.yaml").write_text(WORKFLOW)
    assert inline("workflows", "save", "order.yaml").code == 0
    command = "batch", "orders.csv", "--workflow=order", "--output=rows.results.jsonl"
    (work / "orders.csv").write_text("id;n;rush\n007;1,5;TRUE\n")
    assert "Line 2 does not fit the workflow's input: n: '1,5'" in inline(*command).err
    (work / "orders.csv").write_text("id;n;rush;note\n007;4;TRUE;x\n008;;FALSE;y\n")
    assert (inline(*command).code, written(work)) == (3, ["needs_approval", ["008", 2]])
    approve_all(library)
    assert (inline(*command).code, written(work)) == (0, [["007", 8], ["008", 2]])
