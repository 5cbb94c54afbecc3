"""What a response holds. Servers often name the wrong type, so the bytes have the first say."""

import re
from typing import Literal

import attrs

from stead_sdk import Response

Kind = Literal["html", "text", "pdf", "image", "other"]

_UNKNOWN = "application/octet-stream"
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_MARKUP = re.compile(
    rb"(?is)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)\b"
)
_TYPE = re.compile(r"\s*([\w.+-]{1,60}/[\w.+-]{1,120})", re.ASCII)
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]{1,40})""", re.ASCII)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")


@attrs.frozen
class Format:
    """How to read a response, and the type under which its bytes are kept."""

    kind: Kind
    media_type: str
    charset: str | None = None


def identify(response: Response) -> Format:
    """Only what really starts as an image is kept as one, since a model's API refuses the rest."""
    header, start = response.headers.get("content-type", "").lower(), response.content[:1024]
    named = found[1] if (found := _TYPE.match(header)) else _UNKNOWN
    charset = found[1] if (found := _CHARSET.search(header)) else None
    for media_type, signature in _IMAGES.items():
        if re.match(signature, start, re.DOTALL):
            return Format("image", media_type)
    if start.lstrip().startswith(b"%PDF-") or (named == "application/pdf" and b"%PDF-" in start):
        return Format("pdf", "application/pdf")
    wide = start.startswith(_WIDE_MARKS) or (charset or "").startswith(("utf-16", "utf-32"))
    if not wide and len(_CONTROL.findall(start)) > len(start) // 50 + 1:
        return Format("other", named)
    textual = named.startswith("text/") or named.endswith(("json", "xml"))
    if named in ("text/html", "application/xhtml+xml"):
        is_json = re.match(rb'\s*(?:\[\s*)?\{\s*"', start)
        return Format("text" if is_json else "html", named, charset)
    if not textual and _MARKUP.match(start):
        return Format("html", "text/html", charset)
    return Format("text", "text/plain" if named.startswith("image/") else named, charset)
