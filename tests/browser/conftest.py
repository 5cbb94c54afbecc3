"""One Chromium and one site for most of these tests."""

from functools import partial

import pytest

from browser.pages import User, serving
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
def shared(plugin, tmp_path_factory):
    home, work = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("work")
    with Runtime(ScriptedModel(), plugins=[plugin()], home=home, workspace=work) as runtime:
        yield runtime
        assert runtime.ledger.verify().ok


@pytest.fixture
def accounts(shared):
    return Accounts(shared.home)


@pytest.fixture
def users(shared, site):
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
def user(shared, site):
    """The same session in every test, since a new one costs Chromium half a second."""
    site.asked.clear()
    return User(shared, shared.session("usual"))
