"""The example plugins."""

import subprocess
import sys
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from stead_sdk.testing import Harness

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"


def test_the_examples_pass_their_own_tests(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    # With an example's own file as the configuration, none of this project's applies.
    own = ["-c", EXAMPLES / "weather" / "pyproject.toml", "-p", "no:cacheprovider"]
    command = [sys.executable, "-m", "pytest", "-v", *own, EXAMPLES]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    for folder in EXAMPLES.glob("*/pyproject.toml"):
        assert f"test_{folder.parent.name}_plugin.py::" in done.stdout


def test_undoing_changes_to_any_todo_file_restores_its_bytes(tmp_path):
    pieces = ["\n", "\r\n", "\r", " ", "x ", "(A) ", "due:2020-01-02", "é", "\u2028", "task"]
    todo = tmp_path / "todo.txt"

    @settings(max_examples=60)
    @given(st.lists(st.sampled_from(pieces)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    def check(parts, encoding):
        todo.write_bytes(content := "".join(parts).encode(encoding))
        before = plugin.call_sync("list_tasks")["total"]
        plugin.call_sync("add_task", {"text": "New"})
        assert plugin.call_sync("list_tasks")["total"] == before + 1
        plugin.call_sync("finish_task", {"words": "new"})
        plugin.undo()
        plugin.undo()
        assert todo.read_bytes() == content

    with Harness.load(EXAMPLES / "todotxt", settings={"folder": tmp_path}) as plugin:
        check()
