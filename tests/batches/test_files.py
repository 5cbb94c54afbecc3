"""Files as people save them, and the file that they get back."""

import csv
import io
import json
import random

import pytest

from stead.batches import Batch
from stead.batches.reading import MAX_FILE
from stead.testing import ScriptedModel
from support.kit import raises

ROWS = [{"name": "Zoë Müller", "note": 'Late, "again";\nsorry'}, {"name": "José", "note": "007"}]
TABLE = 'name,note\nZoë Müller,"Late, ""again"";\nsorry"\nJosé,007\n'
SEMICOLONS = 'name;note\nZoë Müller;"Late, ""again"";\nsorry"\nJosé;007\n'
TABS = 'name\tnote\nZoë Müller\t"Late, ""again"";\nsorry"\nJosé\t007\n'
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    from stead import Runtime

    folder = tmp_path_factory.mktemp("rows")
    with Runtime(ScriptedModel(), home=folder / "home") as runtime:

        def results(name, content, **options):
            (file := folder / name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
            batch = Batch(runtime, file, f"Read it. {random.random()}", **options)
            batch.start()
            return batch.results()

        yield results


SAME = {
    "mark": ("a.csv", TABLE.encode("utf-8-sig")),
    "utf-16": ("a.txt", TABS.encode("utf-16")),
    "cp1252": ("a.csv", TABLE.encode("cp1252")),
    "crlf": ("a.csv", TABLE.replace("\n", "\r\n")),
    "cr": ("a.csv", TABLE.replace("\n", "\r")),
    "semicolons": ("a.csv", SEMICOLONS),
    "sep": ("a.csv", "sep=;\n" + SEMICOLONS),
    "blank lines": ("a.csv", f"\n{TABLE},\n \n"),
    "spare column": ("a.csv", TABLE.replace("note", "note,").replace("007", "007,")),
    "spaces": ("a.csv", TABLE.replace("e,n", "e, n").replace("r,", "r, ").replace("é,", "é, ")),
    "lines": ("a.jsonl", LINES),
    "lines on windows": ("a.jsonl", f"{LINES}\n".replace("\n", "\r\n").encode("utf-16")),
    "array": ("a.json", json.dumps(ROWS, indent=2)),
    "misnamed": ("a.txt", LINES),
}  # fmt: skip


@pytest.mark.parametrize("form", SAME)
def test_every_usual_form_gives_the_same_rows(read, form):
    assert [each.input for each in read(*SAME[form])] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a,a\n1,2\n", "Line 1 names two columns 'a'"),
        ("a.csv", "a,,c\n1,2,3\n", "Line 1 has no name for column 2, .* line 2"),
        ("a.csv", 'a,b\n"1\n1",2\n3\n', "Line 4 has 1 cell, and the header on line 1 has 2"),
        ("a.csv", "sep=,\na,b\n1,2,3\n", "Line 3 has 3 cells"),
        ("a.csv", 'a,b\n1,2\n3,"4\n5,6\n', "Line 3 starts a row with a misplaced"),
        ("a.csv", "Report\na,b\n1,2\n", "Line 1 names one column"),
        ("a.csv", "a,b\n1,2\na,b\n", "Line 3 repeats the header"),
        ("a.csv", "a,b;c\n1,2;3\n", "could be split at ',' or ';'"),
        ("a.csv", "Report\n\nreview\nFine\n", "Line 1 stands apart"),
        ("a.csv", "# Exported today\nreview\nFine\n", "Line 1 should be the header"),
        ("a.csv", "al@a.example\nbo@b.example\ncy@c.example\n", "Line 1 should be the header"),
        ("a.csv", "a,b\n,$\nx,2\n", "Line 2 holds units"),
        ("a.csv", "a;b\nx;1\ny;2\nTOTAL:;3 EUR\n", "Line 4 holds totals"),
        ("a.csv", "a,b\n", "has no rows"),
        ("a.csv", "a,b\néé,éé\n".encode() + b"\xff,1\n", "Line 3 has bytes"),
        ("a.xlsx", b"PK\3\4\0\0\1\2" * 9, "is not text"),
        ("a.jsonl", '{"a": 1}\n\n{"a": }\n', "Line 3 starts a row that is not valid JSON"),
        ("a.jsonl", '{"a": 1}\n7\n', "Line 2 is not a JSON object"),
        ("a.jsonl", '{"a": 1, "a": 2}', "Line 1 .* 'a' twice"),
        ("a.jsonl", '{"a": NaN}', "Line 1 .* not a finite number"),
        ("a.jsonl", '{"a": "\\ud800"}', "Line 1 .* surrogate"),
        ("a.json", '[{"a": 1},\n{"a": 2},', "Line 2 .* has no end"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_line(read, name, content, message):
    with raises("invalid_batch", message):
        read(name, content)


def test_a_delimiter_settles_the_doubt_and_one_column_needs_none(read):
    assert read("a.csv", "a,b;c\n1,2;3\n", delimiter=";")[0].input == {"a,b": "1,2", "c": "3"}
    found = read("a.csv", 'a\nOne, two\n"Three, ""3"""\nFour\n')
    assert [each.input["a"] for each in found] == ["One, two", 'Three, "3"', "Four"]


def test_rows_that_only_resemble_strays_are_kept(read):
    assert len(read("a.csv", "# of cars,firm\n1,Shell\n2,Total\n")) == 2
    assert len(read("a.csv", "firm,city\nShell,London\nTotal,Paris\n")) == 2
    assert len(read("a.csv", "word\n\nSum\n\nTotal\n")) == 2


def test_the_limits_are_refused(read):
    with raises("too_large", "10,000 rows"):
        read("a.csv", "a\n" + "1\n" * 10_001)
    with raises("too_large", "20 MiB"):
        read("a.csv", b"1" * (MAX_FILE + 1))


def test_what_a_csv_writer_wrote_is_read_back_with_its_lines(read):
    chance = random.Random(6)
    for _ in range(15):
        cells = ["x" + "".join(chance.choices('a é,;\t"\n|\u2028', k=6)) for _ in range(12)]
        rows = [cells[at : at + 3] for at in range(0, 12, 3)]
        writer = csv.writer(text := io.StringIO(), delimiter=chance.choice(",;\t|"))
        writer.writerows([["a", "b", "c"], *rows])
        found = read("a.csv", text.getvalue())
        assert [[*each.input.values()] for each in found] == rows
        assert found[-1].line == 5 + "".join(cells[:9]).count("\n")
