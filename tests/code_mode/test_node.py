import itertools
import json
import subprocess
from pathlib import Path

import pytest

from stead import Config
from stead.code import guests
from stead.dependencies import Dependencies
from support.coding import failure, ran
from support.kit import approve_all

pytestmark = pytest.mark.usefixtures("node")

TYPED = """
interface Pair { a: number; b: number }
const pair: Pair = { a: 1, b: 2 };
const total = (await tools.add(pair)) as number;
"""


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("console.log('é'); await tools.add({a: 1, b: 2}); // sum", "é\n3"),
        ("import os from 'node:os'\nfor (const n of [1]) {}\n({\n  a: os.EOL,\n})", "{ a: '\\n' }"),
        ("const f = (n) => n\nconst x = f\n(2)\n// x; 3", "There was no output."),
        (
            "const all = await Promise.all([1, 2].map((n) => tools.add(n, n)));\nreturn all",
            "[ 2, 4 ]",
        ),
        ("// a\nimport t, {add} from 'tools'\nreturn await add(1, await t.add(1, 1))", "3"),
        ("if (require.main === module) console.log(await require('tools').add(1, 1))", "2"),
        ("import * as t from 'tools'; await t.add(2, 2)", "4"),
        ("main();\nasync function main() { console.log(await tools.add(2, 3)) }", "5"),
        (
            "try { await tools.no.such({}) } catch (e) { console.log(e.status); process.exit() }",
            "invalid",
        ),
    ],
)
def test_javascript_calls_tools_and_gives_its_last_value(coder, code, told):
    assert ran(coder().session(), code, "javascript") == told


def test_keeping_the_last_value_never_changes_what_a_program_does():
    pieces = [
        *("if (no)", "while (no)", "if (no) {} else", "for (const n of [])", "a:", "no &&", "do"),
        *("f(1)", "(f)(2)", "[f(3)]", "-f(4)", "`;${f(5)}`", "/;/.test(f(6))", "{ f(7) }", "'}'"),
        *("var g = function () {}", "var h = () =>", "function i() {}", "f(typeof i)", "// ; f(8)"),
        "/* ;\nf(9) */",
    ]
    gaps = itertools.product(pieces, ["\n", " ", ";"], pieces, ["", ";\n"])
    programs = ["f(0)\n" + "".join(each) for each in gaps]
    check = """
    const { keepingLastValue, parses } = await import(process.argv[1]);
    const programs = JSON.parse((await import("node:fs")).readFileSync(0)).filter(parses);
    function effects(source) {
      const log = [], f = (value) => (log.push(String(value)), f);
      try { Function("f", "no", source)(f, false) } catch (error) { log.push(error.name) }
      return log.join();
    }
    const changed = programs.filter((each) => effects(each) !== effects(keepingLastValue(each)));
    const kept = programs.filter((each) => each !== keepingLastValue(each)).length;
    console.log(JSON.stringify([changed, kept]));
    """
    module = Path(guests.__file__).with_name("values.mjs").as_uri()
    words = ["node", "--experimental-vm-modules", "--input-type=module", "-e", check, module]
    changed, kept = json.loads(subprocess.check_output(words, input=json.dumps(programs).encode()))
    assert changed == []
    assert kept > 500


def test_errors_in_javascript_point_at_its_lines(coder, folder):
    session = coder().session()
    told = failure(session, "const a = 1;\n\nawait tools.read_file({path: 'none'})", "javascript")
    assert told.startswith("CallFailed: Error: 'none' does not exist.")
    assert "script.js:3" in told
    assert "runner.mjs" not in told
    assert failure(session, "1;\nlet = = 2", "javascript").startswith("script.js:2\nlet = = 2")
    assert "never settle" in failure(session, "await new Promise(() => {})", "javascript")
    assert "Error: no" in failure(
        session, "throw Object.assign(Error('no'), {stack: ''})", "javascript"
    )
    code = f"require('fs').writeFileSync({str(folder / 'a')!r}, '')"
    assert "EACCES" in failure(session, code, "javascript")


def test_javascript_waits_for_an_approval(coder, sent):
    runtime = coder()
    session = runtime.session()
    arguments = {"code": "await tools.send({to: 'sam'})", "language": "javascript"}
    assert session.call_sync("run_code", arguments).status == "needs_approval"
    approve_all(runtime)
    assert (session.resume_sync().text, sent) == ("sent to sam", ["sam"])


def test_typescript_runs_by_itself_or_after_the_command_that_its_error_gives(
    coder, home, index, amaro
):
    index.folder(amaro)
    Config(home).set("npm_registry", index.npm)
    runtime = coder()
    session = runtime.session()
    if ran(session, "process.features.typescript || 'none'", "javascript") == "none":
        assert "stead deps install --npm amaro@1" in failure(session, TYPED, "typescript")
        Dependencies(runtime, npm=True).install(["amaro@1"])
    assert ran(session, TYPED + "total satisfies number", "typescript") == "3"
    assert ran(session, TYPED + "enum N { A = 4 }\nreturn total + N.A", "typescript") == "7"
    assert "script.ts:5" in failure(session, TYPED + "throw new Error('no')", "typescript")
    assert ":5" in failure(session, TYPED + "let a: = 1", "typescript")
