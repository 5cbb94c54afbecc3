"""The values of a plugin's settings, from Python or from the text of a command line."""

import math
import os
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from stead_sdk.errors import InvalidInput
from stead_sdk.manifest import Manifest, Setting

MAX_VALUE = 4000
_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "off", "0"), False)


def resolve_settings(manifest: Manifest, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Give every setting its typed value: the one given, which may be text, else its default.

    Raises:
        InvalidInput: A setting is unknown, of the wrong type, or has no value and no default.
    """
    values = check_settings(manifest, given or {})
    declared = manifest.settings
    if missing := [n for n, each in declared.items() if n not in values and each.default is None]:
        wanted = "; ".join(_about(name, declared[name]) for name in missing)
        raise InvalidInput(
            f"The plugin {manifest.name} needs a value for {wanted}.",
            code="setting_missing",
            next_step=f"Give it, as in --set {missing[0]}=VALUE.",
        )
    return {
        name: values[name] if name in values else typed(each, each.default)
        for name, each in declared.items()
    }


def check_settings(manifest: Manifest, given: Mapping[str, Any]) -> dict[str, Any]:
    """Type the values that were given, and add no defaults."""
    values = {}
    for name, value in given.items():
        if name not in manifest.settings:
            known = ", ".join(manifest.settings) or "none"
            close = get_close_matches(str(name), manifest.settings, 1)
            raise InvalidInput(
                f"The plugin {manifest.name} has no setting {name!r:.80}. It has: {known}.",
                code="invalid_setting",
                next_step=f"Did you mean {close[0]}?" if close else None,
            )
        try:
            values[name] = typed(manifest.settings[name], value)
        except ValueError as error:
            message = f"The setting {name} of {manifest.name} must be {error}."
            raise InvalidInput(message, code="invalid_setting") from error
    return values


def typed(setting: Setting, value: Any) -> Any:
    """Convert a value, or raise a `ValueError` that says what it must be."""
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, str) and len(value) > MAX_VALUE:
        raise ValueError(f"at most {MAX_VALUE:,} characters")
    if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
        raise ValueError("valid Unicode text")
    convert, wanted = _TYPES[setting.type]
    try:
        converted = convert(value)
    except (ValueError, OverflowError, RuntimeError):  # The last is an unknown ~name.
        converted = None
    if converted is None:
        raise ValueError(wanted)
    return converted


def _about(name: str, setting: Setting) -> str:
    described = f": {setting.description.rstrip('.')}" if setting.description else ""
    return f"{name} ({setting.type}{described})"


def _string(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _integer(value: Any) -> int | None:
    number = int(value) if isinstance(value, str) else value
    return number if type(number) is int and abs(number) < 2**63 else None


def _number(value: Any) -> float | None:
    number = float(value) if type(value) in (str, int, float) else math.nan
    return number if math.isfinite(number) else None


def _boolean(value: Any) -> bool | None:
    if isinstance(value, str):
        return _TRUTHS.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def _url(value: Any) -> str | None:
    if not isinstance(value, str) or re.search(r"[\s\\]", value := value.strip()):
        return None
    parts = urlsplit(value)
    usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    return value if not value or (usable and "@" not in parts.netloc) else None


def _path(value: Any) -> str | None:
    if not (isinstance(value, str) and value.isprintable()):
        return None
    return value and os.path.normpath(Path(value).expanduser().absolute())


_TYPES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "string": (_string, "text"),
    "integer": (_integer, "a whole number, such as 12"),
    "number": (_number, "a number, such as 1.5"),
    "boolean": (_boolean, "true or false"),
    "url": (_url, "an http:// or https:// URL with no user name or password in it"),
    "path": (_path, "a path"),
}
