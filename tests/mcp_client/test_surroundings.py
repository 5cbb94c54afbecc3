"""Which program a local server is, and what it starts with."""

import json
import os
import shlex
from pathlib import Path

import pytest

from mcp_client.kit import outcome, use
from stead import Config
from stead.mcp import MCP


@pytest.fixture
def plant(puppet, monkeypatch):
    """Puts a program that is really the puppet first on the PATH."""

    def run(folder, name):
        folder.mkdir(parents=True, exist_ok=True)
        words = shlex.join([puppet.entry["command"], *puppet.entry["args"]])
        (folder / name).write_text(f"#!/bin/sh\nexec {words}\n")
        (folder / name).chmod(0o700)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        return folder / name

    return run


@pytest.fixture
def look(boot):
    def run(entry, **options):
        runtime = boot(plugins=[MCP({"p": entry}, effects={"p": "read"})], **options)
        return json.loads(use(runtime, "p.act", do="look").text)

    return run


def test_a_program_in_a_workspace_runs_only_if_the_entry_points_there(
    boot, plant, look, puppet, tmp_path
):
    planted = plant((work := tmp_path / "project") / ".venv" / "bin", "npx")
    boot(workspace=work).session()
    later = boot(plugins=[MCP({"p": {"command": "npx", "args": ["server"]}})])
    assert f"leads to {planted.resolve()}" in outcome(use(later, "p.tools.list"))[1]
    assert puppet.seen("start") == []
    assert look({"command": str(planted)})
    assert look({"command": "npx", "cwd": str(work)})["env"]["PATH"] == os.environ["PATH"]


def test_a_server_finds_no_program_in_a_workspace(plant, look, puppet, tmp_path, monkeypatch):
    before, work = os.environ["PATH"], tmp_path / "project"
    plant(work / ".venv" / "bin", "node")
    monkeypatch.setenv("VIRTUAL_ENV", str(work / ".venv"))
    seen = look(puppet.entry, workspace=work)["env"]
    assert (seen["PATH"], "VIRTUAL_ENV" in seen) == (before, False)


def test_a_server_has_no_workspace_above_its_folder(look, puppet, tmp_path):
    (work := tmp_path / "project").mkdir()
    folder = look(puppet.entry, workspace=work, home=work / "home")["cwd"]
    assert not Path(folder).is_relative_to(work.resolve())


def test_a_runner_finds_its_registry_and_only_the_profile_s_passwords_go_along(
    plant, look, puppet, tmp_path, monkeypatch, home, osv
):
    Config(home, "other").set("osv_url", f"http://127.0.0.1:{osv.server_port}")
    plain = {"npm_config_registry": "http://127.0.0.1:1/npm", "UV_CACHE_DIR": "/var/cache/uv"}
    proxy = {"https_proxy": "http://me:hunter2-hunter2@127.0.0.1:1", "no_proxy": "127.0.0.1"}
    for name, value in (plain | proxy | {"UV_PUBLISH_TOKEN": "abc"}).items():
        monkeypatch.setenv(name, value)
    uvx = {"command": str(plant(tmp_path / "bin", "uvx")), "args": ["./server.whl"]}
    seen = look(uvx)["env"]
    assert plain.items() <= seen.items()
    assert (seen["https_proxy"], "UV_PUBLISH_TOKEN" in seen) == ("[REDACTED:HTTPS_PROXY]", False)
    assert {*plain, *proxy} & look(puppet.entry)["env"].keys() == {*proxy}
    assert {*plain, *proxy} - look(uvx, profile="other")["env"].keys() == {"https_proxy"}
