import shutil
from pathlib import Path

import pytest

from stead import sandbox
from stead.code import Code
from support.indexes import serving_index
from support.kit import add, mailer


@pytest.fixture
def index():
    with serving_index() as served:
        yield served


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "workspace").mkdir()
    return made.resolve()


@pytest.fixture
def sent():
    return []


@pytest.fixture
def coder(boot, folder, sent):
    """Opens a runtime with code mode, a workspace, `add` and the irreversible `send`."""
    if not (found := sandbox.status()).available:
        pytest.skip(f"Code cannot be confined here: {found.reason}")

    def open_runtime(script=(), *, tools=(), policy=None, **limits):
        tools = [add, mailer(sent), *tools]
        return boot(script, tools=tools, plugins=[Code(**limits)], workspace=folder, policy=policy)

    return open_runtime


@pytest.fixture
def node():
    if shutil.which("npm") is None:
        pytest.skip("Node.js and npm are not installed.")


@pytest.fixture
def amaro(node):
    """The files of the real type stripper, which the tests' set-up installs with npm."""
    for place in Path(__file__).parents[:3]:
        if (found := place / "node_modules" / "amaro").is_dir():
            return found
    pytest.skip("Run: npm install --ignore-scripts --prefix tests amaro")
