"""A long text becomes a preview and a blob."""

from stead.store.blobs import Blobs

PAGER = "read_result"
REFERENCE_LENGTH = 12
MAX_RESULT = 16_000
"""Characters of a result that an event holds, and that a model is shown at once."""
MAX_KEPT = 32_000_000
"""Characters of one text that are kept."""


def preview(text: str, limit: int, blobs: Blobs) -> tuple[str, str | None]:
    """Return at most about `limit` characters, and the blob of the whole if that is not all."""
    if len(text) <= limit:
        return text, None
    if len(text) > MAX_KEPT:
        text = f"{text[:MAX_KEPT]}\n[{len(text) - MAX_KEPT:,} more characters were not kept.]"
    blob = blobs.put(text.encode())
    head, tail = limit * 3 // 8, limit // 8
    gap = (
        f"[Preview of {len(text):,} characters. For the part left out here, call "
        f'{PAGER}(reference="{blob[:REFERENCE_LENGTH]}", offset={head}).]'
    )
    return f"{text[:head]}\n{gap}\n{text[-tail:]}", blob
