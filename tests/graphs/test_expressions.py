import logging
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stead import InvalidInput
from stead.durations import parse_duration
from stead.graphs.expressions import (
    as_expression,
    evaluate,
    expressions_in,
    fill,
    quote,
    references,
)

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
SEEN = {
    "input": {"n": 3, "price": 2.5, "big": 2**70, "none": None, "name": "Ann", "xs": [1, 2, 3]},
    "run": {"started": "2027-03-28T00:30:00+00:00"},
}


def fault(work, *arguments):
    with pytest.raises(InvalidInput) as raised:
        work(*arguments)
    assert raised.value.code == "bad_expression"
    return raised.value.message


def outcome(expression, variables):
    try:
        return repr(evaluate(expression, variables))
    except InvalidInput as error:
        return error.message.partition("` ")[2].partition(", at character")[0]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("input.n * input.price", 7.5),
        ("input.n > 2.5 && input.n == 3.0 && 3.0 in input.xs", True),
        ("[7 / 2, -7 / 2, -7 % 2, 7 / 2.0]", [3, -3, -1, 3.5]),
        ("[input.big, input.big > 1]", [2**70, True]),
        ("[input.n != null, input.none == null, input.xs != null]", [True, True, True]),
        ("[1 == true, [1] == [true], '1' == 1, {'a': 1} == {'a': 1.0}]", [False] * 3 + [True]),
        ("[has(input.none), has(input.no), has(input.none.a)]", [True, False, False]),
        ("[input.no || true, input.no && false]", [True, False]),
        ("[0, 1].exists(x, 1 / x == 1)", True),
        ("input.xs.map(x, x > 1, input.xs.filter(y, y < x))", [[1], [1, 2]]),
        ("input.xs.map(input, input + 1) + [input.n]", [2, 3, 4, 3]),
        ("('a' + input.name).contains('aA')", True),
        ("'''a\nb'''", "a\nb"),
        ("[{1: 'a'}, {1: 'a'}[1.0], true in {1: 2}]", [{"1": "a"}, "a", False]),
        ("(" * 40 + "'\\X4a\\\\X4a'" + ")" * 40, "J\\X4a"),
        ("[bool('1'), bool('f')]", [True, False]),
        ("string(timestamp('2027-01-01T00:30:00+01:00'))", "2026-12-31T23:30:00Z"),
        ("string(true) + string(null) + string([1])", "truenull[1]"),
        ("timestamp(run.started) + duration('1h30m')", "2027-03-28T02:00:00Z"),
        ("(timestamp(run.started) + duration('1h')).getHours('Europe/Berlin')", 3),
        ("timestamp('2027-01-02') - timestamp('2027-01-01T00:00:00.5Z')", "86399.5s"),
        ("' A,b '.trim().lowerAscii().split(',').join('-').replace('b', 'c')", "a-c"),
        ("[''.split('\\n'), run.started.substring(0, 10)]", [[], "2027-03-28"]),
        ("fromJSON(toJSON(input)).xs[2]", 3),
        ("input.name.matches('^A.n$')", True),
    ],
)
def test_an_expression_gives_plain_json(expression, value):
    assert repr(evaluate(expression, SEEN)) == repr(value)


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("input.nme", "no key 'nme'. The keys are n, price, big, none, name, xs."),
        ("{'a': input.nme}", "no key 'nme'"),
        ("input.none.a", "no key 'a' in null"),
        ("input.xs[3]", "no item 3 in a list of 3"),
        ("input.xs[-1]", "no item -1"),
        ("'n' + input.n", "+ cannot take a text and a number. Convert with string()"),
        ("'ab' * 1000000000000", "* cannot take a text and a number"),
        ("'%s' % input.name", "% cannot take"),
        ("input.big + 1", "overflows"),
        ("-(-9223372036854775808)", "overflows"),
        ("0u - 1u", "unsigned numbers are not supported"),
        ("{1: 'a', '1': 'b'}", "the same once they are text"),
        ("{true: 1}", "A key is a text or a whole number"),
        ("{'a': 1, 'a': 2}", "one key twice"),
        ("'abc'.substring(true)", "cannot take a text and a boolean"),
        ("double('NaN') > 200", "JSON has no number nan"),
        ("fromJSON('NaN') > 200", "JSON has no number nan"),
        ("1.0 / 0.0", "divides by zero"),
        ("1e308 * 10.0", "JSON has no number inf"),
        ("input.n ? 1 : 2", "needs true or false"),
        ("input.xs.filter(x, x)", "needs true or false"),
        ("has(input.xs[1 / 0].a)", "divides by zero"),
        ("size(input.none)", "size() cannot take null"),
        ("int(input.none)", "int() cannot take null"),
        ("timestamp('now')", "timestamp() failed"),
        ("timestamp('2027-01-01T09:00')", "has no offset"),
        ("timestamp(run.started).getHours('Mars/Base')", "Mars/Base"),
        ("input.name.matches('(')", "not valid RE2"),
        ("now()", "The time is run.started"),
        ("len(input.xs)", "Did you mean size?"),
        ("input.xs.map(1, 2)", "list.map(x, "),
        ("input.n = 3", "Write ==."),
        ("true and false", "Write &&."),
        ("input.n >", "ends too early"),
        ("'\\ud800'", "escape that is not valid"),
    ],
)
def test_an_error_says_what_is_wrong(expression, said, capfd):
    assert said in fault(evaluate, expression, SEEN)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("xs.all(a, xs.all(b, xs.all(c, xs.exists(d, true)))) || true", "more than 500,000 steps"),
        ("[text.substring(0, 400)]" + ".map(x, [x, x, x])" * 25, "more than 500,000 steps"),
        ("[text]" + ".map(x, x + x)" * 25, "10,000,000 characters"),
        ("text.replace('a', text)", "10,000,000 characters"),
        ("text.split('').join(text)", "10,000,000 characters"),
        ("[" * 2000 + "1" + "]" * 2000, "nests too deeply"),
        ("fromJSON(text.replace('a', '['))", "nests too deeply"),
        ("'" + "\\\\" * 200, "not closed"),
        ("1" * 10_001, "the limit is 10,000"),
    ],
    ids=range(9),
)
def test_no_expression_works_without_end(expression, said):
    assert said in fault(evaluate, expression, {"xs": [*range(1000)], "text": "a" * 100_000})


def test_the_limit_is_for_a_whole_template():
    seen = {"text": "a" * 1_000_000}
    assert len(fill("${{ text }}" * 5, seen)) == 5_000_000
    assert "10,000,000 characters" in fault(fill, ["${{ text }}"] * 11, seen)


def test_values_are_not_logged_and_the_recursion_limit_stays(caplog):
    limit = sys.getrecursionlimit()
    with caplog.at_level(logging.DEBUG):
        assert evaluate("input.xs.map(x, size(input.name) > x ? input.name : '')[0]", SEEN) == "Ann"
    assert "Ann" not in caplog.text
    assert sys.getrecursionlimit() == limit


def test_references_come_from_the_parse_tree():
    expression = "size(nodes.a.b) + nodes['c d'].map(x, x.y + item).join('nodes.e') + status[x]"
    wanted = {("nodes", "a"), ("nodes", "c d"), ("item", None), ("status", None), ("x", None)}
    assert references(expression) == wanted
    assert references("input.xs.map(nodes, nodes.a) // errors.b") == {("input", "xs")}


def test_braces_in_a_text_or_a_map_do_not_close_an_expression():
    template = "a ${{ '}}' }} b ${{ {'k': {'j': 1}}}} c $${{ d }} ${{ 1 // it's one }}"
    assert fill(template, {}) == 'a }} b {"k": {"j": 1}} c ${{ d }} 1'
    assert evaluate(as_expression(template), {}) == fill(template, {})
    assert fill("${{ input.n }}${{ input.n }}", SEEN) == "33"
    assert "not closed by }}" in fault(expressions_in, {"a": ["Hi ${{ input.name }"]})
    assert "text in it is not closed" in fault(fill, "${{ 'a }}", {})


tricky = st.lists(st.sampled_from([*"${}'\"\\\n /a\U0001f600\u2028\0", "${{", "}}", "$${{"])).map(
    "".join
)


@quick
@given(tricky)
def test_quoting_round_trips_any_text(text):
    assert fill(quote({"a": [text]}), {}) == {"a": [text]}
    assert evaluate(as_expression(quote(text)), {}) == text
    assert fill("${{ x }}!", {"x": text}) == f"{text}!"


names = st.sampled_from(["a", "b", "r", "in", "input", "true", "nullable", "null", "size", "if"])
leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.just("a")
trees = st.recursive(leaves, lambda it: st.lists(it, max_size=2) | st.dictionaries(names, it))


@quick
@given(st.lists(names, min_size=1, max_size=3), trees, st.integers(0, 3))
def test_a_plain_path_gives_what_cel_gives(path, value, depth):
    for name in reversed(path[: depth + 1]):
        value = {name: value}
    expression = ".".join(path)
    assert outcome(expression, value) == outcome(f" {expression}", value)


def _both(inner):
    pair = st.tuples(inner, st.sampled_from("+-*/%"), inner).map(
        lambda it: "({} {} {})".format(*it)
    )
    test = st.tuples(inner, st.sampled_from(["<", "<=", "==", "!="]), inner, inner, inner)
    return pair | test.map(lambda it: "({} {} {} ? {} : {})".format(*it))


@settings(quick, max_examples=30)
@given(st.recursive(st.sampled_from(["0", "7", "-2", str(2**62)]), _both, max_leaves=6))
def test_whole_numbers_work_as_in_cel_python_itself(expression):
    from celpy.celparser import CELParser
    from celpy.evaluation import Activation, CELEvalError, Evaluator

    try:
        wanted = Evaluator(CELParser().parse(expression), Activation()).evaluate()
    except CELEvalError:
        fault(evaluate, expression, {})
    else:
        assert evaluate(expression, {}) == int(wanted)


words = [*"()[]{},:?.!-+/%<", "in", "==", "&&", "1", "2.5", "'a'", "null", "input", "xs", "x"]
words += ["map", "size", "has", "join", "duration", "timestamp", "getHours", "1u", "0x1"]


@quick
@given(st.lists(st.sampled_from(words), max_size=7).map(" ".join))
def test_any_text_gives_a_value_or_a_clear_error(expression):
    try:
        assert fill(quote(value := evaluate(expression, SEEN)), {}) == value
    except InvalidInput as error:
        assert error.code == "bad_expression"  # noqa: PT017


@pytest.mark.parametrize(
    "text",
    [5400, "5400", "90m", "1.5h", "1h30m", "1 Hour, 30 mins", "1 hr and 30\xa0min", "PT1H30M"],
)
def test_a_length_of_time_is_read_as_people_write_it(text):
    assert parse_duration(text) == 5400


@pytest.mark.parametrize(
    "text", ["01:30", "1M", "P1M", "2 months", "1,5h", "-1s", "11y", "4000d", "", "P", True, "1h30"]
)
def test_an_ambiguous_length_of_time_is_refused(text):
    with pytest.raises(InvalidInput, match="is not a length of time"):
        parse_duration(text)
