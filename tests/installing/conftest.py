"""A profile that has the sample plugin already, since each install starts a process."""

import shutil

import pytest

from installing.samples import install_in, write_plugin
from stead import sandbox
from stead.installing import InstalledPlugins


@pytest.fixture(scope="session")
def confinable():
    if not (found := sandbox.status()).available:
        pytest.skip(f"Plugins cannot be confined here: {found.reason}")


@pytest.fixture(scope="session")
def prepared(confinable, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared").resolve()
    install_in(folder / "home", write_plugin(folder / "notes"), accept=True)
    return folder


@pytest.fixture
def source(prepared, home):
    """The folder that version 1 of `notes` was installed from, into `home`."""
    shutil.copytree(prepared / "home", home)
    shutil.rmtree(prepared / "notes")
    return write_plugin(prepared / "notes")


@pytest.fixture
def plugins(source, boot):
    return InstalledPlugins(boot())
