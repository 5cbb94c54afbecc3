"""How much of the disk a plugin's own folders take."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 2 << 30
MAX_ENTRIES = 100_000


def excess(folders: Iterable[Path]) -> str | None:
    """Say how some folders break the limits together, if they do."""
    waiting, size, entries = [*map(str, folders)], 0, 0
    while waiting:
        try:
            with os.scandir(waiting.pop()) as found:
                for entry in found:
                    with suppress(FileNotFoundError):
                        facts = entry.stat(follow_symlinks=False)
                        size += 512 * getattr(facts, "st_blocks", 0)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    if (entries := entries + 1) > MAX_ENTRIES:
                        return f"over {MAX_ENTRIES:,} files"
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:  # Or else it could hide any amount there.
            return f"a folder that cannot be measured ({error.strerror})"
    return f"over {MAX_BYTES >> 20:,} MiB" if size > MAX_BYTES else None
