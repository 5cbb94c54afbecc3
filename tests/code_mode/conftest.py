import pytest

from support.indexes import serving_index


@pytest.fixture
def index():
    with serving_index() as served:
        yield served
