"""Starting, resuming and retrying a batch, and reading its results."""

import csv
import json

import pytest

from stead import Budget, InvalidInput
from stead.batches import Batch, write_results
from stead.models.base import ModelError
from stead.models.messages import text_of
from stead.testing import call
from support.kit import add, approve_all, mailer, raises


def asked(request):
    return text_of(request.messages[0].parts[:1])


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "rows.csv").write_text("name,price\nAnn,1\nBo,2\nCy,3\n")
    return path


def finish(runtime, batch, **terms):
    runtime.runs.resume_sync(batch.start(**terms))
    return batch.results()


def test_values_fill_the_prompt_and_are_never_templates(boot, file):
    file.write_text("Name,price\n${{ run.id }},{{price}}\n")
    runtime = boot(asked)
    batch = Batch(runtime, file, '{{ name }} pays ${{price}} as {"a": {"b": 1}} $')
    assert finish(runtime, batch)[0].output == '${{ run.id }} pays ${{price}} as {"a": {"b": 1}} $'


def test_a_row_has_its_own_prompt_or_is_attached_and_is_untrusted(boot, file):
    runtime = boot(asked)
    finish(runtime, Batch(runtime, file, "Look."), parallel=1)
    [message] = runtime.model_for().requests[1].messages
    assert '{"name": "Bo", "price": "2"}' in text_of(message.parts)
    file.write_text("Prompt\nSay {{hi}}\n")
    assert finish(runtime, Batch(runtime, file))[0].output == "Say {{hi}}"
    for request in runtime.model_for().requests:
        assert request.messages[0].parts[0].origin.untrusted


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("Hi {{nmae}}", {}, "Line 2 has no field 'nmae'.*Did you mean 'name'"),
        ("Hi {name}", {}, "would not be filled in"),
        (None, {}, "Line 2 has no field 'prompt'"),
        ("Hi", {"tools": ["ad"]}, "no tool 'ad'"),
        ("Hi", {"schema": {"type": "text"}}, "schema is not valid"),
    ],
)
def test_a_slip_is_refused_before_anything_is_stored(boot, file, prompt, options, message):
    runtime = boot(tools=[add])
    with pytest.raises(InvalidInput, match=message):
        Batch(runtime, file, prompt, **options).start()
    assert runtime.runs.list() == []


def test_a_title_above_one_column_is_named(boot, file):
    file.write_text("Report\nReview\nFine\n")
    with raises("invalid_batch", "Line 2 is the header"):
        Batch(boot(), file, "Rate {{review}}")


def test_results_outlive_the_file_and_are_their_owners(boot, file, tmp_path):
    runtime, out = boot(asked), tmp_path / "out.jsonl"
    whole = finish(runtime, batch := Batch(runtime, file, "{{name}}", owner="ann"))
    assert write_results(runtime, batch.id, out, owner="ann") == whole
    file.unlink()
    found = [(e.line, e.output, e.input) for e in write_results(runtime, batch.id, out)]
    assert found == [(2, "Ann", {}), (3, "Bo", {}), (4, "Cy", {})]
    with raises("run_not_found"):
        write_results(runtime, batch.id, out, owner="bob")


def test_rows_that_are_called_private_later_do_not_go_on_as_they_began(boot, file):
    runtime = boot(asked)
    Batch(runtime, file, "{{name}}").start()
    with raises("batch_changed", "private now"):
        Batch(runtime, file, "{{name}}").start(data_class="private")


def test_only_failed_rows_run_again_and_answers_keep_to_the_schema(boot, file):
    runtime = boot(["1", ModelError("No."), "3"], tools=[add, mailer([])])
    options = {"schema": {"type": "integer"}, "tools": ["add"]}
    first = finish(runtime, Batch(runtime, file, "{{price}}", **options), parallel=1)
    assert [(e.line, e.status, e.output) for e in first] == [
        (2, "completed", 1), (3, "failed", None), (4, "completed", 3),
    ]  # fmt: skip
    assert "send" not in {each.name for each in runtime.model_for().requests[0].tools}
    later = boot(["2"], tools=[add, mailer([])])
    batch = Batch(later, file, "{{price}}", **options)
    later.runs.retry(batch.id)
    assert [(e.output, e.error) for e in finish(later, batch)] == [(1, None), (2, None), (3, None)]
    assert len(later.model_for().requests) == 1


def test_rows_that_wait_for_a_person_hold_up_no_other(boot, file):
    def reply(request):
        sends = asked(request) != "Cy" and len(request.messages) == 1
        return call("send", to=asked(request)) if sends else "done"

    runtime = boot(reply, tools=[mailer(sent := [])])
    batch = Batch(runtime, file, "{{name}}")
    found = finish(runtime, batch, parallel=1)
    assert [each.status for each in found] == ["needs_approval", "needs_approval", "completed"]
    with raises("run_busy"):
        batch.start(again=True)
    approve_all(runtime)
    assert {each.output for each in finish(runtime, batch, parallel=1)} == {"done"}
    assert sorted(sent) == ["Ann", "Bo"]


def test_budgets_hold_for_each_row_and_for_all(boot, file):
    runtime = boot(lambda request: call("add", a=1, b=1), tools=[add])
    terms = {"row_budget": Budget(steps=2), "budget": Budget(steps=5), "parallel": 1}
    found = finish(runtime, Batch(runtime, file, "{{name}}"), **terms)
    steps = [asked(each) for each in runtime.model_for().requests]
    assert steps == ["Ann", "Ann", "Bo", "Bo", "Cy"]
    assert {each.error.code for each in found} == {"budget_exhausted"}


def test_a_changed_file_is_noticed_and_one_saved_anew_is_not(boot, file):
    runtime = boot(asked)
    finish(runtime, first := Batch(runtime, file, "{{name}}"))
    file.write_text(file.read_text().replace(",", ";"), encoding="utf-16")
    assert Batch(runtime, file, "{{name}}").start() == first.id
    file.write_text("name,price\nAnn,1\nBob,2\nCy,3\n")
    with raises("batch_changed", "first at line 3"):
        (batch := Batch(runtime, file, "{{name}}")).start()
    assert finish(runtime, batch, again=True)[1].output == "Bob"
    assert Batch(runtime, file, "{{name}}").id == batch.id != first.id


def test_a_file_that_is_labelled_private_reaches_no_hosted_model(boot, tmp_path):
    (folder := tmp_path / "work" / ".stead").mkdir(parents=True)
    (folder / "policy.toml").write_text('[labels]\nprivate = ["people.csv"]\n')
    (file := folder.parent / "people.csv").write_text("name\nAnn\n")
    runtime = boot(asked, workspace=folder.parent)
    [result] = finish(runtime, Batch(runtime, file, "{{name}}"))
    assert (result.error.code, runtime.model_for().requests) == ("model_not_cleared", [])


def test_results_are_a_line_for_each_row_and_no_cell_is_a_formula(boot, file, tmp_path):
    file.write_text('name\n=1+1\n" @SUM(A1)"\n-5\n"é\u2028\nb"\n', encoding="utf-8")
    runtime = boot(asked)
    finish(runtime, batch := Batch(runtime, file, "{{name}}"))
    batch.write(lines := tmp_path / "out.jsonl")
    found = [json.loads(each) for each in lines.read_text("utf-8").splitlines()]
    assert [each["output"] for each in found] == ["=1+1", " @SUM(A1)", "-5", "é\u2028\nb"]
    batch.write(table := tmp_path / "out.csv")
    with table.open(encoding="utf-8-sig", newline="") as text:
        cells = [(each["output"], each["input.name"]) for each in csv.DictReader(text)]
    assert cells == [(each, each) for each in ("'=1+1", "' @SUM(A1)", "-5", "é\u2028\nb")]
    (link := tmp_path / "link.csv").hardlink_to(file)
    for place in (file, link):
        with raises("invalid_path", "it is the input"):
            batch.write(place)
