"""The round trip through JSON that everything makes between a plugin and Stead."""

import json
from typing import Any, TypeVar

from pydantic_core import to_json

from stead_sdk.data import Data

D = TypeVar("D", bound=Data)


def as_json(value: Any) -> Any:
    """Return what the other side would get. What has no JSON form raises a `ValueError`."""
    return json.loads(to_json(value, inf_nan_mode="strings"))


def as_data(value: object, kind: type[D], source: str) -> D:
    """Return a copy of a value that must be of one of the SDK's types."""
    if not isinstance(value, kind):
        raise TypeError(f"{source} returned {type(value).__name__}, not a {kind.__name__}.")
    return kind.model_validate_json(value.model_dump_json())


def as_text(value: object, source: str) -> str:
    """Return a value that must be text."""
    if not isinstance(value, str):
        raise TypeError(f"{source} returned {type(value).__name__}, not text.")
    return value
