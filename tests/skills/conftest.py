import pytest


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder.resolve()
