"""What a model gives to name an element, and to fill one in."""

from typing import Annotated

from pydantic import ConfigDict, Field

from stead_sdk.data import Data

MAX_ENTRIES = 20

Ref = Annotated[str, Field(pattern=r"^\w{1,20}$", description="As a browser result gave it.")]
Text = Annotated[str, Field(max_length=100_000)]
Options = Annotated[list[Annotated[str, Field(max_length=1000)]], Field(max_length=100)]


class Entry(Data):
    """A field, and its text, its option's label, several labels, or whether it is checked."""

    model_config = ConfigDict(extra="forbid")

    ref: Ref
    value: Text | bool | int | float | Options


Entries = Annotated[list[Entry], Field(min_length=1, max_length=MAX_ENTRIES)]
