"""Tokens are counted, not timed, so these targets can be tests."""

import pytest

from benchmarks.prefix import LIMITS, measure


@pytest.mark.embedded
def test_the_prefix_is_within_its_limits_with_everything_on_and_with_many_tools():
    for counts in measure().values():
        assert all(0 < counts[name] < limit for name, limit in LIMITS.items()), counts
