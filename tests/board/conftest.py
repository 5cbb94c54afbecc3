import pytest

from stead.testing import FakeClock
from stead_studio.board import Board


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def board():
    return Board()


@pytest.fixture
def runtime(boot, board, clock):
    return boot(plugins=[board], clock=clock)
