"""A small plugin, written in whatever variation a test needs."""

import json
import subprocess

from stead import Runtime
from stead.installing import InstalledPlugins
from stead.plugins import Installed
from stead.testing import ScriptedModel

CODE = '''\
from stead_sdk import Plugin, tool
{top}

class Notes(Plugin):
    name = {name!r}

    def setup(self, host):
        @tool(effect={effect!r})
        def find() -> str:
            """Find a note."""
            return f"{{host.settings['greeting']}} {{{answer}}}"

        @tool
        def jot(text: str, times: int = 1) -> str:
            """Keep a note."""
            (host.folder / "note.txt").write_text(text * times)
            host.write_record("note", text, {{"text": text}}, revision=0)
            return repr((text, times))

        host.add_tool(find)
        host.add_command(jot)
'''
MANIFEST = """\
[project]
name = "stead-notes"
version = "{version}"
description = {about}
dependencies = {needs}

[project.entry-points."stead.plugins"]
{name} = "notes_plugin:Notes"

[tool.stead.adds]
tools = {{ find = "{effect}" }}
commands = {{ jot = "write" }}

[tool.stead.permissions]
hosts = ["{{server}}"]
{permissions}

[tool.stead.settings]
greeting = {{ default = "Hello" }}
server = {{ type = "url", default = "https://notes.example" }}
{settings}
"""


def write_plugin(folder, version="1", *, needs=(), about="Keeps notes.", **parts):
    defaults = {"name": "notes", "effect": "read", "answer": repr(version)}
    parts = defaults | dict.fromkeys(("top", "permissions", "settings"), "") | parts
    listed = {"needs": json.dumps(["stead-sdk", *needs]), "about": json.dumps(about)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pyproject.toml").write_text(MANIFEST.format(version=version, **listed, **parts))
    (folder / "notes_plugin.py").write_text(CODE.format(**parts))
    return folder


def commit(repository, tag):
    git = ["git", "-C", repository, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", tag], ["tag", tag]):
        subprocess.run([*git, *words], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def agree(proposal):
    return True


def never(proposal):
    raise AssertionError(f"The user was asked about {proposal.name}.")


def find(home, name="notes"):
    """What the tool says in a runtime that opens now."""
    with Runtime(ScriptedModel(), home=home, plugins=[Installed()]) as runtime:
        turn = runtime.session().call_sync(f"{name}.find")
    return turn.actions[0].result if turn.status == "completed" else turn.status


def shelved(home):
    """All that is in the profile's folder of plugins, two levels deep."""
    top = home / "default" / "plugins"
    return sorted(p.relative_to(top).as_posix() for p in [*top.glob("*"), *top.glob("*/*")])


def install_in(home, source, **options):
    with Runtime(ScriptedModel(), home=home) as runtime:
        return InstalledPlugins(runtime).install(source, approve=agree, **options)
