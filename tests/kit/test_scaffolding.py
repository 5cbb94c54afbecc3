"""The template of a new plugin."""

import subprocess
import sys

import pytest

from stead.scaffolding import new_plugin
from stead_sdk.testing import Harness
from support.kit import raises


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_new_plugin_passes_its_own_tests_without_the_runtime(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = new_plugin("my-notes")
    assert folder == tmp_path.resolve() / "my-notes"
    program = (
        "import sys, pytest; code = pytest.main(['-q']);"
        "print(sorted({m.split('.')[0] for m in sys.modules if m.startswith('stead')}));"
        "sys.exit(code)"
    )
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)
    assert "2 passed" in printed
    assert printed.endswith("['stead_sdk']\n")


@pytest.mark.parametrize("name", ["json", "class", "host", "a_b-3"])
def test_a_name_that_python_uses_makes_a_working_plugin(tmp_path, name):
    with Harness.load(new_plugin(name, tmp_path / "deep" / "er")) as plugin:
        assert plugin.call_sync("greet", {"who": "Ada"}) == "Hello, Ada!"


@pytest.mark.parametrize("name", ["", "3d", "My Notes", "a--b", "../up", "a\n", "x" * 41, "café"])
def test_a_bad_name_is_refused(tmp_path, name):
    with raises("invalid_plugin", "lower-case letters"):
        new_plugin(name, tmp_path / "new")
    assert files_in(tmp_path) == {}


@pytest.mark.parametrize("existing", ["pyproject.toml", "README.md", ".gitignore", "tests"])
def test_nothing_is_written_if_one_file_exists(tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    before = files_in(tmp_path)
    with raises("already_exists", existing):
        new_plugin("notes", tmp_path)
    assert files_in(tmp_path) == before
