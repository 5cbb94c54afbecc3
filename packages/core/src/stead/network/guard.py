"""Deciding which addresses a host may be reached at."""

import socket
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import attrs

from stead.network.addresses import (
    Address,
    as_address,
    canonical,
    is_local_name,
    is_localhost,
    kind_of,
)
from stead.network.places import LOCALHOST, Place, read_places
from stead_sdk import ToolError
from stead_sdk.errors import NotPermitted

Resolver = Callable[[str], Sequence[str]]
"""Gives the addresses of a name, or raises `OSError`."""


class AddressRefused(ToolError):
    """The host is not public, and the user has not allowed it."""

    code = "address_refused"
    next_step = "If you mean to reach it, add it to the `web_allow` setting."


def system_resolver(name: str) -> list[str]:
    """Ask the operating system."""
    return [str(each[4][0]) for each in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]


@attrs.frozen
class Guard:
    """Lets through public addresses, and the places that the user allows.

    A caller must connect to an address that `check` returned, and never look the name up again.
    """

    allow: tuple[Place, ...] = attrs.field(default=(), converter=read_places)
    resolver: Resolver = attrs.field(default=system_resolver, kw_only=True)
    _only: tuple[Place, ...] | None = attrs.field(default=None, kw_only=True)
    _chosen: tuple[Place, ...] = attrs.field(default=(), kw_only=True)

    @classmethod
    def approved(
        cls,
        hosts: Iterable[str],
        *,
        chosen: Iterable[str] = (),
        allow: Iterable[str] = (),
        resolver: Resolver = system_resolver,
    ) -> Self:
        """Make the guard of a plugin, which reaches `hosts` and nothing else.

        An address, a network or `localhost` among them is reached whatever its kind, since the
        user saw it. A name may lead to a private network if it is a local one, such as nas.local,
        or is among `chosen`, the hosts that the user typed. Whoever owns any other name decides
        where it leads, so it must lead to a public address, or to one that `allow` covers.
        """
        only = read_places(hosts)
        return cls(allow, resolver=resolver, only=only, chosen=read_places(chosen))

    @classmethod
    def unrestricted(cls) -> Self:
        """Make the guard of the user's own code, which refuses no address."""
        return cls(("0.0.0.0/0", "::/0"))

    def check(self, host: str, port: int) -> tuple[str, ...]:
        """Look a host up, which blocks, and return its addresses if every one may be reached.

        Raises:
            ToolError: `address_refused`, `not_permitted` or `host_not_found`.
        """
        try:
            host = canonical(host)
        except ValueError as error:
            raise AddressRefused(
                f"The host {host!r:.100} is refused: {error}.", next_step="Correct the URL."
            ) from None
        where = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        # Before the look-up, which would itself carry the name to a stranger's DNS server.
        if self._only is not None and not any(each.names(host, port) for each in self._only):
            raise NotPermitted(f"{where} is not among the hosts that the plugin may reach.")
        found = self._addresses(host)
        passed = [each for each in found if self._admits(host, each, port)]
        if passed == found or (passed and is_localhost(host)):
            return tuple(map(str, passed))
        kind = kind_of(next(each for each in found if each not in passed))
        raise AddressRefused(
            f"{where} is refused: its address is {kind}, not public. "
            f"The user can allow it by adding {where} to the `web_allow` setting."
        )

    async def check_async(self, host: str, port: int) -> tuple[str, ...]:
        """The twin of `check`, which leaves the loop free and can be cancelled."""
        from anyio.to_thread import run_sync

        return await run_sync(self.check, host, port, abandon_on_cancel=True)

    def _addresses(self, host: str) -> list[Address]:
        if address := as_address(host):
            return [address]
        try:
            answers = LOCALHOST if is_localhost(host) else self.resolver(host)
        except OSError:
            answers = ()
        if found := [*dict.fromkeys(filter(None, map(as_address, answers)))]:
            return found
        raise ToolError(
            f"No address was found for {host}.",
            code="host_not_found",
            next_step="Check its spelling, and that this machine is online.",
        )

    def _admits(self, host: str, address: Address, port: int) -> bool:
        kind = kind_of(address)
        if kind == "public" or any(each.holds(address, port) for each in self.allow):
            return True
        named = [each for each in self.allow if each.name and each.names(host, port)]
        if any(not each.is_wildcard for each in named):
            return True
        approved = [each for each in self._only or () if each.names(host, port)]
        if is_localhost(host) or as_address(host):
            # No resolver had a say, so the entry meant this address, unless it is a bare `*`.
            return any(
                each.holds(address, port) or (each.name or "").endswith(".localhost")
                for each in (*named, *approved)
            )
        local = is_local_name(host) and any(each.name != "*" for each in approved)
        chosen = any(each.names(host, port) for each in self._chosen)
        return kind == "private" and (bool(named) or local or chosen)
