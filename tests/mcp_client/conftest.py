"""Every home here has a loopback stand-in for OSV."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mcp_client.kit import Puppet, declared
from stead import Config
from stead.mcp import MCP, SavedServers


class Advisories(BaseHTTPRequestHandler):
    def do_POST(self):
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.queries.append((self.path, query))
        page = self.server.pages.get(query.get("page_token", query["package"]["name"]), {})
        self.send_response(503 if self.server.down else 200)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def osv_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Advisories) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def osv(osv_server, home):
    osv_server.queries, osv_server.pages, osv_server.down = [], {}, False
    Config(home).set("osv_url", f"http://127.0.0.1:{osv_server.server_port}")
    return osv_server


@pytest.fixture
def puppet(tmp_path):
    if sys.platform == "win32":
        pytest.skip("The puppet needs signals and sleep.")
    return Puppet(tmp_path / "puppet").offer(declared())


@pytest.fixture
def staged(boot, puppet):
    """Opens a runtime in which the puppet is the server `p`."""

    def open_runtime(effect="read", script=(), **entry):
        plugin = MCP({"p": puppet.entry | entry}, effects={"p": effect} if effect else None)
        return boot(script, plugins=[plugin])

    return open_runtime


@pytest.fixture
def saved(boot):
    return SavedServers(boot())


@pytest.fixture
def bring(saved, tmp_path):
    """Imports some servers."""

    def run(servers, **options):
        (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
        return saved.import_file_sync(file, **options)

    return run
