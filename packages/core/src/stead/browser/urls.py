"""The addresses that the browser may be sent to."""

import re
from urllib.parse import urlsplit

from stead_sdk import ToolError

MAX_URL = 8000


def check_url(url: str) -> None:
    """Refuse all but a web address that the gate and Chromium will read alike."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if len(url) > MAX_URL:
        fault = f"is over {MAX_URL:,} characters long"
    elif not re.match(r"https?://", url, re.IGNORECASE):
        fault = "does not start with http:// or https://, and the browser opens nothing else"
    elif not host or re.search(r"[\x00-\x1f\x7f]", url) or re.search(r"[\\%\s]", parts.netloc):
        fault = "is not a valid address"
    elif "@" in parts.netloc:
        fault = "holds a user name. Use an account to be signed in"
    else:
        return
    raise ToolError(f"{url[:200]!r} {fault}.", code="invalid_url", next_step="Correct the URL.")


def origin_of(url: str) -> str | None:
    """The scheme, host and port of a web page, or of one that a web page made."""
    found = re.match(r"(?:blob:)?(https?://)(?:[^/?#]*@)?([^/?#]+)", url)
    return found[1] + found[2] if found else None


def endpoint_of(url: str) -> tuple[str, int] | None:
    """The host and port to which a request goes."""
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    except ValueError:
        return None
    return (parts.hostname, port) if parts.hostname else None
