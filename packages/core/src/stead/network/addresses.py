"""What kind of place a host or an address is. Nothing here touches the network."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

Address = IPv4Address | IPv6Address
Kind = Literal[
    "public", "private", "loopback", "link-local", "cloud metadata", "multicast", "reserved"
]

# `is_global` is not used: its answers differ between patch releases of Python.
_RANGES: dict[Kind, str] = {
    "cloud metadata": "100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::254/128",
    "loopback": "127.0.0.0/8 ::1/128",
    "link-local": "169.254.0.0/16 fe80::/10",
    "private": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7",
    "multicast": "224.0.0.0/4 ff00::/8",
    "reserved": "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 "
    "203.0.113.0/24 240.0.0.0/4 2001::/23 2001:db8::/32 3fff::/20",
    "public": "0.0.0.0/0 2000::/3",
}
_KINDS = [(ip_network(each), kind) for kind, listed in _RANGES.items() for each in listed.split()]
_NAT64 = ip_network("64:ff9b::/96")

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")
_LOCAL_ENDINGS = (".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain", ".corp")


def kind_of(address: Address) -> Kind:
    """Classify an address. One that wraps an IPv4 address is what that one is."""
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return next((kind for network, kind in _KINDS if address in network), "reserved")


def as_address(host: str) -> Address | None:
    """Read an address in its usual spelling, or return None for anything else."""
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def canonical(host: str) -> str:
    """Return the one spelling of a name or an address, or raise `ValueError` with the fault."""
    if len(host) > 255:
        raise ValueError("it is over 255 characters")
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    host = host.lower().removesuffix(".")
    bare = host[1:-1] if host.startswith("[") and host.endswith("]") else host
    if "%" not in bare and (address := as_address(bare)):
        return str(address)
    if not _NAME.fullmatch(host):
        raise ValueError("it is not a host name or an address")
    # Resolvers read 127.1, 0x7f000001 and 0177.0.0.1 as addresses, and not all alike.
    if _NUMBER.fullmatch(host.rpartition(".")[2]):
        raise ValueError("an address must be written as four plain decimal numbers")
    return host


def is_localhost(host: str) -> bool:
    """Whether a name means this machine by definition."""
    return host == "localhost" or host.endswith(".localhost")


def is_local_name(host: str) -> bool:
    """Whether a name is one that nobody can register, so only the user's network answers it."""
    return "." not in host or host.endswith(_LOCAL_ENDINGS)
