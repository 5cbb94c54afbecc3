"""The files of a new plugin. `$name`, `$module`, `$project` and `$kind` are filled in."""

_PYPROJECT = """\
[project]
name = "$project"
version = "0.1.0"
description = "Greets people."
requires-python = ">=3.11"
# Stead provides stead_sdk. List here whatever else the plugin imports.
dependencies = []

[project.entry-points."stead.plugins"]
$name = "$module:$kind"

# All that the plugin adds, and each tool's effect: read, write, irreversible or payment.
[tool.stead.adds]
tools = { greet = "read" }

# All that it may reach once installed. A host or a path may be "{a_setting}".
[tool.stead.permissions]
hosts = []
secrets = []
read = []
write = []

[tool.stead.settings]
greeting = { type = "string", default = "Hello", description = "The first word." }

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""

_MODULE = '''\
"""Greets people."""

from stead_sdk import Host, Plugin, ToolError, tool


class $kind(Plugin):
    name = "$name"

    def setup(self, host: Host) -> None:
        @tool(effect="read")
        def greet(who: str) -> str:
            """Greet someone.

            Args:
                who: Their name.
            """
            if not who.strip():
                raise ToolError("The name is empty.")
            return f"{host.settings['greeting']}, {who}!"

        host.add_tool(greet)
'''

_TEST = """\
from pathlib import Path

import pytest

from stead_sdk import CallFailed
from stead_sdk.testing import Harness

FOLDER = Path(__file__).parents[1]


def test_it_greets_with_the_chosen_word():
    with Harness.load(FOLDER, settings={"greeting": "Ahoy"}) as plugin:
        assert plugin.call_sync("greet", {"who": "Ada"}) == "Ahoy, Ada!"


def test_it_refuses_an_empty_name():
    with Harness.load(FOLDER) as plugin, pytest.raises(CallFailed, match="empty"):
        plugin.call_sync("greet", {"who": " "})
"""

_README = """\
# $name

A plugin for Stead that greets people.

```sh
stead plugins test .
stead plugins check .
stead plugins install --editable .
stead run "Greet Ada"
```

| File | Holds |
|---|---|
| `$module.py` | The plugin |
| `pyproject.toml` | What it adds, its settings, its permissions and its dependencies |
| `tests/` | Its tests, which need no model and no network |

To publish it, push this folder to a git repository. Others then run `stead plugins install URL`.
"""

FILES = {
    "pyproject.toml": _PYPROJECT,
    "$module.py": _MODULE,
    "tests/test_$module.py": _TEST,
    "README.md": _README,
    ".gitignore": "__pycache__/\n.pytest_cache/\n.venv/\n",
}
