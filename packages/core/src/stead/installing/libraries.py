"""A plugin's dependencies, kept in step with those of the SDK that shares its process."""

import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from stead.dependencies.python import check_requirement, install_python
from stead_sdk import InvalidInput, SteadError
from stead_sdk.manifest import Manifest

SDK_NEEDS = ("attrs", "docstring-parser", "jsonschema", "pydantic")
# Stead is in no registry, so whatever has one of these names there is somebody else's.
_NEVER = ("stead<0", "stead-core<0", "stead-sdk<0")


def check_python(manifest: Manifest) -> None:
    """Refuse a plugin that is not for this interpreter."""
    try:
        wanted = SpecifierSet(manifest.python)
    except InvalidSpecifier as error:
        message = f"pyproject.toml: project.requires-python is not a range such as >=3.11: {error}."
        raise InvalidInput(message, code="invalid_manifest") from error
    if not wanted.contains(here := platform.python_version().rstrip("+"), prereleases=True):
        raise SteadError(
            f"The plugin {manifest.name} needs Python {manifest.python}, and this is {here}.",
            code="wrong_python",
            next_step="Install Stead with a Python that it can use.",
        )


def install_libraries(needs: Iterable[str], folder: Path, index: str | None) -> dict[str, str]:
    """Put wheels into a new folder, and return their versions."""
    held = versions_here(SDK_NEEDS) or {}
    constraints = [*_NEVER, *(f"{name}=={version}" for name, version in held.items())]
    try:
        return install_python(needs, folder, constraints=constraints, index=index)
    except SteadError as error:
        if clash := [f"{n} {v}" for n, v in held.items() if f"{n}=={v}" in error.message]:
            error.next_step = f"A plugin must work with Stead's own {' and '.join(clash)}."
        raise


def versions_here(needs: Iterable[str]) -> dict[str, str] | None:
    """What meets some requirements in Stead's own environment, or None if it cannot meet them."""
    pending = [(check_requirement(each), "") for each in needs]
    found: dict[str, str] = {}
    seen = set()
    while pending:
        wanted, extra = pending.pop()
        if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
            continue
        try:
            installed = metadata.distribution(name := canonicalize_name(wanted.name))
        except metadata.PackageNotFoundError:
            return None
        if not wanted.specifier.contains(installed.version, prereleases=True):
            return None
        found[name] = installed.version
        for each in {"", *wanted.extras}:
            if (name, each) not in seen:
                seen.add((name, each))
                pending += [(Requirement(text), each) for text in installed.requires or ()]
    return found
