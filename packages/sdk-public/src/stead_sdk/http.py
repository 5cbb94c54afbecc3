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
            text = self.content.decode(header.get_content_charset("utf-8"), "replace")
        except (LookupError, ValueError):
            text = self.content.decode("utf-8", "replace")
        return text.removeprefix("\ufeff")

    def parse_json(self) -> Any:
        """The content as JSON. It raises `ValueError` if that is not what it is."""
        try:
            try:
                return json.loads(self.content)
            except UnicodeDecodeError:  # JSON should be UTF-8, but older servers name another.
                return json.loads(self.text)
        except RecursionError:
            raise ValueError("The JSON nests too deeply.") from None
