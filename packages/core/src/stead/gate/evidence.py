"""What is kept of a result besides its text."""

from collections.abc import Iterable

from stead.ledger.redaction import MARKER, Redactor
from stead.models.messages import Media, Origin
from stead.store.blobs import Blobs
from stead_sdk import File, Observation, Passage

MAX_IMAGE = 3_750_000
"""Bytes. In base64 that is 5 MB, past which some providers refuse the whole request."""
UNKNOWN_TYPE = "application/octet-stream"

_IMAGES = {
    "image/png": (0, b"\x89PNG\r\n\x1a\n"),
    "image/jpeg": (0, b"\xff\xd8\xff"),
    "image/gif": (0, b"GIF8"),
    "image/webp": (8, b"WEBP"),
}


def keep_file(file: File, origin: Origin, blobs: Blobs, redactor: Redactor) -> Media:
    """Store a file. It passes for an image only if it is one that a model could be sent."""
    content, kind = file.content, redactor.text(file.media_type)
    image = next(
        (name for name, (at, head) in _IMAGES.items() if content.startswith(head, at)), None
    )
    if image and len(content) <= MAX_IMAGE:
        kind = image
    else:
        kind = UNKNOWN_TYPE if kind in _IMAGES else kind
        content = _redacted(content, redactor)
    name = redactor.text(file.name)
    return Media(blob=blobs.put(content), media_type=kind, name=name, origin=origin)


def is_shown(file: Media) -> bool:
    """Whether a kept file goes to the model."""
    return file.media_type in _IMAGES


def redact_observations(
    passages: Iterable[Passage], redactor: Redactor
) -> tuple[Observation, ...] | None:
    """Gather what some passages observed, without any secret."""
    seen = [each for passage in passages for each in passage.observations or ()]
    cleaned = (redactor.json(each.model_dump()) for each in seen)
    return (
        tuple(
            Observation(
                **each | {"fragment": each["fragment"][:300], "value": each["value"][:4000]}
            )
            for each in cleaned
        )
        or None
    )


def _redacted(content: bytes, redactor: Redactor) -> bytes:
    """Latin-1 maps each byte to itself. Unless a secret is found, the bytes stay exact."""
    text = content.decode("latin-1")
    cleaned = redactor.text(text)
    found = len(MARKER.findall(cleaned)) > len(MARKER.findall(text))
    return cleaned.encode("latin-1", "replace") if found else content
