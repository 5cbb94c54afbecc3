"""The example plugins."""

import subprocess
import sys
from pathlib import Path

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
