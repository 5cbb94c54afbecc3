"""Turning the body of a webhook into an event's data."""

import codecs
import json
from email.message import Message
from urllib.parse import parse_qsl

from stead.models.messages import parse_arguments
from stead_sdk.data import Json

FORM = "application/x-www-form-urlencoded"


def read_body(content_type: str, body: bytes) -> Json:
    """A JSON object or a form gives its fields, and all else is `body`. Raises `ValueError`."""
    (header := Message())["content-type"] = content_type
    kind, text = header.get_content_type(), _decode(body, header.get_content_charset())
    if not text.strip():
        return {}
    # curl calls whatever it posts a form.
    if kind.endswith("json") or text.lstrip().startswith(("{", "[")):
        try:
            return _from_json(text)
        except ValueError:
            if kind != "text/plain":
                raise
    if kind != FORM or "=" not in text:
        return {"body": text}
    fields = dict(parse_qsl(text, keep_blank_values=True, max_num_fields=1000))
    if fields.keys() == {"payload"} and fields["payload"].startswith("{"):  # As GitHub sends one.
        return _from_json(fields["payload"])
    return fields


def _decode(body: bytes, charset: str | None) -> str:
    wide = body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if wide else charset or "utf-8"
    try:
        return body.decode(encoding).removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise ValueError(f"it is not text in {encoding[:40]}") from None


def _from_json(text: str) -> Json:
    try:
        value = json.loads(text)
        data = value if isinstance(value, dict) else {"body": value}
        parse_arguments({"event": {"data": data}})  # It must fit inside what holds it.
        return data
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON ({error.msg}, line {error.lineno})") from None
    except (ValueError, RecursionError):
        raise ValueError("its JSON nests too deeply, or has a number out of range") from None
