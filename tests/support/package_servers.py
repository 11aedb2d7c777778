"""Servers for a job's `setup` to talk to: a package index with a password, a plain site, and a forward proxy."""

import base64
import io
import json
import os
import select
import socket
import ssl
import tarfile
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, urlsplit

import trustme

PASSWORD = "invented/pass@word"
LOGIN = f"ci:{quote(PASSWORD, safe='')}"  # as in an address
BASIC = "Basic " + base64.b64encode(f"ci:{PASSWORD}".encode()).decode()
WHEEL = "tiny-1.0-py3-none-any.whl"


def forget_the_machines_settings(monkeypatch):
    """Remove pip and proxy settings, so that no test reaches this machine's own index or proxy."""
    for name in list(os.environ):
        if name.startswith("PIP_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_RETRIES": "0", "PIP_NO_INPUT": "1"}.items():
        monkeypatch.setenv(name, value)


class Certificates:
    def __init__(self, folder, *hosts):
        authority, self.file = trustme.CA(), folder / "authority.pem"
        authority.cert_pem.write_to_path(self.file)
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(*hosts).configure_cert(self.context)


@contextmanager
def listening(answer, host="127.0.0.1", port=0, certificates=None):
    """Yield a running server. `answer` takes the request's handler, and returns a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle_any(self):
            self.server.seen.append((self.command, self.path, self.headers.get("Authorization")))
            if answered := answer(self):
                status, headers, body = answered
                self.send_response_only(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body * (self.command != "HEAD"))

        do_GET = do_HEAD = do_POST = do_PUT = do_CONNECT = handle_any  # noqa: N815

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def server_bind(self):  # without looking the address up
            self.socket.bind(self.server_address)

    with Server((host, port), Handler) as server:
        server.seen, server.port = [], server.socket.getsockname()[1]
        if certificates:
            server.socket = certificates.context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def site(text):
    """Return a handler that serves `text` followed by the request's body, and redirects `/to/URL`."""

    def answer(request):
        if request.path.startswith("/to/"):
            return 302, {"Location": request.path.removeprefix("/to/")}, b""
        return 200, {}, text.encode() + request.rfile.read(int(request.headers.get("Content-Length", 0)))

    return answer


def index(*accepted):
    """Return a handler for an index with the package `tiny`, for pip and npm, and some private files."""

    def answer(request):
        if accepted and request.headers.get("Authorization") not in accepted:
            return 401, {"WWW-Authenticate": "Basic"}, b""
        scheme = "https" if isinstance(request.connection, ssl.SSLSocket) else "http"
        files = f"{scheme}://{request.headers['Host']}/files"
        release = {"name": "tiny", "version": "1.0.0", "dist": {"tarball": f"{files}/tiny-1.0.0.tgz"}}
        listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
        pages = {
            "/team/simple/tiny/": ("text/html", f'<a href="{files}/{WHEEL}">{WHEEL}</a>'.encode()),
            "/npm/tiny": ("application/json", json.dumps(listing).encode()),
            f"/files/{WHEEL}": ("application/zip", _wheel()),
            "/files/tiny-1.0.0.tgz": ("application/gzip", _tarball()),
            "/files/other-teams-1.0.tar.gz": ("application/gzip", b"PRIVATE"),
            "/account/keys": ("text/plain", b"PRIVATE"),
        }
        kind, body = pages.get(os.path.normpath(request.path) + "/" * request.path.endswith("/"), ("", None))
        return (404, {}, b"") if body is None else (200, {"Content-Type": kind}, body)

    return answer


def forward_proxy(addresses):
    """Return a proxy handler with the index's login. Only it can resolve `addresses`, each to a loopback port."""

    def answer(request):
        if request.headers.get("Proxy-Authorization") != BASIC:
            return 407, {}, b""
        if request.command != "CONNECT":
            return 200, {}, f"proxied {urlsplit(request.path).hostname}".encode()
        with socket.create_connection(("127.0.0.1", addresses[request.path])) as other, suppress(OSError):
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            peers, request.close_connection = {other: request.connection, request.connection: other}, True
            while block := (source := select.select(list(peers), [], [])[0][0]).recv(65536):
                peers[source].sendall(block)
        return None

    return answer


def _wheel():
    files = {
        "tiny.py": "print('tiny is installed')\n",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def _tarball():
    files = {"package.json": b'{"name": "tiny", "version": "1.0.0"}', "index.js": b"console.log('tiny is installed')"}
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (entry := tarfile.TarInfo(f"package/{name}")).size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
