"""A profile's packages for one language: folders that never change, and a record naming one."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import attrs

from stead.ids import new_id
from stead.records.records import Records
from stead.sandbox.launcher.removal import remove_tree
from stead.store.faults import naming_faults
from stead.store.locks import FileLock
from stead_sdk import Conflict
from stead_sdk.data import Data

KIND = "code.dependencies"
FOLDER = "dependencies"

Ecosystem = Literal["python", "npm"]


class PackageSet(Data):
    """What was asked for, and what that came to."""

    requested: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """Each requirement as it was given, by the name of its package."""
    pins: dict[str, str] = {}  # noqa: RUF012
    folder: str = ""


Build = Callable[[PackageSet, Path], PackageSet]


@attrs.frozen
class Sets:
    """Writing the record is the switch, so whatever stops an install before that leaves no mark."""

    _records: Records
    _profile: Path
    ecosystem: Ecosystem

    @property
    def root(self) -> Path:
        """Holds the sets, and nothing else."""
        return self._made(self.ecosystem)

    @property
    def cache(self) -> Path:
        """Where the installer keeps its downloads."""
        return self._made(f"{self.ecosystem}-cache")

    def current(self) -> PackageSet:
        """Read the set in force."""
        return self._read()[0]

    def lease(self, holder: ExitStack) -> Path | None:
        """Return the folder of the set in force, which stays until `holder` closes."""
        while (found := self.current()).pins:
            lock = FileLock.take(self._made("leases") / f"{found.folder}.{new_id('lease')}")
            if lock is None:
                continue
            holder.callback(lock.release)
            if self.current().folder == found.folder:  # So no sweep can have missed the lease.
                return self.root / found.folder
        return None

    def switch(self, build: Build) -> PackageSet:
        """Have a new folder filled, given the set in force, and then put it in force."""
        if (lock := FileLock.take(self._made("leases") / self.ecosystem)) is None:
            raise Conflict(
                f"Another change to this profile's {self.ecosystem} packages is under way.",
                code="install_busy",
                next_step="Wait for it to end, and try again.",
            )
        with ExitStack() as cleaning, naming_faults(self.root):
            cleaning.callback(lock.release)
            cleaning.callback(self._sweep)
            old, revision = self._read()
            name = new_id("set")
            new = build(old, self.root / name).model_copy(update={"folder": name})
            self._records.write(KIND, self.ecosystem, new.model_dump(), revision=revision)
            return new

    def _read(self) -> tuple[PackageSet, int]:
        # The names of packages are no reason to mark whoever runs code as private.
        record = self._records._peek(KIND, self.ecosystem)
        return (PackageSet(**record.data), record.revision) if record else (PackageSet(), 0)

    def _sweep(self) -> None:
        keep = self.current().folder
        for folder in self.root.iterdir():
            if folder.name != keep and not self._leased(folder.name):
                remove_tree(str(folder))

    def _leased(self, name: str) -> bool:
        for lease in self._made("leases").glob(f"{name}.*"):
            if (lock := FileLock.take(lease)) is None:
                return True
            lock.release()
        return False

    def _made(self, name: str) -> Path:
        folder = self._profile / FOLDER / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder
