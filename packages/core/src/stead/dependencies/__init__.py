"""Third-party packages, installed without running any of their code."""

from stead.dependencies.profile import Dependencies, Package

__all__ = ["Dependencies", "Package"]
