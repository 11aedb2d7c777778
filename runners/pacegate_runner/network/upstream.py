"""The proxy's outgoing connections: to an address that the policy checked, or through the operator's proxy."""

import http.client
import socket
import ssl
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from urllib.parse import unquote, urlsplit

import urllib3

from pacegate_runner.network.indexes import Origin
from pacegate_runner.network.policy import Policy, Route

CONNECT_SECONDS = 15
SILENCE_SECONDS = 600
FAILURES = (OSError, http.client.HTTPException, urllib3.exceptions.HTTPError)

_POOL_SIZE = 16
_POOL_LIMIT = 32  # a job can name any number of hosts


class Upstream:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._tls = cache(self._make_tls)
        self._pool = lru_cache(_POOL_LIMIT)(self._make_pool)

    def connect(self, route: Route) -> socket.socket:
        """Open a TCP connection to the route's origin."""
        if route.proxy:
            return self._tunnel(route.origin, route.proxy)
        failure = OSError("it has no address")
        for address in route.addresses:
            try:
                return socket.create_connection((address, route.origin.port), CONNECT_SECONDS)
            except OSError as error:
                failure = error
        raise failure

    def request(
        self, route: Route, verb: str, target: str, headers: Mapping[str, str], body: Iterable[bytes] | None
    ) -> urllib3.BaseHTTPResponse:
        """Send a request and return the undecoded response stream. The job follows redirects, through the proxy."""
        origin, failure = route.origin, None
        for address in route.addresses or [""] * bool(route.proxy):
            try:
                return self._pool(origin, address, route.proxy).urlopen(
                    verb,
                    f"{origin}{target}" if route.proxy and origin.scheme == "http" else target,
                    body=body,
                    headers={**headers, "Host": origin.authority},
                    retries=False,
                    redirect=False,
                    assert_same_host=False,
                    timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=SILENCE_SECONDS),
                    preload_content=False,
                    decode_content=False,
                )
            except urllib3.exceptions.ConnectTimeoutError as error:  # or refused; nothing has been sent
                failure = error
        raise OSError("it cannot be reached") from failure

    def _make_pool(self, origin: Origin, address: str, proxy: str | None) -> urllib3.HTTPConnectionPool:
        verifies = self._policy.verifies(origin)
        tls = {"ssl_context": self._tls(verifies), "cert_reqs": "CERT_REQUIRED" if verifies else "CERT_NONE"}
        if proxy:
            manager = urllib3.ProxyManager(
                str(_origin_of_proxy(proxy)),
                proxy_headers=_login(proxy),
                proxy_ssl_context=self._tls(True),
                maxsize=_POOL_SIZE,
            )
            return manager.connection_from_url(str(origin), tls if origin.scheme == "https" else None)
        if origin.scheme == "http":
            return urllib3.HTTPConnectionPool(address, origin.port, maxsize=_POOL_SIZE)
        return urllib3.HTTPSConnectionPool(address, origin.port, maxsize=_POOL_SIZE, server_hostname=origin.host, **tls)  # type: ignore[arg-type]

    def _make_tls(self, verifies: bool) -> ssl.SSLContext:
        context = urllib3.util.create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if verifies else ssl.CERT_NONE)
        context.load_default_certs()
        if self._policy.authorities:
            context.load_verify_locations(cadata=self._policy.authorities)
        return context

    def _tunnel(self, origin: Origin, proxy: str) -> socket.socket:
        scheme, host, port = _origin_of_proxy(proxy)
        client = http.client.HTTPConnection(host, port, timeout=CONNECT_SECONDS)
        if scheme == "https":
            client = http.client.HTTPSConnection(host, port, timeout=CONNECT_SECONDS, context=self._tls(True))
        try:
            client.request("CONNECT", origin.endpoint, headers={"Host": origin.endpoint, **_login(proxy)})
            connection: socket.socket = client.sock
            with http.client.HTTPResponse(connection, method="CONNECT") as answer:
                answer.begin()
            if answer.status != http.HTTPStatus.OK:
                raise OSError(f"the runner's proxy answered {answer.status}")
        except BaseException:
            client.close()
            raise
        return connection


def _origin_of_proxy(proxy: str) -> Origin:
    try:
        return Origin.of(proxy)
    except ValueError:
        raise OSError("the runner's proxy is not an HTTP proxy") from None


def _login(proxy: str) -> dict[str, str]:
    parts = urlsplit(proxy)
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return urllib3.make_headers(proxy_basic_auth=login) if parts.username else {}
