"""A skill, as a plugin hands it over."""

import os
from pathlib import Path
from typing import Self

from pydantic import Field

from stead_sdk.data import Binary
from stead_sdk.errors import InvalidInput

MAX_FILES = 200
MAX_BYTES = 2 << 20


class Skill(Binary):
    """A folder in the Agent Skills format."""

    name: str = Field(min_length=1, max_length=64)
    files: dict[str, bytes] = Field(max_length=MAX_FILES)
    """By their paths in the folder, with `/` between the parts. One is `SKILL.md`."""

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> Self:
        """Read a folder of up to 200 files and 2 MiB, leaving out links and hidden files."""
        root, room = Path(folder), MAX_BYTES
        files: dict[str, bytes] = {}
        if not (root / "SKILL.md").is_file():
            raise InvalidInput(f"{root} has no SKILL.md.", code="invalid_skill")
        if (root / "SKILL.md").is_symlink():
            raise InvalidInput(f"The SKILL.md in {root} is a link.", code="invalid_skill")
        for path in root.rglob("*"):
            inner = path.relative_to(root)
            skipped = any(part.startswith((".", "__pycache__")) for part in inner.parts)
            if skipped or path.is_symlink() or not path.is_file():
                continue
            if (room := room - path.stat().st_size) < 0 or len(files) == MAX_FILES:
                message = f"{root} holds more than {MAX_FILES} files or {MAX_BYTES >> 20} MiB."
                raise InvalidInput(message, code="too_large")
            files[inner.as_posix()] = path.read_bytes()
        return cls(name=root.resolve().name, files=dict(sorted(files.items())))
