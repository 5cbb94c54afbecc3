"""The base of everything that is stored or crosses a boundary."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

Json = dict[str, Any]
T = TypeVar("T")

# For the fields that authors fill in. A list becomes a tuple, so a type checker must allow one.
if TYPE_CHECKING:
    Many = Sequence[T]
else:
    Many = tuple[T, ...]


class Data(BaseModel):
    """An immutable value with a JSON form.

    Fields that are None are left out of stored JSON, so a field that may be None must default
    to None. Validators are built on first use, which keeps imports quick.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())


class Binary(Data):
    """A value that holds bytes, which are base64 in its JSON form."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


def explain(error: ValidationError) -> str:
    """Name each bad field and its fault on one line, without echoing the values."""
    faults = []
    for fault in error.errors(include_url=False)[:10]:
        place = ".".join(map(str, fault["loc"]))
        faults.append(f"{place}: {fault['msg']}" if place else fault["msg"])
    return "; ".join(faults)
