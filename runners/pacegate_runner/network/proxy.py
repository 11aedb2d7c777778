"""An HTTP proxy that lets a job reach the public internet and read the operator's package indexes.

A public host gets a plain tunnel. For an index that has a login or a private address, the proxy terminates TLS itself,
with a certificate that only this job trusts. It then forwards only downloads from that index, and adds the login.
"""

import hmac
import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import urllib3
from werkzeug.serving import DechunkedInput
from werkzeug.wsgi import LimitedStream

from pacegate_runner.network.indexes import Index, IndexMatcher, Origin
from pacegate_runner.network.policy import Policy, Refusal
from pacegate_runner.network.upstream import FAILURES, SILENCE_SECONDS, Upstream

_CONNECTION_LIMIT = 400  # each takes two of a process's usual 1,024 descriptors
_BLOCK_SIZE = 256 * 1024
_SMALL_PAGE, _PAGE_LIMIT = 256 * 1024, 32 * 2**20
_HOP_BY_HOP = ("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "host", "expect")
# The only request headers that are forwarded with the operator's login. Others could override the method or the path.
_FOR_AN_INDEX = ("accept", "cache-control", "if-modified-since", "if-none-match", "if-range", "range", "user-agent")
_FROM_AN_INDEX = (
    *("accept-ranges", "age", "cache-control", "content-encoding", "content-length", "content-range", "content-type"),
    *("date", "etag", "expires", "last-modified", "location", "retry-after", "vary"),
)


class Proxy:
    def __init__(
        self, policy: Policy, tls: ssl.SSLContext | None, report: Callable[[str], None], login: str | None = None
    ) -> None:
        """`tls` has the certificate for the indexes' hosts. `login` is the Proxy-Authorization value to require."""
        self.policy, self.report, self.login = policy, report, login
        self.matcher = IndexMatcher(policy.indexes)
        self.upstream = Upstream(policy)
        self.large_pages = threading.Semaphore(4)  # caps buffering, which the job's memory limit does not count
        self._tls = tls
        self._connection_slots = threading.Semaphore(_CONNECTION_LIMIT)

    def serve(self, listener: socket.socket, origin: Origin | None = None) -> None:
        """Accept connections for ever. With `origin`, the listener stands in for that index on the host's loopback."""
        while self._connection_slots.acquire():
            connection, _ = listener.accept()
            threading.Thread(target=self._serve_one, args=(connection, origin), daemon=True).start()

    def answer(self, connection: socket.socket, origin: Origin | None) -> None:
        if origin and origin.scheme == "https" and self._tls:
            connection = self._tls.wrap_socket(connection, server_side=True)
        with connection:
            _Exchange(connection, self, origin)

    def _serve_one(self, connection: socket.socket, origin: Origin | None) -> None:
        try:
            with connection, suppress(*FAILURES):
                connection.settimeout(SILENCE_SECONDS)
                self.answer(connection, origin)
        finally:
            self._connection_slots.release()


class _Exchange(BaseHTTPRequestHandler):
    """Handles the requests on one connection. With an origin, the client thinks that it is talking to that server."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, proxy: Proxy, origin: Origin | None) -> None:
        self._proxy, self._origin = proxy, origin
        self._has_answered = False
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *arguments: object) -> None:
        pass

    def _handle(self) -> None:
        self._has_answered = False
        shown = self.headers.get("Proxy-Authorization", "").encode()
        if self._proxy.login and not self._origin and not hmac.compare_digest(shown, self._proxy.login.encode()):
            return self._fail(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, "This proxy requires a login")
        try:
            origin, target = self._destination()
        except ValueError:
            return self._fail(HTTPStatus.BAD_REQUEST, "That is not an HTTP address")
        try:
            return self._connect(origin) if self.command == "CONNECT" else self._forward(origin, target)
        except Refusal as refusal:
            self._proxy.report(text := f"Refused {origin.endpoint}, which {refusal}")
            return self._fail(HTTPStatus.FORBIDDEN, text)
        except FAILURES as error:
            if self._has_answered:
                raise
            text = f"Could not reach {origin.endpoint}: {error}"
            for index in self._proxy.matcher.at(origin.host, origin.port):
                text = index.without_login(text)
            self._proxy.report(text)
            return self._fail(HTTPStatus.BAD_GATEWAY, text)

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _handle  # noqa: N815

    def _destination(self) -> tuple[Origin, str]:
        # Prevent request smuggling: with two lengths, the operator's proxy could split the stream differently.
        length, *others = self.headers.get_all("Content-Length", ["0"])
        if others or not length.isdecimal():
            raise ValueError
        if self._origin and self.path.startswith("/"):
            return self._origin, self.path
        url = f"https://{self.path}" if self.command == "CONNECT" else self.path
        parts = urlsplit(url)
        return Origin.of(url), (parts.path or "/") + (f"?{parts.query}" if parts.query else "")

    def _connect(self, origin: Origin) -> None:
        proxy, self.close_connection = self._proxy, True
        indexes = proxy.matcher.at(origin.host, origin.port)
        if indexes and (any(each.has_login for each in indexes) or not proxy.policy.is_known_to_be_open(origin)):
            self._start_answer(HTTPStatus.OK, [])
            proxy.answer(self.connection.dup(), indexes[0].origin)
            return
        with proxy.upstream.connect(proxy.policy.route(origin)) as other:
            self._start_answer(HTTPStatus.OK, [])
            _splice(self.connection, other)

    def _forward(self, origin: Origin, target: str) -> None:
        proxy, body = self._proxy, self._body()
        is_read = self.command in ("GET", "HEAD") and body is None
        if is_read and (index := proxy.matcher.find(origin, target)):
            return self._read_index(index, target)
        try:
            route = proxy.policy.route(origin)
        except Refusal:
            if proxy.matcher.at(origin.host, origin.port):
                raise Refusal("is open only for downloads from its package index") from None
            raise
        headers = _unfolded(each for each in self.headers.items() if _is_end_to_end(each[0]))
        headers |= {"Connection": "close"} if body else {}  # so an unread body is never parsed as a request
        with proxy.upstream.request(route, self.command, target, headers, body) as answer:
            kept = [each for each in answer.headers.items() if _is_end_to_end(each[0])]
            if route.has_proxy_login and answer.status >= HTTPStatus.BAD_REQUEST:
                return self._pass_on_error(answer, kept)
            return self._pass_on(answer, kept)

    def _read_index(self, index: Index, target: str) -> None:
        proxy = self._proxy
        headers = _unfolded(each for each in self.headers.items() if each[0].lower() in _FOR_AN_INDEX)
        headers |= {"Authorization": index.authorization} if index.authorization else {}
        route = proxy.policy.route(index.origin, is_for_index=True)
        with proxy.upstream.request(route, self.command, index.token_path + target, headers, None) as answer:
            kept = {name.lower(): value for name, value in answer.headers.items() if name.lower() in _FROM_AN_INDEX}
            if "location" in kept:
                kept["location"] = index.without_login(kept["location"])
                proxy.matcher.note_link(index, target, kept["location"])
            if (index.has_login or route.has_proxy_login) and answer.status >= HTTPStatus.BAD_REQUEST:
                return self._pass_on_error(answer, list(kept.items()))
            is_text = any(kind in kept.get("content-type", "") for kind in ("html", "json"))
            is_whole = answer.status != HTTPStatus.PARTIAL_CONTENT and "content-encoding" not in kept
            if is_text and is_whole and _has_body(self.command, answer):
                return self._pass_on_page(index, target, answer, kept)
            return self._pass_on(answer, list(kept.items()))

    def _pass_on_error(self, answer: urllib3.BaseHTTPResponse, headers: list[tuple[str, str]]) -> None:
        """Forward an error without its body, which may quote the login that the proxy added."""
        kept = [each for each in headers if not each[0].lower().startswith("content-")]
        self._start_answer(answer.status, [*kept, ("Content-Length", "0")])

    def _pass_on_page(
        self, index: Index, target: str, answer: urllib3.BaseHTTPResponse, headers: dict[str, str]
    ) -> None:
        """Forward an index page, after recording its links and removing the login from them."""
        start = answer.read(_SMALL_PAGE)
        with self._proxy.large_pages if len(start) == _SMALL_PAGE else nullcontext():
            start += answer.read(_PAGE_LIMIT - len(start))
            if len(start) == _PAGE_LIMIT:  # no list of links, but perhaps a conda channel's repodata
                return self._pass_on(answer, list(headers.items()), start)
            self._proxy.matcher.note_page(index, target, page := index.without_login(start.decode("latin-1")))
            self._start_answer(answer.status, list((headers | {"content-length": str(len(page))}).items()))
            self.wfile.write(page.encode("latin-1"))
            return None

    def _body(self) -> Iterator[bytes] | None:
        stream: DechunkedInput | LimitedStream
        if "Transfer-Encoding" in self.headers:
            del self.headers["Content-Length"]
            stream = DechunkedInput(self.rfile)  # type: ignore[arg-type]
        elif length := int(self.headers.get("Content-Length", "0")):
            stream = LimitedStream(self.rfile, length)  # type: ignore[arg-type]
        else:
            return None
        self.close_connection = True  # the server may answer before it has read it all
        return iter(partial(stream.read, _BLOCK_SIZE), b"")

    def _pass_on(self, answer: urllib3.BaseHTTPResponse, headers: list[tuple[str, str]], start: bytes = b"") -> None:
        """Stream a response. A body of unknown length is chunked, so that the client can detect truncation."""
        is_chunked = _has_body(self.command, answer) and "content-length" not in answer.headers
        self._start_answer(answer.status, headers + [("Transfer-Encoding", "chunked")] * is_chunked)
        block = start or answer.read(_BLOCK_SIZE)
        while block:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(block), block) if is_chunked else block)
            block = answer.read(_BLOCK_SIZE)
        if is_chunked:
            self.wfile.write(b"0\r\n\r\n")

    def _start_answer(self, status: int, headers: list[tuple[str, str]]) -> None:
        self._has_answered = True
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        if self.close_connection and self.command != "CONNECT":
            self.send_header("Connection", "close")
        self.end_headers()

    def _fail(self, status: HTTPStatus, text: str) -> None:
        self.close_connection, body = True, f"{text}\n".encode()
        challenge = [("Proxy-Authenticate", "Basic")] * (status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
        self._start_answer(status, [("Content-Type", "text/plain"), ("Content-Length", str(len(body))), *challenge])
        self.wfile.write(body * (self.command != "HEAD"))


def _is_end_to_end(header: str) -> bool:
    return header.lower() not in _HOP_BY_HOP and not header.lower().startswith("proxy-")


def _unfolded(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Unfold header values, since a folded line could hide another header."""
    return {name: " ".join(value.split()) for name, value in headers}


def _has_body(verb: str, answer: urllib3.BaseHTTPResponse) -> bool:
    return verb != "HEAD" and answer.status not in (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)


def _splice(one: socket.socket, other: socket.socket) -> None:
    """Copy data both ways until either end closes. It uses one thread, since a TLS socket is not thread-safe."""
    peers, poller = {one.fileno(): (one, other), other.fileno(): (other, one)}, select.poll()
    for each in (one, other):
        each.settimeout(SILENCE_SECONDS)
        poller.register(each, select.POLLIN)
    while events := poller.poll(SILENCE_SECONDS * 1000):
        for source, sink in (peers[descriptor] for descriptor, _ in events):
            source.setblocking(False)  # the data may be a TLS record with no payload
            try:
                block = source.recv(_BLOCK_SIZE)
            except (BlockingIOError, ssl.SSLWantReadError):
                continue
            finally:
                source.settimeout(SILENCE_SECONDS)
            if not block:
                return
            sink.sendall(block)
