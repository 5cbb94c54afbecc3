import socket

import pytest

from web.sites import serving


@pytest.fixture(autouse=True)
def no_other_address(monkeypatch):
    """Even with the guard broken, no socket opens toward anything but a test's own server."""
    connect, bind, ports = socket.socket.connect, socket.socket.bind, set()

    def binding(self, address):
        bind(self, address)
        if self.family == socket.AF_INET:
            ports.add(self.getsockname()[1])

    def connecting(self, address):
        if isinstance(address, tuple) and (address[0] != "127.0.0.1" or address[1] not in ports):
            pytest.fail(f"A test tried to connect to {address}.")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "bind", binding)
    monkeypatch.setattr(socket.socket, "connect", connecting)


@pytest.fixture
def site():
    with serving() as site:
        yield site


@pytest.fixture
def other():
    with serving() as site:
        yield site
