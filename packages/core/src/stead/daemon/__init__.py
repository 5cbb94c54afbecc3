"""The process that does a profile's work when nobody is asking."""

from stead.daemon.presence import is_running

__all__ = ["is_running"]
