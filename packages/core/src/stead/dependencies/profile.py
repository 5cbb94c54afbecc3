"""The packages that a profile's scripts can import."""

import builtins
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from stead.dependencies.sets import Ecosystem, PackageSet, Sets
from stead.limits import check_list
from stead_sdk import NotFound, SteadError
from stead_sdk.data import Data

if TYPE_CHECKING:
    from stead.runtime.runtime import Runtime
    from stead.runtime.services import Services


class Package(Data):
    """An installed package."""

    name: str
    version: str
    requested: str | None = None
    """As it was asked for. None if it is there only because another needs it."""


class Dependencies:
    """A profile's Python packages, or with `npm=True` its npm packages.

    Each change builds a whole new set and then switches to it. One that fails or is killed leaves
    the last good set in force, and code that is running keeps the set that it has.
    """

    def __init__(self, runtime: "Runtime", *, npm: bool = False) -> None:
        self._bind(runtime._services, npm=npm)

    @classmethod
    def _of(cls, services: "Services", *, npm: bool) -> Self:
        (made := cls.__new__(cls))._bind(services, npm=npm)
        return made

    def _bind(self, services: "Services", *, npm: bool) -> None:
        ecosystem: Ecosystem = "npm" if npm else "python"
        self._npm, self._sets = npm, Sets(services.records, services.folder, ecosystem)
        self._index = services.settings.npm_registry if npm else services.settings.python_index

    def list(self) -> builtins.list[Package]:
        """List the packages in force, by name."""
        return _listed(self._sets.current())

    def install(self, packages: Iterable[str] = ()) -> builtins.list[Package]:
        """Add or update packages, and return the new set. With none, build the same set again.

        The other packages keep their versions, unless the new ones need others.
        """
        given = self._named(packages)

        def build(old: PackageSet, folder: Path) -> PackageSet:
            return self._build(old.requested | given, old, folder, fresh=given)

        return _listed(self._sets.switch(build))

    def remove(self, names: Iterable[str]) -> builtins.list[Package]:
        """Take out packages, with all that only they need, and return the new set."""
        gone = self._named(names)

        def build(old: PackageSet, folder: Path) -> PackageSet:
            for name in gone.keys() - old.requested.keys():
                why = "is there only because another needs it" if name in old.pins else None
                raise NotFound(
                    f"The package {name} {why or 'is not installed'}.",
                    code="package_not_found",
                    next_step="Nothing was changed. List the packages to see which were asked for.",
                )
            kept = {name: each for name, each in old.requested.items() if name not in gone}
            return self._build(kept, old, folder, fresh=())

        return _listed(self._sets.switch(build))

    def _named(self, packages: Iterable[str]) -> dict[str, str]:
        from packaging.utils import canonicalize_name

        from stead.dependencies.installers import check_count
        from stead.dependencies.npm import check_package
        from stead.dependencies.python import check_requirement

        check_count(given := check_list(packages, "packages"))
        if self._npm:
            return {check_package(each)[0]: each for each in given}
        return {canonicalize_name(check_requirement(each).name): each for each in given}

    def _build(
        self, requested: dict[str, str], old: PackageSet, folder: Path, *, fresh: Iterable[str]
    ) -> PackageSet:
        from stead.dependencies.installers import check_count
        from stead.dependencies.npm import install_npm

        check_count(wanted := [*requested.values()])
        held = {name: version for name, version in old.pins.items() if name not in fresh}
        if self._npm:
            # Without the old folder, as after a restore, there is no lock file to go by.
            wanted = [f"{n}@{held[n]}" if n in held else each for n, each in requested.items()]
            like, cache = self._sets.root / old.folder, self._sets.cache
            pins = install_npm(
                wanted, folder, like=like, fresh=fresh, registry=self._index, cache=cache
            )
        else:
            pins = self._python(wanted, folder, [f"{name}=={v}" for name, v in held.items()])
        return PackageSet(requested=requested, pins=pins)

    def _python(
        self, wanted: builtins.list[str], folder: Path, held: builtins.list[str]
    ) -> dict[str, str]:
        from stead.dependencies.python import install_python

        install = partial(install_python, index=self._index, cache=self._sets.cache, bytecode=True)
        try:
            return install(wanted, folder, constraints=held)
        except SteadError as error:
            if not held or "No solution found" not in error.message:
                raise
        return install(wanted, folder)


def _listed(found: PackageSet) -> list[Package]:
    return [
        Package(name=name, version=version, requested=found.requested.get(name))
        for name, version in sorted(found.pins.items())
    ]
