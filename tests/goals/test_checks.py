import base64
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stead.graphs.checks.formats import Broken, Unsure, open_bytes
from stead.graphs.checks.terms import Check
from stead.graphs.definition import Agent
from stead.models.messages import text_of
from stead.testing import ScriptedModel, call
from support.graphs import node, run, use
from support.kit import add, approve_all, raises

YES = json.dumps({"reason": "It is so.", "verdict": "passed"})
OPINION = Check(kind="opinion", question="It is polite")
PNG, GIF, WEBP = map(
    base64.b64decode,
    [
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
        "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7",
        "UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==",
    ],
)
JPEG = bytes.fromhex("ffd8 ffc0000b080001000101011100 ffda0008010100003f00 00 ffd9")
PDF = (
    b"%PDF-1.1\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
    b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF"
)


def zipped(name, text, more=()):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for each in (name, text), *more:
            archive.writestr(*each)
    return buffer.getvalue()


DOCX = zipped("word/document.xml", "<document><p><t>To</t><t>tal</t></p></document>")
XLSX = zipped(
    "xl/workbook.xml",
    "<workbook/>",
    [
        ("xl/sharedStrings.xml", "<sst><si><t>Total</t></si></sst>"),
        ("xl/worksheets/1.xml", '<row><c t="s"><v>0</v></c><c><f>6*7</f><v>42</v></c></row>'),
    ],
)
SOUND = {
    "a.xlsx": XLSX,
    "a.json": b'{"a": 1}',
    "bom.JSON": '{"a": "é"}'.encode("utf-16"),
    "a.jsonl": b'{"a": 1}\r\n\r\n[2]\r\n',
    "a.csv": b'a,b\r\n1,"x\ny"\r\n',
    "excel.csv": b"sep=;\r\nname;sum\r\nZo\xeb;1,5\r\n",
    "a.yaml": b"a: !Ref b\n---\nc: 1\n",
    "a.toml": b"a = 1",
    "a.xml": '<?xml version="1.0" encoding="UTF-16"?><a/>'.encode("utf-16"),
    "a.svg": b'<svg xmlns="http://www.w3.org/2000/svg"/>',
    "a.zip": zipped("a", "b"),
    "a.docx": DOCX,
    "a.png": PNG,
    "a.gif": GIF,
    "a.webp": WEBP,
    "a.jpg": JPEG,
    "Makefile": b"all:\n",
}
BROKEN = {
    "empty.txt": b"",
    "blank.md": b" \r\n",
    "binary.txt": PNG,
    "b.json": b'{"a": 1,}',
    "nan.json": b"[NaN]",
    "b.jsonl": b"{}\n{\n",
    "b.csv": b"a,b\n1\n",
    "quote.csv": b'a,b\n1,"x\n',
    "b.yaml": b"a: [",
    "b.toml": b"a =",
    "b.xml": b"<a>",
    "b.svg": b"<html/>",
    "b.zip": zipped("a", "b")[:-9],
    "b.docx": zipped("word/document.xml", "<a>"),
    "b.xlsx": DOCX,
    "b.pdf": b"# A report",
    "b.png": PNG[:-14],
    "b.gif": GIF[:-2],
    "b.webp": WEBP[:-2],
    "b.jpg": JPEG[:-2],
    "png.jpg": PNG,
}
UNKNOWN = {"c.mp3": b"la la", "c.bin": PNG, "deep.json": b"[" * 200_000}


def checked(runtime, *checks, **order):
    return run(runtime, node("n", use("add", a=1, b=2), checks=checks), **order)


def verdicts(result):
    return [each.verdict for each in result.node("n").findings]


def file(path, **more):
    return Check(kind="file", path=path, **more)


def command(text, **more):
    return Check(kind="command", command=text, **more)


def schema(path=None, **fields):
    return Check(kind="schema", path=path, json_schema=fields)


def pack(work, text):
    (work / ".stead").mkdir()
    (work / ".stead" / "policy.toml").write_text(text)


def test_a_file_passes_only_if_it_parses_as_what_its_name_says(boot, work):
    files = SOUND | {"a.pdf": PDF} | BROKEN | {"cut.pdf": PDF[:30]} | UNKNOWN
    for name, data in files.items():
        (work / name).write_bytes(data)
    result = checked(boot(tools=[add], workspace=work), *map(file, [*files, "absent", "."]))
    assert dict(zip([*files, "absent", "."], verdicts(result), strict=True)) == {
        **dict.fromkeys([*SOUND, "a.pdf"], "passed"),
        **dict.fromkeys([*BROKEN, "cut.pdf", "absent", "."], "failed"),
        **dict.fromkeys(UNKNOWN, "undecided"),
    }


@settings(max_examples=200)
@given(
    st.sampled_from(sorted(SOUND)), st.integers(0, 200), st.integers(0, 3), st.binary(max_size=3)
)
def test_no_damage_makes_a_parser_crash(name, at, lost, noise):
    data = SOUND[name]
    at %= len(data)
    try:
        told = open_bytes(name, data[:at] + noise + data[at + lost :]).kind
    except (Broken, Unsure) as fault:
        told = str(fault)
    assert told


def test_contents_and_schemas(boot, work):
    for name in "a.docx", "a.xlsx", "a.png", "excel.csv", "a.json":
        (work / name).write_bytes(SOUND[name])
    cases = [
        (file("a.docx", contains="Total"), "passed"),
        (file("a.docx", contains="document"), "failed"),
        (file("a.xlsx", contains="Total\t42"), "passed"),
        (file("a.png", contains="PNG"), "undecided"),
        (
            schema(
                "excel.csv", items={"properties": {"sum": {"const": "1,5"}}, "required": ["sum"]}
            ),
            "passed",
        ),
        (schema("a.json", required=["b"]), "failed"),
        (schema("a.docx", type="object"), "undecided"),
        (schema("a.json", **{"$ref": "#/nowhere"}), "undecided"),
        (schema(const=3), "passed"),
        (schema(type="string"), "failed"),
    ]
    result = checked(boot(tools=[add], workspace=work), *(check for check, _ in cases))
    assert verdicts(result) == [verdict for _, verdict in cases]


def test_a_check_that_could_never_decide_is_refused(boot):
    for check in schema(pattern="("), schema(name="string"), Check(kind="file"), command(" "):
        with raises("invalid_graph", "checks.0"):
            checked(boot(tools=[add]), check)


def test_each_finding_names_its_gated_action(boot, work):
    runtime = boot(tools=[add], workspace=work, policy=lambda action: "allow")
    checks = command("exit 0"), command("echo oh no && exit 3"), command("sleep 60", timeout=0.05)
    result = checked(runtime, *checks)
    assert verdicts(result) == ["passed", "failed", "undecided"]
    failed = result.node("n").findings[1]
    assert "oh no" in failed.detail
    events = runtime.ledger.events(failed.session)
    assert "tool.finished" in [e.type for e in events if e.payload.get("action") == failed.action]


def test_what_is_denied_or_out_of_reach_is_undecided(boot, work):
    for path in work / "a.txt", work.parent / "outside.txt":
        path.write_text("text")
    checks = file("a.txt"), command("exit 0")
    denying = boot(
        tools=[add], workspace=work, policy=lambda a: None if a.tool == "add" else "deny"
    )
    for runtime in denying, boot(tools=[add]):
        result = checked(runtime, *checks)
        assert (result.status, verdicts(result)) == ("failed", ["undecided"] * 2)
    result = checked(boot(tools=[add], workspace=work), file("../outside.txt"))
    assert verdicts(result) == ["undecided"]


@pytest.mark.parametrize(
    ("edit", "verdict"), [(None, "passed"), ({"command": "exit 0"}, "undecided")]
)
def test_a_check_can_wait_for_a_person_and_nothing_runs_twice(boot, work, edit, verdict):
    def policy(action):
        return "ask" if action.arguments.get("command") == "echo b" else "allow"

    runtime = boot(tools=[add], workspace=work, policy=policy)
    waiting = checked(runtime, command("echo a >> log"), command("echo b"))
    approve_all(runtime, arguments=edit)
    again = boot(tools=[add], workspace=work, policy=policy)
    assert verdicts(again.runs.resume_sync(waiting.id)) == ["passed", verdict]
    assert (work / "log").read_text().split() == ["a"]


def test_a_failed_check_goes_back_to_an_agent_that_cannot_read(boot, work):
    tries = [[call("write_file", path="a.json", content=text), "Done."] for text in ("{", "{}")]
    runtime = boot([*tries[0], *tries[1]], workspace=work)
    agent = Agent(prompt="Write.", tools=("write_file",))
    result = run(runtime, node("n", agent, checks=(file("a.json"),), retries=1, backoff=0))
    assert (result.status, verdicts(result)) == ("completed", ["passed"])
    assert "does not open as JSON" in text_of(runtime.model_for().requests[2].messages[-1].parts)


def test_an_opinion_comes_last_from_the_review_model_with_only_the_evidence(boot, work):
    judge = ScriptedModel([YES], name="scripted:judge")
    runtime = boot(tools=[add], workspace=work, models={"review": judge})
    checks = OPINION, file("a.txt"), file("a.png")
    assert verdicts(checked(runtime, *checks)) == ["undecided", "failed", "failed"]
    assert judge.requests == []
    (work / "a.txt").write_text("Dear Sam")
    (work / "a.png").write_bytes(PNG)
    result = checked(runtime, *checks)
    assert (result.status, result.node("n").findings[0].by_model) == ("completed", True)
    assert result.usage.total_tokens > 0
    [request] = judge.requests
    [message] = request.messages
    shown = {part.origin.name: part for part in message.parts if part.origin.untrusted}
    assert (request.tools, [*shown]) == ((), ["result", "a.txt", "a.png"])
    assert "Dear Sam" in shown["a.txt"].text


@pytest.mark.parametrize("script", [["Looks good!"] * 3, []])
def test_a_model_that_gives_no_verdict_passes_nothing(boot, script):
    result = checked(boot(script, tools=[add]), OPINION)
    assert (result.status, verdicts(result)) == ("failed", ["undecided"])


def test_a_private_file_reaches_no_model_through_a_check(boot, work):
    pack(work, '[labels]\nprivate = ["pay.json"]\n')
    (work / "pay.json").write_text('"sum 98765"')
    runtime = boot([YES], tools=[add], workspace=work)
    result = checked(runtime, schema("pay.json", type="object"))
    assert (verdicts(result), "98765" in result.model_dump_json()) == (["failed"], False)
    assert verdicts(checked(runtime, file("pay.json"), OPINION)) == ["passed", "undecided"]
    assert runtime.model_for().requests == []
