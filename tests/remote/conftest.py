"""A real sshd on loopback, with keys and settings of its own. Nothing reads the user's ~/.ssh."""

import getpass
import os
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import attrs
import pytest

from stead.remote import SSH
from support.kit import free_port, wait_until


@attrs.frozen
class Server:
    folder: Path
    port: int

    def host(self, **fields):
        files = {name: self.folder / name for name in ("identity", "known_hosts", "config")}
        return {"destination": f"{getpass.getuser()}@127.0.0.1", "port": self.port} | files | fields

    def key(self, name):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name], check=True
        )
        return (self.folder / f"{name}.pub").read_text()

    def authorise(self, name, forced):
        """Make a key whose logins go to another command."""
        escaped = forced.replace('"', '\\"')
        with (self.folder / "authorized_keys").open("a") as file:
            file.write(f'command="{escaped}" {self.key(name)}')
        return self.folder / name

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not (program and shutil.which("ssh")):
        pytest.skip("OpenSSH's server and client are not both installed.")
    if os.geteuid() == 0:  # Root's sshd needs this folder, which only its service would make.
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    server = Server(folder := tmp_path_factory.mktemp("sshd"), free_port())
    (folder / "home").mkdir()
    (folder / "known_hosts").write_text(f"test-server {server.key('host_key')}")
    (folder / "authorized_keys").write_text(server.key("identity"))
    (folder / "config").write_text(
        "HostKeyAlias test-server\nIdentityAgent none\nGlobalKnownHostsFile /dev/null\n"
        "KexAlgorithms curve25519-sha256\n"
    )
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{server.port}\nHostKey {folder}/host_key\n"
        f"AuthorizedKeysFile {folder}/authorized_keys\nSetEnv HOME={folder}/home\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
        "AuthenticationMethods publickey\nLogLevel ERROR\n"
    )
    with subprocess.Popen([program, "-D", "-e", "-f", folder / "sshd_config"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or server.listens())
            assert process.poll() is None, "sshd did not start"
            yield server
        finally:
            process.terminate()


@pytest.fixture
def remote(tmp_path):
    (folder := tmp_path / "remote folder").mkdir()
    return folder


@pytest.fixture
def reach(boot, sshd, remote):
    """Opens a runtime whose one host, `box`, is the test server."""

    def open_runtime(script=(), workspace=None, **fields):
        plugin = SSH({"box": sshd.host(**{"folder": str(remote), **fields})})
        return boot(script, plugins=[plugin], workspace=workspace)

    return open_runtime


class Relay:
    """Stands between ssh and sshd, so that a test can break the connection."""

    def __init__(self, target):
        self._target, self._sockets = target, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.frozen = False
        self.allowance = float("inf")
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for each in (self._listener, *self._sockets):
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            near, _ = self._listener.accept()
            self._sockets += [near, far := socket.create_connection(("127.0.0.1", self._target))]
            threading.Thread(target=self._carry, args=(far, near), daemon=True).start()
            self._carry(near, far)

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                self.allowance -= len(data)
                if self.allowance < 0:
                    self.cut()
                elif not self.frozen:
                    sink.sendall(data)


@pytest.fixture
def relay(sshd):
    with ExitStack() as stack:
        stack.callback((made := Relay(sshd.port)).cut)
        yield made
