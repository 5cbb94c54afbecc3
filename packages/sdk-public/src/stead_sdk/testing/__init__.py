"""Test a plugin with no runtime, no model and no network."""

from stead_sdk.testing.harness import Harness
from stead_sdk.testing.network import FakeNetwork, SentRequest
from stead_sdk.testing.session import FakeSession

__all__ = ["FakeNetwork", "FakeSession", "Harness", "SentRequest"]
