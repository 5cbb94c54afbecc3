"""The container of a bundle: a ZIP file, which is read into memory and never unpacked."""

import zipfile
import zlib
from collections.abc import Mapping
from typing import IO

from stead.custody.archive import UNREADABLE, find_header_fault, plain_header
from stead.custody.places import is_portable
from stead_sdk import InvalidInput

MAX_BYTES = 512 << 20
MAX_FILES = 50_000
MAX_RATIO = 100
SLACK = 4096
"""Bytes that a file may have besides, however well it packs."""


class Unfit(Exception):
    """The file is not an archive that Stead could have written."""


def write(file: IO[bytes], files: Mapping[str, bytes]) -> None:
    """What packs so well that a reader would take it for a bomb is stored as it is."""
    size = sum(map(len, files.values()))
    if size > MAX_BYTES or len(files) > MAX_FILES:
        raise InvalidInput(
            f"The bundle has {len(files):,} files of {size >> 20:,} MiB. An archive holds up to "
            f"{MAX_FILES:,} files and {MAX_BYTES >> 20} MiB.",
            code="too_large",
            next_step="Bundle its sessions one by one, or use `stead export`.",
        )
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            header = plain_header(name)
            if (
                len(data) > SLACK
                and not 1.05 < len(data) / len(zlib.compress(data)) < MAX_RATIO / 2
            ):
                header.compress_type = zipfile.ZIP_STORED
            archive.writestr(header, data)


def read(file: IO[bytes], size: int) -> dict[str, bytes]:
    """Return every file, or raise `Unfit`. The headers are judged before anything is unpacked."""
    try:
        _check_directory(file, size)
        with zipfile.ZipFile(file) as archive:
            headers = archive.infolist()
            if fault := find_header_fault(headers, size) or _find_fault(headers):
                raise Unfit(fault)
            return {header.filename: _unpack(archive, header) for header in headers}
    except (*UNREADABLE, OSError) as error:
        raise Unfit(f"it cannot be read as a ZIP file ({str(error)[:200]})") from error


def _check_directory(file: IO[bytes], size: int) -> None:
    """zipfile reads the whole directory at once, so its size is judged from the closing record."""
    file.seek(max(0, size - 42))
    locator, end = (tail := file.read(42))[:-22], tail[-22:]
    if not end.startswith(b"PK\5\6"):
        raise Unfit("it does not end as a ZIP file does")
    count, length = int.from_bytes(end[10:12], "little"), int.from_bytes(end[12:16], "little")
    if locator.startswith(b"PK\6\7") or count > MAX_FILES or length > MAX_FILES * 256:
        raise Unfit(f"it has more than {MAX_FILES:,} files")


def _find_fault(headers: list[zipfile.ZipInfo]) -> str | None:
    if sum(header.file_size for header in headers) > MAX_BYTES:
        return f"it unpacks to more than {MAX_BYTES >> 20} MiB"
    if min((header.header_offset for header in headers), default=0) > 0:
        return "something comes before its first file"
    for header in headers:
        if not is_portable(header.orig_filename):
            return f"{header.orig_filename[:200]!r} cannot name a file of a bundle"
        if header.file_size > header.compress_size * MAX_RATIO + SLACK:
            return f"{header.filename[:200]!r} unpacks to over {MAX_RATIO} times its size"
    return None


def _unpack(archive: zipfile.ZipFile, header: zipfile.ZipInfo) -> bytes:
    """With no size, zipfile would inflate all that there is before it cut that to the header's."""
    with archive.open(header) as member:
        return member.read(header.file_size + 1)
