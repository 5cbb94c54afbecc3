import sys
from functools import cache
from pathlib import Path

import attrs
import pytest

from stead.isolation.describing import describe
from stead.isolation.installation import Installation, Standing
from stead.isolation.plugin import IsolatedPlugin
from stead_sdk import Confinement
from stead_sdk.manifest import Permissions
from stead_sdk.project import read_manifest, resolve_settings

PLUGINS = Path(__file__).with_name("plugins")

collect_ignore_glob = [] if sys.platform == "linux" else ["*"]


def _installation(name, settings=None, **permissions):
    manifest = read_manifest(PLUGINS / name)
    return Installation(
        manifest=manifest,
        code=PLUGINS / name,
        digest="one",
        settings=resolve_settings(manifest, settings),
        permissions=Permissions(**{key: [*map(str, each)] for key, each in permissions.items()}),
    )


@cache
def _description(name):
    return describe(_installation(name), Confinement())


@attrs.define
class Guest:
    """A runtime with one installed plugin, whose standing a test can change."""

    standing: Standing
    runtime: object = None

    def call(self, tool, session="main", *, approve=True, **arguments):
        session = self.runtime.session(session)
        turn = session.call_sync(tool, arguments)
        while approve and turn.status == "needs_approval":
            for item in self.runtime.inbox.list():
                if item.kind == "approval":
                    self.runtime.inbox.approve(item.id, revision=item.revision)
            turn = session.resume_sync()
        return turn

    def says(self, code, tool="look", session="main"):
        """What the model would be told of some code that the rogue plugin runs."""
        return self.call(f"rogue.{tool}", session, code=code).actions[0].result


@pytest.fixture
def installation():
    return _installation


@pytest.fixture
def lodge(boot):
    def lodge(name="rogue", *, accepted=("*",), grant=None, changes=None, beside=(), **options):
        guest = Guest(Standing("one", frozenset(accepted)))
        installed = attrs.evolve(_installation(name, **grant or {}), **changes or {})
        plugin = IsolatedPlugin(installed, _description(name), lambda: guest.standing)
        guest.runtime = boot(plugins=[*beside, plugin], **options)
        return guest

    return lodge
