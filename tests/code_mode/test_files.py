import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stead import Runtime, tool
from stead.code import ScriptFile, Scripts
from stead.testing import ScriptedModel
from support.kit import approve_all, raises

CHAIN = """\
steps:
  - id: note
    tool: read_file
    arguments: {path: note.txt}
  - id: counted
    python: |
      {"words": args["text"].split(), "size": len(args["text"])}
    arguments:
      text: ${{ steps.note }}
  - id: twice
    script: double
    arguments:
      n: ${{ steps.counted.size }}
  - id: said
    shell: printf '%s|%s\\n' "$TEXT" "$MORE"
    env:
      TEXT: ${{ steps.note }}
      MORE: ${{ steps.counted.words.0 }} ${{ steps.twice }} $${{ kept }}
"""

MAIL = """\
- shell: echo ran >> log
- id: mail
  tool: send
  arguments: {to: sam}
- tool: write_file
  arguments: {path: receipt.txt, content: "${{ steps.mail }}"}
"""

FAULTY = """\
steps:
  - shell: touch ran
  - tool: read_fil
  - script: none
  - tool: add
    arguments:
      a: one
      c: ${{ steps.later }}
  - id: later
    python: |
      x = 1
      if x
  - shell: echo ${{ steps.later }}
    with: {}
    timeout: 0
  - id: later
    tool: add
    arguments: {a: "${{ later }}", b: 1, b: 2}
  - tool: add
    shell: ls
  - ls
stepz: 1
"""


@tool(effect="read", parameters={"properties": {"name": {"type": "string"}}})
def echo(arguments):
    return arguments


@pytest.fixture
def saved(tmp_path):
    def save(text, name="steps.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def statuses(run):
    return [each.status for each in run.steps]


def test_results_pass_between_steps_as_values_and_never_as_code(coder, saved, folder):
    text = "it's $(touch a) `touch b`; \"\ntouch c ${{ steps.twice }}"
    (folder / "note.txt").write_text(text)
    runtime = coder()
    Scripts(runtime.records).add("double", "args['n'] * 2")
    run = ScriptFile(runtime, saved(CHAIN)).run_sync()
    assert statuses(run) == ["completed"] * 4
    assert run.steps[-1].output == f"{text}|it's {2 * len(text)} ${{{{ kept }}}}"
    assert [each.name for each in folder.iterdir()] == ["note.txt"]
    assert runtime.model_for().requests == []


def test_every_fault_is_found_with_its_line_before_anything_runs(coder, saved, folder):
    runtime = coder()
    script = ScriptFile(runtime, saved(FAULTY))
    expected = [
        (3, "Did you mean read_file?"),
        (4, "no script 'none'"),
        (7, "add, a: 'one' is not of type 'integer'"),
        (7, "'b' is a required property"),
        (8, "No earlier step has the id later"),
        (8, "add, c: there is no such argument"),
        (12, "not valid Python"),
        (13, "never put into `shell`"),
        (14, "Unknown key 'with'"),
        (15, "shell, timeout: 0 is less"),
        (16, "has the id later too"),
        (18, "'b' is there twice"),
        (18, "A reference is"),
        (18, "not of type 'integer'"),
        (19, "exactly one of"),
        (21, "A step is a mapping"),
        (22, "Did you mean steps?"),
    ]
    faults = script.check_sync()
    assert [each.line for each in faults] == [line for line, _ in expected]
    for line, words in expected:
        assert any(words in each.message for each in faults if each.line == line)
    with raises("invalid_script_file", "Line 22"):
        script.run_sync()
    assert (list(folder.iterdir()), runtime.sessions()) == ([], [])


@pytest.mark.parametrize("key", [{"request_id": "r"}, {"session": "s"}, {}])
def test_a_run_that_waits_carries_on_after_a_restart_and_repeats_nothing(
    coder, saved, folder, sent, key
):
    with coder() as runtime:
        run = ScriptFile(runtime, saved(MAIL), **key).run_sync()
        assert (run.status, run.pending[0].tool) == ("needs_approval", "send")
        assert statuses(run) == ["completed", "needs_approval", "not_run"]
        approve_all(runtime)
    script = ScriptFile(coder(), saved(MAIL), **key)
    assert [each.earlier for each in script.run_sync().steps] == [True, False, False]
    assert statuses(script.run_sync(retry=True)) == ["completed"] * 3
    assert (sent, (folder / "log").read_text()) == (["sam"], "ran\n")
    assert (folder / "receipt.txt").read_text() == "sent to sam"


def test_only_the_same_file_and_owner_carry_on_a_run_and_only_until_it_ends(coder, saved, folder):
    runtime, path = coder(), saved(MAIL)
    first = ScriptFile(runtime, path, owner="ann").run_sync()
    for other in ({"path": saved(MAIL, "b.yaml"), "owner": "ann"}, {"path": path}):
        assert ScriptFile(runtime, **other).request_id != first.request_id
    edited = ScriptFile(runtime, saved(MAIL.replace("ran", "new")), owner="ann").run_sync()
    assert f"stead sessions cancel {first.session}" in edited.steps[0].error
    runtime.session(first.session, owner="ann").cancel()
    ScriptFile(runtime, path, owner="ann").run_sync()
    assert (folder / "log").read_text() == "ran\nnew\n"


def test_the_syntax_of_every_language_is_checked_and_none_of_it_runs(coder, saved, folder, node):
    runtime = coder()
    Scripts(runtime.records).add("broken", "1\n)", language="javascript")
    text = f"""\
- shell: echo $(touch {folder}/a) !(b)
- shell: |
    ls
    fi
- javascript: |
    await tools.write_file('c', '')
    if (
      ] 1
- javascript: return await tools.write_file('d', '')
- python: return await tools.write_file('e', '')
- script: broken
- typescript: "let a: = 1"
"""
    faults = ScriptFile(runtime, saved(text)).check_sync()
    assert [each.line for each in faults] == [4, 8, 11, 12]
    assert "Line 2 of script.broken" in faults[2].message
    assert (list(folder.iterdir()), runtime.sessions()) == ([], [])


def test_a_failure_stops_the_run_and_only_a_retry_runs_that_step_again(coder, saved, folder):
    runtime = coder()

    def run(first, second, **options):
        path = saved(f"- shell: {first}\n- shell: {second}\n- shell: echo 3 >> log")
        return ScriptFile(runtime, path, request_id="r").run_sync(**options)

    one, failing = "echo 1 >> log", "echo 2 >> log; exit 4"
    for _ in range(2):
        ended = run(one, failing)
        assert (ended.status, statuses(ended)) == ("failed", ["completed", "failed", "not_run"])
        assert "Exit code 4" in ended.steps[1].error
    assert "only a retry" in run(one, "true").steps[1].error
    assert "new request id" in run("echo 0 >> log", "true", retry=True).steps[0].error
    assert run(one, "true", retry=True).status == run(one, "true").status == "completed"
    assert (folder / "log").read_text() == "1\n2\n3\n"


def test_a_reference_that_leads_nowhere_fails_its_step(boot, saved):
    text = "- {id: a, tool: echo, arguments: {x: 1}}\n"
    text += "- {tool: echo, arguments: {y: '${{ steps.a.z }}'}}"
    run = ScriptFile(boot(tools=[echo]), saved(text)).run_sync()
    assert statuses(run) == ["completed", "failed"]
    assert "no 'z' in an object with the keys x" in run.steps[1].error


def test_the_words_of_a_review_never_pass_for_a_result(boot, saved):
    @tool(effect="irreversible")
    def book() -> str:
        raise TimeoutError

    runtime = boot(tools=[echo, book], policy=lambda action: "allow")
    path = saved("- {id: a, tool: book}\n- {tool: echo, arguments: {name: '${{ steps.a }}'}}")
    script = ScriptFile(runtime, path)
    [item] = script.run_sync().pending
    assert script.run_sync(retry=True).pending == (item,)
    runtime.inbox.resolve(item.id, "happened", revision=item.revision)
    booked, echoed = script.run_sync().steps
    assert (booked.status, booked.output, echoed.status) == ("completed", None, "failed")
    assert "its result was lost" in echoed.error


def test_policy_sees_the_command_of_a_step_that_has_variables(coder, saved, folder):
    (folder / ".stead").mkdir()
    rule = '[[rules]]\nname = "no"\nverdict = "deny"\ncommand = "touch"\n'
    (folder / ".stead" / "policy.toml").write_text(rule)
    path = saved(
        """- {shell: 'echo "$A"', env: {A: "it's; touch a"}}\n- {shell: touch b, env: {A: 1}}"""
    )
    said, touched = ScriptFile(coder(), path).run_sync().steps
    assert (said.output, touched.status) == ("it's; touch a", "failed")
    assert "denied" in touched.error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_means_the_same_however_it_was_saved_and_text_stays_text(boot, saved, encoding):
    text = (
        "---\r\n# Pour le café, à côté de l'hôtel\r\n- tool: echo\r\n  arguments:\r\n"
        "    name: 1.10\r\n    all: [no, 007, 12:30, 2026-01-02, '1', 1, 1.5, True, ~, café]\r\n"
    )
    run = ScriptFile(boot(tools=[echo]), saved(text, encoding=encoding)).run_sync()
    values = ["no", "007", "12:30", "2026-01-02", "1", 1, 1.5, True, None, "café"]
    assert run.steps[0].output == {"name": "1.10", "all": values}


def test_any_json_value_arrives_as_it_is(home, saved):
    texts = st.text("a1 :#-\t\n\"'\\/é\x00\x7f\x85\u2028\ufeff😀", max_size=8)
    scalars = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | texts
    scalars |= st.floats(allow_nan=False, allow_infinity=False)
    values = st.lists(scalars, max_size=4) | st.dictionaries(texts, scalars, max_size=4)

    @settings(max_examples=20)
    @given(values, st.booleans(), st.sampled_from([None, 2, "\t"]))
    def arrives(value, escaped, indent):
        steps = {"steps": [{"tool": "echo", "arguments": {"value": value}}]}
        path = saved(json.dumps(steps, ensure_ascii=escaped, indent=indent), "steps.json")
        assert ScriptFile(runtime, path).run_sync().steps[0].output == {"value": value}

    with Runtime(ScriptedModel(), tools=[echo], home=home) as runtime:
        arrives()


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("a.yaml", "# nothing\n", 1, "empty"),
        ("a.yaml", "steps: []", 1, "1 to 500"),
        ("a.yaml", "steps:\n\t- shell: ls", 2, "spaces, not tabs"),
        ("a.yaml", "- id:\xa0a\n  shell: ls", 2, "Line 1 has a no-break space"),
        ("a.yaml", "- shell: ls\n- shell: echo a: b", 2, "in quotes"),
        ("a.yaml", "- shell: 'ls\n- shell: ls\n", 1, "not valid YAML"),
        ("a.yaml", "- tool: echo\n  arguments: {a: ${{ steps.a }}}", 2, "needs quotes"),
        ("a.yaml", "- shell: !!python/object/apply:os.getcwd []", 1, "Tags"),
        ("a.yaml", "- &a [*a, *a, *a, *a]", 1, "100,000 values"),
        ("a.yaml", "[" * 5000, 1, "deep"),
        ("a.yaml", "- shell: ls", 1, "needs a workspace"),
        ("a.yaml", "- python: '1'", 1, "code mode"),
        ("a.json", '[\n{"tool": "echo"}\n{"tool": "echo"}]', 3, "not valid JSON"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_file_that_cannot_be_used_gets_its_line_and_cause(boot, saved, name, text, line, cause):
    [fault] = ScriptFile(boot(tools=[echo]), saved(text, name)).check_sync()
    assert fault.line == line
    assert cause in fault.message
