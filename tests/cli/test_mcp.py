"""`stead mcp`."""

import json
import sys

import pytest

from mcp_client.kit import Puppet, declared
from stead import Config
from support.fake_providers import Say
from support.kit import free_port

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The puppet needs signals.")


@pytest.fixture
def puppet(work, home, tmp_path):
    Config(home).set("osv_url", f"http://127.0.0.1:{free_port()}")
    tools = declared("look", "Look \x1b[2Jaround."), declared("drop", destructiveHint=True)
    return Puppet(tmp_path / "puppet").offer(*tools)


def write(work, **servers):
    (work / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


def test_servers_are_imported_tested_rated_and_removed(inline, work, puppet):
    assert inline("mcp", "--json").json == []
    secret = {"command": "npx", "args": ["-y", "some-server"], "env": {"TOKEN": "hunter2-hunter2"}}
    write(work, p=puppet.entry, node=secret)
    imported = inline("mcp", "import", "mcp.json")
    assert (imported.code, "not checked" in imported.out, puppet.seen("start")) == (0, True, [])
    listed = inline("mcp", "list", "--json")
    assert [each["name"] for each in listed.json] == ["node", "p"]
    assert "hunter2" not in imported.out + imported.err + listed.out
    assert "look  unrated  Look \\x1b[2Jaround." in inline("mcp", "test", "p").out
    assert "drop counts as irreversible" in inline("mcp", "accept", "p", "--effect", "read").out
    tools = inline("mcp", "test", "p", "--json").json["tools"]
    assert [(t["name"], t["effect"]) for t in tools] == [("look", "read"), ("drop", "irreversible")]
    assert "2 tools, 2 rated" in inline("mcp").out
    assert inline("mcp", "remove", "p", "--json").json["name"] == "p"
    gone = inline("mcp", "test", "p")
    assert (gone.code, "The servers are: node" in gone.err) == (1, True)


def test_an_import_fails_for_a_taken_name_until_it_is_confirmed(inline, work, puppet):
    write(work, p=puppet.entry)
    inline("mcp", "import", "mcp.json")
    write(work, p={"command": "no-such-program"}, q=puppet.entry)
    kept = inline("mcp", "import", "mcp.json", "--json")
    assert (kept.code, [each["status"] for each in kept.json]) == (1, ["kept", "added"])
    assert inline("mcp", "import", "mcp.json", "--yes").code == 0
    broken = inline("mcp", "test", "p")
    assert (broken.code, "no program no-such-program" in broken.err) == (1, True)


def test_the_assistant_asks_before_an_unrated_tool_and_then_calls_it(inline, work, puppet, fake):
    write(work, p=puppet.entry, down={"command": "no-such-program"})
    inline("mcp", "import", "mcp.json")
    search = Say(calls=[("c1", "search_tools", {"query": "look around"})])
    fake.will(search, Say(calls=[("c2", "call_tool", {"name": "p.look", "arguments": {}})]))
    assert (inline("run", "Look").code, puppet.seen("call")) == (3, [])
    found = fake.last["messages"][-1]["content"]
    assert ("p.look()" in found, "no program no-such-program" in found) == (True, True)
    (item,) = inline("inbox", "--json").json
    inline("inbox", "approve", item["id"], "--revision", item["revision"])
    assert (inline("resume").code, puppet.seen("call")) == (0, ["look"])
