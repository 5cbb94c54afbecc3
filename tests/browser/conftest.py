"""One Chromium and one site for most of these tests."""

import sys
from functools import partial

import pytest

from browser.pages import User, Watched, serving
from stead import Runtime
from stead.browser import Accounts, Browser
from stead.testing import ScriptedModel


@pytest.fixture(scope="package")
def site():
    with serving() as site:
        yield site


@pytest.fixture(scope="package")
def names():
    """What the fake resolver knows."""
    return {"shop.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}


@pytest.fixture(scope="package")
def plugin(site, names):
    asked = set()

    def resolve(name):
        asked.add(name)
        return names.get(name, [])

    yield partial(Browser, allow=[f"127.0.0.1:{site.port}"], resolver=resolve)
    assert all(name.endswith(".test") for name in asked), f"Chromium called home: {asked}"


@pytest.fixture(scope="package")
def chromium(tmp_path_factory):
    """That of `shared`."""
    return Watched(tmp_path_factory.mktemp("chromium")) if sys.platform == "linux" else None


@pytest.fixture(scope="package")
def shared(plugin, chromium, tmp_path_factory):
    home, work = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("work")
    plugins = [plugin(path=chromium and chromium.path)]
    with Runtime(ScriptedModel(), plugins=plugins, home=home, workspace=work) as runtime:
        yield runtime
        assert runtime.ledger.verify().ok
    assert not (chromium and chromium.started) or chromium.ends(), "Chromium outlived its runtime."


@pytest.fixture
def hasty(monkeypatch):
    """Tests wait for what they expect, so they need not give every page time to stir again."""
    monkeypatch.setattr("stead.browser.visits.QUIET_SECONDS", 0.01)


@pytest.fixture
def accounts(shared):
    return Accounts(shared.home)


@pytest.fixture
def users(shared, site, hasty):
    site.asked.clear()
    made = []

    def make(**options):
        made.append(User(shared, shared.session(**options)))
        return made[-1]

    yield make
    for each in made:
        each.session.close_sync()


@pytest.fixture
def fresh(users):
    return users()


@pytest.fixture
def user(shared, site, hasty):
    """The same session in every test, since a new one costs Chromium half a second."""
    site.asked.clear()
    yield (usual := User(shared, shared.session("usual")))
    if usual.session.info().status == "needs_approval":
        usual.session.cancel()
    for grant in shared.grants.list():
        shared.grants.revoke(grant.id)
