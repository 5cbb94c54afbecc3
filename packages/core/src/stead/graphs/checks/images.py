"""Walking an image's structure to its end. No pixel is decoded.

Each function raises `ValueError`, `zlib.error` or, for a file that is cut short, `IndexError`.
"""

import zlib
from collections.abc import Callable


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _png(data: bytes) -> None:
    _require(data[:16] == b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "it does not begin as one")
    at, name, pixels = 8, b"", zlib.decompressobj()
    while name != b"IEND":
        end = at + 8 + int.from_bytes(data[at : at + 4])
        _require(end + 4 <= len(data), "it is cut short")
        name, body = data[at + 4 : at + 8], data[at + 8 : end]
        _require(zlib.crc32(name + body).to_bytes(4) == data[end : end + 4], "a chunk is damaged")
        while name == b"IDAT" and not pixels.eof and pixels.decompress(body, 1 << 20):
            body = pixels.unconsumed_tail
        at = end + 4
    _require(pixels.eof, "its picture is missing or cut short")


def _jpeg(data: bytes) -> None:
    _require(data[:2] == b"\xff\xd8", "it does not begin as one")
    at, framed = 2, False
    while (marker := data[at + 1]) != 0xDA:
        _require(data[at] == 0xFF, "a segment is damaged")
        framed |= 0xC0 <= marker <= 0xCF and marker not in (0xC4, 0xC8, 0xCC)
        at += 1 if marker == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    _require(framed, "it has no frame")
    _require(data.find(b"\xff\xd9", at) > 0, "it is cut short")


def _gif(data: bytes) -> None:
    _require(data[:6] in (b"GIF87a", b"GIF89a"), "it does not begin as one")
    at, frames = 13 + _palette(data[10]), 0
    while (block := data[at]) != 0x3B:
        _require(block in (0x21, 0x2C), "a block is damaged")
        frames += block == 0x2C
        at += 2 if block == 0x21 else 11 + _palette(data[at + 9])
        while data[at]:
            at += data[at] + 1
        at += 1
    _require(frames, "it has no picture")


def _palette(flags: int) -> int:
    return 3 << ((flags & 7) + 1) if flags & 0x80 else 0


def _webp(data: bytes) -> None:
    _require(data[:4] == b"RIFF" and data[8:12] == b"WEBP", "it does not begin as one")
    at, end, names = 12, 8 + int.from_bytes(data[4:8], "little"), set()
    _require(end <= len(data), "it is cut short")
    while at < end:
        names.add(data[at : at + 4])
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        _require(at + 8 + size <= end, "a chunk is damaged")
        at += 8 + size + size % 2
    _require(names & {b"VP8 ", b"VP8L", b"ANMF"}, "it has no picture")


IMAGES: dict[str, Callable[[bytes], None]] = {
    ".png": _png,
    ".jpg": _jpeg,
    ".jpeg": _jpeg,
    ".gif": _gif,
    ".webp": _webp,
}
