from functools import partial

import pytest


@pytest.fixture(params=["direct", "in sessions"])
def boot(boot, request):
    """A policy gives even simple calls sessions. A run must behave alike either way."""
    return boot if request.param == "direct" else partial(boot, policy=lambda action: None)
