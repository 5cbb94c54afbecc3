"""The guard only classifies, so nothing here opens a socket."""

from ipaddress import IPv4Address, IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stead import InvalidInput, ToolError
from stead.network.guard import Guard

PUBLIC = "93.184.216.34"


def resolving(*addresses):
    return lambda name: addresses


def outcome(guard, host, port=80):
    try:
        return guard.check(host, port)
    except ToolError as error:
        return error.code


@pytest.mark.parametrize(
    ("kind", "addresses"),
    [
        ("loopback", "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::"),
        ("private", "10.0.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd12::1 ::ffff:a00:1"),
        ("link-local", "169.254.1.1 fe80::1 64:ff9b::a9fe:101 2002:a9fe:101::1"),
        ("multicast", "224.0.0.1 239.255.255.250 ff02::1"),
        ("cloud metadata", "100.100.100.200 168.63.129.16 fd00:ec2::254"),
        ("reserved", "0.0.0.0 0.1.2.3 255.255.255.255 198.18.0.1 192.0.0.8 203.0.113.1"),
        ("reserved", ":: ::7f00:1 fec0::1 2001::1 2001:db8::1 64:ff9b:1::1 ::ffff:0:7f00:1"),
    ],
)
def test_what_is_not_public_is_refused_as_an_address_and_behind_a_name(kind, addresses):
    for address in addresses.split():
        for host in (address, "example.com"):
            with pytest.raises(ToolError, match=f"is {kind}, not public.*web_allow"):
                Guard(resolver=resolving(PUBLIC, address)).check(host, 80)


@pytest.mark.parametrize("address", [PUBLIC, "172.32.0.1", "2606:4700::1", "64:ff9b::5db8:d822"])
def test_public_addresses_pass(address):
    assert Guard(resolver=resolving(address)).check("example.com", 443) == (address,)


@pytest.mark.parametrize(
    "host",
    [
        *("2130706433", "0x7f000001", "0177.0.0.1", "127.1", "0x7f.1", "0", "127.0.0.1.", "1.0x"),
        *(
            "１２７.０.０.１",
            "127。0。0。1",
            "LOCALHOST.",
            "app.localhost",
            "[::1]",
            "fe80::1%eth0",
        ),
        *("", "a b", "a..b", "%31%32%37.0.0.1", "a\0.com", "a.com\n", "x" * 300),
    ],
)
def test_odd_spellings_are_refused_whatever_a_resolver_would_say(host):
    assert outcome(Guard(resolver=resolving(PUBLIC)), host) == "address_refused"


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_no_verdict(address):
    forms = [address, f"::ffff:{address}", f"64:ff9b::{address}"]
    forms.append(IPv6Address((0x2002 << 112) | (int(address) << 80)))
    (refused,) = {outcome(Guard(), str(each)) == "address_refused" for each in forms}
    assert refused or (IPv4Address(address).is_global and not address.is_multicast)


@given(st.text())
def test_any_text_is_a_checked_address_or_a_clear_refusal(host):
    found = outcome(Guard(resolver=resolving("10.0.0.1")), host)
    assert found == "address_refused" or found == (host,)


@pytest.mark.parametrize(
    ("entry", "host", "port", "address", "passes"),
    [
        ("NAS.local", "nas.local.", 80, "10.0.0.1", True),
        ("nas.local:8080", "nas.local", 8080, "10.0.0.1", True),
        ("nas.local:8080", "nas.local", 80, "10.0.0.1", False),
        ("https://nas.local/path", "nas.local", 443, "10.0.0.1", True),
        ("nas.local", "evil-nas.local", 80, "10.0.0.1", False),
        ("app.test", "app.test", 80, "127.0.0.1", True),
        ("bücher.lan", "xn--bcher-kva.lan", 80, "10.0.0.1", True),
        ("10.0.0.0/8", "any.example", 80, "10.1.1.1", True),
        ("10.0.0.0/8", "any.example", 80, "192.168.0.1", False),
        ("[fd12::1]:81", "[fd12::1]", 81, "", True),
        ("*.corp.example", "wiki.corp.example", 80, "10.0.0.1", True),
        ("*.corp.example", "wikicorp.example", 80, "10.0.0.1", False),
        ("*.corp.example", "wiki.corp.example", 80, "127.0.0.1", False),
        ("localhost:81", "127.0.0.1", 81, "", True),
        ("localhost:81", "127.0.0.1", 82, "", False),
        ("127.0.0.1", "localhost", 81, "", True),
        ("*", "localhost", 80, "", False),
    ],
)
def test_the_user_allows_a_host_a_port_or_a_network(entry, host, port, address, passes):
    found = outcome(Guard([entry], resolver=resolving(address)), host, port)
    assert isinstance(found, tuple) if passes else found == "address_refused"


def test_localhost_gives_only_the_address_that_was_allowed():
    assert Guard(["127.0.0.1"]).check("localhost", 80) == ("127.0.0.1",)


@pytest.mark.parametrize("entry", ["", "a b", "a:0", "a:99999", "10.0.0.0/33", "ftp://a", "1.2", 5])
def test_a_bad_entry_is_named(entry):
    with pytest.raises(InvalidInput, match="is not a host or a network"):
        Guard([entry])


@pytest.mark.parametrize(
    ("entry", "host", "address", "expected"),
    [
        ("api.example.com", "api.example.com", PUBLIC, None),
        ("api.example.com", "api.example.com", "127.0.0.1", "address_refused"),
        ("api.example.com", "api.example.com", "192.168.1.1", "address_refused"),
        ("api.example.com", "example.com", PUBLIC, "not_permitted"),
        ("api.example.com", PUBLIC, PUBLIC, "not_permitted"),
        ("api.example.com:443", "api.example.com", PUBLIC, "not_permitted"),
        ("*.example.com", "a.example.com", "169.254.1.1", "address_refused"),
        ("*", "a.example.com", PUBLIC, None),
        ("*", "localhost", "", "address_refused"),
        ("*", "192.168.1.1", "", "address_refused"),
        ("*", "nas.local", "192.168.1.1", "address_refused"),
        ("nas.local", "nas.local", "192.168.1.1", None),
        ("nas.internal", "nas.internal", "169.254.1.1", "address_refused"),
        ("typed.example.com", "typed.example.com", "192.168.1.1", None),
        ("typed.example.com", "typed.example.com", "127.0.0.1", "address_refused"),
        ("192.168.1.0/24", "192.168.1.7", "192.168.1.7", None),
        ("127.0.0.1:80", "127.0.0.1", "127.0.0.1", None),
    ],
)
def test_a_plugin_reaches_only_what_the_user_saw(entry, host, address, expected):
    guard = Guard.approved([entry], chosen=["typed.example.com"], resolver=resolving(address))
    assert outcome(guard, host) == (expected or (address,))


def test_a_name_that_is_not_approved_is_not_even_looked_up():
    asked = []
    guard = Guard.approved([], allow=["secret.example"], resolver=asked.append)
    assert (outcome(guard, "secret.example"), asked) == ("not_permitted", [])


def test_a_name_with_no_address_says_so():
    assert outcome(Guard(resolver=resolving()), "nowhere.example") == "host_not_found"
