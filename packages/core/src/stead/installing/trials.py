"""For a plugin's author: checking a folder, and running its tests."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import attrs

from stead.home import StrPath, resolve_path
from stead.installing.activating import start
from stead.installing.entries import Entry, this_platform
from stead.installing.libraries import SDK_NEEDS, check_python, install_libraries, versions_here
from stead.installing.preparing import configure, copy_source, resolve
from stead.installing.proposals import Proposal, propose
from stead.installing.shelf import Shelf
from stead.runtime.services import Services
from stead.search.files import INDEXES
from stead_sdk.description import Description
from stead_sdk.project import import_root, read_manifest

_STAND_INS = {
    "string": "example",
    "integer": 1,
    "number": 1.0,
    "boolean": False,
    "url": "https://example.invalid",
    "path": "~/example",
}


def check_source(services: Services, source: StrPath, settings: Mapping[str, Any]) -> Proposal:
    """Do all that an install does, but for asking and activating."""
    with Shelf(services).draft() as draft:
        candidate = copy_source(services, draft, source)
        manifest = candidate.build.manifest
        candidate = attrs.evolve(candidate, entry=Entry(name=manifest.name))
        needed = {n: _STAND_INS[s.type] for n, s in manifest.settings.items() if s.default is None}
        candidate = configure(services, candidate, {**needed, **settings})
        candidate = resolve(services, draft, candidate)
        described = draft.parts[start(services, draft, candidate.build)].read_bytes()
    found = propose(candidate.build, candidate.scan, candidate.entry)
    # Not an error, since what a plugin adds may depend on its settings.
    if lacking := Description.model_validate_json(described).lacks(manifest):
        note = f"Declared, but not added by its setup: {', '.join(lacking)}."
        return found.model_copy(update={"warnings": (*found.warnings, note)})
    return found


def run_tests(
    services: Services, folder: StrPath, arguments: Sequence[str], output: IO[Any] | None
) -> int:
    """Run pytest in a plugin's folder, and return its exit code."""
    manifest = read_manifest(folder := resolve_path(folder, "The plugin's folder"))
    check_python(manifest)
    paths, needs = [import_root(folder, manifest)], ["pytest", *manifest.dependencies]
    if versions_here(needs) is None:
        paths.append(_environment(services, needs))
    searched = filter(None, (*map(str, paths), os.environ.get("PYTHONPATH")))
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(searched)}
    words = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(words, cwd=folder, env=variables, stdout=output, check=False).returncode


def _environment(services: Services, needs: list[str]) -> Path:
    facts = sorted(needs), this_platform(), sorted((versions_here(SDK_NEEDS) or {}).items())
    key = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
    if not (cached := services.folder / INDEXES / "plugin-tests" / key).is_dir():
        with Shelf(services).draft() as draft:
            made = draft.folder / "libraries"
            install_libraries(needs, made, services.settings.python_index)
            cached.parent.mkdir(parents=True, exist_ok=True)
            try:
                made.rename(cached)
            except OSError:
                if not cached.is_dir():  # Otherwise another process was quicker.
                    raise
    return cached
