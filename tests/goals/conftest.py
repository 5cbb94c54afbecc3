import pytest

from support.goals import staff


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder.resolve()


@pytest.fixture
def office(boot, work):
    """Opens a runtime whose model gives these drafts."""
    return lambda *drafts, **options: boot(staff(*drafts), workspace=work, **options)
