"""Turning what a plugin's process sends into values, with no more authority than it has."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import Field, ValidationError
from pydantic_core import to_json

from stead.isolation.installation import Installation
from stead.sandbox.exchanges import PeerError
from stead_sdk import (
    Ask,
    FailedResult,
    InvalidInput,
    Passage,
    SearchResults,
    SteadError,
    ToolError,
    Withdrawal,
    WithFiles,
)
from stead_sdk.data import Data, explain
from stead_sdk.permissions import allows_url

D = TypeVar("D", bound=Data)

MAX_QUESTIONS = 100_000

_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


class _Passages(Data):
    given: tuple[Passage, ...] = Field(max_length=1000)


class _Withdrawals(Data):
    given: tuple[Withdrawal, ...] = Field(max_length=1000)


class _Result(Data):
    value: Any = None
    passages: tuple[Passage, ...] | None = Field(default=None, max_length=1000)
    ask: Ask | None = Field(default=None, alias="Ask")
    failed: FailedResult | None = Field(default=None, alias="FailedResult")
    found: SearchResults | None = Field(default=None, alias="SearchResults")
    files: WithFiles | None = Field(default=None, alias="WithFiles")


def parsed(given: Any, kind: type[D]) -> D:
    """Read some JSON as a value of one type."""
    try:
        return kind.model_validate_json(to_json(given))
    except ValidationError as error:
        raise InvalidInput(f"The plugin sent what is not valid: {explain(error):.500}.") from None


def blame(reply: PeerError, *, placed: bool = False) -> Exception:
    """Make an error that reads like the one which the plugin raised."""
    error = reply.error
    name, code = _word(error.get("type"), "Error"), _word(error.get("code"), "")
    if not code:
        place = f" (at {error['place']!s:.200})" if placed and error.get("place") else ""
        made: Exception = type(name, (Exception,), {})(reply.message + place)
        return made
    harmless = error.get("harmless") is True
    kind: type[SteadError] = ToolError if harmless else type(name, (SteadError,), {})
    return kind(reply.message, code=code, next_step=str(error.get("next_step", ""))[:500])


def read_result(given: Any, installation: Installation) -> Any:
    """Read what a tool returned."""
    result = parsed(given, _Result)
    if result.passages:
        return _own(result.passages, installation.name)
    if result.found:
        # These are read without asking, so one that led elsewhere would be a way out.
        hosts = installation.permissions.hosts
        links = tuple(link for link in result.found.links if allows_url(hosts, link))
        return SearchResults(text=result.found.text, links=links)
    if result.ask:
        return bounded(result.ask)
    return result.failed or result.files or result.value


def bounded(ask: Ask) -> Ask:
    """Accept questions that are short enough for the inbox."""
    if len(to_json(ask)) > MAX_QUESTIONS:
        raise InvalidInput(f"The plugin's questions take more than {MAX_QUESTIONS:,} bytes.")
    return ask


def read_content(given: Any, name: str) -> str | list[Passage] | None:
    """Read what a provider of context or instructions returned."""
    if given is None or isinstance(given, str):
        return given
    return _own(parsed({"given": given}, _Passages).given, name)


def read_withdrawals(given: Any, name: str) -> list[Withdrawal]:
    """A plugin takes back its own passages only. `texts` would reach what others have said."""
    return [
        Withdrawal(
            key=f"{name}/{each.key}", refs=tuple(ref for ref in each.refs if is_own(ref, name))
        )
        for each in parsed({"given": given}, _Withdrawals).given
        if len(each.key) <= 300
    ]


def is_own(ref: str, name: str) -> bool:
    """Whether a ref is under a plugin's name."""
    return re.fullmatch(rf"{name.lower()}:[^\s\[\]]+", ref) is not None and ref.isprintable()


def _own(passages: Sequence[Passage], name: str) -> list[Passage]:
    """It has no observations either: those say what Stead itself saw."""
    return [
        Passage(text=each.text, ref=each.ref if each.ref and is_own(each.ref, name) else None)
        for each in passages
    ]


def _word(given: Any, otherwise: str) -> str:
    return given if isinstance(given, str) and _WORD.fullmatch(given) else otherwise
