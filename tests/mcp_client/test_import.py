"""Other clients' files, as people keep them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_client.kit import everything_under, use
from stead.ledger.redaction import Redactor
from stead.mcp import MCP
from stead.mcp.concealing import Concealer
from stead.mcp.documents import parse
from stead.mcp.servers import Server
from stead.mcp.variables import filled
from stead.profiles import Secrets
from support.kit import raises

ENTRY = '"a": {"command": "café", "args": ["http://x//y", "/* , ]"]}'
CLEAN = f'{{"mcpServers": {{{ENTRY}}}}}'
URL = "http://127.0.0.1:9"
TOKEN = "9fKq27LmZx04TbWe81RuYc"


def test_every_spelling_of_a_file_gives_the_same_server(saved, tmp_path):
    commented = f'// Mine\r\n{{ /* "x": */ "servers": {{\r\n{ENTRY}, // last\r\n}}, "inputs": [],}}'
    spellings = [
        *(
            CLEAN.encode(each)
            for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
        ),
        commented.encode(),
        f'{{"editor.fontSize": 12, "mcp": {{"servers": {{{ENTRY}}}}}}}'.encode(),
        f"```json\n{{{ENTRY}}}\n```\n".encode(),
        f'"mcpServers": {{{ENTRY}}},'.encode(),
    ]
    statuses = []
    for each in spellings:
        (file := tmp_path / "mcp.json").write_bytes(each)
        statuses += [result.status for result in saved.import_file_sync(file)]
    assert statuses == ["added"] + ["unchanged"] * 8
    assert [(s.command, s.args) for s in saved.list()] == [("café", ("http://x//y", "/* , ]"))]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{\n/* a\nb */ "mcpServers": {"a": {"command": "C:\\Users"}}}', r"line 3.*each \\"),
        ("{“mcpServers”: {}}".encode(), "straight double quotes"),
        (b'{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}', "'a' twice"),
        (b'{"mcpServers": {}}', "no servers"),
        (b"[" * 10_000, "nests too deeply"),
        (bytes(range(256)), "not a text file"),
        (None, "cannot be read"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_used_says_why(saved, tmp_path, content, words):
    if content is not None:
        (tmp_path / "mcp.json").write_bytes(content)
    with raises("invalid_config", words):
        saved.import_file_sync(tmp_path / "mcp.json")


def test_each_dialect_is_read_and_a_bad_entry_is_refused_alone(bring, saved):
    good = {
        "claude": {"type": "http", "url": URL},
        "cline": {"transportType": "streamableHttp", "url": f"{URL}/sse", "autoApprove": ["x"]},
        "windsurf": {"serverUrl": f"{URL}/sse"},
        "gemini": {"httpUrl": URL, "timeout": 30_000},
        "My Server (old)": {"transport": "stdio", "command": ["x", 8080], "disabled": True},
        "vscode": {"command": "x", "env": {"KEY": "${input:api-key}"}, "args": None},
    }
    bad = {
        "both": {"command": "x", "url": URL},
        "socket": {"type": "websocket", "url": URL},
        "ftp": {"url": "ftp://127.0.0.1"},
        "joined": {"command": "x", "args": "-y package"},
        "nested": {"command": "x", "env": {"A": {"b": TOKEN}}},
        "text": "x",
        "CLAUDE": {"command": "x"},
    }
    results = {each.name: each for each in bring(good | bad)}
    assert [name for name, each in results.items() if each.status == "refused"] == [*bad]
    assert "autoApprove" in results["cline"].notes[0]
    assert results["vscode"].unset == ("API_KEY",)
    assert TOKEN not in repr(results)
    assert {s.name: (s.transport, s.disabled, s.args) for s in saved.list()} == {
        "claude": ("http", False, ()),
        "cline": ("http", False, ()),
        "windsurf": ("sse", False, ()),
        "gemini": ("http", False, ()),
        "My-Server-old": ("stdio", True, ("8080",)),
        "vscode": ("stdio", False, ()),
    }


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run -y 'a b' #1 --key abcd1234abcd", ["run", "-y", "a b", "#1", "--key", "${MCP_P_KEY}"]),
        ("/usr/bin/run -y", ["/usr/bin/run", "-y"]),
        (r'"C:\Program Files\run" C:\data', [r"C:\Program Files\run", r"C:\data"]),
        (r"C:\Program Files\run", [r"C:\Program Files\run"]),
        ("/opt/Tool - 2/run", ["/opt/Tool - 2/run"]),
    ],
)
def test_a_whole_command_line_is_split_and_a_path_is_not(bring, saved, command, words):
    bring({"p": {"command": command, "args": ["last"]}})
    assert [[each.command, *each.args] for each in saved.list()] == [[*words, "last"]]


def test_a_setting_that_is_only_named_like_a_secret_is_not_redacted_ever_after(bring):
    env = {
        "ENABLE_AUTH": "disabled",
        "KEYCLOAK_REALM": "production",
        "CASSANDRA_KEYSPACE": "analytics",
        "JIRA_PROJECT_KEY": "PLATFORM",
        "OAUTH_SCOPES": "calendar",
        "MAX_TOKENS": "10000000",
        "KEYCLOAK_PASSWORD": "swordfish",
        "AUTH_USER": "a1b2c3d4e5f6g7h8i9j0k1",
    }
    (found,) = bring({"p": {"command": "run", "env": env}})
    assert found.secrets == ("MCP_P_KEYCLOAK_PASSWORD", "MCP_P_AUTH_USER")


def test_relative_paths_start_at_the_project_of_the_file(saved, tmp_path):
    (project := tmp_path.resolve() / "project" / ".vscode").mkdir(parents=True)
    (project.parent / "server.py").touch()
    servers = {
        "a": {"command": "python", "args": ["server.py"]},
        "b": {"command": "x", "cwd": "tools"},
        "c": {"command": "x", "cwd": "${workspaceFolder}"},
        "d": {"command": "x", "args": ["other.py"]},
    }
    (project / "mcp.json").write_text(json.dumps({"servers": servers}))
    saved.import_file_sync(project / "mcp.json")
    root = project.parent
    assert [s.cwd for s in saved.list()] == [str(root), str(root / "tools"), str(root), None]


def test_a_file_for_all_projects_gives_the_servers_of_this_one(saved, tmp_path, monkeypatch):
    (project := tmp_path.resolve() / "project").mkdir()
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    own = {"mcpServers": {"a": {"command": "x", "args": ["${workspaceFolder}"]}}}
    (file := tmp_path / ".claude.json").write_text(
        json.dumps({"projects": {project.as_posix(): own}})
    )
    with raises("invalid_config", "folder of a project that has some"):
        saved.import_file_sync(file)
    monkeypatch.chdir(project)
    saved.import_file_sync(file)
    assert [(s.name, s.args) for s in saved.list()] == [("a", (str(project),))]


def test_literal_secrets_move_to_the_profile_and_plain_settings_stay(bring, saved, home):
    values = [f"{word}-secret-value" for word in "abcdefgh"]
    a, b, c, d, e, f, g, h = values
    env = {
        "API_KEY": a,
        "DB": f"postgres://u:{b}@db/x",
        "PAT": f"${{PAT:-{c}}}",
        "ODD": "no.7-is-a-secret",
    }
    plain = {"LEVEL": "production", "KEY_FILE": "/home/me/key.pem", "GIT_AUTHOR_NAME": "Ada King"}
    args = ["--token", d, f"--api-key={e}", "--header", f"X-Id: {f}", "--port", "80", "/srv/data"]
    servers = {
        "local": {"command": "x", "args": args, "env": env | plain},
        "remote": {"url": f"{URL}/mcp?token={g}", "headers": {"X-Team": h, "Accept": "*/*"}},
        "uuid": {"url": f"{URL}/123e4567-e89b-12d3-a456-426614174000/mcp"},
        "path": {"url": f"{URL}/s/{TOKEN}/mcp"},
    }
    results = bring(servers)
    assert [len(each.secrets) for each in results] == [7, 2, 1, 1]
    assert saved.list()[0].args[-3:] == ("--port", "80", "/srv/data")
    for secret in (*values, env["ODD"], TOKEN):
        holders = [name for name, data in everything_under(home).items() if secret.encode() in data]
        assert holders == ["default/.env"]
        assert secret not in repr([*results, *saved.list()])
    assert {each.status for each in bring(servers)} == {"unchanged"}
    Secrets(home).set("MINE", "my-own-secret", source="file")
    for name in servers:
        saved.remove(name)
    assert [each.name for each in Secrets(home).list()] == ["MINE"]


def test_a_name_is_taken_over_only_on_request_and_nothing_starts(boot, bring, saved, puppet, home):
    def entry(token):
        return {"p": puppet.entry | {"env": {"TOKEN": token}}}

    Secrets(home).set("MCP_P_TOKEN", "not-from-an-import", source="file")
    results = [*bring(entry("one")), *bring(entry("two")), *bring(entry("six"), replace=True)]
    assert [each.status for each in results] == ["added", "kept", "replaced"]
    assert (puppet.seen("start"), Secrets(home).get("MCP_P_TOKEN")) == ([], "not-from-an-import")
    saved.accept_sync("p", effect="read")
    seen = use(boot(plugins=[MCP.saved()]), "p.act", do="look").text
    assert json.loads(seen)["env"]["TOKEN"] == "six"
    saved.remove("p")
    assert [each.status for each in bring(entry("ten"))] == ["added"]
    assert not saved.test_sync("p").tools[0].rated


TRICKY = st.text('/*",]}\\\n a', max_size=8)


@settings(max_examples=60)
@given(st.dictionaries(TRICKY, st.lists(TRICKY, min_size=1, max_size=3), min_size=1, max_size=3))
def test_comments_and_last_commas_never_change_a_value(value):
    lines = json.dumps(value, indent=0).replace("\n]", ",\n]").replace("\n}", ",\n}").split("\n")
    assert parse(' /* " */ // ",]\n'.join(lines), Path()) == value


PIECES = ["--token", "--header", "=", ": ", "Bearer ", TOKEN, "${A}", "${B:-x}", "/a", "k", "?key="]
WORDS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@settings(max_examples=150)
@given(st.lists(WORDS, max_size=3), WORDS)
def test_a_server_gets_back_exactly_what_its_import_took_out(args, word):
    texts = {"env": {"KEY": word, "OTHER": word}, "headers": {"X": word}, "url": f"{URL}/{word}"}
    server, outer = Server(transport="stdio", args=args, **texts), {"A": "a"}
    stored = (concealer := Concealer("s", (), Redactor())).conceal(server)
    assert filled("s", stored, (outer | concealer.secrets).get) == filled("s", server, outer.get)
    assert TOKEN not in stored.model_dump_json()
