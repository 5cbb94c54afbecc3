import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path
from random import Random

import jsonschema
import pytest
import yaml

from stead import InvalidInput, Runtime
from stead.code import Code
from stead.testing import ScriptedModel
from stead_studio.workflows import InvalidWorkflow, Workflows
from support.kit import add

ROOT = Path(__file__).parents[2]

# Each comment is a part of the message of one fault on its line.
FAULTY = """\
name: my flow  # A name is up to 64
descripton: x  # Did you mean description?
model: opnai:gpt  # Did you mean openai?
tools: [add, read_fil]  # Did you mean read_file?
triggers:
  - schedule: {every: 1h, tzz: UTC}  # Did you mean tz?
  - files: {paths: [a], path: b}  # Did you mean paths?
  - {webhook: {}, iff: 1}  # The keys here are id, schedule
input:
  properties:
    n: {type: int}  # Did you mean integer?
    m: {minimun: 1}  # Did you mean minimum?
nodes:
  a:
    tool: add
    arguments:
      a: one  # is not of type 'integer'
      b: ${{ nodes.bb }}  # no node bb. Did you mean b?
      c: 1  # no such argument
  b:  # Did you mean agent?
    agnet: Hello
  c:
    agent: |
      ${{ nodes.d }}  # c needs d needs c
      ${{ inputs.n }}  # Did you mean input?
      ${{ input.nn }}  # no field 'nn'. Did you mean n?
      ${{ item }}  # Only the node under `each`
      ${{ input.n + }}  # ends too early
    retries: many  # a whole number
    timeout: 09:00  # could be a time of day
    tools: shell  # not among the workflow's
    output:
      $ref: other.json  # not a part of this schema
  d:
    shell: echo ${{ input.n }}  # Pass it under `env`
    needs: c
    depends_on: a  # Did you mean needs?
  e-1: {value: 1}  # An id is
  f: {workflow: iner}  # Did you mean inner?
  g:
    workflow: inner
    input:
      k: lots  # is not of type 'integer'
      j: 1  # no field 'j'
  h:
    python: |
      x = 1
      def (  # not valid Python
    checks:
      - kind: file  # needs path
  h: {value: 1}  # there twice
  i: {condition: input.n > 1, then: yes, else: [no, maybe]}  # no node maybe
  yes: {value: "${{ 1"}  # not closed
  no: {until: 2027-01-31}  # a date, a time and an offset
  both: {needs: [yes, no], value: 1}  # Give it `join: any`
  j: {tool: shell, arguments: {command: "rm ${{ input.n }}"}}  # never put into `command`
  jj: {tool: shell, arguments: {command: "rm -- ${{ shellQuote(input.n) }}"}}
  j1: {tool: shell, arguments: {command: 'echo "${{ shellQuote(input.n) }}"'}}  # never put
  j2: {tool: shell, arguments: {command: "echo ${{ shellQuote(1) + input.m }}"}}  # never put
  j3: {tool: shell, arguments: {command: "cat <<E\\n${{ shellQuote(input.n) }}"}}  # never put
  j4: {tool: shell, arguments: {command: 'echo \\${{ shellQuote(input.n) }}'}}  # never put
  j5: {tool: shell, arguments: {command: 'ls "$A" ${{ input.n.shellQuote() }} "$(ls)"'}}
  j6: {tool: call_tool, arguments: {name: shell, arguments: {}}}  # Name the tool itself
  j7: {shell: "echo ${{ secrets.TOKEN }}"}  # Pass it under `env`
  j8: {shell: ls, env: {RANDOM: "${{ input.n }}"}}  # the shell's own variable
  j9: {join: always, nodes: {sorry: {when: status.a == "failed", value: 1}}}
  r:
    needs:
      - both
      - bot  # no node bot
    agent: |
      Say what index means.
      ${{ index }}  # Only the node under `each`
      {{ input.n }}  # written ${{ input.n }}
      $${{ input.n }} ${{ "nodes.d.y" + nodes.d.trim() + nodes.o.x }}
      ${{ nodes.j7.output }}  # is the result itself
      ${{ nodes.o.y + 1 }}  # has no field y. It has x
    attach: {"${{ input.n }}": 1}  # A key is never filled in
  s:
    agent: Fix bug #12  # start of a comment
    when: status.a == "failed"  # `join: always`
    budget: {tokens: true}  # a whole number
    output: {properties: {path: {}}, required: [pth]}  # Did you mean path?
  k: {value: 1, wait: 1}  # does one thing
  l: {map: [1]}  # needs `each`
  m: {value: 1, when: "${{ true }} && false"}  # one expression
  n: {value: 1e999}  # too large
  o: {agent: Hi, output: {properties: {x: {type: string, default: 1}}}}  # default is not valid: x
  p: {script: nothing}  # no script 'nothing'
  q: {value: hush-hush-hush}  # holds a secret
output: ${{ a }}  # Did you mean nodes.a?
"""
INNER = "name: inner\ninput: {properties: {k: {type: integer}}}\nnodes: {a: {value: 1}}\n"


@pytest.fixture(scope="module")
def flows(tmp_path_factory):
    home, work, flows = tmp_path_factory.mktemp("h"), tmp_path_factory.mktemp("w"), Workflows()
    options = {"home": home, "workspace": work, "environ": {"OPENAI_API_KEY": "hush-hush-hush"}}
    with Runtime(ScriptedModel(), tools=[add], plugins=[flows, Code()], **options):
        flows.save_sync(INNER)
        yield flows


def faults(flows, source):
    with pytest.raises(InvalidWorkflow) as raised:
        flows.save_sync(source, revision=None)
    return [(each.line, each.message) for each in raised.value.faults]


def test_every_fault_is_reported_once_on_its_line(flows):
    wanted = {n: row.partition("  # ")[2] for n, row in enumerate(FAULTY.split("\n"), 1)}
    found = faults(flows, re.sub("  # .*", "", FAULTY))
    found = [each for each in found if "cannot run here" not in each[1]]
    assert [line for line, _ in found] == [line for line, said in wanted.items() if said]
    assert [(line, said) for line, said in found if wanted[line] not in said] == []
    assert [each.name for each in flows.list()] == ["inner"]


def test_workflows_cannot_call_each_other_or_multiply_without_end(boot):
    boot(plugins=[flows := Workflows()])
    flows.save_sync(INNER)
    flows.save_sync({"name": "mid", "nodes": {f"n{n}": {"workflow": "inner"} for n in range(60)}})
    ((line, said),) = faults(flows, "name: inner\nnodes:\n  a:\n    workflow: mid")
    assert (line, "inner calls mid calls inner" in said) == (4, True)
    wide = {"name": "top", "nodes": {f"n{n}": {"workflow": "mid"} for n in range(60)}}
    assert "more than 5,000 nodes" in faults(flows, wide)[0][1]


def test_an_agents_tools_are_never_wider_than_the_workflows(flows):
    nodes = {"a": {"agent": "Hi", "tools": "ad*"}}
    checked = flows.check_sync({"name": "w", "tools": "ad?", "nodes": nodes})
    assert flows._order(checked, {}).graph.nodes[0].do.tools == ("ad?",)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "It is empty"),
        ("- a", "is a mapping"),
        ("name: a", "needs `nodes`"),
        ("nodes: {a: {value: 1}}", "needs `name`"),
        ("name: a\nnodes:\n\ta: {value: 1}", "not tabs"),
        ("name: a\nnodes:\n- id: a", "mapping of ids to nodes"),
        ("name: a\nnodes: &a {b: {nodes: *a}}", "nests more than"),
        ("name: !!python/name:os.system a", "Tags are not supported"),
        ("name: a\nnodes:\n  a:\n    condition: ! input.done", "Quote a value that starts with !"),
        ("name: a\nnodes:\n  a:\n    shell: ls\n   retries: 1", "indented like the keys"),
        ("[" * 100_000, "nests more than"),
        ("name: a\nnodes: {a: {value: 1}}\ninput: {$ref: '#'}", "leads back to itself"),
        ("name: a\nnodes: {a: " + "{map: [], each: " * 14 + "{value: 1}" + "}" * 15, "12 deep"),
        (BOMB, "more than 100,000 values"),
    ],
    ids=range(14),
)
def test_what_is_no_workflow_is_refused_clearly(flows, text, said):
    ((_, message),) = faults(flows, text)
    assert said in message


TYPED = """\
name: 2024
nodes:
  on:
    value: [no, on, 09:00, 2027-01-31, 007, 1_000, 1.5, true, null, Grüße aus Köln]
  off:
    value: |
      one
      two
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it_means_what_it_says(flows, tmp_path, encoding):
    (file := tmp_path / "w.yaml").write_bytes(TYPED.replace("\n", "\r\n").encode(encoding))
    on = ["no", "on", "09:00", "2027-01-31", "007", "1_000", 1.5, True, None, "Grüße aus Köln"]
    wanted = {"name": "2024", "nodes": {"on": {"value": on}, "off": {"value": "one\ntwo\n"}}}
    assert flows.check_sync(file).document == wanted
    (file := tmp_path / "w.json").write_text(
        json.dumps(wanted, indent="\t", ensure_ascii=False), encoding
    )
    assert flows.check_sync(file).document == wanted


def test_a_file_name_is_not_taken_for_a_workflow(flows):
    with pytest.raises(InvalidInput, match="Pass Path"):
        flows.check_sync("w.yaml")


def places(value, place=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    for key, each in inner:
        yield (*place, key)
        if isinstance(each, dict | list):
            yield from places(each, (*place, key))


SOUND = """
name: sound
triggers: [{webhook: {auth: bearer}}]
input: {properties: {n: {type: integer, default: 1}}, required: [n]}
budget: {steps: 1}
nodes:
  a: {tool: add, arguments: {a: 1, b: "${{ input.n }}"}, checks: [{kind: file, path: x}]}
  b: {condition: nodes.a > 1, then: [c], fallback: {wait: 1s}}
  c: {map: [1], each: {nodes: {d: {workflow: inner, input: {k: 1}}}}}
  e: {agent: Hi, tools: [add], output: {items: {$ref: "#/$defs/x"}, $defs: {x: {}}}}
"""
ODD = [None, 1, True, "", "x", "${{", [], [1], [{}], {}, {"x": 1}, {"value": 1}, {"nodes": 1}]


def test_any_damage_gives_faults_with_lines_or_a_workflow_that_starts(flows):
    random, refused = Random(1), 0
    for _ in range(80):
        document = yaml.load(SOUND, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)
        for _ in range(random.randint(1, 2)):
            *way, key = random.choice([*places(document)])
            reduce(getitem, way, document)[key] = json.loads(json.dumps(random.choice(ODD)))
        try:
            checked = flows.check_sync(document)
        except InvalidWorkflow as error:
            lines = json.dumps(document, indent=2).count("\n") + 1
            assert {1 <= each.line <= lines for each in error.faults} == {True}  # noqa: PT017
            refused += 1
        else:
            assert flows._order(checked, {}).graph.nodes
    assert 50 < refused < 80


def test_the_published_schema_is_current_and_accepts_the_examples():
    schema = json.loads((ROOT / "docs/workflow.schema.json").read_text())
    assert schema == Workflows.schema(), "Run: stead workflows schema > docs/workflow.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    examples = [each.read_text() for each in (ROOT / "examples/workflows").glob("*.yaml")]
    assert len(examples) == 3
    for text in (*examples, SOUND):
        validator.validate(yaml.safe_load(text))
    for node in ({"tool": "a", "wait": 1}, {"shell": "ls", "arguments": {}}, {"map": []}):
        assert not validator.is_valid({"name": "a", "nodes": {"a": node}})
