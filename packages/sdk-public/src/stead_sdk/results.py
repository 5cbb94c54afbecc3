"""What a tool can return in place of a plain value."""

from pydantic import Field

from stead_sdk.data import Binary, Data, Many


class FailedResult(Data):
    """Return this when the tool ran and is known not to have succeeded.

    Unlike `ToolError`, it does not claim that nothing happened. Say in the text what did.
    """

    text: str


class Question(Data):
    """One question for the user."""

    text: str = Field(min_length=1, max_length=2000)
    options: Many[str] = Field(default=(), max_length=20)
    """Suggested answers. The user may give another."""


class Ask(Data):
    """Return this from a tool to wait in the inbox. The user's answers become the result."""

    questions: Many[Question] = Field(min_length=1, max_length=10)


class SearchResults(Data):
    """Return this from a search tool. Reading one of its `links`, exactly as given, never asks."""

    text: str
    links: Many[str] = Field(max_length=200)


class File(Binary):
    """Bytes that come with a result."""

    name: str = Field(min_length=1, max_length=256)
    media_type: str = Field(default="application/octet-stream", max_length=256)
    content: bytes = Field(max_length=20 << 20)


class WithFiles(Data):
    """Return this to keep files as evidence. The model is shown the images, if it can see."""

    text: str
    files: Many[File] = Field(max_length=10)
