"""What a site knows a signed-in person by, and the files in which people export that."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, ValidationError

from stead_sdk import InvalidInput
from stead_sdk.data import Data, Json

LAST_EXPIRY = 253_402_300_799
"""The end of the year 9999, past which Playwright takes no cookie."""
_SAME_SITE = {"strict": "Strict", "none": "None", "no_restriction": "None"}
_LINE = re.compile(
    r"(#HttpOnly_)?(\S+)\t(TRUE|FALSE)\t(/[^\t]*)\t(TRUE|FALSE)\t(-?\d+(?:\.\d+)?|)"
    r"\t([^\x00-\x1f]*)(?:\t([^\x00-\x1f]*))?",
    re.IGNORECASE,
)


class Cookie(Data):
    """In Playwright's spelling. A domain that starts with a dot takes in its subdomains."""

    name: str
    value: str = Field(repr=False)
    domain: str = Field(pattern=r"^\.?[\w\[:-][\w.:\[\]-]*$", max_length=255)
    path: str = "/"
    expires: float = -1
    httpOnly: bool = False  # noqa: N815
    secure: bool = False
    sameSite: Literal["Strict", "Lax", "None"] = "Lax"  # noqa: N815
    partitionKey: str | None = None  # noqa: N815


class Entry(Data):
    """One item of a site's local storage."""

    name: str
    value: str = Field(repr=False)


class Stored(Data):
    """What one origin keeps in the browser besides cookies."""

    origin: str = Field(pattern=r"^https?://[^/\s]+$")
    localStorage: tuple[Entry, ...] = ()  # noqa: N815
    indexedDB: tuple[Json, ...] | None = Field(default=None, repr=False)  # noqa: N815


class Jar(Data):
    """A Playwright storage state."""

    cookies: tuple[Cookie, ...] = ()
    origins: tuple[Stored, ...] = ()

    @property
    def sites(self) -> tuple[str, ...]:
        """The hosts that it holds anything for."""
        stored = (re.sub(r"^https?://|:\d+$", "", each.origin) for each in self.origins)
        return tuple(sorted({*(each.domain.lstrip(".") for each in self.cookies), *stored}))


def read_jar(text: str, source: str) -> Jar:
    """Read a storage state, a JSON list of cookies or a cookies.txt. No error quotes a value."""
    try:
        if text.lstrip().startswith(("{", "[")):
            return _from_json(json.loads(text))
        return Jar(cookies=tuple(_from_lines(text, source)))
    except InvalidInput:
        raise
    except json.JSONDecodeError as error:
        fault = f"is not valid JSON at line {error.lineno}"
    except ValidationError as error:
        fault = f"has an entry whose `{error.errors()[0]['loc'][-1]}` is missing or not valid"
    except (AttributeError, TypeError, ValueError, RecursionError, OverflowError):
        fault = "is neither a storage state nor a list of cookies"
    raise _unreadable(f"{source} {fault}.")


def _from_json(given: Any) -> Jar:
    state = {"cookies": given} if isinstance(given, list) else given
    cookies = [_from_object(each) for each in state.get("cookies", ())]
    return Jar.model_validate({"cookies": cookies, "origins": state.get("origins", ())})


def _from_object(given: Json) -> Json:
    """Browser extensions and Selenium each spell some fields in their own way."""
    ends = next((given[key] for key in ("expires", "expirationDate", "expiry") if key in given), 0)
    same_site = _SAME_SITE.get(str(given.get("sameSite") or "").lower(), "Lax")
    partition = given.get("partitionKey")
    return given | {
        "expires": _expiry(float(ends or 0)),
        "sameSite": same_site if same_site != "None" or given.get("secure") else "Lax",
        "partitionKey": partition.get("topLevelSite") if isinstance(partition, dict) else partition,
    }


def _from_lines(text: str, source: str) -> Iterator[Cookie]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or (line.startswith("#") and not line.startswith("#HttpOnly_")):
            continue
        if (found := _LINE.fullmatch(_tidy(line))) is None:
            raise _unreadable(f"Line {number} of {source} is not a cookie's seven fields.")
        hidden, domain, wide, path, secure, ends, name, value = found.groups()
        yield Cookie(
            name=name,
            value=value or "",
            domain=("." if wide.upper() == "TRUE" else "") + domain.lstrip("."),
            path=path,
            expires=_expiry(float(ends or 0)),
            httpOnly=bool(hidden),
            secure=secure.upper() == "TRUE",
        )


def _tidy(line: str) -> str:
    """An editor may have turned the tabs into spaces."""
    fields = line.split("\t") if "\t" in line else line.split(maxsplit=6)
    return "\t".join(each.strip(" ") for each in fields)


def _expiry(time: float) -> float:
    """Exports count in seconds, milliseconds or microseconds, and 0 means the session's end."""
    for scale in (1, 1e3, 1e6):
        if time / scale <= LAST_EXPIRY:
            return time / scale if time > 0 else -1
    return LAST_EXPIRY


def _unreadable(message: str) -> InvalidInput:
    next_step = "Export the cookies again, as a cookies.txt or a Playwright storage state."
    return InvalidInput(message, code="invalid_cookies", next_step=next_step)
