"""What comes back from `Host.fetch`."""

import json
from typing import Any

from stead_sdk.data import Binary


class Response(Binary):
    """An HTTP response, read whole."""

    url: str
    """Where it came from, after any redirects."""
    status: int
    headers: dict[str, str]
    """Their names are in lower case."""
    content: bytes

    @property
    def ok(self) -> bool:
        """Whether the status is below 400."""
        return self.status < 400

    @property
    def text(self) -> str:
        """The content in the charset that its header names, or else as UTF-8."""
        from email.message import Message

        header = Message()
        header["content-type"] = self.headers.get("content-type", "")
        try:
            return self.content.decode(header.get_content_charset("utf-8-sig"), "replace")
        except LookupError:
            return self.content.decode("utf-8-sig", "replace")

    def parse_json(self) -> Any:
        """The content as JSON. It raises `ValueError` if that is not what it is."""
        return json.loads(self.content)
