import tempfile

import pytest


@pytest.fixture
def own_temp(tmp_path, monkeypatch):
    """Keeps the copies that are lent to the shell out of the real temp folder."""
    (folder := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def work(tmp_path, own_temp):
    (folder := tmp_path / "work").mkdir()
    return folder.resolve()
