"""A Python index and an npm registry on loopback, serving packages that the test builds."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Index:
    def __init__(self):
        self.url = ""
        self.login = None
        """`user:password`, if requests must carry it."""
        self.on_request = lambda path: None
        self._files = {}
        self._wheels = {}
        self._versions = {}

    @property
    def python(self):
        return f"{self.url}/simple"

    @property
    def npm(self):
        return f"{self.url}/npm/"

    def wheel(self, name, version, source="", requires=()):
        """Publish a wheel with one module of the same name."""
        info = f"{name}-{version}.dist-info"
        needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
        files = {
            f"{name}.py": f"VERSION = {version!r}\n{source}",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"{info}/RECORD"])
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for path, text in files.items():
                archive.writestr(path, text)
        self._link(name, f"{name}-{version}-py3-none-any.whl", packed.getvalue())

    def sdist(self, name, version, setup):
        packed = _tarball(f"{name}-{version}", {"setup.py": setup})
        self._link(name, f"{name}-{version}.tar.gz", packed)

    def package(self, name, version, source="", **manifest):
        """Publish an npm package whose index.js is `source`."""
        manifest = {"name": name, "version": version, **manifest}
        self._publish({"package.json": json.dumps(manifest), "index.js": source})

    def folder(self, folder):
        """Publish an npm package that is installed on this machine."""
        found = (each for each in folder.rglob("*") if each.is_file())
        self._publish({each.relative_to(folder).as_posix(): each.read_text() for each in found})

    def _publish(self, files):
        manifest, packed = json.loads(files["package.json"]), _tarball("package", files)
        name, version = manifest["name"], manifest["version"]
        self._files[path := f"/npm/{name}/-/{version}.tgz"] = packed
        dist = {"tarball": self.url + path, "shasum": hashlib.sha1(packed).hexdigest()}
        (versions := self._versions.setdefault(name, {}))[version] = manifest | {"dist": dist}
        listing = {"name": name, "versions": versions, "dist-tags": {"latest": version}}
        self._files[f"/npm/{name}"] = json.dumps(listing).encode()

    def _link(self, name, file, content):
        self._files[f"/files/{file}"] = content
        (links := self._wheels.setdefault(name, [])).append(f'<a href="/files/{file}">{file}</a>')
        self._files[f"/simple/{name.replace('_', '-')}/"] = "".join(links).encode()

    def answer(self, path, authorization):
        self.on_request(path)
        if (
            self.login
            and authorization != "Basic " + base64.b64encode(self.login.encode()).decode()
        ):
            return 401, b"{}"
        return (200, self._files[path]) if path in self._files else (404, b"{}")


def _tarball(top, files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        for path, text in files.items():
            (entry := tarfile.TarInfo(f"{top}/{path}")).size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


@contextmanager
def serving_index():
    index = Index()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            status, body = index.answer(unquote(self.path), self.headers["Authorization"])
            self.send_response(status)
            kind = "text/html" if self.path.startswith("/simple") else "application/json"
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        index.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield index
        finally:
            server.shutdown()
