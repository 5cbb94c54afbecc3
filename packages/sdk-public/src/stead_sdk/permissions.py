"""A plugin's permissions once its settings are filled in, and which URLs they cover."""

import ipaddress
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from stead_sdk.errors import InvalidInput
from stead_sdk.manifest import Manifest, Permissions

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"(\*\.)?(\[[^\]]+\]|[^\[\]:/]+)(?::([0-9]{1,5}))?")
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")


def resolve_permissions(manifest: Manifest, settings: Mapping[str, Any]) -> Permissions:
    """Fill in each `{setting}`, make paths absolute, and give each host one spelling.

    An entry that uses an empty setting grants nothing. `settings` is from `resolve_settings`.
    """
    asked = manifest.permissions

    def filled(entries: Iterable[str], spell: Callable[[str], str]) -> tuple[str, ...]:
        made = []
        for entry in entries:
            used = PLACEHOLDER.findall(entry)
            try:
                if all(settings[name] != "" for name in used):
                    made.append(spell(PLACEHOLDER.sub(value, entry)))
            except ValueError as error:
                raise InvalidInput(
                    f"With these settings, the permission {entry} of {manifest.name} {error}.",
                    code="invalid_setting",
                    next_step=f"Correct {' or '.join(used) or 'the manifest'}.",
                ) from error
        return tuple(dict.fromkeys(made))

    def value(found: re.Match[str]) -> str:
        given = str(settings[found[1]])
        return (
            "{}:{}".format(*_place(given)) if manifest.settings[found[1]].type == "url" else given
        )

    return Permissions(
        read=filled(asked.read, spell_path),
        write=filled(asked.write, spell_path),
        hosts=filled(asked.hosts, spell_host),
        secrets=asked.secrets,
        tools=asked.tools,
    )


def allows_url(hosts: Iterable[str], url: str) -> bool:
    """Whether an http or https URL is on one of the `hosts` of resolved permissions.

    `example.com` is that host on any port, and `example.com:8443` on one. `*.example.com` is every
    host under it, and not `example.com` itself.
    """
    try:
        name, port = _place(url)
    except ValueError:
        return False
    return any(covers_host(each, f"{name}:{port}") for each in hosts)


def covers_host(wide: str, narrow: str) -> bool:
    """Whether one resolved host entry allows all that another does."""
    (wild, name, port), (inner_wild, inner, inner_port) = split_host(wide), split_host(narrow)
    if port not in (None, inner_port):
        return False
    return wild == inner_wild if name == inner else wild and inner.endswith(f".{name}")


def split_host(entry: str) -> tuple[bool, str, int | None]:
    """Whether an entry starts with `*.`, its name or address, and its port."""
    if not (found := _HOST.fullmatch(entry)):
        raise ValueError("is not a host: write example.com, example.com:8443 or *.example.com")
    return bool(found[1]), found[2], None if found[3] is None else int(found[3])


def spell_host(entry: str) -> str:
    """Check a host entry, and give it its one spelling."""
    wild, name, port = split_host(entry.strip())
    name = _spell_name(name)
    if port is not None and not 0 < port < 2**16:
        raise ValueError("has a port that is not from 1 to 65535")
    if wild and ("." not in name or _NUMBER.fullmatch(name.rpartition(".")[2])):
        raise ValueError("is too wide: `*.` must be followed by a domain, as in *.example.com")
    return f"{'*.' if wild else ''}{name}{'' if port is None else f':{port}'}"


def spell_path(entry: str) -> str:
    """Check a path entry, and make it absolute. Links are left for the install to follow."""
    path = Path(os.path.expanduser(entry))  # noqa: PTH111 (it never raises)
    if not (path.is_absolute() and entry.isprintable()) or len(str(path)) > 1000:
        raise ValueError("is not a full path: start it with / or ~/, or use a setting of type path")
    if "*" in entry:
        raise ValueError("is a pattern: name a folder, which stands for all that is in it")
    return os.path.normpath(re.sub("^/+", "/", str(path)))


def _place(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    # Parsers disagree about where the host ends in a URL that has one of these.
    if parts.scheme not in _PORTS or not parts.hostname or re.search(r"[\\ ]", parts.netloc):
        raise ValueError("is not an http or https URL")
    name = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return _spell_name(name), _PORTS[parts.scheme] if parts.port is None else parts.port


def _spell_name(name: str) -> str:
    if not name.startswith("["):
        labels = unicodedata.normalize("NFC", name.lower()).removesuffix(".").split(".")
        # The `idna` codec would turn faß.de into fass.de, which is another host.
        name = ".".join(
            x if x.isascii() else f"xn--{x.encode('punycode').decode()}" for x in labels
        )
        if len(name) > 253 or not _NAME.fullmatch(name):
            raise ValueError("is not a host: write example.com, example.com:8443 or *.example.com")
        if not _NUMBER.fullmatch(labels[-1]):
            return name
    try:
        if name.startswith("["):
            return f"[{ipaddress.IPv6Address(name[1:-1])}]"
        return str(ipaddress.IPv4Address(name))
    except ValueError as error:
        raise ValueError("is not an address such as 192.168.1.20 or [fd00::1]") from error
