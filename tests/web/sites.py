"""Loopback servers whose answers a test writes."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        asked = SimpleNamespace(method=self.command, path=self.path, headers=headers, body=body)
        self.server.asked.append(asked)
        route = self.server.routes.get(self.path.partition("?")[0], (404, {}, b"No such page"))
        with suppress(OSError):
            if callable(route):
                return route(self)
            status, headers, content = route
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)
        return None

    do_GET = do_POST = do_PUT = do_HEAD = answer  # noqa: N815 (the names that http.server calls)

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes, self.asked = {}, []
        self.port = self.server_address[1]
        self.place = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.place}"

    def page(self, path, content, kind="text/html", status=200, **headers):
        content = content.encode() if isinstance(content, str) else content
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.routes[path] = status, ({"Content-Type": kind} if kind else {}) | headers, content
        return self.url + path

    def redirect(self, path, to, status=302, **headers):
        return self.page(path, b"", None, status, Location=to, **headers)

    def handle_error(self, request, address):
        pass


@contextmanager
def serving(tls=None):
    with Site() as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        threading.Thread(target=site.serve_forever, args=(0.005,), daemon=True).start()
        yield site
        site.shutdown()
