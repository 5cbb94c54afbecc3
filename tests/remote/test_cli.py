"""`stead hosts`."""

import json
import subprocess
import sys

from support import forks


def hosts(*words):
    command = [sys.executable, "-m", "stead_frontends", "--json", "hosts", *map(str, words)]
    done = forks.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return done.returncode, json.loads(done.stdout)


def test_a_host_is_added_tried_and_removed(sshd, remote):
    fields = sshd.host(folder=remote)
    destination = fields.pop("destination")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in fields.items()]
    code, added = hosts("add", "box", destination, *flags)
    assert (code, added["port"]) == (0, sshd.port)
    assert hosts("test", "box") == (0, {"name": "box", "folder": str(remote)})
    remote.rmdir()
    code, failed = hosts("test", "box")
    assert (code, failed["error"]["code"]) == (1, "ssh_refused")
    assert hosts("remove", "box") == (0, added)
    assert hosts() == (0, [])
