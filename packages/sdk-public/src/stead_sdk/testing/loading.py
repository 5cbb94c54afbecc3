"""Importing a plugin from its folder, and holding it to its manifest."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module, invalidate_caches
from pathlib import Path

from stead_sdk.manifest import Adds, Manifest
from stead_sdk.plugin import Plugin
from stead_sdk.project import import_root
from stead_sdk.testing.host import Additions, invalid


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


def check_declared(added: Additions, manifest: Manifest) -> None:
    """Refuse a plugin that adds what its manifest does not declare."""
    if faults := [*_undeclared(added, manifest.adds)]:
        raise invalid(
            f"{manifest.name} adds what it does not declare: {'; '.join(faults)}.",
            "Declare that under [tool.stead.adds] in pyproject.toml.",
        )


def _undeclared(added: Additions, adds: Adds) -> Iterator[str]:
    for key, tools in (("tools", added.tools), ("commands", added.commands)):
        for name, each in tools.items():
            if getattr(adds, key).get(name) != each.effect:
                yield f'{key} = {{ {name} = "{each.effect}" }}'
    lists: dict[str, list[str]] = {
        "skills": [*added.skills],
        "models": [*added.models],
        "search": [*added.searches],
        "triggers": [*added.triggers],
        "channels": [*added.channels],
        "observes": [*dict(added.observers)],
    }
    for key, names in lists.items():
        yield from (f'{key} = ["{name}"]' for name in names if name not in getattr(adds, key))
    flags = {
        "catalog": added.catalogs,
        "instructions": added.instructions,
        "context": added.contexts,
        "passages": added.withdrawn,
        "compaction": added.compactions,
    }
    yield from (f"{key} = true" for key, used in flags.items() if used and not getattr(adds, key))
