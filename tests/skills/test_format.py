from pathlib import Path

import pytest
import skills_ref
from hypothesis import given
from hypothesis import strategies as st

from skills.samples import write_skill, yes
from stead import InvalidInput
from stead.skills import SkillLibrary
from stead.skills.document import read_document
from stead.vetting.contents import is_safe
from support.kit import raises

CLEAN = "---\nname: trip\ndescription: Café tips\n---\n# Trip\n\nPack light.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "  \n"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(encoding, end):
    read = read_document(("\n" + CLEAN).replace("\n", end).encode(encoding), "trip")
    assert (read.name, read.description, read.warnings) == ("trip", "Café tips", ())
    assert read.body.split() == ["#", "Trip", "Pack", "light."]


@pytest.mark.parametrize(
    ("header", "name", "description", "warning"),
    [
        ("name: trip\ndescription: Use when: travelling", "trip", "Use when: travelling", "YAML"),
        ("name: 'trip'\ndescription: a: b\n  and c\nx: y", "trip", "a: b and c", "YAML"),
        ("name: trip\ndescription: >-\n  a\n  b\nhint: [a] [b]", "trip", "a b", "YAML"),
        ("name: trip\ndescription: [WIP]", "trip", "[WIP]", "YAML"),
        ("name: trip\ndescription:\n  Use when: away", "trip", "Use when: away", "YAML"),
        ("name: trip\ndescription: |\n\tTabbed", "trip", "Tabbed", "YAML"),
        ("name: 007\ndescription: no", "007", "no", "differs"),
        ("name: My Trip\ndescription: d", "my-trip", "d", "read as my-trip"),
        ("name: ../../up\ndescription: d", "up", "d", "read as up"),
        ("name: 旅行\ndescription: d", "旅行", "d", "differs"),
        ("name:\xa0fa\ndescription: می\u200cروم", "fa", "می\u200cروم", "differs"),
        ("Description: d", "trip", "d", "no name"),
        ("name: trip", "trip", "Pack light.", "no description"),
        (f"name: trip\ndescription: {'d' * 2000}", "trip", "d" * 1024, "cut"),
    ],
)
def test_what_loads_elsewhere_loads_with_a_warning(header, name, description, warning):
    read = read_document(f"---\n{header}\n---\n# Trip\n\nPack light.".encode(), "trip")
    assert (read.name, read.description) == (name, description)
    assert [each for each in read.warnings if warning in each]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "neither"),
        (b"---\nname: a\n", "end its header"),
        (b"\0\1\2" * 9, "not text"),
        (b"a" * 300_000, "KiB"),
    ],
    ids=["empty", "open", "binary", "huge"],
)
def test_what_cannot_be_a_skill_is_refused_with_the_cause(data, cause):
    with raises("invalid_skill", cause):
        read_document(data, "trip")


PIECES = st.sampled_from([*"\n\n :'\"[{&*!|>#\\./", "name: ", "description: ", "---", '"\\ud800"'])


@given(st.lists(PIECES | st.text(max_size=4), max_size=20))
def test_any_header_gives_a_safe_name_and_one_line_or_a_clear_error(pieces):
    try:
        read = read_document(f"---\n{''.join(pieces)}\n---\nText".encode(), "trip")
    except InvalidInput:
        return
    assert is_safe(read.name)
    assert "/" not in read.name
    assert read.description.replace("\u200c", "").replace("\u200d", "").isprintable()


def test_the_skills_that_we_ship_are_valid_to_the_reference_validator():
    shipped = list((Path(__file__).parents[2] / "examples").rglob("SKILL.md"))
    assert shipped
    assert [skills_ref.validate(each.parent) for each in shipped] == [[]] * len(shipped)


def test_an_installed_skill_is_valid_to_the_reference_validator(boot, tmp_path):
    source = write_skill(tmp_path, "trip").rename(tmp_path / "trip-main")
    assert skills_ref.validate(source)
    [skill] = SkillLibrary(boot()).install(source, approve=yes)
    assert skills_ref.validate(skill.folder) == []
    assert skills_ref.read_properties(skill.folder).description == skill.description
