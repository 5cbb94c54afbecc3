import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import forks
from support.kit import approve_all, mailer


@pytest.fixture
def stead(home, tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "stead_frontends", "--home", home, *words]
        options = {"cwd": tmp_path, "stdin": subprocess.DEVNULL, "capture_output": True}
        ended = forks.run(command, text=True, **options)
        assert "Traceback" not in ended.stderr, ended.stderr
        return ended.returncode, json.loads(ended.stdout) if "--json" in words else ended.stdout

    return run


def test_a_profile_is_backed_up_restored_and_exported(stead, boot, tmp_path):
    with boot(tools=[mailer([])]) as runtime:
        runtime.session("mail\u202e").call_sync("send", {"to": "ana"})
        approve_all(runtime)
    code, made = stead("backup", "--json")
    assert (code, Path(made["path"]).parent) == (0, tmp_path.resolve())
    code, refused = stead("restore", made["path"], "--json")
    assert (code, refused["error"]["code"]) == (1, "profile_exists")
    code, shown = stead("restore", made["path"], "--replace")
    assert (code, ".replaced" in shown, "in: mail\\u202e." in shown) == (0, True, True)
    code, shown = stead("export", "out")
    assert (code, "1 session," in shown, (tmp_path / "out/README.md").exists()) == (0, True, True)


def test_a_mistyped_profile_is_not_backed_up_as_an_empty_one(stead, tmp_path):
    code, refused = stead("backup", "--profile", "wrok", "--json")
    assert (code, refused["error"]["code"], list(tmp_path.iterdir())) == (1, "home_not_found", [])
