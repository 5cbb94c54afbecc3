"""Text that is a copy of something stored, so that it can be traced, cited and taken back."""

from pydantic import Field

from stead_sdk.data import Data, Many


class Observation(Data):
    """What a dynamic fragment gave when it was read."""

    fragment: str = Field(max_length=300)
    """As it is written."""
    value: str = Field(max_length=4000)
    source: str | None = Field(default=None, max_length=300)
    """The digest of the script that ran."""
    session: str | None = Field(default=None, max_length=300)
    """With `turn`, where it ran, if that was not the turn that read it."""
    turn: str | None = Field(default=None, max_length=300)


class Passage(Data):
    """Return a list of these from a provider or a tool, and the ledger records their refs.

    A ref has the form `plugin:id@revision`, and the model cites it as `[plugin:id]`.
    """

    text: str
    ref: str | None = Field(default=None, max_length=300)
    """What it is a copy of."""
    trusted: bool = False
    """The user wrote or approved it. This counts only in instructions."""
    observations: tuple[Observation, ...] | None = Field(default=None, max_length=50)
    """What was put into the text as it was read. The ledger records these too."""


class Withdrawal(Data):
    """Content that must no longer reach a model."""

    key: str
    """Each session deals with a key once."""
    refs: Many[str] = ()
    """Without revisions. Their passages go, and so do the replies that cite them."""
    texts: Many[str] = ()
    """Sentences that say the same as these go too, whoever said them."""
