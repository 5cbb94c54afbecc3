import pytest

from stead.graphs.checks.terms import Check
from support.graphs import node, run, use
from support.kit import approve_all, mailer


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "site").mkdir()
    return folder.resolve()


@pytest.fixture
def mailed(boot, site):
    """A run that wrote a checked file, and sent a mail that Ada approved."""
    runtime = boot(workspace=site, tools=[mailer([])])
    write = use("write_file", path="out/report.md", content="季度报告\n")
    waiting = run(
        runtime,
        node("write", write, checks=(Check(kind="file", path="out/report.md"),)),
        node("mail", use("send", to="sam"), "write"),
    )
    approve_all(runtime, by="Ada")
    return runtime, runtime.runs.resume_sync(waiting.id)
