"""The entries of a list of hosts."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import urlsplit

import attrs

from stead.network.addresses import Address, as_address, canonical, is_localhost
from stead_sdk import InvalidInput

PORTS = {"http": 80, "https": 443}
LOCALHOST = ("127.0.0.1", "::1")

_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5})")
_FORMS = "Write it as nas.local, *.example.com, localhost:8080, [::1]:8080 or 192.168.1.0/24."


@attrs.frozen
class Place:
    """A name, the names under one, or a network, on one port or on all."""

    name: str | None = None
    """`*` is every name, and `*.example.com` those under example.com."""
    network: IPv4Network | IPv6Network | None = None
    port: int | None = None

    def names(self, host: str, port: int) -> bool:
        """Whether it covers a canonical host as that is written, with no look-up."""
        if address := as_address(host):
            return self.holds(address, port) or (self.name == "*" and self._on(port))
        if is_localhost(host) and any(self.holds(each, port) for each in _loopbacks()):
            return True
        if self.name is None or not self._on(port):
            return False
        return host.endswith(self.name[1:]) if self.is_wildcard else host == self.name

    def holds(self, address: Address, port: int) -> bool:
        """Whether it names this very address."""
        if self.network is None:
            return self.name == "localhost" and address in _loopbacks() and self._on(port)
        return address in self.network and self._on(port)

    @property
    def is_wildcard(self) -> bool:
        return self.name is not None and self.name.startswith("*")

    def _on(self, port: int) -> bool:
        return self.port in (None, port)


def read_places(entries: Iterable[str]) -> tuple[Place, ...]:
    """Read hosts, `host:port`s, wildcards, networks and URLs. A URL stands for its origin."""
    places = []
    for entry in [entries] if isinstance(entries, str) else entries:
        try:
            if not isinstance(entry, str):
                raise ValueError("it is not text")
            places.append(_read(entry.strip()))
        except ValueError as error:
            message = f"{entry!r:.100} is not a host or a network: {error}."
            raise InvalidInput(message, code="invalid_host", next_step=_FORMS) from None
    return tuple(places)


def _read(entry: str) -> Place:
    port: int | None = None
    if "://" in entry:
        parts = urlsplit(entry)
        if parts.scheme not in PORTS:
            raise ValueError("a URL must be http or https")
        entry, port = parts.hostname or "", parts.port or PORTS[parts.scheme]
    elif "/" in entry:
        return Place(network=ip_network(entry, strict=False))
    elif found := _WITH_PORT.fullmatch(entry):
        entry, port = found[1], int(found[2])
        if not 0 < port < 65536:
            raise ValueError("a port is from 1 to 65535")
    if entry == "*":
        return Place(name="*", port=port)
    host = canonical(entry.removeprefix("*."))
    if entry.startswith("*."):
        if as_address(host):
            raise ValueError("a wildcard goes before a name")
        return Place(name=f"*.{host}", port=port)
    if as_address(host):
        return Place(network=ip_network(host), port=port)
    return Place(name=host, port=port)


def _loopbacks() -> list[Address]:
    return [*filter(None, map(as_address, LOCALHOST))]
