"""Starting a plugin from a template."""

from stead.scaffolding.writing import new_plugin

__all__ = ["new_plugin"]
