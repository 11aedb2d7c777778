"""Decides where an untrusted job may connect, and whether directly or through the operator's proxy."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from pacegate_runner.network import addresses
from pacegate_runner.network.indexes import Index, Origin

_WEB_PORTS = (80, 443)


class Refusal(Exception):
    """Why the proxy refuses a request, worded to follow the host's name."""


@dataclass(frozen=True)
class Route:
    origin: Origin
    addresses: Sequence[str] = ()  # exactly those that were checked, which defeats DNS rebinding
    proxy: str | None = field(default=None, repr=False)  # the operator's proxy, used instead of `addresses`

    @property
    def has_proxy_login(self) -> bool:
        """Whether each request carries the proxy's login. For HTTPS, only the one that opens the tunnel does."""
        return self.origin.scheme == "http" and "@" in (self.proxy or "")


@dataclass(frozen=True)
class Policy:
    indexes: Sequence[Index] = ()
    allowed_hosts: Sequence[str] = ()  # each HOST or HOST:PORT
    proxies: Mapping[str, str] = field(default_factory=dict, repr=False)
    authorities: str = ""  # PEM, for verifying indexes
    unverified_hosts: frozenset[str] = frozenset()

    def route(self, origin: Origin, *, is_for_index: bool = False) -> Route:
        """Return how to reach an origin, or raise Refusal. Private and unknown names get the same message."""
        found, proxy = addresses.resolve(origin.host), self._proxy_for(origin)
        if not (is_for_index or _is_among(origin, self.allowed_hosts)):
            subnets = addresses.own_subnets()
            is_public = all(addresses.is_public(each, subnets) for each in found)
            if not (is_public and (found or (proxy and addresses.may_be_public(origin.host)))):
                raise Refusal("is not a public address")
            if proxy and origin.port not in _WEB_PORTS:  # that proxy resolves the name again, perhaps differently
                raise Refusal("is not on port 80 or 443")
        return Route(origin, proxy=proxy) if proxy else Route(origin, [str(each) for each in found])

    def is_known_to_be_open(self, origin: Origin) -> bool:
        """Whether the job may use this whole host, judged by our own DNS lookup and not the operator's proxy's."""
        found, subnets = addresses.resolve(origin.host), addresses.own_subnets()
        is_public = bool(found) and all(addresses.is_public(each, subnets) for each in found)
        return _is_among(origin, self.allowed_hosts) or (is_public and origin.port in _WEB_PORTS)

    def verifies(self, origin: Origin) -> bool:
        return not _is_among(origin, tuple(self.unverified_hosts))

    def _proxy_for(self, origin: Origin) -> str | None:
        if addresses.loopback_of(origin.host) or self._is_exempt(origin):
            return None
        return next(filter(None, map(self.proxies.get, (origin.scheme, "all", "tool"))), None)

    def _is_exempt(self, origin: Origin) -> bool:
        """Whether `no_proxy` names it. pip and curl take subnets there too, which urllib does not."""
        for entry in self.proxies.get("no", "").split(","):
            with suppress(ValueError):
                if ip_address(origin.host) in ip_network(entry.strip(), strict=False):
                    return True
        return bool(proxy_bypass_environment(origin.endpoint, self.proxies))


def _is_among(origin: Origin, hosts: Sequence[str]) -> bool:
    return any(each.lower() in (origin.host, origin.endpoint, f"[{origin.host}]") for each in hosts)
