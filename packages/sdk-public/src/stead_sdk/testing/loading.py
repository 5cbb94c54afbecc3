"""Importing a plugin from its folder."""

import sys
from contextlib import ExitStack
from importlib import import_module, invalidate_caches
from pathlib import Path

from stead_sdk.additions import invalid
from stead_sdk.manifest import Manifest
from stead_sdk.plugin import Plugin
from stead_sdk.project import import_root


def import_plugin(folder: Path, manifest: Manifest, closing: ExitStack) -> Plugin:
    """Make the entry point's plugin. Its folder stays importable until `closing` closes."""
    root = import_root(folder, manifest).resolve()
    sys.path.insert(0, str(root))
    closing.callback(_leave_path, str(root))
    invalidate_caches()
    name, _, attribute = manifest.entry.partition(":")
    module = import_module(name)
    if not Path(module.__file__ or "/").resolve().is_relative_to(root):
        message = f"The module {name} was imported from {module.__file__}, and not from {root}."
        raise invalid(message, "Rename the module, or uninstall the other copy.")
    kind = getattr(module, attribute, None)
    if not (isinstance(kind, type) and issubclass(kind, Plugin)):
        raise invalid(f"{manifest.entry} is not a subclass of Plugin.", "Correct the entry point.")
    return kind()


def _leave_path(entry: str) -> None:
    if entry in sys.path:
        sys.path.remove(entry)
