"""What the proxy forwards between a job and the operator's proxy, which is a local fake here."""

import socket
import threading
from contextlib import suppress

import pytest

from pacegate_runner.network import addresses
from pacegate_runner.network.indexes import Index, Origin
from pacegate_runner.network.policy import Policy
from pacegate_runner.network.proxy import Proxy
from tests.support.package_servers import BASIC, LOGIN, listening

PUBLIC, INDEX = "http://public.example.test/", "http://index.example.test/"


@pytest.fixture(autouse=True)
def no_names(monkeypatch):
    monkeypatch.setattr(addresses, "resolve", lambda host: [])


def ask(server, request, login="", index_login=None):
    """Sends one request to a proxy that has `server` as the operator's. Returns the answer."""
    indexes = [Index(Origin.of(INDEX), "/", index_login)]
    proxy = Proxy(Policy(indexes, proxies={"http": f"http://{login}127.0.0.1:{server.port}"}), None, print)
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as job:
        job.sendall(request.encode())
        (thread := threading.Thread(target=proxy.answer, args=(listener.accept()[0], None))).start()
        answer = b""
        with suppress(ConnectionResetError):
            while block := job.recv(65536):
                answer += block
        thread.join()
    return answer.decode()


def quoting(status):
    return lambda request: (status, {"Retry-After": "7"}, str(request.headers).encode())


@pytest.mark.parametrize(
    ("url", "logins"),
    [(PUBLIC, {"login": f"{LOGIN}@"}), (INDEX, {"login": f"{LOGIN}@"}), (INDEX, {"index_login": BASIC})],
)
def test_an_error_page_that_quotes_a_login_is_left_out(url, logins):
    request = f"GET {url} HTTP/1.0\r\nUser-Agent: quoted\r\n\r\n"
    with listening(quoting(503)) as server:
        answer = ask(server, request, **logins)
        assert ("503" in answer, "retry-after: 7" in answer.lower(), BASIC in answer) == (True, True, False)
        assert "quoted" in ask(server, request)


@pytest.mark.parametrize("lengths", [(4, 0), (0, 4)])
def test_a_request_with_two_lengths_is_not_passed_on(lengths):
    headers = "".join(f"Content-Length: {each}\r\n" for each in lengths)
    with listening(quoting(200)) as server:
        assert ask(server, f"POST {PUBLIC} HTTP/1.0\r\n{headers}\r\nbody").startswith("HTTP/1.1 400")
    assert server.seen == []


def test_neither_a_folded_header_nor_a_body_can_be_read_as_more():
    request = f"GET {PUBLIC} HTTP/1.0\r\nNote: a\r\n Content-Length: 0\r\nContent-Length: 4\r\n\r\nbody"
    with listening(lambda each: (200, {}, str(each.headers).encode() + each.rfile.read(4))) as server:
        seen = ask(server, request).partition("\r\n\r\n")[2].splitlines()
    assert {"Note: a Content-Length: 0", "Content-Length: 4", "Connection: close", "body"} <= set(seen)
