"""An author's usual slips are named at once, and what they are handed reads as it should."""

import pytest
from pydantic import ValidationError

from stead_sdk import Footprint, ModelCall, ModelReply, Plugin, Polled, Response, SearchHit, Skill
from support.kit import raises


@pytest.mark.parametrize("method", ["setup", "close"])
def test_an_async_setup_or_close_is_refused_since_it_would_never_run(method):
    async def work(self, host=None):
        pass

    with raises("invalid_plugin", f"Late.{method} is async"):
        type("Late", (Plugin,), {method: work})


@pytest.mark.parametrize(
    ("kind", "fields", "slip"),
    [
        (Footprint, {}, "write"),
        (ModelReply, {}, "tool_calls"),
        (ModelCall, {"name": "add"}, "args"),
        (Polled, {"cursor": "7"}, "events"),
        (SearchHit, {"title": "Tea", "url": "https://example.com"}, "description"),
    ],
)
def test_a_misspelt_field_is_refused_and_not_lost(kind, fields, slip):
    kind(**fields)
    with pytest.raises(ValidationError, match=slip):
        kind(**fields, **{slip: "lost"})


def response(content, charset):
    headers = {"content-type": f"application/json; charset={charset}"}
    return Response(url="https://example.com", status=200, headers=headers, content=content)


@pytest.mark.parametrize(
    ("codec", "charset"),
    [
        ("utf-8-sig", "utf-8"),
        ("latin-1", "ISO-8859-1"),
        ("utf-16", "utf-16"),
        ("utf-8", "nonsense"),
        ("utf-8", "idna"),
    ],
)
def test_a_response_reads_the_same_in_any_charset(codec, charset):
    given = response('["café"]'.encode(codec), charset)
    assert (given.text, given.parse_json()) == ('["café"]', ["café"])


@pytest.mark.parametrize("content", [b"<html>", b"\xff", b"[" * 200_000], ids=len)
def test_what_is_not_json_raises_value_error(content):
    with pytest.raises(ValueError, match=r"Expecting|too deeply"):
        response(content, "utf-8").parse_json()


def test_a_skill_is_not_read_without_its_instructions(tmp_path):
    (tmp_path / "README.md").write_text("How.")
    (tmp_path / "SKILL.md").symlink_to("README.md")
    with raises("invalid_skill", "is a link"):
        Skill.read(tmp_path)
